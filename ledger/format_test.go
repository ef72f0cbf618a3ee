package ledger_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

func vector(name string) []byte { return must.Get(os.ReadFile("testdata/vector/" + name)) }

func vectorPins() ledger.VerifyOptions {
	return ledger.VerifyOptions{Key: string(vector("key")), Anchor: vector("anchor")}
}

func TestTheFrozenVectorVerifiesAndIsInTheDocs(t *testing.T) {
	assert.Equal(t, ledger.Report{OK: true, Checked: 3, Entries: 3, Anchor: &ledger.AnchorReport{Size: 3, Matches: true}, Trust: "pinned"},
		must.Get(ledger.VerifyExport(t.Context(), bytes.NewReader(vector("export.jsonl")), vectorPins())))
	assert.True(t, must.Get(ledger.VerifyExport(t.Context(), bytes.NewReader(vector("rekeyed.jsonl")), vectorPins())).OK)
	assert.Equal(t, "mcp.human.agent_get", must.Get(ledger.VerifyProof(vector("2.tlog-proof"), vectorPins())).Entry.Action)
	docs := string(must.Get(os.ReadFile("../docs/ledger.md")))
	for _, name := range []string{"export.jsonl", "key", "anchor"} {
		assert.Contains(t, docs, string(vector(name)))
	}
}

func TestAnEntryIsSpelledAsFormat1Says(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgertest.New(t)
		prev := l.Head().Hash
		time.Sleep(1200*time.Microsecond + 999)
		require.NoError(t, l.Append(t.Context(), ledger.Event{Actor: "human:é", Action: "a\nb", Target: "<\xff>", Data: jsontext.Value("{\n \"z\": 1.50, \"a\": [ ] }")}))
		assert.Equal(t,
			fmt.Sprintf(`{"seq":2,"time":"2000-01-01T00:00:00.001200Z","actor":"human:é","action":"a\nb","target":"<�>","data":{"z":1.50,"a":[]},"prev":"%x"}`, prev[:]),
			string(exportLines(t, l)[1]))
		for _, data := range []string{`{},"actor":"forged"`, `{"a":1,"a":2}`, `{`, `[]`} {
			assert.Error(t, l.Append(t.Context(), ledger.Event{Actor: "a", Action: "b", Data: jsontext.Value(data)}), data)
		}
	})
}

// Verification compares the stored index with a rebuilt one, so changing how
// it is built would break every existing ledger, and takes a new store version.
func TestTheStoredIndexIsFrozen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, store := openSpied(t, t.TempDir())
		fill(t, l, 16*1024)
		snap := must.Get(store.Read(t.Context()))
		defer snap.Close()
		sum := sha256.New()
		for _, space := range []string{"$rows", "$filter16"} {
			require.NoError(t, snap.Scan(space, ledger.Range{}, func(key, value []byte) bool {
				sum.Write(key)
				sum.Write(value)
				return true
			}))
		}
		assert.Equal(t, "d01bb85d8049b9923dfbcdddc42afc33d92b5f9d06cdc249f1ed56a05c2bcacd", fmt.Sprintf("%x", sum.Sum(nil)))
	})
}

func TestAnyTextComesBackAsItWent(t *testing.T) {
	l := ledgertest.New(t)
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.StringN(1, 3, -1), rapid.SampledFrom([]string{`"`, `\`, "\n", ":", ".", "@", `","data":`})), 1, 5),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(rt *rapid.T) {
		actor, action, target := text.Draw(rt, "actor"), text.Draw(rt, "action"), text.Draw(rt, "target")
		require.NoError(rt, l.Append(t.Context(), ledger.Event{Actor: actor, Action: action, Target: target, Data: map[string]string{actor: target}}))
		e := must.Get(l.Query(t.Context(), ledger.Query{Actor: actor, Action: action, Target: target, Limit: 1}))[0]
		require.Equal(rt, []string{actor, action, target}, []string{e.Actor, e.Action, e.Target})
		require.Equal(rt, l.Head().Hash, tlog.RecordHash(must.Get(json.Marshal(e))))
	})
}

// Whatever verifies against the auditor's anchor starts with the entries that it covers.
func FuzzVerifyExport(f *testing.F) {
	genuine, pins := vector("export.jsonl"), vectorPins()
	f.Add(genuine)
	f.Add(vector("rekeyed.jsonl"))
	f.Fuzz(func(t *testing.T, export []byte) {
		r := must.Get(ledger.VerifyExport(t.Context(), bytes.NewReader(export), pins))
		require.LessOrEqual(t, r.Checked, r.Entries)
		require.Equal(t, r.OK, r.Problem == "")
		if r.OK && export[0] < 0xfe { // not UTF-16
			for line := range bytes.Lines(genuine) {
				require.Contains(t, string(export), strings.TrimSpace(string(line)))
			}
		}
	})
}

func FuzzAnchor(f *testing.F) {
	export, pins := vector("export.jsonl"), vectorPins()
	f.Add(pins.Anchor, pins.Key)
	f.Fuzz(func(t *testing.T, anchor []byte, key string) {
		r, err := ledger.VerifyExport(t.Context(), bytes.NewReader(export), ledger.VerifyOptions{Key: key, Anchor: append([]byte{}, anchor...)})
		if err == nil && r.OK {
			require.Equal(t, &ledger.AnchorReport{Size: 3, Matches: true}, r.Anchor)
		}
	})
}

func FuzzProof(f *testing.F) {
	export, pins := vector("export.jsonl"), vectorPins()
	f.Add(vector("2.tlog-proof"))
	f.Add(append([]byte("old 3\n\n"), pins.Anchor...))
	f.Fuzz(func(t *testing.T, proof []byte) {
		if proven, err := ledger.VerifyProof(proof, ledger.VerifyOptions{Key: pins.Key}); err == nil {
			require.Contains(t, string(export), string(must.Get(proven.Entry.MarshalJSON())))
		}
		if anchor, err := ledger.VerifyConsistency(proof, pins); err == nil {
			require.True(t, bytes.HasPrefix(anchor, []byte("example.com/audit\n3\n")))
		}
	})
}

func FuzzParseEntry(f *testing.F) {
	for line := range bytes.Lines(vector("rekeyed.jsonl")) {
		f.Add(bytes.TrimSpace(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if e, err := ledger.ParseEntry(line); err == nil {
			require.True(t, bytes.HasPrefix(line, fmt.Appendf(nil, `{"seq":%d,`, e.Seq)))
			require.Contains(t, string(line), string(e.Data))
		}
	})
}
