package credentials

import (
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
)

// BrowserKind is the kind, in the store, of a browser's sign-in.
const BrowserKind = "web.browser"

// Connection is one named key, across its rotations.
type Connection string

// ConnectionOf returns the connection through which the actor came, or "" if it
// holds no credential.
func ConnectionOf(v *session.View) Connection {
	if t, ok := tokens.Get(v, v.Credential); ok {
		return Connection(t.Lineage)
	}
	return Connection(v.Credential)
}

// InPerson reports whether the actor is in a browser or holds the office's
// folder, and so is no assistant with a key.
func InPerson(v *session.View) bool {
	t, ok := tokens.Get(v, v.Credential)
	return v.Credential == "" || ok && t.Kind == BrowserKind
}

// Used reports whether the actor came through this connection.
func (c Connection) Used(v *session.View) bool { return c != "" && c == ConnectionOf(v) }
