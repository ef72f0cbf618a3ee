package web

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/ledger"
	policyinforce "github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
)

const (
	maxStreams = 16 // of one browser
	// A page is rendered at most once in a quickPause for the topics that it
	// names, and once in a slowPause for the entries of the whole office.
	quickPause = 80 * time.Millisecond
	slowPause  = time.Second
	// heartbeat keeps proxies from closing a stream, and catches what ends by the clock.
	heartbeat    = 25 * time.Second
	writeTimeout = 30 * time.Second
)

// streams counts the open streams of each browser.
type streams struct {
	mu       sync.Mutex
	open     map[string]int
	draining chan struct{}
	drain    sync.Once
}

func (s *streams) add(browser string, delta int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.open[browser] + delta
	if s.open[browser] = n; n == 0 {
		delete(s.open, browser)
	}
	return n
}

// Drain ends the streams of live pages, now and later.
func (s *Site) Drain() { s.streams.drain.Do(func() { close(s.streams.draining) }) }

// liveURL returns where a view's updates come from. It is signed, so that only
// a page whose view was recorded can be read without an entry.
func (s *Site) liveURL(v *view, shell template.HTML) string {
	ticket := url.Values{"page": {v.here()}, "seed": {v.seed.String()}, "at": {strconv.FormatInt(v.Now.UnixNano(), 10)}}
	ticket.Set("sig", s.sign(v.caller, ticket))
	ticket.Set("has", digest(string(shell)))
	return s.base + "/live?" + ticket.Encode()
}

func (s *Site) sign(caller tools.Caller, ticket url.Values) string {
	signed := fmt.Sprintf("%q", []string{caller.Credential, ticket.Get("page"), ticket.Get("seed"), ticket.Get("at")})
	return hex.EncodeToString(s.office.Store.Sign("web.live", signed))
}

// stream keeps one open page up to date.
type stream struct {
	site    *Site
	w       http.ResponseWriter
	request *http.Request
	caller  tools.Caller
	page    page
	seed    uuid.UUID
	now     time.Time

	// has is the digest of what the browser shows, and lines is what was last sent.
	has   string
	lines []string
	// frame is the digest of the viewer's rights and inbox, as last rendered.
	frame string
	// watched holds the topics whose firing reaches changed.
	watched map[string]bool
	changed chan struct{}
}

// serveLive sends a "patch" event whenever the page renders differently for its
// viewer, and nothing otherwise. It ends with "end" once they cannot see it.
func (s *Site) serveLive(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	ticket := r.URL.Query()
	caller, err := s.identify(r)
	st := &stream{site: s, w: w, caller: caller, has: ticket.Get("has"), watched: map[string]bool{}, changed: make(chan struct{}, 1)}
	if err != nil || !hmac.Equal([]byte(ticket.Get("sig")), []byte(s.sign(caller, ticket))) {
		st.send(endEvent)
		return
	}
	defer s.streams.add(caller.Credential, -1)
	if s.streams.add(caller.Credential, 1) > maxStreams || s.requests.Take(caller.Credential) > 0 {
		st.send("retry: 30000\n\n")
		return
	}
	if r.Header.Get("Last-Event-ID") != "" {
		st.has = r.Header.Get("Last-Event-ID")
	}
	nanos, _ := strconv.ParseInt(ticket.Get("at"), 10, 64) // the ticket is our own
	st.now, st.seed = time.Unix(0, nanos), uuid.MustParse(ticket.Get("seed"))
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	st.page, st.request = s.locate(r.WithContext(ctx), ticket.Get("page"))
	st.run(ctx)
}

const endEvent = "event: end\ndata:\n\n"

func (st *stream) run(ctx context.Context) {
	entries := make(chan struct{}, 1)
	st.forward(ctx, ledger.TopicEntries, entries, slowPause)
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for alive := st.send("retry: 2000\n\n"); alive; {
		started := time.Now()
		round, endRound := context.WithCancel(ctx)
		v, ok := st.update(ctx, round)
		alive = ok && clock.Sleep(ctx, max(quickPause, 4*time.Since(started))) && st.wait(ctx, v, entries, beat.C)
		endRound()
	}
}

// wait returns true when the page may have changed, and false when the stream is over.
func (st *stream) wait(ctx context.Context, last *view, entries <-chan struct{}, beat <-chan time.Time) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-st.site.streams.draining:
			return false
		case <-st.changed:
			return true
		case <-beat:
			return st.send(":\n\n")
		case <-entries:
			if slices.Contains(last.topics, ledger.TopicEntries) {
				return true
			}
			v := st.site.newView(st.request, st.caller)
			if v.Inbox = read[admin.Inbox](v, "admin.inbox", args{"limit": 0}); v.err != nil || frameOf(v) != st.frame {
				return true
			}
		}
	}
}

func frameOf(v *view) string {
	encoded, _ := json.Marshal([]any{v.Me, v.Inbox}) // the gate has encoded both
	return digest(string(encoded))
}

// update renders the page and sends what differs. Signals are heeded until round ends.
func (st *stream) update(ctx, round context.Context) (*view, bool) {
	v := st.site.newView(st.request, st.caller)
	v.Now, v.seed = st.now, st.seed
	data, err := v.load(st.page)
	var shell template.HTML
	if err == nil && v.err == nil {
		shell, err = v.shell(st.page.name, data)
	}
	if err != nil || v.err != nil {
		st.send(endEvent)
		return nil, false
	}
	st.frame = frameOf(v)
	for _, topic := range append(v.topics, policyinforce.Topic) {
		if !st.watched[topic] && topic != ledger.TopicEntries {
			st.watched[topic] = true
			st.forward(ctx, topic, st.changed, 0)
			poke(st.changed) // it may have fired since the read
		}
	}
	for _, signal := range v.signals {
		go func() {
			select {
			case <-signal:
				poke(st.changed)
			case <-round.Done():
			}
		}()
	}
	return v, st.patch(string(shell))
}

// forward pokes to when a topic fires, at most once in a pause, until ctx ends.
func (st *stream) forward(ctx context.Context, topic string, to chan struct{}, pause time.Duration) {
	fired, stop := st.site.office.Ledger.Watch(topic)
	go func() {
		defer stop()
		for clock.Sleep(ctx, pause) {
			select {
			case <-fired:
				poke(to)
			case <-ctx.Done():
			}
		}
	}()
}

// patch sends the lines that replace all but a head and a tail of those sent before.
func (st *stream) patch(shell string) bool {
	has := digest(shell)
	if has == st.has {
		return true
	}
	old, lines := st.lines, strings.Split(shell, "\n")
	head, tail, most := 0, 0, min(len(old), len(lines))
	for head < most && old[head] == lines[head] {
		head++
	}
	for head+tail < most && old[len(old)-1-tail] == lines[len(lines)-1-tail] {
		tail++
	}
	st.has, st.lines = has, lines
	encoded, err := json.Marshal(args{"head": head, "tail": tail, "lines": lines[head : len(lines)-tail]}, jsontext.AllowInvalidUTF8(true))
	return err == nil && st.send("event: patch\nid: "+has+"\ndata: "+string(encoded)+"\n\n")
}

func (st *stream) send(event string) bool {
	control := http.NewResponseController(st.w)
	_ = control.SetWriteDeadline(time.Now().Add(heartbeat + writeTimeout)) // not every writer has deadlines
	_, err := fmt.Fprint(st.w, event)
	return err == nil && control.Flush() == nil
}

func poke(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
