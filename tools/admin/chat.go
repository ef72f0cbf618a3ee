package admin

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/profiles"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// ChatAccount is someone whom a chat names, as they are now.
type ChatAccount struct {
	ID     people.ID      `json:"id"`
	Name   string         `json:"name"`
	Kind   people.Kind    `json:"kind"`
	State  profiles.State `json:"state"`
	Handle string         `json:"handle" doc:"A person's email, or an agent's slug."`
}

// chatNames looks accounts up for one call, each once.
type chatNames struct {
	v     *kit.View
	known map[people.ID]ChatAccount
}

func namesIn(v *kit.View) chatNames { return chatNames{v, map[people.ID]ChatAccount{"": {}}} }

func (n chatNames) one(id people.ID) ChatAccount {
	if _, known := n.known[id]; !known {
		if a, ok := people.Get(n.v, id); ok {
			n.known[id] = ChatAccount{a.ID, a.Name, a.Kind, profiles.StateOf(n.v, a), a.Handle}
		}
	}
	return n.known[id]
}

func (n chatNames) all(ids []people.ID) (accounts []ChatAccount) {
	for _, id := range ids {
		accounts = append(accounts, n.one(id))
	}
	return accounts
}

// Chat is a direct thread or a group.
type Chat struct {
	ID      chat.ID       `json:"id"`
	Kind    chat.Kind     `json:"kind"`
	Title   string        `json:"title"`
	Agent   string        `json:"agent,omitzero" doc:"The agent of a direct thread."`
	Members []ChatAccount `json:"members"`
	Mine    bool          `json:"mine" doc:"Whether you take part, or only oversee it."`
	Last    uint64        `json:"last_position"`
	Created time.Time     `json:"created_at"`
	Active  time.Time     `json:"active_at"`
}

func (n chatNames) chat(c *chat.Chat) Chat {
	return Chat{c.ID, c.Kind, c.Title, n.one(c.Agent()).Handle, n.all(c.Accounts()), chat.TakesPart(n.v, c), c.Last, c.Created, c.Active}
}

// ChatsInput is the input of chat_list.
type ChatsInput struct {
	Agent     string    `json:"agent" max:"63" doc:"This agent's chats in place of your own, by slug. Without run.transcript.read, only your direct threads with it."`
	Kind      chat.Kind `json:"kind" enum:"direct,group" record:"true" doc:"Only chats of this kind."`
	PageInput `json:",embed"`
}

var chatList = kit.Tool[ChatsInput, List[Chat]]{
	Name:        "chat_list",
	Title:       "List chats",
	Description: "Lists your chats, or an agent's, the most recently active first.",
	Permission:  policy.AccountManage,
	Target:      kit.Anywhere[ChatsInput](),
	Read: func(v *kit.View, in *ChatsInput) (out List[Chat], err error) {
		out.Items, out.NextCursor, err = session.Paginate(v,
			session.Page{Query: table.Key("chats", in.Agent, string(in.Kind)), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *chat.Chat] {
				if in.Agent == "" {
					return chat.Mine(v, in.Kind, after)
				}
				return chat.With(v, in.Agent, in.Kind, after)
			}, namesIn(v).chat)
		return out, err
	},
}

// ChatInput names a chat.
type ChatInput struct {
	ID chat.ID `json:"id" required:"true" max:"64" doc:"The chat's id."`
}

func (in *ChatInput) id() chat.ID { return in.ID }

func (in *ChatInput) chat(v *kit.View) *chat.Chat {
	c, _ := chat.Get(v, in.ID)
	return c
}

func onChat[In any, P interface {
	*In
	id() chat.ID
}]() kit.Finder[In] {
	return shared.OnChat(policy.AccountManage, func(in *In) chat.ID { return P(in).id() })
}

// ChatDetail is the result of chat_read.
type ChatDetail struct {
	Chat      `json:",embed"`
	Answering []ChatRun `json:"answering" doc:"The agents that have a live run in the chat."`
}

// ChatRun is where an agent stands with a chat's message.
type ChatRun struct {
	Agent  string      `json:"agent"`
	Status chat.Status `json:"status" doc:"queued for a run, delivered to an external agent, or refused."`
	RunID  runs.ID     `json:"run_id,omitzero" doc:"Absent behind another run or a pause."`
	Reason string      `json:"reason,omitzero" doc:"Why it was refused."`
}

var chatRead = kit.Tool[ChatInput, ChatDetail]{
	Name:        "chat_read",
	Title:       "A chat",
	Description: "Shows one chat: who is in it, and which agents are answering. Others' chats take run.transcript.read on one of their agents.",
	Permission:  policy.AccountManage,
	Target:      onChat[ChatInput](),
	Read: func(v *kit.View, in *ChatInput) (ChatDetail, error) {
		c := in.chat(v)
		out := ChatDetail{Chat: namesIn(v).chat(c)}
		for _, m := range out.Members {
			if run := runs.LiveIn(v, m.ID, c.Thread()); run != "" && v.Can(policy.RunRead, v.TargetOf(m.ID)) {
				out.Answering = append(out.Answering, ChatRun{Agent: m.Handle, Status: chat.Queued, RunID: run})
			}
		}
		return out, nil
	},
}

// ChatEntriesInput is the input of chat_entries.
type ChatEntriesInput struct {
	ChatInput `json:",embed"`
	After     *uint64 `json:"after" doc:"Read on from behind this position, oldest first. 0 is the start."`
	PageInput `json:",embed"`
}

// ChatEntry is one thing that was said or done in a chat.
type ChatEntry struct {
	Position uint64         `json:"position"`
	Kind     chat.EntryKind `json:"kind" doc:"message, reply (the end of a run), notice (from the office), added or left."`
	Author   ChatAccount    `json:"author,omitzero"`
	Text     string         `json:"text,omitzero"`
	Accounts []ChatAccount  `json:"accounts,omitempty" doc:"The agents addressed, the accounts added, or the agent that a notice is about."`
	RunID    runs.ID        `json:"run_id,omitzero" doc:"The run that it came from, if you may see that."`
	Created  time.Time      `json:"created_at"`
}

func (n chatNames) entry(e *chat.Entry) ChatEntry {
	out := ChatEntry{Position: e.Position, Kind: e.Kind, Author: n.one(e.Author), Text: e.Text, Accounts: n.all(e.Names), Created: e.Created}
	if e.Run != "" && n.v.Can(policy.RunRead, n.v.TargetOf(e.RunAgent())) {
		out.RunID = e.Run
	}
	return out
}

var chatEntries = kit.Tool[ChatEntriesInput, List[ChatEntry]]{
	Name:        "chat_entries",
	Title:       "Read a chat",
	Description: "Returns a chat's entries, newest first. Others' chats take run.transcript.read on one of their agents.",
	Permission:  policy.AccountManage,
	Target:      onChat[ChatEntriesInput](),
	Read: func(v *kit.View, in *ChatEntriesInput) (out List[ChatEntry], err error) {
		out.Items, out.NextCursor, err = shared.PageOfChat(v, in.ID, in.After, in.Limit, in.Cursor, namesIn(v).entry)
		return out, err
	},
}

// ChatCreateInput is the input of chat_create.
type ChatCreateInput struct {
	Title   string   `json:"title" max:"200" doc:"What the group is for."`
	Members []string `json:"members" required:"true" min:"1" max:"50" doc:"The others, each by slug, email or account id."`
}

var chatCreate = kit.Tool[ChatCreateInput, Chat]{
	Name:        "chat_create",
	Title:       "Start a group",
	Description: "Starts a group with agents and people. Each agent takes agent.chat.",
	Permission:  policy.ChatPost,
	Target:      kit.Own[ChatCreateInput](),
	Write: func(tx *kit.Tx, in *ChatCreateInput) (Chat, error) {
		c, err := chat.Create(tx, in.Title, in.Members)
		if err != nil {
			return Chat{}, err
		}
		return namesIn(tx.View).chat(c), nil
	},
}

// ChatPostInput is the input of chat_post.
type ChatPostInput struct {
	ChatInput `json:",embed"`
	Text      string `json:"text" required:"true" min:"1" max:"8000" doc:"What to say. Write @slug to wake an agent, or @all for each."`
}

// ChatPosted is the result of chat_post.
type ChatPosted struct {
	ID        chat.ID   `json:"id"`
	Position  uint64    `json:"position"`
	Addressed []ChatRun `json:"addressed" doc:"The agents that the message asks for an answer."`
}

func chatPost(o *office.Office) kit.Declaration {
	return kit.Tool[ChatPostInput, ChatPosted]{
		Name:        "chat_post",
		Title:       "Post in a chat",
		Description: "Posts a message. It wakes the agents that it mentions, or the other member of a chat of two.",
		Permission:  policy.ChatPost,
		Target:      onChat[ChatPostInput](),
		Write: func(tx *kit.Tx, in *ChatPostInput) (ChatPosted, error) {
			sent, err := o.Chats.Post(tx, in.chat(tx.View), in.Text)
			if err != nil {
				return ChatPosted{}, err
			}
			out := ChatPosted{ID: in.ID, Position: sent.Entry.Position}
			for _, w := range sent.Woken {
				out.Addressed = append(out.Addressed, ChatRun{w.Agent.Slug, w.Status, w.Run, w.Reason()})
			}
			return out, nil
		},
	}
}

// ChatAddInput is the input of chat_add.
type ChatAddInput struct {
	ChatInput `json:",embed"`
	Members   []string `json:"members" required:"true" min:"1" max:"50" doc:"Whom to add, each by slug, email or account id."`
}

var chatAdd = kit.Tool[ChatAddInput, Chat]{
	Name:        "chat_add",
	Title:       "Add to a group",
	Description: "Adds agents or people to a group. They can read all that was said before.",
	Permission:  policy.ChatPost,
	Target:      onChat[ChatAddInput](),
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *ChatAddInput) (Chat, error) {
		c := in.chat(tx.View)
		err := chat.Add(tx, c, in.Members)
		return namesIn(tx.View).chat(c), err
	},
}

var chatLeave = kit.Tool[ChatInput, Done]{
	Name:        "chat_leave",
	Title:       "Leave a group",
	Description: "Takes you out of a group.",
	Permission:  policy.ChatRead,
	Target:      onChat[ChatInput](),
	Destructive: true,
	Write: func(tx *kit.Tx, in *ChatInput) (Done, error) {
		return Done{"left"}, chat.Leave(tx, in.chat(tx.View))
	},
}

func chatTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{chatList, chatRead, chatEntries, chatCreate, chatPost(o), chatAdd, chatLeave, windowRequest(o)}
}
