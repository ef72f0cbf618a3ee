package credentials

import (
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
)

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

// Used reports whether the actor came through this connection.
func (c Connection) Used(v *session.View) bool { return c != "" && c == ConnectionOf(v) }
