package model

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/office/policy"
)

// client sends an SDK's requests through the meter, and follows no redirect.
type client struct {
	transport http.RoundTripper
	api       policy.API
}

// Do always returns a stream, though some compatible servers answer in one piece.
func (c client) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body := http.MaxBytesReader(nil, resp.Body, maxStreamBytes)
	buffered := bufio.NewReader(body)
	// One piece may hold the whole reply, and repeat the request's instructions and tools.
	piece := maxReplyBytes + max(req.ContentLength, 0)
	if !startsObject(buffered) {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{&events{Reader: buffered, limit: piece}, body}
		return resp, nil
	}
	defer body.Close()
	var reply jsontext.Value
	if reply, err = io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(buffered), piece)); err != nil {
		return nil, err
	}
	if err := reply.Compact(); err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(strings.NewReader(asStream(c.api, reply)))
	return resp, nil
}

func startsObject(r *bufio.Reader) bool {
	for n := 1; ; n++ {
		start, err := r.Peek(n)
		if start = bytes.TrimSpace(start); err != nil || len(start) > 0 {
			return bytes.HasPrefix(start, []byte("{"))
		}
	}
}

// asStream returns the events of a whole reply, or of an error if it is none.
func asStream(api policy.API, reply []byte) string {
	event := func(kind, members string) string {
		return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, members)
	}
	switch message := gjson.GetBytes(reply, "choices.0.message"); {
	case api == policy.APIAnthropic && gjson.GetBytes(reply, "content").IsArray():
		return event("message_start", `,"message":`+string(reply)) + event("message_stop", "")
	case api == policy.APIOpenAIChat && message.IsObject():
		finish := `"stop"`
		if given := gjson.GetBytes(reply, "choices.0.finish_reason"); given.Str != "" {
			finish = given.Raw
		}
		return fmt.Sprintf("data: {\"choices\":[{\"delta\":%s,\"finish_reason\":%s}]}\n\n", message.Raw, finish)
	case api == policy.APIOpenAIResponses && gjson.GetBytes(reply, "output").IsArray() && !gjson.GetBytes(reply, "error").IsObject():
		return event("response.completed", `,"response":`+string(reply))
	}
	return event("error", `,"error":`+string(reply))
}
