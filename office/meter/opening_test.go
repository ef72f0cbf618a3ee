package meter

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARefusalInAStreamGetsItsStatus(t *testing.T) {
	const (
		begun = "event: response.created\r\ndata: {\"type\":\"response.created\",\"response\":{\"instructions\":\"insufficient_quota\",\"error\":null}}\r\n\r\n" +
			"data: {\"type\":\"response.in_progress\"}\n\n"
		quota = `{"type":"error","error":{"type":"insufficient_quota","code":"insufficient_quota"}}`
		busy  = `{"type":"error","error":{"type":"overloaded_error"}}`
	)
	for stream, status := range map[string]int{
		begun + "event: error\ndata: " + quota + "\n\n":                                                            429,
		begun + `data: {"type":"error","code":"context_length_exceeded"}`:                                          400,
		begun + `data:{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded"},"usage":null}}`: 429,
		"event: error\ndata: " + busy + "\n\n":                                                                     529,
		`data: {"error":{"type":"invalid_request_error","code":null}}`:                                             400,

		// These may have been billed.
		begun + `data: {"type":"error","error":{"type":"server_error"}}`:                                                          200,
		begun + `data: {"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded"},"usage":{"total_tokens":9}}}`: 200,
		begun + "data: {\"type\":\"response.output_item.added\"}\n\ndata: " + quota:                                               200,
		"data: {\"type\":\"message_start\"}\n\ndata: " + busy:                                                                     200,
		"data: " + strings.Repeat(" ", maxOpening) + busy:                                                                         200,
	} {
		resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(strings.NewReader(stream))}
		unmask(resp)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.Equal(t, status, resp.StatusCode, "%.300s", stream)
		if status == http.StatusOK {
			require.Equal(t, stream, string(body))
		} else {
			require.NotContains(t, string(body), "instructions")
		}
	}
}
