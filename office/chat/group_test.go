package chat_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools"
)

func TestAPostWakesThoseItMentionsOnce(t *testing.T) {
	play(t, nil, func(t *testing.T, s *stage) {
		for text, want := range map[string][]any{
			"Good morning, ada":                 {},
			"@ada @Ada, and @ADA: once.":        {"ada"},
			"(@bo) and **@cy**.":                {"bo", "cy"},
			"@ada,@bo\r\n_@cy_":                 {"ada", "bo", "cy"},
			"请@ada看看":                           {"ada"},
			"@all":                              {"ada", "bo", "cy"},
			"x@ada @ada.com @bo/sdk @cy-2 @ext": {},
			"`@ada`\n```\n@bo\n```\n> @cy said": {},
		} {
			group := s.group(member, "ada", "bo", "cy")
			assert.Equal(t, want, s.post(member, group, text).Each("addressed", "agent"), text)
			assert.Len(t, s.lines(group), 1+len(want), text)
		}
	})
}

func TestAWokenAgentIsGivenWhatItMissedOnce(t *testing.T) {
	play(t, nil, func(t *testing.T, s *stage) {
		group := s.group(member, "ada", "bo", owner)
		for i := range 30 {
			s.post(owner, group, fmt.Sprintf("point %d.", i))
		}
		s.post(member, group, "@bo first")
		require.Len(t, s.heard("bo"), 1)
		s.post(member, group, "@ada sum up")
		prompt := s.heard("ada")[0].String()
		assert.Contains(t, prompt, "[13 earlier entries are left out")
		assert.NotContains(t, prompt, "point 11.")
		assert.Regexp(t, `(?s)"Owner" <owner@example.com>[^\n]*\n> point 12\..*> Noted by bo\.\n\[the message for you\]\n\[from: "Member".*> @ada sum up$`, prompt)

		s.post(owner, group, "one more point")
		s.post(member, group, "@ada again")
		prompt = s.heard("ada")[1].String()
		for _, said := range []string{"point 29.", "Noted by ada.", "one more point"} {
			assert.Equal(t, 1, strings.Count(prompt, said), said)
		}
	})
}

func TestAnAnswerWakesItsAskerAndEndsThere(t *testing.T) {
	asks := func(_ context.Context, job *runs.Job) (string, error) {
		if len(job.Prompt.History) == 0 {
			return "@bo what is the price? cc @ada @all", nil
		}
		return "It is 5.", nil
	}
	play(t, map[string]script{"ada": asks, "bo": saying("5")}, func(t *testing.T, s *stage) {
		group := s.group(member, "ada", "bo", "cy")
		s.post(member, group, "@ada find out")
		assert.Equal(t, []string{"Member: @ada find out", "Ada: @bo what is the price? cc @ada @all", "Bo: 5", "Ada: It is 5."}, s.lines(group))
	})
}

func posting(text, reply string) script {
	return func(ctx context.Context, job *runs.Job) (string, error) {
		_, err := job.Call(ctx, "chat_post", fmt.Appendf(nil, `{"chatId":%q,"text":%q}`, job.Thread.ID, text))
		return reply, err
	}
}

func TestAnAskerIsToldThatNoAnswerWillCome(t *testing.T) {
	asks := func(_ context.Context, job *runs.Job) (string, error) {
		if len(job.Prompt.History) == 0 {
			return "@bo what is the price?", nil
		}
		return "Bo could not say.", nil
	}
	fails := func(context.Context, *runs.Job) (string, error) { return "", assert.AnError }
	play(t, map[string]script{"ada": asks, "bo": fails}, func(t *testing.T, s *stage) {
		group := s.group(member, "ada", "bo", "cy")
		s.post(member, group, "@ada find out")
		assert.Equal(t, []string{"office: No reply: the run failed.", "Ada: Bo could not say."}, s.lines(group)[2:])
		assert.Contains(t, s.heard("ada")[1].String(), "You asked bo. No reply: the run failed.")
		assert.Empty(t, s.heard("cy"))

		pair := s.As("ext").Must("chat_create", args{"members": []string{"bo"}}).Text("chatId")
		s.As("ext").Must("chat_post", args{"chatId": pair, "text": "And now?"})
		s.heard("bo")
		assert.Equal(t, []any{pair}, s.As("ext").Must("notifications_list", nil).Each("items", "chatId"))
	})
}

func TestAReplyThatWasPostedIsNotDoubled(t *testing.T) {
	scripts := map[string]script{"ada": posting("It is 5.", "it is  5.\n"), "bo": posting("Looking.", "It is 6."), "cy": posting("It is 7.", "")}
	play(t, scripts, func(t *testing.T, s *stage) {
		for slug, want := range map[string][]string{"ada": {"Ada: It is 5."}, "bo": {"Bo: Looking.", "Bo: It is 6."}, "cy": {"Cy: It is 7."}} {
			assert.Equal(t, want, s.lines(s.chat(member, slug, "price?").Text("chat_id"))[1:])
		}
	})
}

func TestAPostThatStandsForAReplyWakesTheAsker(t *testing.T) {
	asks := func(_ context.Context, job *runs.Job) (string, error) {
		if len(job.Prompt.History) == 0 {
			return "@bo price?", nil
		}
		return "Thanks.", nil
	}
	play(t, map[string]script{"ada": asks, "bo": posting("5", "5")}, func(t *testing.T, s *stage) {
		group := s.group(member, "ada", "bo")
		s.post(member, group, "@ada go")
		assert.Equal(t, []string{"Member: @ada go", "Ada: @bo price?", "Bo: 5", "Ada: Thanks."}, s.lines(group))
	})
}

func TestTheBreakerStopsAgentsThatAlwaysAnswerEachOther(t *testing.T) {
	for name, c := range map[string]struct {
		ada, bo  script
		mostRuns int
	}{
		"in one chain": {saying("@bo your turn"), saying("@ada your turn"), 12},
		"in branches":  {posting("@bo ping", "@bo your turn"), posting("@ada pong", "@ada your turn"), 100},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, map[string]script{"ada": c.ada, "bo": c.bo}, func(t *testing.T, s *stage) {
				group := s.group(member, "ada", "bo")
				s.post(member, group, "@ada start")
				assert.Contains(t, s.lines(group), "office: No reply: the run was refused.")
				assert.LessOrEqual(t, len(s.heard("ada"))+len(s.heard("bo")), c.mostRuns)
				assert.Contains(t, s.As(owner).Must("alerts_list", nil).Text("items.0.text"), "The loop breaker paused")
				assert.Contains(t, s.As(owner).Must("agents_list", nil).Each("agents", "status"), "paused")
				assert.NotEmpty(t, s.Entries("breaker.tripped"))
			})
		})
	}
}

func TestAPostWakesOnlyWhomItsPersonCould(t *testing.T) {
	play(t, map[string]script{"ada": saying("@bo the lead wants you")}, func(t *testing.T, s *stage) {
		group := s.group(owner, "ada", "bo", lead)
		refused := s.post(lead, group, "@bo hello")
		assert.Equal(t, "refused", refused.Text("addressed.0.status"))
		assert.Equal(t, "waking bo takes agent.chat on that agent", refused.Text("addressed.0.reason"))
		s.post(lead, group, "@ada ask for me")
		assert.Empty(t, s.heard("bo"))
		s.post(owner, group, "@ada ask for me")
		assert.NotEmpty(t, s.heard("bo"))
	})
}

func TestAMentionOfAPausedAgentWaits(t *testing.T) {
	play(t, nil, func(t *testing.T, s *stage) {
		group := s.group(member, "ada", "bo")
		s.As(owner).Must("agent_pause", args{"slug": "ada"})
		s.post(member, group, "@ada later")
		assert.Empty(t, s.heard("ada"))
		s.As(owner).Must("agent_resume", args{"slug": "ada"})
		assert.Equal(t, []string{"Member: @ada later", "Ada: Noted by ada."}, s.lines(group))
	})
}

func TestMembersComeAndGo(t *testing.T) {
	play(t, nil, func(t *testing.T, s *stage) {
		create := func(code tools.Code, name string) string {
			return s.As(lead).Refused(code, "chat_create", args{"members": []string{name}}).Message
		}
		assert.Equal(t, create(tools.NotFound, "nobody"), create(tools.NotFound, "bo"), "another department's agent")
		create(tools.NotFound, officetest.Viewer)
		create(tools.Invalid, lead)

		ext, far := s.As("ext"), s.As("far")
		id := ext.Must("chat_create", args{"members": []string{" Member@Example.com", member}}).Text("chatId")
		in := args{"chatId": id}
		ext.Must("chat_post", args{"chatId": id, "text": "before far came"})
		far.Refused(tools.NotFound, "chat_add", args{"chatId": id, "members": []string{"far"}})
		ext.Refused(tools.NotFound, "chat_add", args{"chatId": id, "members": []string{"far", "nobody"}})
		far.Refused(tools.NotFound, "chat_read", in)

		s.As(member).Must("chat_add", args{"id": id, "members": []string{far.Must("account_status", nil).Text("accountId"), "@ext"}})
		assert.Equal(t, []any{"Ext", "Member", "Far"}, far.Must("chat_read", in).Each("accounts", "name"))
		ext.Must("chat_leave", in)
		ext.Refused(tools.NotFound, "chat_entries", in)
		assert.Empty(t, ext.Must("chat_list", nil).Each("items", "chatId"))

		s.WritePolicy("agents/ext.yaml", "")
		s.WritePolicy(policy.AccessFile, strings.Replace(officetest.DefaultFiles[policy.AccessFile], "name: Member", "name: Renamed", 1))
		page := far.Must("chat_entries", in)
		assert.Equal(t, []any{"left", "added", "message", "added"}, page.Each("items", "kind"))
		assert.Equal(t, []any{"Ext", "Renamed", "Far"}, page.Each("accounts", "name"))
		assert.Equal(t, []any{"removed", "active", "active"}, page.Each("accounts", "state"))
		for action, n := range map[string]int{"chat.created": 1, "chat.added": 1, "chat.left": 1} {
			assert.Len(t, s.Entries(action), n, action)
		}
	})
}

func TestAGroupHasAtMostFiftyMembers(t *testing.T) {
	files, slugs := map[string]string{}, []string{}
	for i := range chat.MaxMembers {
		slugs = append(slugs, fmt.Sprint("a", i))
		files["agents/"+slugs[i]+".yaml"] = officetest.Agent("A", "sales", policy.RuntimeExternal)
	}
	o := officetest.New(t, officetest.Options{Files: files})
	add := args{"id": o.As(member).Must("chat_create", args{"members": slugs[1:]}).Text("id"), "members": slugs[:1]}
	o.As(member).Refused(tools.Limit, "chat_add", add)
	o.WritePolicy("agents/a1.yaml", "")
	o.As(member).Must("chat_add", add)
}

func TestEntriesPageBothWaysAndFireTheTopic(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext := o.As("ext")
	id := ext.Must("chat_create", args{"members": []string{"far"}}).Text("chatId")
	fired, stop := o.Office.Ledger.Watch(chat.Topic(chat.ID(id)))
	defer stop()
	for range 7 {
		ext.Must("chat_post", args{"chatId": id, "text": "x"})
	}
	<-fired
	positions := func(in args) (pages []string) {
		for in["chatId"] = id; ; {
			page := ext.Must("chat_entries", in)
			pages = append(pages, fmt.Sprint(page.Each("items", "position")))
			if in["cursor"] = page.At("nextCursor"); in["cursor"] == nil {
				return pages
			}
		}
	}
	assert.Equal(t, []string{"[8 7 6 5 4]", "[3 2 1]"}, positions(args{}))
	assert.Equal(t, []string{"[3 4 5 6 7]", "[8]"}, positions(args{"after": 2}))
	assert.Equal(t, []string{"[]"}, positions(args{"after": 8}))

	cursor := ext.Must("chat_entries", args{"chatId": id}).Text("nextCursor")
	o.As("far").Refused(tools.Invalid, "chat_entries", args{"chatId": id, "cursor": cursor})
	ext.Refused(tools.Invalid, "chat_entries", args{"chatId": id, "cursor": cursor, "after": 0})
	ext.Refused(tools.Invalid, "chat_entries", args{"chatId": id, "limit": 21})
	ext.Refused(tools.Invalid, "chat_entries", args{"chatId": id, "after": -1})
}

func TestASupervisedAgentAnswersFreelyAndAsksToSayMore(t *testing.T) {
	play(t, nil, func(t *testing.T, s *stage) {
		s.WritePolicy("agents/ext.yaml", officetest.Agent("Ext", "engineering", policy.RuntimeExternal)+"autonomy: supervised\n")
		ext, group := s.As("ext"), s.group(member, "ext", "ada")
		ext.Refused(tools.ApprovalRequired, "chat_post", args{"chatId": group, "text": "unasked"})
		s.post(member, group, "@ext status?")
		ext.Must("chat_post", args{"chatId": group, "text": "green"})
		held := ext.Refused(tools.ApprovalRequired, "chat_post", args{"chatId": group, "text": "@ada ship it"})
		assert.Empty(t, s.heard("ada"))
		s.As(officetest.Approver).Must("approval_decide", args{"id": held.ApprovalID, "approve": true})
		assert.Equal(t, []string{"Member: @ext status?", "Ext: green", "Ext: @ada ship it", "Ada: Noted by ada."}, s.lines(group))
	})
}
