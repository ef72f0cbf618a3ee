package matrix_test

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // it ends a git pack
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/tools"
)

// call is a valid call of a tool.
type call struct {
	tool  tools.Info
	token string
	valid args
}

// watched is an office whose commits are noted, whatever its ledger believes of
// them. An error in its log fails the test.
type watched struct {
	t      *testing.T
	server *officed.Server

	mu      sync.Mutex
	commits []commit
}

type commit struct {
	entry bool
	// spaces are those of the state.
	spaces []string
}

func (w *watched) config() officed.Config {
	return officed.Config{
		Runners: runners, Unwatched: true, NoSocket: true, RateLimit: -1,
		Logger: slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelError})),
		OpenStore: func(dir string) (ledger.Store, error) {
			file, err := ledger.OpenFileStore(filepath.Join(dir, "office.db"))
			if err != nil {
				return nil, err
			}
			return watchedStore{file.(ledger.CompactingStore), w}, nil
		},
	}
}

func (w *watched) Write(logged []byte) (int, error) {
	w.t.Errorf("%.2000s", logged)
	return len(logged), nil
}

// copyOf opens a copy of the office in a folder, which must be at rest.
func copyOf(t *testing.T, dir string) (_ *watched, discard func()) {
	w := &watched{t: t}
	config := w.config()
	config.Dir = dir + ".copy"
	require.NoError(t, os.CopyFS(config.Dir, os.DirFS(dir)))
	var err error
	w.server, err = officed.Open(config)
	require.NoError(t, err)
	w.server.Gate.Drain()
	return w, func() {
		require.NoError(t, w.server.Close())
		require.NoError(t, os.RemoveAll(config.Dir))
	}
}

// upload returns a stream that a tool accepts: to git, an empty pack or a request for the branches.
func upload(tool tools.Info) []byte {
	if tool.Name == "git_push" {
		pack := []byte("PACK\x00\x00\x00\x02\x00\x00\x00\x00")
		sum := sha1.Sum(pack) //nolint:gosec // see the import
		return append(pack, sum[:]...)
	}
	return []byte("0014command=ls-refs\n0000")
}

// try makes a call with some arguments, and checks its answer, its entry and all
// that it wrote. The failure has no code if there was none.
func (w *watched) try(c call, in any) ([]byte, *tools.Error) {
	t, o, tool := w.t, w.server.Office, c.tool
	raw, what := w.encode(c, in)
	caller, err := w.caller(c)
	if err != nil {
		return nil, w.refusal(err, what)
	}

	<-time.After(time.Millisecond) // no two calls share an instant
	synctest.Wait()
	w.takeCommits()
	via, before, body := tool.Interfaces[0], o.Ledger.Head().Seq, upload(tool)
	result, err := w.server.Gate.Upload(t.Context(), caller, via, tool.Table, tool.Name, raw, bytes.NewReader(body), int64(len(body)))
	if content := result.Download.Content; content != nil {
		_, err := io.Copy(io.Discard, content)
		assert.NoError(t, err, what)
		assert.NoError(t, content.Close(), what)
	}
	synctest.Wait()
	f := w.refusal(err, what)

	added, err := o.Ledger.Query(t.Context(), ledger.Query{Action: fmt.Sprintf("%s.%s.%s", via, tool.Table, tool.Name), Limit: 1})
	require.NoError(t, err)
	require.Len(t, added, 1, what)
	assert.Regexp(t, `^[a-z_]+:.`, added[0].Target, what)
	assert.Contains(t, string(added[0].Data), result.RequestID, what)
	assert.Contains(t, string(added[0].Data), fmt.Sprintf(`"ok":%t`, f.Code == ""), what)

	// An effect may fail after its intent is stored, and a call that waits for approval is stored.
	mayChange := tool.Kind == tools.KindEffect && o.Ledger.Head().Seq > before+1 || tool.Kind != tools.KindRead && (f.Code == "" || f.Code == tools.ApprovalRequired)
	for _, c := range w.takeCommits() {
		if !c.entry && (!mayChange || !slices.Contains(inSteps, tool.Name)) {
			assert.Subset(t, bookkeeping, c.spaces, "a change without an entry: %s", what)
		} else if !mayChange {
			assert.Subset(t, bookkeeping, c.spaces, "a change by a read or a refusal: %s", what)
		}
	}
	return result.JSON, f
}

// rehearse makes a write in a transaction that is then undone, and checks its answer.
func (w *watched) rehearse(c call, in any) (f *tools.Error) {
	ctx, undo := w.t.Context(), errors.New("undo")
	raw, what := w.encode(c, in)
	caller, err := w.caller(c)
	require.NoError(w.t, err)
	require.ErrorIs(w.t, w.server.Office.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		_, err = w.server.Gate.CallWithin(ctx, tx, caller, c.tool.Interfaces[0], c.tool.Table, c.tool.Name, raw)
		return undo
	}), undo)
	return w.refusal(err, what)
}

func (w *watched) caller(c call) (tools.Caller, error) {
	if person, id, err := w.server.Office.SignIn.Identify(w.t.Context(), c.token); err == nil {
		return tools.Caller{Actor: person.Actor(), Account: string(person.ID), Credential: id, Kind: "web"}, nil
	}
	return admission.Authority{Office: w.server.Office}.Authenticate(w.t.Context(), c.tool.Table, c.token)
}

// encode returns arguments as JSON, and the call in short.
func (w *watched) encode(c call, in any) (raw []byte, what string) {
	raw, err := json.Marshal(in, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	require.NoError(w.t, err)
	raw = bytes.ReplaceAll(raw, []byte(tooDeep), deepValue)
	return raw, fmt.Sprintf("%s.%s %.300s", c.tool.Table, c.tool.Name, raw)
}

// refusal checks that an error, if there is one, is a clear refusal.
func (w *watched) refusal(err error, what string) *tools.Error {
	f := &tools.Error{}
	if err != nil {
		require.ErrorAs(w.t, err, &f, what)
		assert.NotEqual(w.t, tools.Internal, f.Code, what)
		assert.Less(w.t, len(f.Message), 4096, "it repeats a long argument: %s", what)
	}
	return f
}

// bookkeeping lists the spaces that may change with no entry.
var bookkeeping = []string{"files.holds", "files.used", "files.inline", "files.contents", "files.contents/unsettled", "timers", "timers/due", "backup.commands", "backup.commands/due"}

// inSteps lists the tools that record their intent, and then work through the store in commits of their own.
var inSteps = []string{"person_erase", "secrets_rekey"}

func (w *watched) takeCommits() (commits []commit) {
	w.mu.Lock()
	defer w.mu.Unlock()
	commits, w.commits = w.commits, nil
	return commits
}

type watchedStore struct {
	ledger.CompactingStore
	by *watched
}

func (s watchedStore) Write(ctx context.Context) (ledger.Batch, error) {
	b, err := s.CompactingStore.Write(ctx)
	return watchedBatch{b, s.by}, err
}

type watchedBatch struct {
	ledger.Batch
	by *watched
}

func (b watchedBatch) Commit(writes []ledger.Write, topics []string) error {
	c := commit{spaces: []string{}}
	for _, w := range writes {
		if c.entry = c.entry || w.Space == "$entries"; !strings.HasPrefix(w.Space, "$") && !slices.Contains(c.spaces, w.Space) {
			c.spaces = append(c.spaces, w.Space)
		}
	}
	b.by.mu.Lock()
	b.by.commits = append(b.by.commits, c)
	b.by.mu.Unlock()
	return b.Batch.Commit(writes, topics)
}
