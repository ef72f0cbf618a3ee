package tokens_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/perms/tokens"
)

var cli = tokens.By{Actor: "system:cli", OSUser: "root", For: "human:sam@example.com"}

func named(name string) tokens.Spec {
	return tokens.Spec{Owner: "acct1", Subject: "human:sam@example.com", Kind: "mcp.human", Name: name}
}

type store struct {
	testing.TB
	*ledger.Ledger
}

func newStore(t testing.TB) store { return store{t, ledgertest.New(t)} }

func (s store) update(fn func(tx *ledger.Tx)) {
	require.NoError(s, s.Update(s.Context(), func(tx *ledger.Tx) error { fn(tx); return nil }))
}

func (s store) view(fn func(r ledger.Reader)) {
	require.NoError(s, s.View(s.Context(), func(r ledger.Reader) error { fn(r); return nil }))
}

func (s store) tryMint(spec tokens.Spec) (secret string, t *tokens.Token, err error) {
	err = s.Update(s.Context(), func(tx *ledger.Tx) (err error) {
		secret, t, err = tokens.Mint(tx, cli, spec)
		return err
	})
	return secret, t, err
}

func (s store) mint(spec tokens.Spec) (string, *tokens.Token) {
	secret, t, err := s.tryMint(spec)
	require.NoError(s, err)
	return secret, t
}

func (s store) lookup(secret string) (t *tokens.Token) {
	s.view(func(r ledger.Reader) { t, _ = tokens.Lookup(r, secret) })
	return t
}

func (s store) entries() []ledger.Entry {
	return ledgertest.Entries(s, s.Ledger, ledger.Query{Action: "token"})
}

func TestASecretFindsItsTokenAndIsStoredNowhere(t *testing.T) {
	dir := t.TempDir()
	l, err := ledger.Open(ledger.Config{Dir: dir})
	require.NoError(t, err)
	s := store{t, l}
	spec := named("laptop")
	spec.Scopes = []string{"read"}
	secret, minted := s.mint(spec)

	assert.Regexp(t, "^ofd_[0-9a-f]{48}$", secret)
	assert.Equal(t, minted, s.lookup(secret))
	for _, wrong := range []string{"", minted.ID, secret[:len(secret)-1] + "x", strings.ToUpper(secret), secret + " "} {
		assert.Nil(t, s.lookup(wrong))
	}
	entry := s.entries()[0]
	assert.Equal(t, []string{"system:cli", "token.minted", "human:sam@example.com"}, []string{entry.Actor, entry.Action, entry.Target})
	assert.JSONEq(t, `{"id":"`+minted.ID+`","kind":"mcp.human","scopes":["read"],"os_user":"root","for":"human:sam@example.com"}`, string(entry.Data))

	require.NoError(t, l.Close())
	var disk strings.Builder
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			var data []byte
			data, err = fs.ReadFile(os.DirFS(dir), path)
			disk.Write(data)
		}
		return err
	}))
	sum := sha256.Sum256([]byte(secret))
	assert.True(t, strings.Contains(disk.String(), string(sum[:])), "the search reaches the stored hash")
	assert.False(t, strings.Contains(disk.String(), secret[len(tokens.Prefix):][:16]))
}

func TestRevokingIsRecordedOnceAndFreesTheName(t *testing.T) {
	s := newStore(t)
	secret, token := s.mint(named("laptop"))
	_, _, err := s.tryMint(named(" Laptop "))
	assert.True(t, fault.Is(err, fault.Conflict), err)

	stale := *token
	s.update(func(tx *ledger.Tx) { tokens.Revoke(tx, cli, token) })
	assert.False(t, token.Live(time.Now()))
	assert.Equal(t, token, s.lookup(secret), "a revoked token is still found")

	again, _ := s.mint(named("laptop"))
	s.update(func(tx *ledger.Tx) { tokens.Revoke(tx, cli, &stale) })
	assert.True(t, s.lookup(again).Live(time.Now()))
	assert.Equal(t, []string{"token.minted", "token.revoked", "token.minted"}, ledgertest.Actions(t, s.Ledger, ledger.Query{Action: "token"}))
}

func TestRevokeAllStopsAtItsOwner(t *testing.T) {
	s := newStore(t)
	neighbour := named("a")
	neighbour.Owner += "0"
	kept, _ := s.mint(neighbour)
	a, _ := s.mint(named("a"))
	b, _ := s.mint(named("b"))
	s.update(func(tx *ledger.Tx) {
		require.Len(t, tokens.List(tx, "acct1"), 2)
		tokens.RevokeAll(tx, cli, "acct1")
		assert.Empty(t, tokens.List(tx, "acct1"))
	})
	for secret, live := range map[string]bool{kept: true, a: false, b: false} {
		assert.Equal(t, live, s.lookup(secret).Live(time.Now()))
	}
}

func TestRotationKeepsAllButTheSecret(t *testing.T) {
	s := newStore(t)
	spec := named("ci")
	spec.Scopes, spec.Expires = []string{"read"}, time.Now().Add(time.Hour)
	oldSecret, old := s.mint(spec)
	stale := *old
	var secret string
	s.update(func(tx *ledger.Tx) {
		var err error
		secret, _, err = tokens.Rotate(tx, cli, old)
		assert.NoError(t, err)
		_, _, err = tokens.Rotate(tx, cli, &stale)
		assert.True(t, fault.Is(err, fault.Conflict), "a revoked token cannot be rotated back to life")
	})
	assert.False(t, s.lookup(oldSecret).Live(time.Now()))
	got, want := s.lookup(secret), stale
	want.ID, want.Created = got.ID, got.Created
	assert.Equal(t, &want, got)
	assert.NotEqual(t, old.ID, got.ID)
	assert.Contains(t, string(s.entries()[0].Data), `"replaces":"`+old.ID+`"`)
}

func TestExpiredTokensGiveUpTheirNamesAndPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		var secret string
		var first *tokens.Token
		for i := tokens.MaxPerOwner - 1; i >= 0; i-- {
			spec := named(fmt.Sprint(i))
			spec.Expires = time.Now().Add(time.Duration(i+1) * time.Hour)
			secret, first = s.mint(spec)
		}
		_, _, err := s.tryMint(named("one more"))
		assert.True(t, fault.Is(err, fault.Limit), err)

		time.Sleep(time.Hour)
		assert.False(t, s.lookup(secret).Live(time.Now()))
		_, heir := s.mint(named("0"))
		s.update(func(tx *ledger.Tx) {
			tokens.Revoke(tx, cli, first)
			got, _ := tokens.Named(tx, "acct1", "0")
			assert.Equal(t, heir, got)
		})
		time.Sleep(time.Hour)
		s.mint(named("one more"))
	})
}

func TestABadSpecNamesItsField(t *testing.T) {
	s := newStore(t)
	for _, c := range []struct {
		field string
		spoil func(*tokens.Spec)
	}{
		{"name", func(s *tokens.Spec) { s.Name = " " }},
		{"name", func(s *tokens.Spec) { s.Name = strings.Repeat("é", 101) }},
		{"name", func(s *tokens.Spec) { s.Name = "a\x1b[2Jb" }},
		{"name", func(s *tokens.Spec) { s.Name = "a\xffb" }},
		{"owner", func(s *tokens.Spec) { s.Owner = "a\x00b" }},
		{"kind", func(s *tokens.Spec) { s.Kind = "" }},
		{"scopes", func(s *tokens.Spec) { s.Scopes = []string{""} }},
		{"expires", func(s *tokens.Spec) { s.Expires = time.Now().Add(-time.Hour) }},
	} {
		spec := named("ok")
		c.spoil(&spec)
		_, _, err := s.tryMint(spec)
		assert.True(t, fault.Is(err, fault.Invalid), err)
		assert.ErrorContains(t, err, c.field+": ")
	}
	assert.Empty(t, s.entries())
}

func TestLastUseIsSeenAtOnceAndStoredEachMinuteAndAtClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		_, token := s.mint(named("laptop"))
		usage, restarted := tokens.NewUsage(s.Ledger), tokens.NewUsage(s.Ledger)
		last := func(u *tokens.Usage) (at time.Time) {
			s.view(func(r ledger.Reader) { at = u.LastUsed(r, token.ID) })
			return at
		}
		head := s.Head()
		assert.Zero(t, last(usage))

		usage.Touch(token.ID)
		time.Sleep(59 * time.Second)
		usage.Touch(token.ID)
		second := time.Now().UTC()
		assert.Equal(t, second, last(usage))
		assert.Zero(t, last(restarted))

		time.Sleep(2 * time.Second)
		assert.Equal(t, second, last(restarted))

		restarted.Touch(token.ID)
		time.Sleep(time.Second)
		usage.Touch(token.ID)
		require.NoError(t, usage.Close())
		require.NoError(t, restarted.Close())
		assert.Equal(t, time.Now().UTC(), last(restarted), "an earlier use does not overwrite a later one")
		assert.Equal(t, head, s.Head(), "use adds no entry")
	})
}

func BenchmarkLookup(b *testing.B) {
	s := newStore(b)
	secret, _ := s.mint(named("laptop"))
	s.view(func(r ledger.Reader) {
		for b.Loop() {
			tokens.Lookup(r, secret)
		}
	})
}
