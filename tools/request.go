package tools

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/perms"
)

// Via is an interface through which calls arrive.
type Via string

// The interfaces.
const (
	ViaMCP Via = "mcp"
	ViaAPI Via = "api"
	ViaWeb Via = "web"
	ViaCLI Via = "cli"
	// ViaGit is git's own protocol. It offers only the tools whose Only names it.
	ViaGit Via = "git"
)

var everyVia = []Via{ViaMCP, ViaAPI, ViaWeb, ViaCLI, ViaGit}

// Caller is who makes a call. It comes from the credential alone.
type Caller struct {
	// Actor names the caller in the ledger, such as "human:sam@example.com".
	Actor string
	// Account is the id by which the embedder knows the caller.
	Account string
	// Credential is the id of the token or sign-in, never its secret.
	Credential string
	// Kind is the credential's kind, such as "human", "agent" or "web".
	Kind string
	// ReadOnly refuses and hides every tool that is not a read.
	ReadOnly bool
	// Scopes narrow what the account may do: see [Tool.Scope].
	Scopes []string
	// Run is the run that the credential belongs to, if any.
	Run string
	// For and OSUser say for whom, and as which user of the operating system,
	// a local command acts.
	For, OSUser string
}

// Session is what a handler acts through: one caller on one snapshot or
// transaction.
type Session interface {
	// Permit returns nil, or an [*Error] with the code [Forbidden].
	Permit(perms.Permission, perms.Target) error
}

// Authority tells a gate who callers are and what they may do. V is its
// session for reading, and T its session for writing.
type Authority[V, T Session] interface {
	// Authenticate names the holder of a bearer token. An [Unauthenticated]
	// error is answered with status 401. If the Caller beside that error has a
	// Credential, it is a known but dead one, and the refusal is counted in the
	// ledger.
	Authenticate(ctx context.Context, table, secret string) (Caller, error)
	// Admit runs before each call, outside any transaction, and with the zero
	// Caller before Authenticate. An [Unavailable] error is answered with
	// status 503.
	Admit(context.Context, Caller) error
	// Reading opens a session on a snapshot, and checks again that the
	// credential and its owner are alive.
	Reading(ledger.Reader, *Request) (V, error)
	// Writing does the same on a transaction, which V views too. It must not
	// refuse a request that is Finishing.
	Writing(*ledger.Tx, *Request) (T, V, error)
}

// Request is one call on its way through the gate.
type Request struct {
	// ID is in the reply and in the call's entry. The calls of a batch share one.
	ID     string
	Caller Caller
	Via    Via
	// Tool is empty while the gate lists a table's tools.
	Table, Tool string
	// Context ends when the caller leaves.
	Context context.Context
	// Common and CommonWrite hold the decoded values of the table's structs of
	// those names, with the same types.
	Common, CommonWrite any
	// Finishing is set for the last step of an effect, which records what has
	// already happened and so runs even if the caller has lost its rights.
	Finishing bool

	notes map[string]any
}

// Note puts a value under "notes" in the call's entry. It is for ids, sizes
// and decisions, never for the caller's text.
func (r *Request) Note(key string, value any) {
	if r.notes == nil {
		r.notes = map[string]any{}
	}
	r.notes[key] = value
}

// newRequestID returns an id that is unique, and need not be secret.
func newRequestID() string {
	var raw [12]byte
	binary.LittleEndian.PutUint64(raw[:], rand.Uint64())
	binary.LittleEndian.PutUint32(raw[8:], rand.Uint32())
	var text [4 + 2*len(raw)]byte
	return string(hex.AppendEncode(append(text[:0], "req_"...), raw[:]))
}

func (c *Caller) hasScope(scopes string) bool {
	for scope := range strings.FieldsSeq(scopes) {
		if len(c.Scopes) > 0 && !slices.Contains(c.Scopes, scope) {
			return false
		}
	}
	return true
}
