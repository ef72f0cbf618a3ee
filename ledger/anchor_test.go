package ledger_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

// plainRoot is RFC 6962's definition, word for word.
func plainRoot(lines [][]byte) tlog.Hash {
	if len(lines) == 1 {
		return tlog.RecordHash(lines[0])
	}
	k := 1
	for 2*k < len(lines) {
		k *= 2
	}
	return tlog.NodeHash(plainRoot(lines[:k]), plainRoot(lines[k:]))
}

func TestAnchorsAndProofsAcrossSegments(t *testing.T) {
	l := ledgertest.New(t)
	var earlier []ledger.VerifyOptions
	for _, size := range []uint64{1, 2, 1023, 1024, 1025, 4096, 5200} {
		fill(t, l, size)
		now, lines := pin(t, l), exportLines(t, l)
		require.True(t, bytes.HasPrefix(now.Anchor, fmt.Appendf(nil, "%s\n%d\n%s\n\n— ", strings.Split(now.Key, "+")[0], size, plainRoot(lines))))
		assert.Equal(t, size, l.Head().Seq, "anchoring appends nothing")
		for _, seq := range []uint64{1, (size + 1) / 2, size} {
			proven := must.Get(ledger.VerifyProof(must.Get(l.Prove(t.Context(), seq)), now))
			assert.Equal(t, lines[seq-1], must.Get(proven.Entry.MarshalJSON()))
			assert.Equal(t, ledger.TrustPinned, proven.Trust)
		}
		earlier = append(earlier, now)
		for _, old := range earlier {
			assert.Equal(t, now.Anchor, must.Get(ledger.VerifyConsistency(must.Get(l.ProveConsistency(t.Context(), old.Anchor)), old)))
			assert.EqualValues(t, 1, must.Get(ledger.VerifyProof(must.Get(l.ProveAt(t.Context(), 1, old.Anchor)), old)).Entry.Seq)
			assert.True(t, must.Get(l.Verify(t.Context(), old)).OK)
			assert.True(t, verifyLines(t, lines, old).OK)
		}
	}
	for _, seq := range []uint64{0, 5201} {
		_, err := l.Prove(t.Context(), seq)
		assert.ErrorContains(t, err, "covers entries 1 to 5200")
	}
}

func TestEveryLineOfAProofCounts(t *testing.T) {
	l := ledgertest.New(t)
	fill(t, l, 5)
	old := pin(t, l)
	fill(t, l, 13)
	key := ledger.VerifyOptions{Key: old.Key}
	inclusion, consistency := must.Get(l.Prove(t.Context(), 7)), must.Get(l.ProveConsistency(t.Context(), old.Anchor))
	for proof, check := range map[string]func([]byte) error{
		string(inclusion):   func(p []byte) error { _, err := ledger.VerifyProof(p, key); return err },
		string(consistency): func(p []byte) error { _, err := ledger.VerifyConsistency(p, old); return err },
	} {
		require.NoError(t, check([]byte(proof)))
		lines := bytes.Split([]byte(proof), []byte("\n"))
		for i, line := range lines {
			if len(line) > 0 {
				changed := slices.Clone(lines)
				changed[i] = flipped(line, len(line)*3/4)
				assert.ErrorIs(t, check(bytes.Join(changed, []byte("\n"))), ledger.ErrBadProof, "%s", line)
			}
		}
	}
	_, err := ledger.VerifyProof(inclusion, old)
	assert.ErrorContains(t, err, "against another anchor")
	_, err = ledger.VerifyProof(inclusion, build(t, 1).pinned)
	assert.ErrorContains(t, err, "not signed by the key given")
	_, err = ledger.VerifyProof(inclusion, local)
	assert.ErrorContains(t, err, "takes the ledger's verifier key")
}

func TestTheLargestEntryCanBeProvedAndExported(t *testing.T) {
	l := ledgertest.New(t)
	require.NoError(t, l.Append(t.Context(), event(strings.Repeat("a", ledger.MaxEventSize-100))))
	assert.EqualValues(t, 2, must.Get(ledger.VerifyProof(must.Get(l.Prove(t.Context(), 2)), pin(t, l))).Entry.Seq)
	assert.True(t, verifyLines(t, exportLines(t, l), pin(t, l)).OK)
}

func TestItAnchorsAMinuteAfterNewEntriesAndOnClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		l, store := openSpied(t, dir)
		anchoredAfter := func(d time.Duration) string {
			time.Sleep(d)
			synctest.Wait()
			return strings.Split(string(must.Get(os.ReadFile(anchorPath(dir)))), "\n")[1]
		}
		fill(t, l, 2)
		assert.Equal(t, "1", anchoredAfter(59*time.Second))
		fill(t, l, 3)
		assert.Equal(t, "3", anchoredAfter(time.Second))
		reads := store.reads.Load()
		assert.Equal(t, "3", anchoredAfter(time.Hour))
		assert.Equal(t, reads, store.reads.Load(), "an idle ledger does no work")
		fill(t, l, 4)
		require.NoError(t, l.Close())
		assert.Equal(t, "4", anchoredAfter(0))
	})
}

func TestEitherKeyVerifiesARekeyedLedger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		l := open(t, config(dir))
		fill(t, l, 5)
		before := pin(t, l)
		asOneGroup(t, l, func() {},
			func() { assert.NoError(t, l.Append(t.Context(), event("ahead"))) },
			func() { must.Get(l.Rekey(t.Context(), "example.com/second")) })
		fill(t, l, 2000)
		key := must.Get(l.Rekey(t.Context(), ""))
		require.NoError(t, l.Close())

		l = open(t, config(dir))
		after, lines := pin(t, l), exportLines(t, l)
		assert.Equal(t, key, after.Key)
		assert.True(t, bytes.HasPrefix(after.Anchor, []byte("example.com/second\n2001\n")))
		assert.Len(t, must.Get(os.ReadDir(filepath.Join(dir, "keys"))), 1)
		for _, opts := range []ledger.VerifyOptions{before, after, {Key: before.Key, Anchor: after.Anchor}, {Key: after.Key, Anchor: before.Anchor}} {
			assert.True(t, must.Get(l.Verify(t.Context(), opts)).OK)
			assert.True(t, verifyLines(t, lines, opts).OK)
		}

		forged, _ := rechained(lines, 3)
		requireBrokenAt(t, 7, verifyLines(t, forged, local), "a handover holds in its own history only")
		signature := bytes.LastIndex(lines[6], []byte("— "))
		oneSided := slices.Concat(lines[6][:signature], lines[6][len(lines[6])-78:])
		assert.Contains(t, verifyLines(t, append(lines[:6:6], oneSided), local).Problem, "not signed by both")
	})
}

func TestWithoutItsKeyALedgerRecordsButCannotAnchor(t *testing.T) {
	c := build(t, 2)
	require.NoError(t, os.RemoveAll(filepath.Join(c.dir, "keys")))
	l := open(t, config(c.dir))
	fill(t, l, 3)
	_, err := l.Anchor(t.Context())
	assert.ErrorContains(t, err, "restored from a backup")
	assert.EqualValues(t, 1, must.Get(l.Verify(t.Context(), local)).Unanchored)
}

func TestOpenRefusesClearly(t *testing.T) {
	c := build(t, 2)
	l := open(t, config(c.dir))
	_, err := ledger.Open(config(c.dir))
	assert.ErrorIs(t, err, ledger.ErrLocked)
	_, err = ledger.VerifyDir(t.Context(), config(c.dir), local)
	assert.ErrorIs(t, err, ledger.ErrLocked)
	require.NoError(t, l.Close())

	tamper(t, c.dir, ledger.Write{Space: "$entries", Key: "version", Value: []byte("2")})
	_, err = ledger.Open(config(c.dir))
	assert.ErrorIs(t, err, ledger.ErrNewerFormat)
	_, err = ledger.VerifyDir(t.Context(), config(c.dir), local)
	assert.ErrorIs(t, err, ledger.ErrNewerFormat)

	for want, cfg := range map[string]ledger.Config{
		"Dir is required": {},
		"no space":        {Dir: t.TempDir(), Origin: "my office"},
		"witness's URL":   {Dir: t.TempDir(), Witnesses: []ledger.Witness{{URL: "localhost"}}},
		"witness's key":   {Dir: t.TempDir(), Witnesses: []ledger.Witness{{URL: "http://127.0.0.1", Key: "x"}}},
	} {
		_, err := ledger.Open(cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	dir := filepath.Join(t.TempDir(), "new")
	must.Get(open(t, config(dir)).Blobs().Put(t.Context(), strings.NewReader("content")))
	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		assert.Zero(t, must.Get(d.Info()).Mode().Perm()&0o077, path)
		return err
	}))
}

func TestACopyHasTheSameHeadAndState(t *testing.T) {
	l := ledgertest.New(t)
	fill(t, l, 40_000)
	require.NoError(t, l.Update(t.Context(), put("k", "v")))
	dir := t.TempDir()
	dst := must.Get(ledger.OpenFileStore(dbPath(dir)))
	require.NoError(t, l.CopyTo(t.Context(), dst))
	assert.ErrorContains(t, l.CopyTo(t.Context(), dst), "not empty")
	require.NoError(t, dst.Close())
	copied := open(t, config(dir))
	assert.Equal(t, l.Head(), copied.Head())
	assert.Equal(t, "v", get(t, copied, "s", "k"))
	assert.True(t, must.Get(copied.Verify(t.Context(), pin(t, l))).OK)
}

// sharing lets two ledgers use one store, as replicas do.
type sharing struct {
	ledger.Store
	notify func(topics ...string)
}

func (s *sharing) Listen(notify func(...string)) { s.notify = notify }
func (s *sharing) Place() string                 { return "here" }
func (s *sharing) Close() error                  { return nil }

func TestTwoLedgersOnASharedStoreKeepOneChain(t *testing.T) {
	cfg := config(t.TempDir())
	store := must.Get(ledger.OpenFileStore(dbPath(t.TempDir())))
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	storeA, storeB := &sharing{Store: store}, &sharing{Store: store}
	cfg.Store = storeA
	a := open(t, cfg)
	cfg.Store = storeB
	b := open(t, cfg)
	fill(t, a, 1000)
	fill(t, b, 1100)
	key := must.Get(a.Rekey(t.Context(), ""))
	assert.Equal(t, a.Head(), b.Head())
	assert.True(t, must.Get(a.Verify(t.Context(), ledger.VerifyOptions{Key: key, Anchor: must.Get(b.Anchor(t.Context()))})).OK)

	woken, stop := b.Watch("topic")
	defer stop()
	for _, topics := range [][]string{{"topic"}, nil} {
		storeB.notify(topics...)
		require.Len(t, woken, 1)
		<-woken
	}
}
