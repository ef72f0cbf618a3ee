package signin

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
)

const (
	// mostHashing bounds the memory and the cores that guessing can take.
	mostHashing = 2
	// mostStrangers bounds the line for hashing, at a few seconds' worth.
	mostStrangers = 32
	// refusalTime is how long a refusal takes, whether or not the email is known.
	refusalTime = 400 * time.Millisecond
	// resetWindow is how long after a link a forgotten password can be replaced.
	resetWindow = 15 * time.Minute
)

// password is an argon2id hash, with the costs that made it.
type password struct {
	Account people.ID `json:"account"`
	Passes  uint32    `json:"passes"`
	KiB     uint32    `json:"kib"`
	Salt    []byte    `json:"salt"`
	Hash    []byte    `json:"hash"`
	Set     time.Time `json:"set"`
}

var passwords = table.New("signin.passwords", func(p *password) people.ID { return p.Account })

// blank returns a password that no text matches.
func blank(id people.ID) *password {
	return &password{Account: id, Passes: 3, KiB: 32 << 10, Salt: []byte(rand.Text())}
}

// hash normalizes text, as keyboards differ in how they compose an accent.
func (d *Door) hash(ctx context.Context, p *password, text string) ([]byte, error) {
	select {
	case d.hashing <- struct{}{}:
		defer func() { <-d.hashing }()
		return argon2.IDKey([]byte(norm.NFKC.String(text)), p.Salt, p.Passes, p.KiB, 1, 32), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// allowance is the turns that a throttle has for one key.
type allowance struct {
	throttle *Throttle
	key      string
}

// try checks one guess at a person's password. Only a wrong guess counts
// against the allowances.
func (d *Door) try(ctx context.Context, p *password, text string, from ...allowance) (right bool, err error) {
	for _, a := range from {
		if wait := a.throttle.Take(a.key); wait > 0 {
			return false, tooMany(wait)
		}
	}
	hash, err := d.hash(ctx, p, text)
	if right = err == nil && subtle.ConstantTimeCompare(hash, p.Hash) == 1; right {
		for _, a := range from {
			a.throttle.refund(a.key)
		}
	}
	return right, err
}

// Mark returns what a signed-in browser keeps to be known by later, in an
// [Attempt]. It opens nothing.
func (d *Door) Mark(ctx context.Context, secret string) (mark string, err error) {
	err = d.store.View(ctx, func(v *session.View) error {
		_, person, ok := browser.lookup(v, secret)
		if !ok {
			return errSignedOut
		}
		mark = markOf(v, person.ID)
		return nil
	})
	return mark, err
}

func markOf(v *session.View, id people.ID) string {
	return hex.EncodeToString(v.Sign("signin.mark", string(id)))
}

func tooMany(wait time.Duration) error {
	return fault.New(fault.Limit, "there have been too many wrong passwords").
		Advise("Try again in %.0f seconds, or sign in with a link.", math.Ceil(wait.Seconds()))
}

var errPassword = fault.New(fault.Unauthenticated, "the email or the password is wrong").Advise("Try again, or sign in with a link.")

var errCrowded = fault.New(fault.Unavailable, "too many people are signing in just now").Advise("Try again, or sign in with a link.")

// Attempt is one try at signing in with a password.
type Attempt struct {
	Email, Password string
	// Address is the network that it came from, and Label names the browser.
	Address, Label string
	// Mark is from [Door.Mark], if the browser has been signed in before.
	Mark string
}

// ByPassword returns the secret of a browser. Its error never says whether the
// email is known.
func (d *Door) ByPassword(ctx context.Context, a Attempt) (secret string, err error) {
	refusal, email := time.After(refusalTime), strings.ToLower(strings.TrimSpace(a.Email))
	stored, from, known := blank(""), []allowance{{d.byAddress, a.Address}, {d.byEmail, email}}, false
	if err := d.store.View(ctx, func(v *session.View) error {
		id, _ := people.FindID(v, people.Human, email)
		if p, ok := passwords.Get(v, id); ok {
			stored = p
		}
		if known = subtle.ConstantTimeCompare([]byte(a.Mark), []byte(markOf(v, id))) == 1; known {
			from = []allowance{{d.byAccount, string(id)}}
		}
		return nil
	}); err != nil {
		return "", err
	}
	if !known {
		defer d.strangers.Add(-1)
		if d.strangers.Add(1) > mostStrangers {
			return "", errCrowded
		}
	}
	right, err := d.try(ctx, stored, a.Password, from...)
	if err == nil && stored.Account != "" {
		err = d.store.Update(ctx, "signin", func(tx *session.Tx) (err error) {
			person, _ := people.Get(tx, stored.Account)
			if !right || !unchanged(tx.View, stored) || !credentials.Admitted(tx.View, person) {
				tx.Record("signin.refused", person.Actor(), nil)
				return nil
			}
			secret, err = admit(as(tx, person), a.Label, ByPassword)
			return err
		})
	}
	if err != nil {
		return "", err
	} else if secret == "" {
		<-refusal
		return "", errPassword
	}
	return secret, nil
}

func unchanged(v *session.View, was *password) bool {
	now, ok := passwords.Get(v, was.Account)
	return ok && bytes.Equal(now.Hash, was.Hash)
}

// PasswordState says whether a person has a password.
type PasswordState struct {
	Set          time.Time `json:"set_at,omitzero" doc:"Absent if you have none."`
	NeedsCurrent bool      `json:"needs_current" doc:"Changing it takes the current one. It does not for 15 minutes after signing in by a link."`
}

// PasswordOf returns the state of the actor's password.
func PasswordOf(v *session.View) PasswordState {
	p, ok := passwords.Get(v, v.MyID())
	if !ok {
		return PasswordState{}
	}
	t, ok := tokens.Get(v, v.Credential)
	reset := ok && slices.Contains(t.Scopes, string(ByLink)) && v.Now().Sub(t.Created) < resetWindow && p.Set.Before(t.Created)
	return PasswordState{Set: p.Set, NeedsCurrent: !reset}
}

// ChangePassword returns the slow part of giving the actor a password, to run
// outside any transaction. That returns the step that stores it and signs the
// person's other browsers out.
func (d *Door) ChangePassword(v *session.View, current, next string) func(context.Context) (func(*session.Tx) error, error) {
	me, state := v.Me, PasswordOf(v)
	old, _ := passwords.Get(v, me.ID)
	return func(ctx context.Context) (_ func(*session.Tx) error, err error) {
		if strings.EqualFold(strings.TrimSpace(next), me.Handle) {
			return nil, fault.New(fault.Invalid, "password: must not be your email")
		}
		if state.NeedsCurrent {
			if right, err := d.try(ctx, old, current, allowance{d.byAccount, string(me.ID)}); err != nil {
				return nil, err
			} else if !right {
				return nil, fault.New(fault.Invalid, "current: this is not your current password")
			}
		}
		p := blank(me.ID)
		if p.Hash, err = d.hash(ctx, p, next); err != nil {
			return nil, err
		}
		return func(tx *session.Tx) error {
			if t, _ := tokens.Get(tx, tx.Credential); !t.Live(tx.Now()) {
				return errSignedOut
			}
			p.Set = tx.Now()
			passwords.Put(tx.Store, p)
			tx.Record("password.set", me.Actor(), nil)
			signOutOthers(tx)
			return nil
		}, nil
	}
}
