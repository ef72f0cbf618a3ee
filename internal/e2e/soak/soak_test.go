package soak_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
)

var (
	length = flag.Duration("soak", time.Minute, "how long the mixed load lasts")
	seed   = flag.Uint64("seed", 1, "chooses the load and the times of kills")
	rate   = flag.Int("rate", 80, "errands a second for all users together, of two or three calls each")
)

const (
	users = 12
	// The agent called thrift has this budget, and wants far more.
	thriftBudget = 0.05
)

// soak is an office under a mixed load.
type soak struct {
	*office
	human, admin, platform, viewer, ext, pen credential
	browser                                  browser
	// chat is between the agents ext and pen, and penID is the account of the second.
	chat, penID string
	model       *httptest.Server
	// billed is the output tokens of thrift, at a dollar for a million.
	billed atomic.Int64

	current atomic.Pointer[life]
	dice    *rand.Rand
	serial  atomic.Int64
	// finished counts each errand, by its place in errands.
	finished []atomic.Int64
	// editing is held while a policy file may be invalid, as no daemon starts on one.
	editing sync.Mutex
}

func access(more string) string {
	return "humans:\n  - {email: " + owner + ", name: Sam, roles: [owner]}\n  - {email: vi@example.com, name: Vi, roles: [viewer]}\n" + more
}

func newSoak(t *testing.T) *soak {
	s := &soak{dice: rand.New(rand.NewPCG(*seed, 0)), finished: make([]atomic.Int64, len(errands))}
	s.model = httptest.NewServer(modeltest.New(t, s.answer))
	t.Cleanup(s.model.Close)
	const tireless = "limits: {runs_per_day: 1000000}\n"
	s.office = newOffice(t, map[string]string{
		"office.yaml": "name: Soak\nbudget_usd_per_day: 1000\ndefaults: {model: local/m, runtime: demo}\n" +
			"providers: {local: {api: openai-chat, base_url: '" + s.model.URL + "/v1', prices: {m: {input: 0, output: 1}}}}\n",
		"access.yaml":        access(""),
		"agents/ada.yaml":    officetest.Agent("Ada", "sales", "demo") + tireless,
		"agents/max.yaml":    officetest.Agent("Max", "sales", "model") + "budget_usd_per_day: 900\n" + tireless,
		"agents/thrift.yaml": officetest.Agent("Thrift", "sales", "model") + fmt.Sprintf("budget_usd_per_day: %v\n", thriftBudget) + tireless,
		"agents/ext.yaml":    officetest.Agent("Ext", "sales", "external"),
		"agents/pen.yaml":    officetest.Agent("Pen", "sales", "external"),
	})
	_, said, err := s.Try(modeltest.Key, "model", "key", "local")
	require.NoError(t, err, said)
	s.human, s.admin = s.credential("human", owner, "human"), s.credential("admin", owner, "admin")
	s.platform = s.credential("platform", owner, "platform", "--scope", "workspace:read", "--scope", "workspace:write")
	s.viewer, s.ext, s.pen = s.credential("human", "vi@example.com", "vi"), s.credential("agent", "ext", "ext"), s.credential("agent", "pen", "pen")

	l := s.start()
	s.current.Store(l)
	s.browser = l.signIn()
	s.penID = l.must(s.pen, "account_status", nil).Get("accountId").Str
	s.chat = l.must(s.ext, "chat_create", args{"members": []string{s.penID}}).Get("chatId").Str
	l.must(s.platform, "create_scheduled_job", args{"agentId": "ada", "prompt": "Tick", "cron": "* * * * *"})
	return s
}

// answer is the model. It calls one tool and then replies, and bills all that it may.
func (s *soak) answer(req *modeltest.Request) modeltest.Reply {
	reply := modeltest.Calling("account_status", "{}")
	if req.Last().Role == "tool" {
		reply = modeltest.Reply{Text: "Done."}
	}
	reply.Usage = modeltest.Usage{Input: len(req.Body) / 4, Output: req.MaxOutput}
	if strings.Contains(string(req.Body), "for-thrift") {
		s.billed.Add(int64(req.MaxOutput))
	}
	req.Body, req.Tools = nil, nil           // or the server would keep each
	pause(req.Context, 100*time.Millisecond) // so that kills find runs under way
	return reply
}

// load sets the users to work. Only a kill excuses an errand that gets no answer.
func (s *soak) load() (stop func()) {
	pace, round := time.Tick(time.Second/time.Duration(*rate)), s.dice.Uint64()
	return crowd(s.t, users, func(ctx context.Context, i int) {
		dice := rand.New(rand.NewPCG(round, uint64(i)))
		for ; ctx.Err() == nil; <-pace {
			u, which := &user{soak: s, life: s.current.Load(), dice: dice}, pick(dice)
			if u.life.killed.Load() {
				continue
			}
			errands[which].run(u)
			if _, answered := asRefusal(u.err); u.err == nil {
				s.finished[which].Add(1)
			} else if answered || !u.life.killed.Load() {
				s.fail(fmt.Errorf("%s: %w", errands[which].name, u.err))
			}
		}
	})
}

// crash kills the daemon and starts another. It returns how long the start took.
func (s *soak) crash() time.Duration {
	s.current.Load().kill()
	s.editing.Lock()
	defer s.editing.Unlock()
	s.requireNoFailure()
	began := time.Now()
	s.current.Store(s.start())
	return time.Since(began)
}

func TestAMixedLoadWithKillsLosesNothingAndLeaksNothing(t *testing.T) {
	s := newSoak(t)
	stop := s.load()
	var starts []time.Duration
	for end := time.Now().Add(*length * 2 / 5); time.Now().Before(end); {
		pause(t.Context(), time.Duration(s.dice.Int64N(int64(min(*length/10, 20*time.Second)))))
		starts = append(starts, s.crash())
	}
	stop()
	s.stayFlat(*length * 3 / 5)

	stop = s.load()
	pause(t.Context(), time.Second)
	starts = append(starts, s.crash())
	stop()
	t.Logf("%d kills in %v; a start took %v at the median, and %v at most", len(starts), *length,
		quantile(starts, 0.5).Round(time.Millisecond), quantile(starts, 1).Round(time.Millisecond))

	l := s.current.Load()
	l.rest()
	actions := l.audit()
	t.Logf("%d runs, %d loads of policy, %d rejections of it", actions["run.started"], actions["policy.loaded"], actions["policy.rejected"])
	for i, e := range errands {
		assert.Positive(t, s.finished[i].Load(), "no user finished %q", e.name)
	}
	assert.Positive(t, actions["schedule.fired"])
	days := l.must(s.admin, "spend_report", args{"agent": "thrift"}).Get("days.#(spend_usd>0)#.spend_usd").Array()
	require.NotEmpty(t, days, "the budget was not put to the test")
	for _, spent := range days {
		assert.LessOrEqual(t, spent.Num, thriftBudget)
	}
	assert.LessOrEqual(t, float64(s.billed.Load())/1e6, thriftBudget*float64(len(days)))
}

// stayFlat keeps one process under load. Its first third warms it up. Memory is
// compared between the other two, and goroutines and files at rest around them.
func (s *soak) stayFlat(length time.Duration) {
	l := s.current.Load()
	stretch := func() []usage {
		defer s.model.CloseClientConnections()
		defer l.rest()
		defer s.load()()
		return l.watch(length / 3)
	}
	stretch()
	rested := l.rest()
	middle, last := summary(stretch(), 0.25), summary(stretch(), 0.25)
	s.requireNoFailure()
	after := l.returnsTo(rested)
	s.t.Logf("one process for %v, in its middle third: %v", length, middle)
	s.t.Logf("in its last third: %v", last)
	s.t.Logf("at rest before and after those: %.0f and %.0f goroutines, %.0f and %.0f open files", rested.goroutines, after.goroutines, rested.files, after.files)
	assert.LessOrEqual(s.t, last.heap, middle.heap+3, "the heap grows")
	assert.LessOrEqual(s.t, last.anonymous, middle.anonymous+12, "memory grows")
}
