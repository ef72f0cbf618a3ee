package tools

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	metaRequestID = "officed/requestId"
	// cachePrivate keeps one caller's result from being served to another.
	cachePrivate = "private"
)

// MCP returns the stateless Streamable HTTP endpoint of a table. It does not
// look at the path: mount it both with and without a trailing slash, since
// clients drop their token on a redirect. It panics if the table does not exist
// or is not offered over MCP.
func (g *Gate) MCP(name string) http.Handler {
	t := g.tables[name]
	if t == nil || !allows(t.only, ViaMCP) {
		panic(fmt.Sprintf("tools: no table %q is offered over MCP", name))
	}
	server := mcp.NewServer(&mcp.Implementation{Name: g.name, Version: cmp.Or(g.version, "devel")}, &mcp.ServerOptions{
		Instructions: t.instructions,
		// Without listChanged no client holds a request open to listen.
		// Some clients list prompts and resources unasked, and report an error
		// as a fault of the server. Both lists are empty.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = cachePrivate },
	})
	e := endpoint{g, t}
	server.AddReceivingMiddleware(e.middleware)
	return newStreamable(g.door, name, server)
}

// endpoint answers a table's methods from within the SDK.
type endpoint struct {
	gate  *Gate
	table *table
}

func (e endpoint) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		growStack(0)
		p := e.gate.arrive(ctx)
		return e.gate.survive(func() (mcp.Result, error) { return e.handle(ctx, p, next, method, req) })
	}
}

// growStack gives the SDK's new goroutine the stack that a call needs in one
// step. Left to grow from deep within the call, it is copied several times.
//
//go:noinline
func growStack(at int) byte {
	var frame [12 << 10]byte
	return frame[at]
}

// survive answers a panic as an error. The SDK runs middleware on a goroutine
// of its own, where a panic would end the process.
func (d *door) survive(handle func() (mcp.Result, error)) (result mcp.Result, err error) {
	crash := protect(func() error {
		result, err = handle()
		return nil
	})
	if crash != nil {
		return nil, protocolError(d.explain(&Request{}, crash))
	}
	return result, err
}

func (e endpoint) handle(ctx context.Context, p *post, next mcp.MethodHandler, method string, req mcp.Request) (mcp.Result, error) {
	if req, ok := req.(*mcp.CallToolRequest); ok {
		return e.call(p, req)
	}
	switch group, _, _ := strings.Cut(method, "/"); group {
	case "completion", "logging":
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server offers only tools"}
	}
	result, err := next(ctx, method, req)
	if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
		return list, e.list(p, list)
	}
	return result, err
}

func (e endpoint) call(p *post, req *mcp.CallToolRequest) (mcp.Result, error) {
	c := p.newCall()
	f := c.serve(e.table, req.Params.Name, req.Params.Arguments)
	switch {
	case f == nil:
		return newToolResult(p, c, req.ProtocolVersion()), nil
	case f.Code == NotFound && (c.tool == nil || !c.tool.offeredBy(ViaMCP)):
		return nil, protocolError(f)
	}
	return toolError(c.ID, f), nil
}

// list fills in the result that the SDK made, which has its cache fields set.
func (e endpoint) list(p *post, result *mcp.ListToolsResult) error {
	r := p.Request
	shown, err := e.table.list(&r)
	if err != nil {
		return protocolError(e.gate.explain(&r, err))
	}
	result.Tools = slices.Grow(result.Tools, len(shown))
	size := 0
	for _, t := range shown {
		result.Tools = append(result.Tools, t.mcp())
		size += len(t.Description) + len(t.InputSchema) + len(t.OutputSchema)
	}
	if f := p.hold(replyCost(size)); f != nil {
		return protocolError(f)
	}
	return nil
}

func (t *tool) mcp() *mcp.Tool {
	return &mcp.Tool{
		Name: t.Name, Title: t.Title, Description: t.Description,
		InputSchema: stdjson.RawMessage(t.InputSchema), OutputSchema: stdjson.RawMessage(t.OutputSchema),
		Annotations: &mcp.ToolAnnotations{
			Title: t.Title, ReadOnlyHint: t.Kind == KindRead, IdempotentHint: t.Idempotent || t.Kind == KindRead,
			DestructiveHint: &t.Destructive, OpenWorldHint: &t.Outside,
		},
	}
}

// protocolError is a failure of something other than a known tool.
func protocolError(f *Error) error {
	code := int64(jsonrpc.CodeInvalidParams)
	if f.Code == Internal || f.Code == Unavailable {
		code = jsonrpc.CodeInternalError
	}
	return &jsonrpc.Error{Code: code, Message: f.Message, Data: errorJSON(f)}
}
