package coding

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/session"
)

// maxConnections bounds those that are active.
const maxConnections = 100

// ConnectionID identifies a connection. Ids sort by age.
type ConnectionID string

// Kind says where a connection's work is done.
type Kind string

// The kinds of connection.
const (
	Repository Kind = "repository"
	Routine    Kind = "routine"
)

// Connection is a place to which agents may hand work. It is kept when revoked.
type Connection struct {
	ID    ConnectionID `json:"id"`
	Kind  Kind         `json:"kind"`
	Label string       `json:"label"`
	// Repo may be empty for a routine, whose repositories are set at Anthropic.
	Repo      repos.Name `json:"repo,omitzero"`
	TriggerID string     `json:"trigger_id,omitzero"`

	// Verified means that the forge was asked about the repository. A private
	// one always has a Binding.
	Verified bool           `json:"verified,omitzero"`
	Private  bool           `json:"private,omitzero"`
	Binding  connections.ID `json:"binding,omitzero"`

	// Through is the API key or OAuth grant with which Maker made it.
	Through   credentials.Connection `json:"through"`
	Maker     people.ID              `json:"maker"`
	Created   time.Time              `json:"created"`
	RevokedBy people.ID              `json:"revoked_by,omitzero"`
	Revoked   time.Time              `json:"revoked,omitzero"`
}

// Active reports whether it has not been revoked.
func (c *Connection) Active() bool { return c.Revoked.IsZero() }

// Target names the connection in the ledger.
func (c *Connection) Target() string { return "coding_connection:" + string(c.ID) }

// subject is what no two active connections share.
func (c *Connection) subject() string {
	if c.Kind == Routine {
		return table.Key(string(Routine), c.TriggerID)
	}
	return table.Key(string(Repository), string(c.Repo))
}

var (
	connected = table.New("coding.connections", func(c *Connection) ConnectionID { return c.ID })
	active    = connected.Index("active", func(c *Connection) []string {
		if !c.Active() {
			return nil
		}
		return []string{c.subject()}
	})
)

// Connections yields all that were ever made, newest first.
func Connections(r ledger.Reader, after string) iter.Seq2[string, *Connection] {
	return connected.Scan(r, table.Under("").Backward().From(after))
}

// activeConnections returns those that are not revoked.
func activeConnections(r ledger.Reader) []*Connection {
	return table.All(active.Scan(r, table.Under("")))
}

// FindConnection returns a connection by its id.
func FindConnection(r ledger.Reader, id ConnectionID) (*Connection, error) {
	if c, ok := connected.Get(r, id); ok {
		return c, nil
	}
	return nil, fault.New(fault.NotFound, "connectionId: there is no such coding connection")
}

// readRepo reads a repository's name, or its address on GitHub or the office's forge.
func readRepo(v *session.View, text string) (repos.Name, error) {
	text = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
	addresses := []string{"https://github.com/", "github.com/", "git@github.com:"}
	if f := v.Policy.Office.Forge; f != nil {
		addresses = append(addresses, strings.ToLower(f.URL)+"/")
	}
	if i := slices.IndexFunc(addresses, func(a string) bool { return strings.HasPrefix(text, a) }); i >= 0 {
		text = text[len(addresses[i]):]
	}
	repo, err := repos.ParseName(text)
	if err == nil && repo.HoldsPolicy(v) {
		return "", fault.New(fault.Forbidden, "%s holds the office's policy, which no agent writes", repo).Advise("Choose another repository.").Because("policy_repo")
	}
	return repo, err
}

// connect stores a new connection, or puts it in the place of the active one
// for the same thing, whose id and maker stay.
func connect(tx *session.Tx, c *Connection) error {
	if old, ok := active.Find(tx, c.subject()); ok {
		if c.ID, c.Through, c.Maker, c.Created = old.ID, old.Through, old.Maker, old.Created; c.Label == "" {
			c.Label = old.Label
		}
	} else if len(table.All(active.Keys(tx, table.Under("")))) >= maxConnections {
		return fault.New(fault.Limit, "an office has at most %d coding connections", maxConnections).Advise("Revoke one first.")
	} else {
		c.ID, c.Through, c.Maker, c.Created = table.NewID[ConnectionID](), credentials.ConnectionOf(tx.View), tx.MyID(), tx.Now()
	}
	if c.Label == "" {
		c.Label = cmp.Or(string(c.Repo), c.TriggerID)
	}
	connected.Put(tx.Store, c)
	tx.Store.Notify(topic)
	tx.Record("coding.connected", c.Target(), struct {
		Kind    Kind           `json:"kind"`
		Repo    repos.Name     `json:"repo,omitzero"`
		Binding connections.ID `json:"binding,omitzero"`
	}{c.Kind, c.Repo, c.Binding})
	return nil
}

// Revoke ends a connection and its live sessions, and forgets its token.
// Revoking it again changes nothing.
func (d *Desk) Revoke(tx *session.Tx, c *Connection) error {
	if !c.Active() {
		return nil
	}
	c.Revoked, c.RevokedBy = tx.Now(), tx.MyID()
	connected.Put(tx.Store, c)
	d.with.Secrets.Delete(tx.Store, c.tokenName())
	tx.Store.Notify(topic)
	tx.Record("coding.revoked", c.Target(), nil)
	_, err := d.cancelAll(tx, "Its connection was revoked.", func(s *Session) bool { return s.Connection == c.ID })
	return err
}

// Usable returns the connections on which an agent could start work.
func Usable(v *session.View, agent people.ID) []*Connection {
	enabled := Enabled(v, agent)
	if len(enabled) == 0 {
		return nil
	}
	return slices.DeleteFunc(activeConnections(v), func(c *Connection) bool {
		return c.Kind == Routine && !slices.Contains(enabled, ClaudeCode) || c.Private && throughBinding(v, agent, c) != nil
	})
}
