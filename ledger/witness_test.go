package ledger_test

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/note"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
)

// These tests cover witnesses that misbehave. A real one is in internal/e2e/witness.

func openWitnessedBy(t *testing.T, witness http.HandlerFunc) (*ledger.Ledger, string) {
	server := httptest.NewServer(witness)
	t.Cleanup(server.Close)
	_, key, err := note.GenerateKey(rand.Reader, "example.com/witness")
	require.NoError(t, err)
	cfg := config(t.TempDir())
	cfg.Witnesses = []ledger.Witness{{URL: server.URL, Key: key}}
	return open(t, cfg), key
}

func TestAWitnessThatHangsDelaysNoCall(t *testing.T) {
	asked, release := make(chan struct{}, 8), make(chan struct{})
	l, _ := openWitnessedBy(t, func(http.ResponseWriter, *http.Request) {
		asked <- struct{}{}
		<-release
	})
	defer close(release)
	<-asked
	fill(t, l, 5)
	must.Get(l.Prove(t.Context(), 5))
	assert.Equal(t, ledger.TrustLocal, must.Get(l.Verify(t.Context(), local)).Trust)
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := l.Cosign(ctx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestABadReplyIsNoCosignature(t *testing.T) {
	for want, reply := range map[string]struct {
		status int
		body   string
	}{
		"not signed by its key":    {http.StatusOK, "— example.com/witness AAAAAAAAAAAA\n"},
		"knows this ledger's":      {http.StatusForbidden, "unknown log"},
		"answered 409":             {http.StatusConflict, "many"},
		"more than the ledger has": {http.StatusConflict, "99\n"},
		"a different history":      {http.StatusUnprocessableEntity, ""},
	} {
		l, key := openWitnessedBy(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(reply.status)
			_, _ = io.WriteString(w, reply.body)
		})
		anchor, err := l.Cosign(t.Context())
		assert.ErrorContains(t, err, want)
		assert.Equal(t, must.Get(l.Anchor(t.Context())), anchor)
		assert.False(t, must.Get(l.Verify(t.Context(), ledger.VerifyOptions{Witnesses: []string{key}})).OK, want)
	}
}
