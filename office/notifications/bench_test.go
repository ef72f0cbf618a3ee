package notifications_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/notifications"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func crowd(b *testing.B, n int, serve bool) (o *officetest.Office, slugs []string) {
	files := map[string]string{}
	for i := range n {
		slugs = append(slugs, fmt.Sprint("a", i))
		files["agents/"+slugs[i]+".yaml"] = officetest.Agent("A", "sales", policy.RuntimeExternal)
	}
	return officetest.New(b, officetest.Options{Files: files, Serve: serve}), slugs
}

// BenchmarkPage times a page through the gate, with its entry, as the office's
// notifications grow. Each agent holds as many as it can.
func BenchmarkPage(b *testing.B) {
	for _, size := range bulk.Sizes() {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			each := min(size, notifications.MaxKept)
			o, slugs := crowd(b, size/each, false)
			for _, slug := range slugs {
				notify(b, o, slug, 0, each)
			}
			reader, in := o.As(slugs[len(slugs)/2]), args{"after": each / 2}
			require.Len(b, reader.Must("notifications_list", in).At("items"), 20)
			for b.Loop() {
				reader.Must("notifications_list", in)
			}
		})
	}
}

// BenchmarkWaiting holds 1,000 agents in notifications_wait over MCP, each on
// its own connection. It reports the heap and stacks that they take, both ends
// of the sockets included, and the allocations of an idle second, which any
// polling would raise by at least one for each poll.
func BenchmarkWaiting(b *testing.B) {
	o, slugs := crowd(b, 1000, true)
	for _, slug := range slugs {
		o.Token(credentials.Agent, slug)
	}
	for after := 0; b.Loop(); after++ {
		before := settled()
		conns := make([]net.Conn, len(slugs))
		for i, slug := range slugs {
			conns[i] = startWait(b, o, slug, after)
		}
		require.Eventually(b, func() bool { return waiting() == len(slugs) }, 30*time.Second, 100*time.Millisecond)
		held := settled()
		time.Sleep(time.Second)
		var idle runtime.MemStats
		runtime.ReadMemStats(&idle)
		b.ReportMetric((float64(held.HeapInuse+held.StackInuse)-float64(before.HeapInuse+before.StackInuse))/1e6, "MB")
		b.ReportMetric(float64(idle.Mallocs-held.Mallocs), "idle-allocs/s")

		for i, conn := range conns {
			notify(b, o, slugs[i], 0, 1)
			reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
			require.NoError(b, err)
			body, err := io.ReadAll(reply.Body)
			require.NoError(b, err)
			require.Contains(b, string(body), "notificationId")
			require.NoError(b, reply.Body.Close())
			require.NoError(b, conn.Close())
		}
	}
}

func startWait(b *testing.B, o *officetest.Office, slug string, after int) net.Conn {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"notifications_wait","arguments":{"after":%d}}}`, after)
	req, err := http.NewRequestWithContext(b.Context(), http.MethodPost, o.URL+"/mcp", strings.NewReader(body))
	require.NoError(b, err)
	req.Header = http.Header{
		"Authorization": {"Bearer " + o.Token(credentials.Agent, slug)},
		"Content-Type":  {"application/json"},
		"Accept":        {"application/json, text/event-stream"},
	}
	conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", req.Host)
	require.NoError(b, err)
	require.NoError(b, req.Write(conn))
	return conn
}

// waiting counts the calls that the gate holds.
func waiting() int {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
	return strings.Count(stacks.String(), ").await(")
}

func settled() (m runtime.MemStats) {
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&m)
	return m
}
