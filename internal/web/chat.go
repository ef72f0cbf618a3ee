package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/human"
)

const (
	entriesPerPage = 30
	// mostDrafts is how many replies stream into one chat. The others arrive whole.
	mostDrafts = 8
	// mostOffered is how many agents a new group's form offers by name.
	mostOffered = 12
)

// conversation is the latest of a chat, or an earlier page of it.
type conversation struct {
	admin.ChatDetail
	// Entries are oldest first, and Earlier is the cursor of those before.
	Entries []admin.ChatEntry
	Earlier string
	Drafts  []draft
}

type draft struct {
	admin.ChatRun
	Text string
}

type threadsPage struct {
	Agent   human.Desk
	Threads admin.List[admin.Chat]
	// Chat has no ID in a thread that is yet to start.
	Chat conversation
}

type chatsPage struct {
	admin.List[admin.Chat]
	Agents []option
}

func (s *Site) chatRoutes() {
	s.page("/agents/{slug}/chat", "agent-chat", loadThreads)
	s.form("/agents/{slug}/chat", action{Tool: "human.agent_chat", Then: "/agents/{slug}/chat?thread={chat_id}"})
	s.page("/chats", "chats", func(v *view) any {
		v.Title = "Chat"
		v.Watch(ledger.TopicEntries)
		p := chatsPage{List: read[admin.List[admin.Chat]](v, "admin.chat_list", args{"limit": rowsPerPage, "cursor": v.Query("cursor")})}
		staff, _ := try[admin.Staff](v, "admin.agents_find", args{"limit": mostOffered})
		for _, a := range staff.Items {
			if v.CanOn(policy.AgentChat, a.Slug, a.Department) {
				p.Agents = append(p.Agents, option{Value: a.Slug, Label: a.Name})
			}
		}
		return p
	})
	s.page("/chats/{id}", "chat", func(v *view) any {
		c := readConversation(v, v.Param("id"))
		v.Title = chatName(v, c.Chat)
		return c
	})
	s.form("/chats", action{Tool: "admin.chat_create", Then: "/chats/{id}", Adjust: addOthers})
	s.form("/chats/{id}/post", action{Tool: "admin.chat_post", Then: "/chats/{id}"})
	s.form("/chats/{id}/add", action{Tool: "admin.chat_add", Done: "They are in the group."})
	s.form("/chats/{id}/leave", action{Tool: "admin.chat_leave", Then: "/chats", Done: "You have left the group."})
}

// addOthers joins the members that were typed to those that were ticked.
func addOthers(in args, fields url.Values) error {
	in["members"] = items(slices.Concat(fields["_agents"], fields["members"]))
	return nil
}

func loadThreads(v *view) any {
	p := threadsPage{Agent: readAgent(v)}
	p.Threads = read[admin.List[admin.Chat]](v, "admin.chat_list", args{"agent": p.Agent.Slug, "kind": chat.Direct, "limit": rowsPerPage, "cursor": v.Query("threads")})
	id := v.Query("thread")
	if mine := slices.IndexFunc(p.Threads.Items, func(c admin.Chat) bool { return c.Mine }); id == "" && mine >= 0 {
		id = string(p.Threads.Items[mine].ID)
	}
	if id != "" && id != "new" {
		if p.Chat = readConversation(v, id); p.Chat.Agent != p.Agent.Slug {
			v.Fail(fault.New(fault.NotFound, "this agent has no such thread"))
		}
	}
	return p
}

func readConversation(v *view, id string) conversation {
	c := conversation{ChatDetail: read[admin.ChatDetail](v, "admin.chat_read", args{"id": id})}
	page := read[admin.List[admin.ChatEntry]](v, "admin.chat_entries", args{"id": id, "limit": entriesPerPage, "cursor": v.Query("cursor")})
	c.Entries, c.Earlier = page.Items, page.NextCursor
	slices.Reverse(c.Entries)
	v.Watch(chat.Topic(c.ID))
	for i, run := range c.Answering {
		if c.Drafts = append(c.Drafts, draft{ChatRun: run}); i < mostDrafts {
			c.Drafts[i].Text = readProgress(v, run.RunID).Draft
		}
	}
	return c
}

// chatName is a chat's title, or else the names of those in it but the viewer.
func chatName(v *view, c admin.Chat) string {
	const most = 4
	var names []string
	for _, m := range c.Members {
		if m.ID != v.Me.ID {
			names = append(names, cmp.Or(m.Name, m.Handle))
		}
	}
	if len(names) > most {
		names = append(names[:most-1], count(len(names)-most+1, "other"))
	}
	return cmp.Or(c.Title, strings.Join(names, ", "), "Only you")
}
