package agent

import (
	"iter"
	"strings"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// Chat is a conversation.
type Chat struct {
	ChatID    chat.ID     `json:"chatId"`
	Kind      chat.Kind   `json:"kind" doc:"direct is a person's own thread with you; group is any other."`
	Title     string      `json:"title"`
	Members   []people.ID `json:"members"`
	Last      uint64      `json:"lastPosition" doc:"The position of the latest entry."`
	CreatedAt time.Time   `json:"createdAt"`
	ActiveAt  time.Time   `json:"activeAt"`
}

func showChat(c *chat.Chat) Chat {
	return Chat{c.ID, c.Kind, c.Title, c.Accounts(), c.Last, c.Created, c.Active}
}

// ChatDetail is a chat with the accounts that it names.
type ChatDetail struct {
	Chat     `json:",embed"`
	Accounts []Account `json:"accounts"`
}

func showChatDetail(v *kit.View, c *chat.Chat) ChatDetail {
	return ChatDetail{showChat(c), lookUpAccounts(v, c.Accounts())}
}

// ChatsInput is the input of chat_list.
type ChatsInput struct {
	Kind      chat.Kind `json:"kind" enum:"direct,group" record:"true" doc:"Only chats of this kind."`
	PageInput `json:",embed"`
}

var chatList = kit.Tool[ChatsInput, List[Chat]]{
	Name:        "chat_list",
	Title:       "List chats",
	Description: "Lists your chats, the most recently active first.",
	Permission:  policy.CapChatRead,
	Target:      kit.Own[ChatsInput](),
	Read: func(v *kit.View, in *ChatsInput) (out List[Chat], err error) {
		err = out.fill(session.Sift(v,
			session.Page{Query: table.Key("chats", string(in.Kind)), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *chat.Chat] { return chat.Mine(v, in.Kind, after) },
			func(c *chat.Chat) bool { return chat.TakesPart(v, c) }, showChat))
		return out, err
	},
}

// ChatInput names one of the caller's chats.
type ChatInput struct {
	ChatID chat.ID `json:"chatId" required:"true" max:"64" doc:"The chat's id."`
}

func (in *ChatInput) id() chat.ID { return in.ChatID }

func (in *ChatInput) chat(v *kit.View) *chat.Chat {
	c, _ := chat.Get(v, in.ChatID)
	return c
}

// pinned returns the chat, and holds a call that waits for approval to its members.
func (in *ChatInput) pinned(tx *kit.Tx) *chat.Chat {
	c := in.chat(tx.View)
	handles := make([]string, len(c.Members))
	for i, m := range c.Members {
		handles[i] = people.Handle(tx, m.Account)
	}
	tx.Pin("the chat's members", strings.Join(handles, ", "))
	return c
}

func onChat[In any, P interface {
	*In
	id() chat.ID
}]() kit.Finder[In] {
	return shared.OnChat(policy.CapChatRead, func(in *In) chat.ID { return P(in).id() })
}

var chatRead = kit.Tool[ChatInput, ChatDetail]{
	Name:        "chat_read",
	Title:       "A chat",
	Description: "Shows one chat and who is in it. chat_entries has what was said.",
	Permission:  policy.CapChatRead,
	Target:      onChat[ChatInput](),
	Read:        func(v *kit.View, in *ChatInput) (ChatDetail, error) { return showChatDetail(v, in.chat(v)), nil },
}

// ChatEntriesInput is the input of chat_entries.
type ChatEntriesInput struct {
	ChatInput `json:",embed"`
	After     *uint64 `json:"after" doc:"Read on from behind this position, oldest first. 0 is the start."`
	Limit     int     `json:"limit" default:"5" min:"1" max:"20" doc:"The most entries to return."`
	Cursor    string  `json:"cursor" max:"2048" doc:"The nextCursor of the page before, unchanged."`
}

// ChatEntry is one thing that was said or done in a chat.
type ChatEntry struct {
	Position   uint64         `json:"position"`
	Kind       chat.EntryKind `json:"kind" doc:"message, reply (the end of a run), notice (from the office), added or left."`
	AuthorID   people.ID      `json:"authorId,omitzero"`
	Text       string         `json:"text,omitzero"`
	AccountIDs []people.ID    `json:"accountIds,omitempty" doc:"The agents addressed, the accounts added, or the agent that a notice is about."`
	CreatedAt  time.Time      `json:"createdAt"`
}

// ChatEntries is the result of chat_entries.
type ChatEntries struct {
	List[ChatEntry] `json:",embed"`
	Accounts        []Account `json:"accounts"`
}

var chatEntries = kit.Tool[ChatEntriesInput, ChatEntries]{
	Name:        "chat_entries",
	Title:       "Read a chat",
	Description: "Returns a chat's entries, newest first, with the accounts that they name. It acknowledges no notification.",
	Permission:  policy.CapChatRead,
	Target:      onChat[ChatEntriesInput](),
	Read: func(v *kit.View, in *ChatEntriesInput) (out ChatEntries, err error) {
		err = out.fill(shared.PageOfChat(v, in.ChatID, in.After, in.Limit, in.Cursor, func(e *chat.Entry) ChatEntry {
			return ChatEntry{e.Position, e.Kind, e.Author, e.Text, e.Names, e.Created}
		}))
		var named []people.ID
		for _, e := range out.Items {
			named = append(append(named, e.AuthorID), e.AccountIDs...)
		}
		out.Accounts = lookUpAccounts(v, named)
		return out, err
	},
}

// ChatCreateInput is the input of chat_create.
type ChatCreateInput struct {
	Title   string   `json:"title" max:"200" doc:"What the group is for."`
	Members []string `json:"members" also:"accountIds,participants" required:"true" min:"1" max:"50" doc:"The others, each by account id, slug or email."`
}

var chatCreate = kit.Tool[ChatCreateInput, ChatDetail]{
	Name:        "chat_create",
	Title:       "Start a chat",
	Description: "Starts a group with other agents or people. Nobody is woken until you post.",
	Permission:  policy.CapChatPost,
	Target:      kit.Own[ChatCreateInput](),
	Write: func(tx *kit.Tx, in *ChatCreateInput) (ChatDetail, error) {
		c, err := chat.Create(tx, in.Title, in.Members)
		if err != nil {
			return ChatDetail{}, err
		}
		return showChatDetail(tx.View, c), nil
	},
}

// ChatPostInput is the input of chat_post.
type ChatPostInput struct {
	ChatInput `json:",embed"`
	Text      string `json:"text" also:"body,message" required:"true" min:"1" max:"8000" doc:"What to say. Write @slug to wake an agent."`
}

// ChatPosted is the result of chat_post.
type ChatPosted struct {
	ChatID    chat.ID     `json:"chatId"`
	Position  uint64      `json:"position"`
	Addressed []Addressed `json:"addressed" doc:"The agents that the message asks for an answer."`
}

// Addressed is what a message did to one agent.
type Addressed struct {
	AccountID people.ID   `json:"accountId"`
	Status    chat.Status `json:"status" doc:"queued for a run, delivered to an external agent, or refused."`
	Reason    string      `json:"reason,omitzero" doc:"Why it was refused."`
}

func chatPost(o *office.Office) kit.Declaration {
	return kit.Tool[ChatPostInput, ChatPosted]{
		Name:        "chat_post",
		Title:       "Post in a chat",
		Description: "Posts a message. It wakes the agents that it mentions, or the other one in a chat of two. If a chat started your run, just reply: the office posts that there.",
		Permission:  policy.CapChatPost,
		Target:      onChat[ChatPostInput](),
		Write: func(tx *kit.Tx, in *ChatPostInput) (ChatPosted, error) {
			c := in.pinned(tx)
			sent, err := o.Chats.Post(tx, c, in.Text)
			if err != nil {
				return ChatPosted{}, err
			}
			out := ChatPosted{ChatID: in.ChatID, Position: sent.Entry.Position}
			for _, w := range sent.Woken {
				out.Addressed = append(out.Addressed, Addressed{w.Agent.Account.ID, w.Status, w.Reason()})
			}
			return out, nil
		},
	}
}

// ChatAddInput is the input of chat_add.
type ChatAddInput struct {
	ChatInput `json:",embed"`
	Members   []string `json:"members" also:"accountIds,participants" required:"true" min:"1" max:"50" doc:"Whom to add, each by account id, slug or email."`
}

var chatAdd = kit.Tool[ChatAddInput, ChatDetail]{
	Name:        "chat_add",
	Title:       "Add to a group",
	Description: "Adds agents or people to a group. They can read all that was said before.",
	Permission:  policy.CapChatPost,
	Target:      onChat[ChatAddInput](),
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *ChatAddInput) (ChatDetail, error) {
		c := in.pinned(tx)
		err := chat.Add(tx, c, in.Members)
		return showChatDetail(tx.View, c), err
	},
}

// ChatLeft is the result of chat_leave.
type ChatLeft struct {
	ChatID chat.ID `json:"chatId"`
}

var chatLeave = kit.Tool[ChatInput, ChatLeft]{
	Name:        "chat_leave",
	Title:       "Leave a group",
	Description: "Takes you out of a group. You can no longer read it, unless a member adds you again.",
	Permission:  policy.CapChatRead,
	Target:      onChat[ChatInput](),
	Destructive: true,
	Write: func(tx *kit.Tx, in *ChatInput) (ChatLeft, error) {
		return ChatLeft{in.ChatID}, chat.Leave(tx, in.pinned(tx))
	},
}

func chatTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{chatList, chatRead, chatEntries, chatCreate, chatPost(o), chatAdd, chatLeave}
}
