package human

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/kit"
)

// ChatInput is the input of agent_chat.
type ChatInput struct {
	Slug      string  `json:"slug" required:"true" max:"63" doc:"The agent's slug, from agents_list."`
	Message   string  `json:"message" required:"true" min:"1" max:"8000" doc:"What to say."`
	ChatID    chat.ID `json:"chat_id" max:"64" doc:"One of your threads with the agent. By default, the most recently active."`
	NewThread bool    `json:"new_thread" record:"true" doc:"Start a new thread, with no history."`
}

// ChatSent is the result of agent_chat.
type ChatSent struct {
	ChatID chat.ID     `json:"chat_id"`
	RunID  runs.ID     `json:"run_id" doc:"Empty while the agent still answers an earlier message, and for an external agent."`
	Status chat.Status `json:"status" doc:"queued, or delivered for an external agent."`
	Behind runs.ID     `json:"behind_run,omitzero" doc:"The run that the message waits for. When it ends, runs_list shows the next."`
}

func agentChat(o *office.Office) kit.Declaration {
	return kit.Tool[ChatInput, ChatSent]{
		Name:        "agent_chat",
		Title:       "Chat with an agent",
		Description: "Sends a message to an agent in your latest thread with it, and starts a run. Call run_get with wait_seconds for the reply. If the agent is still answering, the message is queued with no run id, and goes to its next run.",
		Permission:  policy.AgentChat,
		Target:      kit.OnAgent(func(in *ChatInput) string { return in.Slug }),
		Write: func(tx *kit.Tx, in *ChatInput) (ChatSent, error) {
			agent, _ := tx.Agent(in.Slug)
			c, err := in.thread(tx, agent)
			if err != nil {
				return ChatSent{}, err
			}
			sent, err := o.Chats.Post(tx, c, in.Message)
			if err != nil {
				return ChatSent{}, err
			}
			out := ChatSent{ChatID: c.ID, RunID: sent.Woken[0].Run, Status: sent.Woken[0].Status}
			if out.RunID == "" {
				out.Behind = runs.LiveIn(tx, agent.Account.ID, c.Thread())
			}
			return out, nil
		},
	}
}

func (in *ChatInput) thread(tx *kit.Tx, agent session.Agent) (*chat.Chat, error) {
	switch {
	case in.NewThread && in.ChatID != "":
		return nil, fault.New(fault.Invalid, "new_thread: give this or chat_id, not both")
	case in.NewThread:
		return chat.NewThread(tx, agent)
	}
	return chat.OwnThread(tx, agent, in.ChatID)
}
