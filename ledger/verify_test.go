package ledger_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/text/encoding/unicode"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

var local ledger.VerifyOptions

func flipped(line []byte, i int) []byte {
	line = bytes.Clone(line)
	line[i] ^= 1
	return line
}

// rechained changes one entry and redoes every later hash, as a careful forger would.
func rechained(lines [][]byte, seq int) (forged [][]byte, writes []ledger.Write) {
	forged = slices.Clone(lines)
	forged[seq-1] = bytes.Replace(forged[seq-1], []byte("sam@"), []byte("kim@"), 1)
	hash := tlog.RecordHash(forged[seq-2])
	for i := seq - 1; i < len(forged); i++ {
		forged[i] = fmt.Appendf(bytes.Clone(forged[i][:len(forged[i])-66]), `%x"}`, hash[:])
		hash = tlog.RecordHash(forged[i])
		writes = append(writes, setEntry(uint64(i+1), forged[i]))
	}
	return forged, append(writes, ledger.Write{Space: "$entries", Key: "hash", Value: hash[:]})
}

// cutTo drops the entries after size, and mends the head.
func cutTo(lines [][]byte, size uint64) []ledger.Write {
	hash := tlog.RecordHash(lines[size-1])
	writes := []ledger.Write{{Space: "$entries", Key: "hash", Value: hash[:]}, {Space: "$entries", Key: "size", Value: []byte(seqKey(size))}}
	for seq := size + 1; seq <= uint64(len(lines)); seq++ {
		writes = append(writes, setEntry(seq, nil))
	}
	return writes
}

func TestTheReportHasTheContractsFields(t *testing.T) {
	l := ledgertest.New(t)
	fill(t, l, 3)
	assert.JSONEq(t, `{"ok":true,"checked":3,"first_broken_seq":null,"entries":3,"anchor":{"size":1,"matches":true},"unanchored":2,"trust":"local"}`,
		string(must.Get(json.Marshal(must.Get(l.Verify(t.Context(), local))))))
	assert.JSONEq(t, `{"ok":true,"checked":3,"first_broken_seq":null,"entries":3,"anchor":{"size":3,"matches":true},"unanchored":0,"trust":"pinned"}`,
		string(must.Get(json.Marshal(must.Get(l.Verify(t.Context(), pin(t, l)))))))
}

func TestAChangedByteIsCaughtAtItsEntry(t *testing.T) {
	for size, seqs := range map[uint64][]uint64{4: {1, 2, 3, 4}, 1026: {1024, 1025}} {
		c := build(t, size)
		l, store := openSpied(t, c.dir)
		for _, seq := range seqs {
			line := c.lines[seq-1]
			for i := 0; i < len(line); i += 1 + int(size/1000)*scaled(12, 0) {
				lines := slices.Clone(c.lines)
				lines[seq-1] = flipped(line, i)
				requireBrokenAt(t, seq, verifyLines(t, lines, c.pinned), "export", i)
				writeRaw(t, store.Store, setEntry(seq, lines[seq-1]))
				r := must.Get(l.Verify(t.Context(), local))
				requireBrokenAt(t, seq, r, "store", i)
				require.Equal(t, seq-1, r.Checked)
				require.False(t, r.Anchor.Matches)
			}
			writeRaw(t, store.Store, setEntry(seq, line))
		}
		ledgertest.Verify(t, l)
	}
}

func TestMissingAndReorderedEntries(t *testing.T) {
	base := build(t, 2100)
	for _, seq := range []uint64{1, 2, 1024, 1025, 2099} {
		c := base.clone(t)
		swapped := slices.Clone(c.lines)
		swapped[seq-1], swapped[seq] = swapped[seq], swapped[seq-1]
		requireBrokenAt(t, seq, verifyLines(t, swapped, local))
		requireBrokenAt(t, seq, verifyLines(t, slices.Delete(slices.Clone(c.lines), int(seq-1), int(seq)), local))
		requireBrokenAt(t, seq+1, verifyLines(t, slices.Insert(slices.Clone(c.lines), int(seq), c.lines[seq-1]), local))
		tamper(t, c.dir, setEntry(seq, swapped[seq-1]), setEntry(seq+1, swapped[seq]))
		requireBrokenAt(t, seq, verifyDir(t, c.dir, local))
		tamper(t, c.dir, setEntry(seq, nil), setEntry(seq+1, c.lines[seq]))
		requireBrokenAt(t, seq, verifyDir(t, c.dir, local))
	}
}

func TestTextMovedBetweenFieldsIsCaught(t *testing.T) {
	c := build(t, 4)
	c.lines[2] = bytes.Replace(c.lines[2], []byte(`.com","action":"thing`), []byte(`.co","action":"mthing`), 1)
	requireBrokenAt(t, 3, verifyLines(t, c.lines, local))
}

func TestACutTail(t *testing.T) {
	c := build(t, 10)
	requireBrokenAt(t, 8, verifyLines(t, c.lines[:7], c.pinned))
	assert.EqualValues(t, 7, verifyLines(t, c.lines[:7], local).Unanchored)

	tamper(t, c.dir, cutTo(c.lines, 7)[:2]...)
	assert.Contains(t, verifyDir(t, c.dir, local).Problem, "entry 8 is missing")
	tamper(t, c.dir, cutTo(c.lines, 7)...)
	requireBrokenAt(t, 8, verifyDir(t, c.dir, local))
	_, err := ledger.Open(config(c.dir))
	require.ErrorIs(t, err, ledger.ErrDamaged)
	assert.ErrorContains(t, err, "it has 7 entries, but the anchor covers 10")
	assert.ErrorContains(t, err, "move "+filepath.Join(c.dir, "anchors"))
	var rescued bytes.Buffer
	require.NoError(t, ledger.ExportDir(t.Context(), config(c.dir), &rescued))
	assert.Equal(t, 7, bytes.Count(rescued.Bytes(), []byte("\n")))

	// With the anchors gone too, only the auditor's anchor tells.
	require.NoError(t, os.RemoveAll(filepath.Join(c.dir, "anchors")))
	assert.Equal(t, ledger.Report{OK: true, Checked: 7, Entries: 7, Unanchored: 7, Trust: "local"}, verifyDir(t, c.dir, local))
	requireBrokenAt(t, 8, verifyDir(t, c.dir, c.pinned))
	require.NoError(t, open(t, config(c.dir)).Close())
}

func TestADeletedLedgerNeverVerifies(t *testing.T) {
	requireBrokenAt(t, 1, verifyLines(t, nil, local))
	assert.False(t, verifyDir(t, filepath.Join(t.TempDir(), "absent"), local).OK)
	for name, destroy := range map[string]func(path string) error{
		"removed":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 0) },
		"emptied":   func(path string) error { _ = os.Remove(path); return must.Get(ledger.OpenFileStore(path)).Close() },
	} {
		c := build(t, 3)
		require.NoError(t, destroy(dbPath(c.dir)))
		assert.False(t, verifyDir(t, c.dir, local).OK, name)
		_, err := ledger.Open(config(c.dir))
		assert.ErrorIs(t, err, ledger.ErrDamaged, name)
	}
}

func TestARewriteWithFreshHashes(t *testing.T) {
	c := build(t, 10)
	forged, writes := rechained(c.lines, 5)
	assert.EqualValues(t, 10, verifyLines(t, forged, local).Unanchored)
	requireBrokenAt(t, 10, verifyLines(t, forged, c.pinned))

	l, store := openSpied(t, c.dir)
	writeRaw(t, store.Store, writes...)
	fill(t, l, 12)
	_, err := l.Anchor(t.Context())
	assert.ErrorContains(t, err, "first 10 entries are not those", "a new anchor must not bless it")
	assert.ErrorIs(t, l.Close(), ledger.ErrDamaged)
	assert.Equal(t, c.pinned.Anchor, must.Get(os.ReadFile(anchorPath(c.dir))))

	assert.Equal(t, &ledger.AnchorReport{Size: 10}, verifyDir(t, c.dir, local).Anchor)
	_, err = ledger.Open(config(c.dir))
	assert.ErrorIs(t, err, ledger.ErrDamaged)
}

func TestAReplacedKeyOrAnchor(t *testing.T) {
	genuine, impostor := build(t, 5), build(t, 5)
	assert.True(t, verifyDir(t, impostor.dir, local).OK)
	assert.Contains(t, verifyDir(t, impostor.dir, ledger.VerifyOptions{Key: genuine.pinned.Key}).Problem, "not a key of this ledger")
	assert.Contains(t, verifyDir(t, impostor.dir, ledger.VerifyOptions{Anchor: genuine.pinned.Anchor}).Problem, "not signed by this ledger's key")
	for _, anchor := range [][]byte{impostor.pinned.Anchor, []byte("junk"), flipped(genuine.pinned.Anchor, 25)} {
		require.NoError(t, os.WriteFile(anchorPath(genuine.dir), anchor, 0o600))
		assert.False(t, verifyDir(t, genuine.dir, local).OK)
		_, err := ledger.Open(config(genuine.dir))
		assert.ErrorIs(t, err, ledger.ErrDamaged)
	}
}

func TestADoctoredIndexOrTreeIsCaught(t *testing.T) {
	l, store := openSpied(t, t.TempDir())
	fill(t, l, 17*1024)
	for space, want := range map[string]string{"$rows": "query index", "$filter16": "query index", "$tree": "stored tree"} {
		snap := must.Get(store.Read(t.Context()))
		genuine := bytes.Clone(must.Get(snap.Get(space, seqKey(3))))
		snap.Close()
		for _, doctored := range [][]byte{nil, flipped(genuine, 0), flipped(genuine, len(genuine)-1)} {
			writeRaw(t, store.Store, ledger.Write{Space: space, Key: seqKey(3), Value: doctored})
			r := must.Get(l.Verify(t.Context(), local))
			assert.False(t, r.OK)
			assert.Nil(t, r.FirstBrokenSeq)
			assert.Contains(t, r.Problem, want)
		}
		writeRaw(t, store.Store, ledger.Write{Space: space, Key: seqKey(3), Value: genuine})
	}
	ledgertest.Verify(t, l)
}

func TestADamagedFileGivesAVerdict(t *testing.T) {
	c := build(t, 1100)
	whole := must.Get(os.ReadFile(dbPath(c.dir)))
	export := append(bytes.Join(c.lines, []byte("\n")), '\n')
	random := rand.New(rand.NewPCG(1, 2))
	caught := 0
	for round := range scaled(300, 5000) {
		damaged := bytes.Clone(whole)
		page := random.IntN(len(whole)/4096) * 4096
		switch round % 4 {
		case 0:
			damaged = damaged[:page+random.IntN(2)*100]
		case 1:
			clear(damaged[page : page+4096])
		default: // page headers and pointers
			for range 4 {
				damaged[random.IntN(len(whole)/4096)*4096+random.IntN(128)] = byte(random.IntN(256))
			}
		}
		require.NoError(t, os.WriteFile(dbPath(c.dir), damaged, 0o600))
		if !verifyDir(t, c.dir, c.pinned).OK {
			caught++
			continue
		}
		var out bytes.Buffer
		require.NoError(t, ledger.ExportDir(t.Context(), config(c.dir), &out))
		require.True(t, bytes.Equal(export, out.Bytes()), "round %d verified, so it must have hit unused bytes", round)
	}
	assert.Greater(t, caught, 100)

	require.NoError(t, os.WriteFile(dbPath(c.dir), whole[:len(whole)/2], 0o600))
	_, err := ledger.Open(config(c.dir))
	assert.ErrorIs(t, err, ledger.ErrDamaged)
}

func TestAPageThatPointsToItselfGivesAVerdict(t *testing.T) {
	c := build(t, 100)
	file := must.Get(os.ReadFile(dbPath(c.dir)))
	for page := range slices.Chunk(file, 4096) {
		if page[8] == 1 && page[9] == 0 { // a branch
			copy(page[24:32], page[:8])
		}
	}
	require.NoError(t, os.WriteFile(dbPath(c.dir), file, 0o600))
	assert.Contains(t, verifyDir(t, c.dir, local).Problem, "linked twice")
}

func TestFilesAsPeopleSaveThemStillVerify(t *testing.T) {
	l := ledgertest.New(t)
	fill(t, l, 5)
	pinned, proof := pin(t, l), must.Get(l.Prove(t.Context(), 3))
	export := append(bytes.Join(exportLines(t, l), []byte("\n")), '\n')
	for name, save := range map[string]func([]byte) []byte{
		"crlf": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
		"bom":  func(b []byte) []byte { return append([]byte("\ufeff"), b...) },
		"utf-16": func(b []byte) []byte {
			return must.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(b))
		},
		"blank lines": func(b []byte) []byte { return slices.Concat([]byte("\n"), b, []byte("\n\n")) },
		"no newline":  bytes.TrimSpace,
	} {
		opts := ledger.VerifyOptions{Key: string(save([]byte(pinned.Key))), Anchor: save(pinned.Anchor)}
		r := must.Get(ledger.VerifyExport(t.Context(), bytes.NewReader(save(export)), opts))
		assert.True(t, r.OK && r.Checked == 5 && r.Trust == ledger.TrustPinned, name)
		assert.EqualValues(t, 3, must.Get(ledger.VerifyProof(save(proof), opts)).Entry.Seq, name)
	}
	for want, opts := range map[string]ledger.VerifyOptions{"not a verifier key": {Key: "x"}, "blank": {Key: "\n"}, "not a signed note": {Anchor: []byte{}}} {
		_, err := l.Verify(t.Context(), opts)
		assert.ErrorContains(t, err, want)
	}
	requireBrokenAt(t, 6, verifyLines(t, append(exportLines(t, l), bytes.Repeat([]byte("x"), 2<<20)), local))
}

func TestConcurrentVerifiersShareAPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, store := openSpied(t, t.TempDir())
		fill(t, l, 3000)
		before := store.reads.Load()
		ledgertest.Verify(t, l)
		onePass := store.reads.Load() - before

		release := make(chan struct{})
		store.onRead = func() { <-release }
		ctx, leave := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		for i := range 20 {
			wg.Go(func() {
				if i == 1 {
					_, err := l.Verify(ctx, local)
					assert.ErrorIs(t, err, context.Canceled)
					return
				}
				var checked uint64
				r := must.Get(l.Verify(t.Context(), ledger.VerifyOptions{Progress: func(n, _ uint64) { checked = n }}))
				assert.True(t, r.OK)
				assert.GreaterOrEqual(t, checked, uint64(3000))
			})
			synctest.Wait()
		}
		leave()
		fill(t, l, 3001) // writers do not wait
		close(release)
		wg.Wait()
		assert.Equal(t, 3*onePass, store.reads.Load()-before)
	})
}
