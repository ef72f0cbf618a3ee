package tools

import (
	"bytes"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// toolResult is a successful mcp.CallToolResult with a ticket in the place of
// its content. The SDK frames the reply, and [contents] fills the content in as
// it is written. The SDK would scan and copy each byte of it three times, which
// is a fifth of the cost of a usual call.
type toolResult struct {
	mcp.ResultBase
	Ticket     string `json:"content"`
	ResultType string `json:"resultType,omitempty"`
}

func newToolResult(p *post, c *call, protocolVersion string) *toolResult {
	r := &toolResult{Ticket: p.contents.hold(c.reply)}
	r.Meta = mcp.Meta{metaRequestID: c.ID}
	if protocolVersion >= "2026-07-28" {
		r.ResultType = "complete"
	}
	return r
}

// toolError has no structured content, which some clients would check against
// the output schema.
func toolError(requestID string, f *Error) *mcp.CallToolResult {
	return &mcp.CallToolResult{
		Meta:    mcp.Meta{metaRequestID: requestID},
		Content: []mcp.Content{&mcp.TextContent{Text: string(errorJSON(f))}},
		IsError: true,
	}
}

// contents holds the results of one post's calls, which may run at once.
type contents struct {
	mu   sync.Mutex
	held []content
}

type content struct {
	// ticket is a JSON string. It is random, so that no text of a caller's can pass for one.
	ticket, json []byte
}

func (c *contents) hold(json []byte) (ticket string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ticket = rand.Text()
	c.held = append(c.held, content{[]byte(`"` + ticket + `"`), json})
	return ticket
}

// fill appends whole messages of the SDK to out, with each ticket replaced by its content.
func (c *contents) fill(out *bytes.Buffer, messages []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.held) > 0 {
		before, after, found := bytes.Cut(messages, []byte(`"content":`))
		if !found {
			break
		}
		out.Write(messages[:len(before)+len(`"content":`)])
		messages = after
		i := slices.IndexFunc(c.held, func(h content) bool { return bytes.HasPrefix(after, h.ticket) })
		if i < 0 {
			continue
		}
		h := c.held[i]
		messages, c.held = after[len(h.ticket):], slices.Delete(c.held, i, i+1)
		out.WriteString(`[{"type":"text","text":`)
		text, _ := jsontext.AppendQuote(out.AvailableBuffer(), h.json) // it is UTF-8
		out.Write(text)
		out.WriteString(`}],"structuredContent":`)
		out.Write(h.json)
	}
	out.Write(messages)
}
