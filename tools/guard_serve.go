package tools

import (
	"context"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// codeServerError is the code, in an entry, of a failure that the guarded
// server itself reported. The caller gets the server's own reply.
const codeServerError Code = "server_error"

// guarded is one message on its way through a guard.
type guarded struct {
	*call
	guard   *Guard
	subject subject
	// forward has the server handle the message.
	forward func() (mcp.Result, error)
}

func (g *Guard) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		p := g.arrive(ctx)
		return g.survive(func() (mcp.Result, error) {
			switch {
			case p != nil && method == "subscriptions/listen":
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this endpoint sends no notifications"}
			case p != nil && (method == "initialize" || method == "server/discover"):
				return withoutNotifications(next(ctx, method, req))
			case revealsNothing(method):
				return next(ctx, method, req)
			}
			c, f := g.open(ctx, p, req)
			if f != nil {
				return nil, protocolError(f)
			}
			m := &guarded{call: c, guard: g, subject: subject{c.Caller, g.cfg.Check}, forward: func() (mcp.Result, error) {
				return next(context.WithValue(ctx, callerKey{}, c.Caller), method, req)
			}}
			if listen, ok := req.(*mcp.SubscriptionsListenRequest); ok {
				return m.listen(listen.Params)
			}
			if p == nil { // a post has entered already, and one that listens must not hold up shutdown
				if !g.life.enter() {
					return nil, protocolError(errClosed)
				}
				defer g.life.leave()
			}
			return m.handle(req)
		})
	}
}

func revealsNothing(method string) bool {
	switch method {
	case "initialize", "server/discover", "ping", "logging/setLevel", "resources/unsubscribe",
		"notifications/initialized", "notifications/cancelled", "notifications/progress", "notifications/roots/list_changed":
		return true
	}
	return false
}

func (g *Guard) open(ctx context.Context, p *post, req mcp.Request) (*call, *Error) {
	if p != nil {
		return p.newCall(), nil
	}
	caller, err := g.callerOf(ctx, req)
	c := g.newCall(ctx, newRequestID(), caller, ViaMCP, g.cfg.Name)
	f := g.explain(&c.Request, err)
	if f != nil {
		g.turnAway(&c.Request, f)
	}
	return c, f
}

// handle passes on only the methods that it knows how to guard.
func (m *guarded) handle(req mcp.Request) (mcp.Result, error) {
	cfg := &m.guard.cfg
	switch req := req.(type) {
	case *mcp.CallToolRequest:
		return m.callTool(req.Params)
	case *mcp.ReadResourceRequest:
		return m.read("resources.read", "resource", m.guard.resourceUses(req.Params.URI))
	case *mcp.SubscribeRequest:
		return m.read("resources.subscribe", "resource", m.guard.resourceUses(req.Params.URI))
	case *mcp.GetPromptRequest:
		return m.read("prompts.get", "prompt", lookup(cfg.Prompts, "prompt", req.Params.Name, textArguments(req.Params.Arguments)))
	case *mcp.CompleteRequest:
		return m.read("completion.complete", "reference", m.completionUses(req.Params))
	case *mcp.ListToolsRequest, *mcp.ListResourcesRequest, *mcp.ListResourceTemplatesRequest, *mcp.ListPromptsRequest:
		return m.list()
	}
	return nil, protocolError(m.conclude(undeclared("method")))
}

func undeclared(kind string) *Error {
	return Errorf(NotFound, "unknown %s", kind).Advise("Use one of those that are listed.").Because("undeclared")
}

// permit checks every use, and leaves the call ready to be recorded.
func (m *guarded) permit(kind string, uses []use) error {
	if uses == nil {
		return undeclared(kind)
	}
	return protect(func() (err error) {
		for _, u := range uses {
			if u.kind != "tool" {
				m.Note(u.kind, u.name)
			}
			if m.target, err = u.check(m.Context, m.subject); err != nil {
				return err
			}
			if m.allowListed, err = u.recorded(u.args); err != nil {
				return err
			}
		}
		return nil
	})
}

// run has the server handle a permitted message, and records how that ended.
// If the guard has a failure of its own, f replaces the server's reply.
func (m *guarded) run() (f *Error, result mcp.Result, serverErr error) {
	outcome := protect(func() error {
		result, serverErr = m.forward()
		return nil
	})
	if tool, ok := result.(*mcp.CallToolResult); outcome == nil && (serverErr != nil || ok && tool != nil && tool.IsError) {
		outcome = Errorf(codeServerError, "the server reported a failure")
	}
	f = m.door.explain(&m.Request, outcome)
	if f != nil && m.Finishing { // the guard cannot know how far the tool got
		f = f.MaybeApplied()
	}
	if f = m.conclude(orNil(f)); f != nil && f.Code != codeServerError {
		return f, nil, nil
	}
	return nil, result, serverErr
}

func (m *guarded) callTool(params *mcp.CallToolParamsRaw) (mcp.Result, error) {
	rule, ok := m.guard.cfg.Tools[params.Name]
	if !ok {
		return nil, protocolError(m.conclude(undeclared("tool")))
	}
	m.Tool = params.Name
	if err := m.startTool(rule, params); err != nil {
		return toolError(m.ID, m.conclude(err)), nil
	}
	f, result, err := m.run()
	if f != nil {
		return toolError(m.ID, f), nil
	}
	if reply, ok := result.(*mcp.CallToolResult); ok && reply != nil {
		tagged := *reply // a tool may return one result to many callers
		tagged.Meta = mcp.Meta{}
		maps.Copy(tagged.Meta, reply.Meta)
		tagged.Meta[metaRequestID] = m.ID
		return &tagged, err
	}
	return result, err
}

// startTool checks a call. A tool that writes acts outside any transaction, so
// its intent is made durable first.
func (m *guarded) startTool(rule Rule, params *mcp.CallToolParamsRaw) error {
	if !rule.ReadOnly && m.Caller.ReadOnly {
		return readOnly(params.Name, rule.Permission)
	}
	args, err := parseArguments(params.Arguments)
	if err != nil {
		return err
	}
	if err := m.permit("tool", []use{{rule, "tool", params.Name, args}}); err != nil || rule.ReadOnly {
		return err
	}
	if err := m.door.ledger.Append(m.lasting, m.intent()); err != nil {
		return m.unrecorded(nil, err)
	}
	m.accepted, m.Finishing = true, true
	return nil
}

func (m *guarded) read(action, kind string, uses []use) (mcp.Result, error) {
	m.Tool = action
	if err := m.permit(kind, uses); err != nil {
		return nil, protocolError(m.conclude(err))
	}
	f, result, err := m.run()
	if f != nil {
		return nil, protocolError(f)
	}
	if contents, ok := result.(*mcp.ReadResourceResult); ok && contents != nil {
		private := *contents
		private.CacheScope = cachePrivate
		return &private, err
	}
	return result, err
}

// completionUses leaves out the argument being completed: suggestions for it
// would name targets other than the one that the caller has given.
func (m *guarded) completionUses(params *mcp.CompleteParams) []use {
	var args Arguments
	if params.Context != nil {
		args = textArguments(params.Context.Arguments)
		delete(args, params.Argument.Name)
	}
	switch ref := params.Ref; {
	case ref == nil:
		return nil
	case ref.Type == "ref/prompt":
		return lookup(m.guard.cfg.Prompts, "prompt", ref.Name, args)
	default:
		return lookup(m.guard.cfg.Resources, "resource", ref.URI, args)
	}
}

// listen checks and records each subscription to a resource before any begins.
func (m *guarded) listen(params *mcp.SubscriptionsListenParams) (mcp.Result, error) {
	if params == nil || params.Notifications == nil {
		return m.forward()
	}
	uris := params.Notifications.ResourceSubscriptions
	if len(uris) > maxBatch {
		return nil, protocolError(m.conclude(Errorf(Limit, "subscribe to at most %d resources at once", maxBatch)))
	}
	for _, uri := range uris {
		m.call = m.guard.newCall(m.Context, m.ID, m.Caller, m.Via, m.Table)
		m.Tool = "resources.subscribe"
		if f := m.conclude(m.permit("resource", m.guard.resourceUses(uri))); f != nil {
			return nil, protocolError(f)
		}
	}
	return m.forward()
}
