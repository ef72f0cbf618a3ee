// Package credentials says who may hold which tokens, and whose call a token makes.
package credentials

import (
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
)

// Kind says which table of tools a token opens. It opens no other.
type Kind string

// The kinds of token.
const (
	Human    Kind = "human"
	Agent    Kind = "agent"
	Platform Kind = "platform"
	Admin    Kind = "admin"
)

// The scopes that narrow a token.
const (
	// ScopeRead makes a human or admin token read-only.
	ScopeRead           = "read"
	ScopeWorkspaceRead  = "workspace:read"
	ScopeWorkspaceWrite = "workspace:write"
	ScopeSecretsWrite   = "secrets:write"
)

type rule struct {
	// stored is the kind in the store and the ledger.
	stored           string
	holder           people.Kind
	scopes, defaults []string
}

var rules = map[Kind]rule{
	Human: {stored: "mcp.human", holder: people.Human, scopes: []string{ScopeRead}},
	Admin: {stored: "api.admin", holder: people.Human, scopes: []string{ScopeRead}},
	Agent: {stored: "mcp.agent", holder: people.Agent},
	Platform: {
		stored: "mcp.platform", holder: people.Human,
		scopes: []string{ScopeWorkspaceRead, ScopeWorkspaceWrite, ScopeSecretsWrite}, defaults: []string{ScopeWorkspaceRead},
	},
}

// KindOf returns a token's kind.
func KindOf(t *tokens.Token) Kind {
	_, kind, _ := strings.Cut(t.Kind, ".")
	return Kind(kind)
}

// Spec describes a token to mint.
type Spec struct {
	Kind    Kind
	Name    string
	Scopes  []string
	Expires time.Time
}

// Mint returns the secret of a new token, which cannot be had again. People
// and agents mint only for themselves; whoever holds the office's folder mints
// for anyone.
func Mint(tx *session.Tx, owner *people.Account, s Spec) (secret string, t *tokens.Token, err error) {
	r, known := rules[s.Kind]
	switch {
	case tx.Me != nil && tx.Me.ID != owner.ID:
		return "", nil, fault.New(fault.Forbidden, "you can create tokens only for yourself").Advise("Ask them to create their own.")
	case !known || r.holder != owner.Kind:
		return "", nil, fault.New(fault.Invalid, "kind: %s cannot hold a token of this kind", owner.Handle)
	case !Admitted(tx.View, owner):
		return "", nil, fault.New(fault.Conflict, "%s is disabled or suspended", owner.Handle)
	}
	for _, scope := range s.Scopes {
		if len(r.scopes) == 0 {
			return "", nil, fault.New(fault.Invalid, "scopes: a token of kind %s takes none", s.Kind)
		} else if !slices.Contains(r.scopes, scope) {
			return "", nil, fault.New(fault.Invalid, "scopes: a token of kind %s takes only %s", s.Kind, strings.Join(r.scopes, ", "))
		}
	}
	if len(s.Scopes) == 0 {
		s.Scopes = r.defaults
	}
	return tokens.Mint(tx.Store, By(tx), tokens.Spec{
		Owner: string(owner.ID), Subject: owner.Actor(), Kind: r.stored, Name: s.Name, Scopes: s.Scopes, Expires: s.Expires,
	})
}

// By names the actor in a token's entries.
func By(tx *session.Tx) tokens.By { return tokens.By{Actor: tx.Actor, OSUser: tx.OSUser, For: tx.For} }

// Admitted reports whether an account's credentials work now. Those of a
// removed account, and of a disabled or suspended person, do not. A paused
// agent may still read.
func Admitted(v *session.View, a *people.Account) bool {
	if a.Kind == people.Agent {
		return a.Present()
	}
	person, listed := v.Policy.Access.Subject(a.Handle)
	return a.Present() && !a.Stopped && listed && !person.Disabled
}
