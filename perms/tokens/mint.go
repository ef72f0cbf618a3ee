package tokens

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
)

// MaxPerOwner is the most live tokens that one owner can have.
const MaxPerOwner = 100

const (
	maxName   = 100 // characters in a name, a kind or a scope
	maxOwner  = 300 // characters in an owner or a subject
	maxScopes = 32
	idBytes   = 10
)

// Spec describes a token to mint.
type Spec struct {
	// Owner is the id of the account that the token acts for.
	Owner string
	// Subject is the target of the token's entries, such as
	// "human:sam@example.com". It defaults to Owner.
	Subject string
	// Kind says where the token may be used, such as "mcp.human".
	Kind string
	// Name is unique among the owner's live tokens, in any letter case.
	Name string
	// Scopes narrow what the token may do. Their meaning is the embedder's.
	Scopes []string
	// Expires is zero for a token that lasts until it is revoked.
	Expires time.Time
}

// By says who mints or revokes.
type By struct {
	// Actor is the entry's actor.
	Actor string
	// OSUser and For go into the entry's data, as os_user and for, when set.
	OSUser, For string
}

// entryData is the data of token.minted and token.revoked. It leaves out the
// name, which is its owner's own text.
type entryData struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	Scopes   []string  `json:"scopes,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
	Replaces string    `json:"replaces,omitzero"`
	OSUser   string    `json:"os_user,omitzero"`
	For      string    `json:"for,omitzero"`
}

// Mint stores a new token and records token.minted. Show the secret only once
// the transaction has committed; it cannot be had again.
func Mint(tx *ledger.Tx, by By, s Spec) (secret string, t *Token, err error) {
	s.Subject, s.Name = cmp.Or(s.Subject, s.Owner), strings.TrimSpace(s.Name)
	if err := s.check(tx.Now()); err != nil {
		return "", nil, err
	}
	if old, _ := Named(tx, s.Owner, s.Name); old.Live(tx.Now()) {
		return "", nil, fault.New(fault.Conflict, "there is already a token named %q", old.Name).
			Advise("Choose another name, or revoke that token first.")
	}
	if !makeRoom(tx, s.Owner) {
		return "", nil, fault.New(fault.Limit, "an account can have at most %d live tokens", MaxPerOwner).
			Advise("Revoke a token that is no longer used.")
	}
	secret, t = issue(tx, by, Token{
		Owner: s.Owner, Subject: s.Subject, Kind: s.Kind, Name: s.Name,
		Scopes: slices.Clone(s.Scopes), Expires: s.Expires.UTC(),
	})
	return secret, t, nil
}

// Rotate revokes a live token and mints one that is alike but for its ID,
// its secret and its time of creation.
func Rotate(tx *ledger.Tx, by By, old *Token) (secret string, t *Token, err error) {
	stored, _ := Get(tx, old.ID)
	if !stored.Live(tx.Now()) {
		return "", nil, fault.New(fault.Conflict, "the token %q is revoked or has expired", old.Name).
			Advise("Create a new token.")
	}
	Revoke(tx, by, old)
	secret, t = issue(tx, by, *stored)
	return secret, t, nil
}

// Revoke ends t, sets t.Revoked and records token.revoked. It does nothing to
// a token that is already revoked.
func Revoke(tx *ledger.Tx, by By, t *Token) {
	stored, ok := Get(tx, t.ID)
	if !ok {
		return
	}
	if stored.Revoked.IsZero() {
		stored.Revoked = tx.Now()
		put(tx, stored)
		// An expired token's name may have passed to another.
		if key := nameKey(stored.Owner, stored.Name); string(tx.Get(spaceNames, key)) == stored.ID {
			tx.Delete(spaceNames, key)
		}
		record(tx, by, "token.revoked", stored, entryData{})
	}
	t.Revoked = stored.Revoked
}

// RevokeAll revokes each token that [List] gives for owner.
func RevokeAll(tx *ledger.Tx, by By, owner string) {
	for _, t := range List(tx, owner) {
		Revoke(tx, by, t)
	}
}

// issue stores t under a new ID and secret. If t has an ID, it replaces that token.
func issue(tx *ledger.Tx, by By, t Token) (string, *Token) {
	replaces, secret := t.ID, Prefix+randomHex(secretBytes)
	t.ID, t.Created = "tok_"+randomHex(idBytes), tx.Now()
	t.Lineage = cmp.Or(t.Lineage, t.ID)
	put(tx, &t)
	tx.Put(spaceHashes, hash(secret), []byte(t.ID))
	tx.Put(spaceNames, nameKey(t.Owner, t.Name), []byte(t.ID))
	record(tx, by, "token.minted", &t, entryData{Scopes: t.Scopes, Expires: t.Expires, Replaces: replaces})
	return secret, &t
}

// makeRoom reports whether owner may have one more token, after unlisting the
// expired ones if the list is full.
func makeRoom(tx *ledger.Tx, owner string) bool {
	listed := 0
	for range tx.Scan(spaceNames, ledger.Range{Prefix: nameKey(owner, "")}) {
		listed++
	}
	if listed >= MaxPerOwner {
		for _, t := range List(tx, owner) {
			if !t.Live(tx.Now()) {
				tx.Delete(spaceNames, nameKey(owner, t.Name))
				listed--
			}
		}
	}
	return listed < MaxPerOwner
}

func put(tx *ledger.Tx, t *Token) {
	data, err := json.Marshal(t)
	if err != nil {
		tx.Fail(err)
		return
	}
	tx.Put(spaceRecords, t.ID, data)
}

func record(tx *ledger.Tx, by By, action string, t *Token, data entryData) {
	data.ID, data.Kind, data.OSUser, data.For = t.ID, t.Kind, by.OSUser, by.For
	tx.Append(ledger.Event{Actor: by.Actor, Action: action, Target: t.Subject, Data: data})
}

func randomHex(n int) string {
	b := make([]byte, n)
	rand.Read(b)
	return hex.EncodeToString(b)
}

func (s Spec) check(now time.Time) error {
	switch {
	case len(s.Scopes) > maxScopes:
		return fault.New(fault.Invalid, "scopes: a token can have at most %d", maxScopes)
	case !s.Expires.IsZero() && (!s.Expires.After(now) || s.Expires.UTC().Year() > 9999):
		return fault.New(fault.Invalid, "expires: must be in the future, and before the year 10000")
	}
	err := cmp.Or(checkText("owner", s.Owner, maxOwner), checkText("subject", s.Subject, maxOwner),
		checkText("kind", s.Kind, maxName), checkText("name", s.Name, maxName))
	for _, scope := range s.Scopes {
		err = cmp.Or(err, checkText("scopes", scope, maxName))
	}
	return err
}

func checkText(field, s string, limit int) error {
	switch {
	case s == "" || utf8.RuneCountInString(s) > limit:
		return fault.New(fault.Invalid, "%s: must be 1 to %d characters", field, limit)
	case !utf8.ValidString(s) || strings.ContainsFunc(s, text.BreaksLine):
		return fault.New(fault.Invalid, "%s: must be one line of text with no control characters", field)
	}
	return nil
}
