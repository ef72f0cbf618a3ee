package meter

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// maxOpening bounds the events before a stream's output, which repeat the
// request's instructions and tools.
const maxOpening = 2 << 20

// statusOf holds the errors with which a provider turns a request down before
// it does any work, and the status that each has outside a stream.
var statusOf = map[string]int{
	"context_length_exceeded": http.StatusBadRequest,
	"invalid_request_error":   http.StatusBadRequest,
	"insufficient_quota":      http.StatusTooManyRequests,
	"rate_limit_exceeded":     http.StatusTooManyRequests,
	"rate_limit_error":        http.StatusTooManyRequests,
	"server_is_overloaded":    http.StatusServiceUnavailable,
	"overloaded_error":        529,
}

// unmask gives a refusal its status. Providers answer 200 to a request for a
// stream and then refuse it in an event: OpenAI Responses as a rule, and
// Anthropic under load. Any other response is left to be read from its start.
func unmask(resp *http.Response) {
	if resp.StatusCode != http.StatusOK || !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return
	}
	var seen bytes.Buffer
	refusal := openingError(io.TeeReader(io.LimitReader(resp.Body, maxOpening), &seen))
	body := io.MultiReader(&seen, resp.Body)
	for _, name := range [...]string{"code", "type"} {
		if status, ok := statusOf[refusal.Get(name).Str]; ok {
			resp.StatusCode, body = status, strings.NewReader(`{"type":"error","error":`+refusal.Raw+`}`)
			break
		}
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
}

// openingError reads a stream up to the first event that says more than that it
// has begun, and returns the error that this event is, if any.
func openingError(stream io.Reader) (none gjson.Result) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxOpening)
	for lines.Scan() {
		line := lines.Text()
		if line == "" || strings.HasPrefix(line, "event:") {
			continue
		}
		data, ok := strings.CutPrefix(line, "data:")
		if !ok {
			break
		}
		event := gjson.Parse(data)
		switch kind := event.Get("type").Str; {
		case kind == "response.created", kind == "response.queued", kind == "response.in_progress":
			continue
		case kind == "response.failed" && event.Get("response.usage.total_tokens").Int() == 0:
			return event.Get("response.error")
		case kind == "error" && !event.Get("error").IsObject():
			return event
		}
		return event.Get("error")
	}
	return none
}
