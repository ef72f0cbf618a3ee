// Package signin lets people into the web pages, by a one-time link, a password
// or an OpenID Connect provider.
//
// A link and a signed-in browser are both tokens. They are filed under holders
// of their own and not under the account, so no list of tokens shows them and
// no endpoint accepts them.
package signin

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
)

// How long each kind of sign-in lasts.
const (
	LinkLifetime    = time.Hour
	BrowserLifetime = 30 * 24 * time.Hour
)

// mostHeld is how many links, and how many browsers, one person has. One more
// ends the oldest.
const mostHeld = 20

// kind is the kind of a token in the store and the ledger.
type kind string

const (
	link    kind = "web.link"
	browser kind = credentials.BrowserKind
)

func (k kind) holder(id people.ID) string { return string(k) + ":" + string(id) }

// held returns a person's live tokens of this kind, oldest first.
func (k kind) held(r ledger.Reader, id people.ID) []*tokens.Token {
	return slices.DeleteFunc(tokens.List(r, k.holder(id)), func(t *tokens.Token) bool { return !t.Live(r.Now()) })
}

// mint names the token by a time-ordered id, followed by its label.
func (k kind) mint(tx *session.Tx, person *people.Account, label string, lifetime time.Duration, scopes ...string) (string, *tokens.Token, error) {
	if person.Kind != people.Human || !credentials.Admitted(tx.View, person) {
		return "", nil, fault.New(fault.Conflict, "%s is not a person who may sign in", person.Handle).
			Advise("Name a person who is neither disabled nor suspended.")
	}
	if held := k.held(tx, person.ID); len(held) >= mostHeld {
		tokens.Revoke(tx.Store, credentials.By(tx), held[0])
	}
	return tokens.Mint(tx.Store, credentials.By(tx), tokens.Spec{
		Owner: k.holder(person.ID), Subject: person.Actor(), Kind: string(k),
		Name: table.NewID[string]() + " " + label, Scopes: scopes, Expires: tx.Now().Add(lifetime),
	})
}

// lookup returns the live token with a secret, if its person is admitted.
func (k kind) lookup(v *session.View, secret string) (*tokens.Token, *people.Account, bool) {
	t, ok := tokens.Lookup(v, secret)
	if !ok || t.Kind != string(k) || !t.Live(v.Now()) {
		return nil, nil, false
	}
	person, ok := people.Get(v, people.ID(t.Owner[len(k.holder("")):]))
	return t, person, ok && credentials.Admitted(v, person)
}

// Door admits people to one office's pages.
type Door struct {
	// RedirectURL is where the provider sends people back to.
	RedirectURL string

	store *session.Store
	box   *secrets.Box
	use   *tokens.Usage
	// hashing holds a slot for each password that is being hashed.
	hashing chan struct{}
	// strangers counts the attempts of unknown browsers that are under way.
	strangers atomic.Int32
	// Strangers' guesses count by email and by address. Those of a browser that
	// has been its person's count by account alone, so no stranger can stop it.
	byEmail, byAddress, byAccount *Throttle
	// trips counts what strangers make the office ask of the provider, by address.
	trips      *Throttle
	discovered atomic.Pointer[discovery]
}

// CallbackPath is the path of [Door.RedirectURL] below the office's URL.
const CallbackPath = "/login/oidc/callback"

// New returns the door of the office at a URL.
func New(store *session.Store, use *tokens.Usage, box *secrets.Box, url string) *Door {
	return &Door{
		RedirectURL: url + CallbackPath, trips: NewThrottle(200*time.Millisecond, 200),
		store: store, box: box, use: use, hashing: make(chan struct{}, mostHashing),
		byEmail: NewThrottle(time.Minute, 5), byAddress: NewThrottle(6*time.Second, 20), byAccount: NewThrottle(time.Minute, 5),
	}
}

// NewLink returns the code of a link that signs a person in once.
func NewLink(tx *session.Tx, person *people.Account) (code string, expires time.Time, err error) {
	code, t, err := link.mint(tx, person, "link", LinkLifetime)
	if err != nil {
		return "", expires, err
	}
	return code, t.Expires, nil
}

var errLink = fault.New(fault.Unauthenticated, "this link has been used, or has expired")

// PeekLink returns whom a link would sign in, and leaves it unspent.
func (d *Door) PeekLink(ctx context.Context, code string) (person *people.Account, err error) {
	err = d.store.View(ctx, func(v *session.View) error {
		var ok bool
		if _, person, ok = link.lookup(v, code); !ok {
			return errLink
		}
		return nil
	})
	return person, err
}

// ByLink spends a link, and returns the secret of a browser with a label.
func (d *Door) ByLink(ctx context.Context, code, label string) (secret string, err error) {
	if _, err := d.PeekLink(ctx, code); err != nil { // so that strangers do not queue for the writer
		return "", err
	}
	err = d.store.Update(ctx, "signin", func(tx *session.Tx) (err error) {
		t, person, ok := link.lookup(tx.View, code)
		if !ok {
			return errLink
		}
		tx = as(tx, person)
		tokens.Revoke(tx.Store, credentials.By(tx), t)
		secret, err = admit(tx, label, ByLink)
		return err
	})
	return secret, err
}

func as(tx *session.Tx, person *people.Account) *session.Tx {
	return tx.As(session.Identity{Actor: person.Actor(), Me: person})
}

// Retire ends the links, browsers, password and identity of an account that was removed.
func Retire(tx *session.Tx, gone *people.Account) error {
	tokens.RevokeAll(tx.Store, credentials.By(tx), link.holder(gone.ID))
	tokens.RevokeAll(tx.Store, credentials.By(tx), browser.holder(gone.ID))
	passwords.Delete(tx.Store, gone.ID)
	identities.Delete(tx.Store, gone.ID)
	return nil
}
