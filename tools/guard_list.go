package tools

import (
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// list returns a copy of one of the server's lists, with only what the caller
// could use.
func (m *guarded) list() (mcp.Result, error) {
	result, err := m.forward()
	if err != nil {
		return nil, err
	}
	cfg := &m.guard.cfg
	switch all := result.(type) {
	case *mcp.ListToolsResult:
		list := *all
		list.Tools, list.CacheScope = m.shownTools(all.Tools), cachePrivate
		return &list, nil
	case *mcp.ListPromptsResult:
		list := *all
		list.Prompts = keep(all.Prompts, func(p *mcp.Prompt) bool { return m.usable(cfg.Prompts, p.Name) })
		list.CacheScope = cachePrivate
		return &list, nil
	case *mcp.ListResourceTemplatesResult:
		list := *all
		list.ResourceTemplates = keep(all.ResourceTemplates, func(t *mcp.ResourceTemplate) bool { return m.usable(cfg.Resources, t.URITemplate) })
		list.CacheScope = cachePrivate
		return &list, nil
	case *mcp.ListResourcesResult:
		list := *all
		list.Resources, list.CacheScope = keep(all.Resources, m.readable), cachePrivate
		return &list, nil
	}
	return nil, protocolError(Errorf(Internal, "the server's list is not one that the guard can filter"))
}

// keep never returns nil, which would be encoded as null.
func keep[E any](all []E, wanted func(E) bool) []E {
	return slices.DeleteFunc(append([]E{}, all...), func(e E) bool { return !wanted(e) })
}

func (m *guarded) usable(rules map[string]Rule, name string) bool {
	rule, ok := rules[name]
	return ok && rule.access("").usable(m.subject)
}

func (m *guarded) readable(r *mcp.Resource) bool {
	uses := m.guard.resourceUses(r.URI)
	return uses != nil && !slices.ContainsFunc(uses, func(u use) bool {
		_, err := u.check(m.Context, m.subject)
		return err != nil
	})
}

func (m *guarded) shownTools(all []*mcp.Tool) []*mcp.Tool {
	rules := m.guard.cfg.Tools
	shown := keep(all, func(t *mcp.Tool) bool {
		return m.usable(rules, t.Name) && (rules[t.Name].ReadOnly || !m.Caller.ReadOnly)
	})
	for i, shared := range shown {
		t := *shared
		t.Description = requires(t.Description, rules[t.Name].Permission)
		shown[i] = &t
	}
	return shown
}

// withoutNotifications takes from a handshake's result the capabilities that a
// stateless endpoint with JSON replies cannot honour.
func withoutNotifications(result mcp.Result, err error) (mcp.Result, error) {
	var capabilities **mcp.ServerCapabilities
	switch r := result.(type) {
	case *mcp.InitializeResult:
		if r != nil {
			capabilities = &r.Capabilities
		}
	case *mcp.DiscoverResult:
		if r != nil {
			capabilities = &r.Capabilities
		}
	}
	if capabilities == nil || *capabilities == nil {
		return result, err
	}
	c := **capabilities
	c.Tools, c.Prompts, c.Resources = emptied(c.Tools), emptied(c.Prompts), emptied(c.Resources)
	*capabilities = &c
	return result, err
}

func emptied[C any](capability *C) *C {
	if capability == nil {
		return nil
	}
	return new(C)
}
