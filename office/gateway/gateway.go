// Package gateway lets agents call the tools of other MCP servers through the
// office, which holds those servers' credentials and decides who may call.
//
// All that comes back from a server is redacted before it is stored or shown.
package gateway

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/keyring"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const maxServers = 100

// ID identifies a server.
type ID string

// Server is all that may be shown of a custom MCP server.
type Server struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
	// URL lacks the parts that could be a credential.
	URL     string   `json:"url"`
	Headers []string `json:"headers,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
	// Only lists the tools that are wanted. Empty means all.
	Only    []string  `json:"only,omitempty"`
	Skipped []Skipped `json:"skipped,omitempty"`
	// Revision changes whenever the server is registered or listed again.
	Revision string    `json:"revision"`
	Listed   time.Time `json:"listed"`

	Maker      people.ID              `json:"maker,omitzero"`
	Connection credentials.Connection `json:"connection,omitzero"`
	Created    time.Time              `json:"created"`
}

// Target names the server in the ledger.
func (s *Server) Target() string { return "mcp_server:" + string(s.ID) }

var (
	servers = table.New("gateway.servers", func(s *Server) ID { return s.ID })
	byName  = servers.Index("name", func(s *Server) []string { return table.One(s.Name) })

	// A name has no two separators in a row, so a tool's name has one reading.
	nameForm = regexp.MustCompile(`^[a-z][a-z0-9]*([_-][a-z0-9]+)*$`)
)

// Find returns the server with an id or a name.
func Find(r ledger.Reader, name string) (*Server, error) {
	s, ok := servers.Get(r, ID(name))
	if !ok {
		s, ok = byName.Find(r, table.Key(strings.ToLower(name)))
	}
	if !ok {
		return nil, fault.New(fault.NotFound, "there is no such custom MCP server")
	}
	return s, nil
}

// List yields the servers by name.
func List(r ledger.Reader, after string) iter.Seq2[string, *Server] {
	return byName.Scan(r, table.Under("").From(after))
}

// Gateway reaches the custom servers of one office.
type Gateway struct {
	box      *secrets.Box
	keyring  *keyring.Keyring
	redactor *secrets.Redactor
	pool     pool
	// decoded keeps each server's tools, by [ID].
	decoded sync.Map
}

// New returns the gateway of an office.
func New(box *secrets.Box, k *keyring.Keyring, redactor *secrets.Redactor) *Gateway {
	return &Gateway{box: box, keyring: k, redactor: redactor, pool: pool{links: map[linkKey]*link{}}}
}

// Close ends the sessions with servers.
func (g *Gateway) Close() { g.pool.close() }

// Spec describes a server to register.
type Spec struct {
	Name, URL string
	Headers   map[string]string
	Only      []string
}

// Registration is a server on its way into the store: prepared in one
// transaction, listed outside any, and saved in another.
type Registration struct {
	gateway  *Gateway
	server   *Server
	endpoint endpoint
	route    route
}

// Prepare checks a server that is new, or that replaces old and keeps its agents.
func (g *Gateway) Prepare(v *session.View, spec Spec, old *Server) (*Registration, error) {
	e, err := newEndpoint(spec.URL, spec.Headers)
	if err != nil {
		return nil, err
	}
	if !credentials.InPerson(v) {
		e.Via = credentials.ConnectionOf(v)
	}
	return g.prepare(v, spec, e, old)
}

func (g *Gateway) prepare(v *session.View, spec Spec, e endpoint, old *Server) (_ *Registration, err error) {
	s := &Server{ID: table.NewID[ID](), Name: strings.ToLower(strings.TrimSpace(spec.Name)), Maker: v.MyID(), Connection: credentials.ConnectionOf(v), Created: v.Now()}
	if !nameForm.MatchString(s.Name) {
		return nil, fault.New(fault.Invalid, "name: must be letters and digits, starting with a letter, in words joined by one - or _")
	}
	if old != nil {
		s = old
	}
	s.URL, s.Headers, s.Secrets, s.Only = v.Redact(e.shown()), slices.Sorted(maps.Keys(e.Headers)), e.secretNames(), spec.Only
	reg := &Registration{gateway: g, server: s, endpoint: e}
	if err := reg.hasRoom(v); err != nil {
		return nil, err
	}
	reg.route, err = g.routeTo(v, e, session.Everyone)
	return reg, err
}

// PrepareAgain is [Gateway.Prepare] for listing a server's tools anew.
func (g *Gateway) PrepareAgain(v *session.View, s *Server) (*Registration, error) {
	e, err := g.endpointOf(v, s)
	if err != nil {
		return nil, err
	}
	return g.prepare(v, Spec{Name: s.Name, Only: s.Only}, e, s)
}

func (reg *Registration) hasRoom(r ledger.Reader) error {
	s := reg.server
	stored, taken := byName.Find(r, table.Key(s.Name))
	switch isNew := s.Revision == ""; {
	case isNew && taken:
		return fault.New(fault.Conflict, "a server named %s is registered", s.Name).Advise("Choose another name, or set replace.")
	case isNew && len(table.All(byName.Keys(r, table.Under("")))) >= maxServers:
		return fault.New(fault.Limit, "an office holds at most %d custom MCP servers", maxServers)
	case !isNew && (!taken || stored.Revision != s.Revision):
		return fault.New(fault.Conflict, "the server %s was changed or removed meanwhile", s.Name)
	}
	return nil
}

// Save stores the server with its tools.
func (reg *Registration) Save(tx *session.Tx, listing Listing) (*Server, error) {
	if err := reg.hasRoom(tx); err != nil {
		return nil, err
	}
	sealed, err := json.Marshal(reg.endpoint)
	if err != nil {
		return nil, err
	}
	s, action := reg.server, "mcp_server.updated"
	if s.Revision == "" {
		action = "mcp_server.added"
	}
	s.Revision, s.Listed, s.Skipped = table.NewID[string](), tx.Now(), listing.skipped
	servers.Put(tx.Store, s)
	catalogs.Put(tx.Store, &catalog{s.ID, listing.tools})
	reg.gateway.box.Put(tx.Store, sealedName(s.ID), string(sealed))
	tx.Record(action, s.Target(), struct {
		Name    string   `json:"name"`
		Tools   int      `json:"tools"`
		Secrets []string `json:"secrets,omitempty"`
	}{s.Name, len(listing.tools), s.Secrets})
	return s, nil
}

// Remove forgets a server, its headers and who had access to it.
func (g *Gateway) Remove(tx *session.Tx, s *Server) {
	grants.Drop(tx, s.ID)
	servers.Delete(tx.Store, s.ID)
	catalogs.Delete(tx.Store, s.ID)
	g.box.Delete(tx.Store, sealedName(s.ID))
	tx.Store.AfterCommit(func() {
		g.decoded.Delete(s.ID)
		g.pool.forget(s.ID)
	})
	tx.Record("mcp_server.removed", s.Target(), nil)
}
