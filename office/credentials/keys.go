package credentials

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
)

// MintDormant returns the secret of a token that opens nothing until it is
// transferred to an account. holder names what keeps it meanwhile.
func MintDormant(tx *session.Tx, holder string, kind Kind, name string) (secret string, t *tokens.Token, err error) {
	return tokens.Mint(tx.Store, By(tx), tokens.Spec{Owner: holder, Kind: rules[kind].stored, Name: name})
}

// Lifespan returns the expiry of a token that the actor's own token makes, and
// that should end at a time, or never. No token makes one that outlives it.
func Lifespan(v *session.View, wanted time.Time) (time.Time, error) {
	own, ok := tokens.Get(v, v.Credential)
	switch {
	case !ok || own.Expires.IsZero():
		return wanted, nil
	case wanted.After(own.Expires):
		return wanted, errOutlives
	case wanted.IsZero():
		return own.Expires, nil
	}
	return wanted, nil
}

var errOutlives = fault.New(fault.Forbidden, "the new key would outlive the key in use").Advise("Use a key that lasts at least as long.")

// ReplayWindow is how long a key that rotated itself may ask for the reply again.
const ReplayWindow = 10 * time.Minute

// rotation is the last time that a key of an account rotated itself.
type rotation struct {
	Account string `json:"account"`
	Old     string `json:"old"`
	New     string `json:"new"`
}

var rotations = table.New("credentials.rotations", func(r *rotation) string { return r.Account })

// Rotate replaces a token with one that has a new secret, on the terms of [Mint].
// With replayable, a token that replaces itself is then [Replaying].
func Rotate(tx *session.Tx, old *tokens.Token, replayable bool) (secret string, t *tokens.Token, err error) {
	if tx.Me != nil && tx.Me.ID != people.ID(old.Owner) {
		return "", nil, fault.New(fault.Forbidden, "you can rotate only your own tokens").Advise("Revoke it, and ask them to create another.")
	}
	if expires, err := Lifespan(tx.View, old.Expires); tx.IsAgent() && (err != nil || !expires.Equal(old.Expires)) {
		return "", nil, errOutlives
	}
	if secret, t, err = tokens.Rotate(tx.Store, By(tx), old); err == nil && replayable && old.ID == tx.Credential {
		rotations.Put(tx.Store, &rotation{old.Owner, old.ID, t.ID})
	}
	return secret, t, err
}

// Replaying reports whether a dead token may repeat the request that rotated it,
// so that a lost reply locks nobody out. That ends with the [ReplayWindow], or
// once its successor is used.
func Replaying(v *session.View, use *tokens.Usage, t *tokens.Token) bool {
	r, ok := rotations.Get(v, t.Owner)
	if !ok || r.Old != t.ID || v.Now().Sub(t.Revoked) > ReplayWindow {
		return false
	}
	successor, _ := tokens.Get(v, r.New)
	return successor.Live(v.Now()) && use.LastUsed(v, r.New).IsZero()
}
