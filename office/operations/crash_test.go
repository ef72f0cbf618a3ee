package operations_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http/httptrace"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

// sender sends requests until it has their answers, over a network that loses replies.
type sender struct {
	*daemon
	random *rand.Rand
	// sent is told of each request that is on its way.
	sent func()
}

// deliver returns the answer to a request. Each lost reply that was a success
// must equal it.
func (s sender) deliver(r request) reply {
	var lost []string
	for s.t.Context().Err() == nil {
		life, fate := s.life.Load(), s.random.IntN(4)
		ctx, hangUp := context.WithCancel(s.t.Context())
		answer, err := r.send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
			if s.sent(); fate == 0 {
				hangUp()
			}
		}}), life.url)
		hangUp()
		switch {
		case err != nil && fate != 0:
			select {
			case <-life.succeeded:
			case <-s.t.Context().Done():
			}
		case err != nil, answer.Error != nil && answer.Error.Code == fault.Unavailable:
		case fate == 1 && answer.Error == nil:
			lost = append(lost, string(answer.Result))
		default:
			for _, result := range lost {
				assert.Equal(s.t, result, string(answer.Result))
			}
			return answer
		}
	}
	return reply{}
}

func (s sender) must(r request) { assert.Nil(s.t, s.deliver(r).Error, r.path) }

// cast is who writes, and where.
type cast struct{ free, supervised, approver, chat string }

// round makes one write of each sort: a plain one, a file, a streamed effect, and
// a stored call with its approval.
func (s sender) round(c cast, name string) {
	s.must(request{token: c.free, path: "agent/chat_post", args: args{"operationId": "post " + name, "chatId": c.chat, "text": name}})
	s.must(request{token: c.free, path: "agent/files_text", args: args{"operationId": "text " + name, "target": args{"name": name + ".txt"}, "text": name}})
	content := bytes.Repeat([]byte(name), 20_000)
	s.must(request{token: c.free, path: "agent/files_upload", content: content, args: args{
		"operationId": "upload " + name, "target": args{"name": name + ".bin"}, "sha256": fmt.Sprintf("%x", sha256.Sum256(content)),
	}})
	stored := request{token: c.supervised, path: "agent/files_folders_create", args: args{"operationId": name, "name": name}}
	if waits := s.deliver(stored).Error; assert.NotNil(s.t, waits) {
		s.must(request{token: c.approver, path: "human/approval_decide", args: args{"operation_id": name, "id": waits.ApprovalID, "approve": true}})
		s.must(stored)
	}
}

func TestEveryWriteAppliesOnceThroughLostRepliesAndKills(t *testing.T) {
	senders, rounds := 4, 8
	if os.Getenv("OFFICED_FULL") == "1" {
		senders, rounds = 16, 60
	}
	o := officetest.New(t, officetest.Options{Files: map[string]string{
		"agents/far.yaml": officetest.Agent("Far", "sales", policy.RuntimeExternal) + "autonomy: supervised\n",
	}})
	c := cast{
		o.Token(credentials.Agent, "ext"), o.Token(credentials.Agent, "far"), o.Token(credentials.Human, officetest.Approver),
		o.As("ext").Must("chat_create", args{"members": []string{officetest.Member}}).Text("chatId"),
	}
	d := handOver(t, o)

	sent, done := make(chan struct{}, 1000), make(chan struct{})
	var work sync.WaitGroup
	var posts, files []any
	for i := range senders {
		s := sender{d, rand.New(rand.NewPCG(1, uint64(i))), func() { sent <- struct{}{} }}
		names := make([]string, rounds)
		for n := range names {
			names[n] = fmt.Sprintf("%d-%d", i, n)
			posts, files = append(posts, names[n]), append(files, names[n]+".txt", names[n]+".bin")
		}
		work.Go(func() {
			for _, name := range names {
				s.round(c, name)
			}
		})
	}
	go func() { work.Wait(); close(done) }()
	kills := d.killOften(sent, done, 10*senders)
	d.takeBack(o)

	ext := o.As("ext")
	texts := ext.All("chat_entries", args{"chatId": c.chat, "limit": 20}, "text")
	assert.ElementsMatch(t, posts, slices.DeleteFunc(texts, func(text any) bool { return text == nil }))
	assert.ElementsMatch(t, files, ext.All("files_list", args{"limit": 50}, "name"))
	for _, action := range []string{"approval.requested", "approval.decided", "approval.concluded", "folder.created"} {
		assert.Equal(t, len(posts), len(o.Entries(action)), action) //nolint:testifylint // Len would print each entry
	}
	assert.Greater(t, kills, 2)
	t.Logf("%d writes through %d kills; %d uploads were begun again", 5*len(posts), kills, len(o.Entries("call.started"))-len(posts))
}

// killOften kills and restarts the daemon after some requests were sent, again
// and again until done.
func (d *daemon) killOften(sent, done <-chan struct{}, most int) (kills int) {
	for random := rand.New(rand.NewPCG(2, 0)); ; kills++ {
		for range most/2 + random.IntN(most) {
			select {
			case <-sent:
			case <-done:
				return kills
			}
		}
		d.kill()
		d.start()
	}
}

func TestAnEffectThatACrashCutOffIsReportedAndNotRepeated(t *testing.T) {
	o := officetest.New(t, officetest.Options{Files: map[string]string{
		"agents/far.yaml": officetest.Agent("Far", "sales", policy.RuntimeExternal) + "autonomy: autonomous\n",
	}})
	approver, asker := o.Token(credentials.Human, officetest.Approver), o.Token(credentials.Agent, "ext")
	direct := request{token: o.Token(credentials.Agent, "far"), path: "agent/die", args: args{"operationId": "one"}}
	stored := request{token: asker, path: direct.path, args: direct.args}
	d := handOver(t, o)
	send := func(r request) reply {
		answer, err := r.send(t.Context(), d.life.Load().url)
		require.NoError(t, err)
		return answer
	}
	dieOf := func(r request) {
		_, _ = r.send(t.Context(), d.life.Load().url) // a reply may or may not come first
		require.Error(t, d.cmd.Wait())
		d.start()
	}

	dieOf(direct)
	dieOf(request{token: approver, path: "human/approval_decide", args: args{"id": send(stored).Error.ApprovalID, "approve": true}})
	told := send(request{token: asker, path: "agent/notifications_wait"})
	assert.Contains(t, string(told.Result), "approval")
	for _, r := range []request{direct, stored} {
		failure := send(r).Error
		assert.Equal(t, fault.Uncertain, failure.Outcome)
		assert.Contains(t, failure.Message, "never recorded")
	}
	d.takeBack(o)
	assert.Len(t, o.Entries("call.started"), 2)
}
