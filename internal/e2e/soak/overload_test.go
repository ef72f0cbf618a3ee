package soak_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
)

const (
	multiple    = 10
	floodLength = 10 * time.Second
	flooders    = 8
	// staff is how many agents there are. An overview of them all is costly.
	staff = 500

	mostMegabytes = 400
)

// siege is a daemon with one core, so that the test has the means to offer ten
// times what it serves. Bystanders use it beside the flood.
type siege struct {
	*life
	bystander, admin credential
	browser          browser
	// prompt is how long a bystander may wait. It is longer on a machine that serves less.
	prompt time.Duration
	// stopped keeps the bystander from writing while the office is paused.
	stopped sync.Mutex
}

func newSiege(t *testing.T, flags ...string) *siege {
	files := map[string]string{"access.yaml": access(""), "agents/ext.yaml": officetest.Agent("Ext", "sales", "external")}
	for i := range staff {
		files[fmt.Sprintf("agents/a%d.yaml", i)] = officetest.Agent("A", "sales", "external")
	}
	o := newOffice(t, files)
	o.Env = []string{"GOMAXPROCS=1"}
	l := o.start(flags...)
	return &siege{life: l, prompt: 5 * time.Second, bystander: o.credential("agent", "ext", "ext"), admin: o.credential("admin", owner, "admin"), browser: l.signIn()}
}

// calls returns the requests of some credentials: costly reads over both interfaces, and some writes.
func (s *siege) calls(credentials int) request {
	var all []credential
	for i := range credentials {
		all = append(all, s.credential("human", owner, fmt.Sprint("flood ", credentials, i)))
	}
	return func(ctx context.Context, n int) error {
		as, call := all[n%len(all)], s.api
		if n%3 > 0 {
			call = s.mcp
		}
		if n%11 > 0 {
			_, err := call(ctx, as, "office_overview", args{"limit": 500})
			return err
		}
		body := fmt.Sprint("mail ", n)
		sent, err := call(ctx, as, "mail_send", args{"to": fmt.Sprint("a", n%staff), "subject": "Flood", "body": body})
		if err == nil {
			s.expect(s.admin, "mail_thread", args{"thread_id": sent.Get("thread_id").Str}, "items.0.body", body)
		}
		return err
	}
}

func (s *siege) health(ctx context.Context, _ int) error {
	_, _, err := s.send(ctx, "/healthz", http.Header{"Connection": {"close"}}, nil)
	return err
}

func (s *siege) writeFile(ctx context.Context, _ int) error {
	name := fmt.Sprint(time.Now().UnixNano())
	file, err := s.mcp(ctx, s.bystander, "files_text", args{"target": args{"name": name}, "text": name})
	if err == nil {
		s.expect(s.bystander, "files_get", args{"fileId": file.Get("fileId").Str}, "text", name)
	}
	return err
}

// stops pulls each emergency stop and lets it go, through each interface.
func (s *siege) stops() *tally {
	s.stopped.Lock()
	defer s.stopped.Unlock()
	var t tally
	form := func(path string) request {
		return func(ctx context.Context, _ int) error {
			_, err := s.visit(ctx, s.browser, path, url.Values{})
			return err
		}
	}
	call := func(tool string, in args) request {
		return func(ctx context.Context, _ int) error { _, err := s.api(ctx, s.admin, tool, in); return err }
	}
	command := func(context.Context, int) error { _, _, err := s.Try("", "pause", "a0"); return err }
	for _, stop := range []request{
		command, call("agent_resume", args{"slug": "a0"}),
		call("person_suspend", args{"email": "vi@example.com"}), call("person_reinstate", args{"email": "vi@example.com"}),
		form("/office/pause"), form("/office/resume"),
	} {
		s.measure(&t, stop, 0)
	}
	return &t
}

// withstand requires that bystanders are served, and that memory is bounded, for a time.
func (s *siege) withstand(length time.Duration) {
	health, stopHealth := s.offer(5, s.health)
	writes := new(tally)
	stopWrites := crowd(s.t, 1, func(ctx context.Context, _ int) {
		for pause(ctx, 200*time.Millisecond) {
			s.stopped.Lock()
			s.measure(writes, s.writeFile, 0)
			s.stopped.Unlock()
		}
	})
	end := time.Now().Add(length)
	samples := s.watch(length / 2)
	stops := s.stops()
	peak := summary(append(samples, s.watch(time.Until(end))...), 1)
	stopHealth()
	stopWrites()
	s.t.Logf("at most: %v", peak)
	assert.Less(s.t, peak.anonymous, float64(mostMegabytes))
	for name, t := range map[string]*tally{"/healthz": health, "another credential's writes": writes, "emergency stops": stops} {
		s.t.Logf("%s: %v", name, t)
		assert.NotEmpty(s.t, t.served, name)
		assert.Zero(s.t, len(t.shed), "%s shed", name)
		assert.Less(s.t, quantile(t.served, 1), s.prompt, name)
	}
}

// overload offers ten times what the daemon serves, and requires that it copes and recovers.
func (s *siege) overload(send request) {
	capacity := s.capacity(send)
	s.prompt += time.Duration(400 / capacity * float64(time.Second))
	before := s.rest()
	began := time.Now()
	flood, stop := s.offer(multiple*capacity, send)
	s.withstand(floodLength)
	lasted := time.Since(began).Seconds()
	stop()
	drained := time.Since(began)
	reached := float64(flood.offered()) / lasted / capacity
	s.t.Logf("it serves %.0f a second, and %.0f when offered %.1f times that: %v", capacity, float64(len(flood.served))/drained.Seconds(), reached, flood)
	s.requireNoFailure()
	assert.Greater(s.t, reached, 0.8*multiple, "the flood fell short")
	assert.Greater(s.t, float64(len(flood.served)), capacity*lasted/5, "too little is served")
	assert.Less(s.t, quantile(flood.served, 0.99), 2*s.prompt)
	assert.Less(s.t, quantile(flood.shed, 0.5), s.prompt/5, "shedding is slow")

	pause(s.ctx, time.Second) // as Retry-After asked
	after, stop := s.offer(min(capacity/4, 100), send)
	pause(s.ctx, 2*time.Second)
	stop()
	s.t.Logf("a second later: %v", after)
	assert.Zero(s.t, len(after.shed), "it still sheds")
	assert.Less(s.t, quantile(after.served, 0.5), s.prompt/5)
	s.returnsTo(before)
	s.audit()
}

func TestTenTimesTheCallsAreShed(t *testing.T) {
	for name, credentials := range map[string]int{"from one credential": 1, "from several": flooders} {
		t.Run(name, func(t *testing.T) {
			s := newSiege(t) // with no rate limit, which would do the shedding
			s.overload(s.calls(credentials))
		})
	}
}

func TestTenTimesThePagesAreShed(t *testing.T) {
	s := newSiege(t)
	var browsers []browser
	for range flooders {
		browsers = append(browsers, s.signIn())
	}
	s.overload(func(ctx context.Context, n int) error {
		_, err := s.visit(ctx, browsers[n%flooders], "/", nil)
		return err
	})
}

// guess is a wrong password, from one of many networks behind a proxy.
func (s *siege) guess(ctx context.Context, n int) error {
	header := browser("").header()
	header.Set("X-Forwarded-For", fmt.Sprintf("2001:db8:%x::1", n))
	_, _, err := s.send(ctx, "/login", header, fmt.Appendf(nil, "email=n%d@example.com&password=wrong", n))
	if r, ok := asRefusal(err); ok && r.status == http.StatusForbidden {
		return nil
	}
	return err
}

func TestGuessesAtPasswordsAreShed(t *testing.T) {
	s := newSiege(t)
	s.prompt *= 3 // two hashes share the one core with all else
	before := s.rest()
	guesses, stop := s.offer(200, s.guess)
	s.withstand(floodLength)
	s.signIn()
	stop()
	s.t.Logf("guesses: %v", guesses)
	assert.Greater(t, len(guesses.shed), len(guesses.served))
	s.returnsTo(before)
	s.audit()
}

// hold opens connections that send some text and then nothing, until release is called.
func (s *siege) hold(connections int, text string) (release func()) {
	var all []net.Conn
	release = func() {
		for _, c := range all {
			_ = c.Close() // the daemon may have closed it
		}
	}
	s.t.Cleanup(release)
	for range connections {
		c, err := net.Dial("tcp", strings.TrimPrefix(s.process.URL, "http://"))
		require.NoError(s.t, err)
		all = append(all, c)
		require.NoError(s.t, c.SetWriteDeadline(time.Now().Add(10*time.Millisecond)))
		_, _ = c.Write([]byte(text)) // or refused to read it
	}
	return release
}

// unfinished is a request that stops one byte short of its body.
func unfinished(path string, header http.Header, size int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n", path, size+1)
	_ = header.Write(&text) // a builder does not fail
	return text.String() + "\r\n" + strings.Repeat(" ", size)
}

func TestSlowBodiesAndIdleConnectionsShutNobodyOut(t *testing.T) {
	const idle, slow, large = 6000, 1200, 400
	s := newSiege(t)
	flooder, tab := s.credential("human", owner, "flood"), s.signIn()
	before := s.rest()
	releases := []func(){
		s.hold(idle/2, ""),
		s.hold(idle/2, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"),
		s.hold(large, unfinished("/login", browser("").header(), 1<<20)),
		s.hold(large, unfinished("/tasks", tab.header(), 1<<20)),
		s.hold(large, unfinished("/mcp/human", flooder.header(), 1<<20)),
		s.hold(slow, unfinished("/api/v1/human/agents_list", flooder.header(), 1)),
	}
	s.withstand(floodLength / 2)
	s.must(s.bystander, "files_text", args{"target": args{"name": "large"}, "text": strings.Repeat("x", 100<<10)})
	for _, release := range releases {
		release()
	}
	s.returnsTo(before)
	s.audit()
}
