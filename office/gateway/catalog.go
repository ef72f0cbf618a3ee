package gateway

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
)

const (
	// separator joins a server's name to its tool's.
	separator = "__"

	// maxListed bounds the tools that a server may list, and maxTools and
	// maxCatalogBytes those that are offered of it.
	maxListed           = 1000
	maxTools            = 128
	maxCatalogBytes     = 1 << 20
	maxNameBytes        = 64
	maxRemoteNameBytes  = 128
	maxDescriptionBytes = 1800
	maxSkipped          = 20
)

// Tool is a server's tool, as it was listed and as agents see it.
type Tool struct {
	// Name is "<server>__<tool>", and Remote the server's own name for it.
	Name        string         `json:"name"`
	Remote      string         `json:"remote"`
	Description string         `json:"description"`
	Schema      jsontext.Value `json:"schema"`
}

// Skipped is a tool that cannot be offered.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// catalog holds a server's tools. They change only when an admin has them listed
// again, so a server cannot change what agents are told of it.
type catalog struct {
	Server ID     `json:"server"`
	Tools  []Tool `json:"tools"`
}

var (
	catalogs     = table.New("gateway.catalogs", func(c *catalog) ID { return c.Server })
	notInAName   = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	errManyTools = fault.New(fault.Limit, "it lists more than %d tools", maxListed)
)

// decoded is a server's tools at one revision.
type decoded struct {
	revision string
	tools    []Tool
}

// Tools returns a server's tools. The caller must not change them.
func (g *Gateway) Tools(r ledger.Reader, s *Server) []Tool {
	if kept, ok := g.decoded.Load(s.ID); ok && kept.(decoded).revision == s.Revision {
		return kept.(decoded).tools
	}
	c, ok := catalogs.Get(r, s.ID)
	if !ok {
		return nil
	}
	g.decoded.Store(s.ID, decoded{s.Revision, c.Tools})
	return c.Tools
}

// Listing is what a server offers, until it is stored.
type Listing struct {
	tools   []Tool
	skipped []Skipped
}

// List asks the server for its tools. It runs outside any transaction.
func (reg *Registration) List(ctx context.Context) (Listing, error) {
	ctx, x, done := reg.route.begin(ctx)
	defer done()
	l := reg.gateway.newLink(reg.route)
	if err := l.connect(ctx); err != nil {
		return Listing{}, l.explain(ctx, reg.server.Name, err)
	}
	defer func() { go l.close() }()
	var out Listing
	listed, size := 0, 0
	for tool, err := range l.session.Tools(ctx, nil) {
		if listed++; listed > maxListed {
			x.abort(errManyTools)
			err = errManyTools
		}
		if err != nil {
			return out, l.explain(ctx, reg.server.Name, err)
		}
		if size += out.add(l, reg.server, tool); len(out.tools) > maxTools || size > maxCatalogBytes {
			return out, fault.New(fault.Limit, "the server %s has more than %d tools, or %d MiB of them", reg.server.Name, maxTools, maxCatalogBytes>>20).
				Advise("Name those that are wanted in tools.")
		}
	}
	return out, out.check(reg.server)
}

// add takes a tool in if it is wanted, and returns its size.
func (out *Listing) add(l *link, s *Server, listed *mcp.Tool) int {
	if listed == nil || len(s.Only) > 0 && !slices.Contains(s.Only, listed.Name) {
		return 0
	}
	skip := func(reason string) int {
		if len(out.skipped) < maxSkipped {
			out.skipped = append(out.skipped, Skipped{text.Cut(l.redact(listed.Name), maxRemoteNameBytes), reason})
		}
		return 0
	}
	name := out.nameFor(s.Name, listed.Name)
	if listed.Name == "" || len(listed.Name) > maxRemoteNameBytes || l.redact(listed.Name) != listed.Name ||
		slices.ContainsFunc(out.tools, func(t Tool) bool { return t.Remote == listed.Name || t.Name == name }) {
		return skip("its name is empty, too long, listed twice or holds a secret")
	}
	schema, err := portableSchema(listed.InputSchema)
	if err != nil {
		return skip(err.Error())
	}
	if schema = l.redactJSON(schema); !schema.IsValid() {
		return skip("its schema holds secrets")
	}
	description := text.Cut(l.redact(cmp.Or(listed.Description, listed.Title, listed.Name)), maxDescriptionBytes)
	out.tools = append(out.tools, Tool{name, listed.Name, description, schema})
	return len(schema) + len(description)
}

// nameFor returns a name that every client accepts. One that had to be changed
// ends in a hash of the original, unless it is clear without.
func (out *Listing) nameFor(server, remote string) string {
	name := server + separator + notInAName.ReplaceAllString(remote, "_")
	if len(name) <= maxNameBytes && !slices.ContainsFunc(out.tools, func(t Tool) bool { return t.Name == name }) {
		return name
	}
	suffix := fmt.Sprintf("_%06x", xxhash.Sum64String(remote)>>40)
	return name[:min(len(name), maxNameBytes-len(suffix))] + suffix
}

func (out *Listing) check(s *Server) error {
	for _, wanted := range s.Only {
		if !slices.ContainsFunc(out.tools, func(t Tool) bool { return t.Remote == wanted }) {
			return fault.New(fault.Invalid, "tools: the server %s has no usable tool named %.128q", s.Name, wanted)
		}
	}
	return nil
}
