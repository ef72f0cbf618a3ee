package live_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/perms"
)

const (
	onlySam   = "humans:\n  - {email: sam@example.com, roles: [owner]}\n"
	kimViewer = onlySam + "  - {email: kim@example.com, roles: [viewer]}\n"
	kimMember = onlySam + "  - {email: kim@example.com, roles: [member]}\n"
	ada       = "name: Ada\nrole: engineer\ndepartment: engineering\n"
	adaFile   = "agents/ada.yaml"
)

type fixture struct {
	testing.TB
	cfg  live.Config
	live *live.Policy

	mu      sync.Mutex
	removed []string
}

func newFixture(t testing.TB, watched bool, files policy.Files) *fixture {
	f := &fixture{TB: t}
	f.cfg = live.Config{
		Ledger: ledgertest.New(t), Dir: filepath.Join(t.TempDir(), "policy"), Unwatched: !watched, Logger: slog.New(slog.DiscardHandler),
		OnLoad: func(_ *ledger.Tx, before, after *policy.Policy) error {
			f.mu.Lock()
			defer f.mu.Unlock()
			if before != nil {
				f.removed = append(f.removed, before.Leavers(after)...)
			}
			return nil
		},
	}
	require.NoError(t, repo.Init(f.cfg.Dir, repo.Seed{Files: policy.Files{policy.AccessFile: []byte(kimViewer), adaFile: []byte(ada)}}))
	for file, data := range files {
		f.write(file, string(data))
	}
	require.NoError(t, f.reopen())
	return f
}

func (f *fixture) reopen() error {
	if f.live != nil {
		require.NoError(f, f.live.Close())
	}
	l, err := live.Open(f.Context(), f.cfg)
	if err == nil {
		f.live = l
		f.Cleanup(func() { assert.NoError(f, l.Close()) })
	}
	return err
}

func (f *fixture) path(file string) string { return filepath.Join(f.cfg.Dir, file) }

func (f *fixture) write(file, text string) {
	require.NoError(f, os.WriteFile(f.path(file), []byte(text), 0o600))
}

func (f *fixture) inForce() (p *policy.Policy) {
	require.NoError(f, f.cfg.Ledger.View(f.Context(), func(r ledger.Reader) error { p = f.live.In(r); return nil }))
	return p
}

// kimChats asks as a call would.
func (f *fixture) kimChats() bool {
	require.NoError(f, f.live.Refresh(f.Context()))
	return f.inForce().Access.Check("kim@example.com", policy.AgentChat, perms.At(), time.Now()).Allowed
}

func (f *fixture) reload() { require.NoError(f, f.live.Reload(f.Context())) }

func (f *fixture) actions() []string {
	return ledgertest.Actions(f, f.cfg.Ledger, ledger.Query{Action: "policy"})
}

func (f *fixture) lastEntry() string {
	return string(ledgertest.Entries(f, f.cfg.Ledger, ledger.Query{Action: "policy", Limit: 1})[0].Data)
}

// await makes a change and waits for the watcher to bring about a state.
func (f *fixture) await(change func(), reached func(*policy.Policy) bool) {
	fired, stop := f.cfg.Ledger.Watch(live.Topic)
	defer stop()
	for change(); !reached(f.inForce()); {
		select {
		case <-fired:
		case <-time.After(10 * time.Second):
			f.Fatal("the change was never loaded")
		}
	}
}

func TestAccessAppliesToTheNextCallAndSaysWhoGainedWhat(t *testing.T) {
	f := newFixture(t, false, nil)
	require.False(t, f.kimChats())
	f.write(policy.AccessFile, kimMember)
	assert.True(t, f.kimChats())
	assert.Contains(t, f.lastEntry(), `{"subject":"kim@example.com","gained":true,"permissions":["agent.chat",`)
	f.write(policy.AccessFile, kimViewer)
	assert.False(t, f.kimChats())
	assert.Contains(t, f.lastEntry(), `"gained":false,"permissions":["agent.chat",`)
	assert.Equal(t, []string{"policy.loaded", "policy.loaded", "policy.loaded"}, f.actions())
}

func TestAccessThatReturnsToWhatTheLastCallSawStillApplies(t *testing.T) {
	f := newFixture(t, false, nil)
	require.False(t, f.kimChats())
	f.write(policy.AccessFile, kimMember)
	f.reload()
	f.write(policy.AccessFile, kimViewer)
	assert.False(t, f.kimChats())
}

func TestAnInvalidFileIsRecordedOnceAndHoldsUpNoOther(t *testing.T) {
	f := newFixture(t, false, nil)
	f.write(adaFile, ada+"budget: hunter2\n")
	f.write("agents/bo.yaml", ada)
	f.reload()
	f.reload()
	f.write(policy.AccessFile, kimMember)
	assert.True(t, f.kimChats())
	assert.Len(t, f.inForce().Agents(), 2)
	assert.ErrorContains(t, f.live.Problems(), `agents/ada.yaml:4: unknown key "budget"`)
	rejections := ledgertest.Entries(t, f.cfg.Ledger, ledger.Query{Action: "policy.rejected"})
	require.Len(t, rejections, 1)
	assert.JSONEq(t, `{"problems":[{"file":"agents/ada.yaml","line":4}]}`, string(rejections[0].Data))

	f.write(adaFile, ada)
	f.reload()
	assert.Empty(t, f.live.Problems())
}

func TestBrokenAccessKeepsItsLastGoodVersion(t *testing.T) {
	f := newFixture(t, false, policy.Files{policy.AccessFile: []byte(kimMember)})
	for _, broken := range []string{"", "humans: [", "humans: []", strings.ReplaceAll(kimViewer, "owner", "admin")} {
		f.write(policy.AccessFile, broken)
		assert.True(t, f.kimChats(), broken)
		assert.NotEmpty(t, f.live.Problems(), broken)
	}
	require.NoError(t, os.Remove(f.path(policy.AccessFile)))
	assert.True(t, f.kimChats())
	assert.EqualError(t, f.live.Problems(), "access.yaml: the file is missing")
	assert.Empty(t, f.removed)
}

func TestARejectedFileLoadsOnceWhatItNeedsArrives(t *testing.T) {
	f := newFixture(t, false, nil)
	f.write("agents/bo.yaml", "name: Bo\nrole: cook\ndepartment: kitchen\n")
	require.NoError(t, f.live.Sync(t.Context(), "agents/bo.yaml"))
	require.NotEmpty(t, f.live.Problems())
	f.write("roles/cook.yaml", "charter: Cook.\n")
	require.NoError(t, f.live.Sync(t.Context(), "roles/cook.yaml"))
	assert.True(t, f.inForce().Knows("bo"))
	assert.Empty(t, f.live.Problems())
}

func TestRestart(t *testing.T) {
	f := newFixture(t, false, nil)
	require.NoError(t, f.reopen())
	assert.Equal(t, []string{"policy.loaded"}, f.actions(), "unchanged files add no entry")

	f.write(adaFile, "name: Ada\n")
	err := f.reopen()
	assert.ErrorAs(t, err, new(policy.Problems))
	assert.ErrorContains(t, err, "agents/ada.yaml:1: role is missing")

	require.NoError(t, os.RemoveAll(f.path("agents")))
	assert.ErrorContains(t, f.reopen(), "agents/: the folder is missing")

	require.NoError(t, os.Mkdir(f.path("agents"), 0o700))
	require.NoError(t, f.reopen())
	assert.Equal(t, []string{"ada"}, f.removed)
}

func TestRestartAfterTheProgramLostWhatTheStoredPolicyUsed(t *testing.T) {
	f := newFixture(t, false, nil)
	f.cfg.Options = policy.Options{Runtimes: []string{"model", "abacus"}, Permissions: []policy.Permission{{Name: "tea.make", Description: "Make tea"}}}
	f.write(adaFile, ada+"runtime: abacus\n")
	f.write(policy.AccessFile, kimViewer+"roles: {cook: {permissions: [tea.make]}}\n")
	require.NoError(t, f.reopen())

	f.cfg.Options = policy.Options{}
	f.write(adaFile, ada)
	f.write(policy.AccessFile, onlySam)
	require.NoError(t, f.reopen())
	assert.Equal(t, []string{"kim@example.com"}, f.removed)
}

func TestAMomentaryAbsenceRemovesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, false, nil)
		require.NoError(t, os.Rename(f.path(adaFile), f.path(adaFile+"~")))
		f.write(policy.AccessFile, onlySam)
		finished := make(chan error)
		go func() { finished <- f.live.Reload(t.Context()) }()
		time.Sleep(310 * time.Millisecond)
		f.write(adaFile, ada)
		f.write(policy.AccessFile, kimMember)
		require.NoError(t, <-finished)
		assert.Empty(t, f.removed)
		assert.True(t, f.kimChats())
	})
}

func TestALastingAbsenceRemovesBeforeTheNextCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, false, nil)
		f.write(policy.AccessFile, onlySam)
		require.NoError(t, f.live.Refresh(t.Context()))
		assert.Equal(t, []string{"kim@example.com"}, f.removed)

		require.NoError(t, os.Remove(f.path(adaFile)))
		start := time.Now()
		f.reload()
		assert.Less(t, time.Since(start), time.Second/2)
		assert.Equal(t, []string{"kim@example.com", "ada"}, f.removed)
	})
}

func TestAFileThatIsStillBeingWrittenIsNotRead(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file is open for writing")
	}
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, false, nil)
		w, err := os.Create(f.path(policy.AccessFile))
		require.NoError(t, err)
		_, err = w.WriteString(onlySam)
		require.NoError(t, err)
		assert.False(t, f.kimChats())
		assert.ErrorContains(t, f.live.Problems(), "open for writing")

		_, err = w.WriteString(strings.TrimPrefix(kimMember, onlySam))
		require.NoError(t, err)
		assert.False(t, f.kimChats())
		require.NoError(t, w.Close())
		assert.True(t, f.kimChats())
		assert.Empty(t, f.removed)
	})
}

func TestSlipsWithFilesRetireNobody(t *testing.T) {
	for want, slip := range map[string]func(*fixture) error{
		"rename it to agents/ada.yaml": func(f *fixture) error { return os.Rename(f.path(adaFile), f.path("agents/Ada.yml")) },
		"the folder is missing":        func(f *fixture) error { return os.Rename(f.path("agents"), f.path("agents.old")) },
		"name is missing":              func(f *fixture) error { return os.Truncate(f.path(adaFile), 0) },
		"not a link": func(f *fixture) error {
			return errors.Join(os.Rename(f.path(adaFile), f.path("ada")), os.Symlink(f.path("ada"), f.path(adaFile)))
		},
	} {
		f := newFixture(t, false, nil)
		require.NoError(t, slip(f))
		f.reload()
		assert.True(t, f.inForce().Knows("ada"), want)
		assert.ErrorContains(t, f.live.Problems(), want)
	}
}

func TestEditorsLeftoversAreNotPolicy(t *testing.T) {
	f := newFixture(t, false, nil)
	for _, name := range []string{".ada.yaml.swp", "ada.yaml~", "#ada.yaml#", ".#ada.yaml", "4913", "ada.yaml.orig", "._ada.yaml"} {
		f.write("agents/"+name, "\x00")
	}
	f.reload()
	assert.Empty(t, f.live.Problems())
	assert.Equal(t, []string{"policy.loaded"}, f.actions())
}

func TestAFailedLoadChangesNothingAndIsTriedAgain(t *testing.T) {
	f := newFixture(t, false, nil)
	var broken atomic.Bool
	f.cfg.OnLoad = func(*ledger.Tx, *policy.Policy, *policy.Policy) error {
		if broken.Load() {
			return assert.AnError
		}
		return nil
	}
	require.NoError(t, f.reopen())
	broken.Store(true)
	f.write(policy.AccessFile, kimMember)
	require.ErrorIs(t, f.live.Refresh(t.Context()), assert.AnError)
	assert.Equal(t, kimViewer, string(f.inForce().File(policy.AccessFile)))
	broken.Store(false)
	assert.True(t, f.kimChats())
}

func TestEachTransactionSeesThePolicyThatIsStoredForIt(t *testing.T) {
	f := newFixture(t, false, nil)
	other, err := live.Open(t.Context(), f.cfg)
	require.NoError(t, err)
	f.write(adaFile, ada+"budget_usd_per_day: 9\n")
	require.NoError(t, other.Reload(t.Context()))
	a, _ := f.inForce().Agent("ada")
	assert.Equal(t, "$9.00", a.Budget.String())
	f.reload()
	assert.Len(t, f.actions(), 2, "what another process loaded is not loaded again")
}

func TestTheWatcherFollowsFilesAndFolders(t *testing.T) {
	f := newFixture(t, true, nil)
	knows := func(name string) func(*policy.Policy) bool {
		return func(p *policy.Policy) bool { return p.Knows(name) }
	}
	f.await(func() { f.write("agents/bo.yaml", ada) }, knows("bo"))
	f.await(func() {
		require.NoError(t, os.CopyFS(f.path("new"), os.DirFS(f.path("agents"))))
		f.write("new/cy.yaml", ada)
		require.NoError(t, os.Rename(f.path("agents"), f.path("old")))
		require.NoError(t, os.Rename(f.path("new"), f.path("agents")))
	}, knows("cy"))
	f.await(func() { require.NoError(t, os.Remove(f.path("agents/bo.yaml"))) }, func(p *policy.Policy) bool { return !p.Knows("bo") })
	f.await(func() {
		f.write(policy.AccessFile, onlySam+"  - {email: kim@example.com}\n  - {email: lee@example.com}\n")
	}, knows("lee@example.com"))
	require.NoError(t, f.live.Close())
	assert.Equal(t, []string{"bo"}, f.removed)
}

func manyAgents(n int) policy.Files {
	files := policy.Files{}
	for i := range n {
		files[policy.AgentFile(fmt.Sprintf("agent-%d", i))] = fmt.Appendf(nil, "name: Agent %d\nrole: engineer\ndepartment: d%d\nmanager: sam@example.com\n", i, i%50)
	}
	return files
}

func TestALargeLoadLeavesASmallEntry(t *testing.T) {
	f := newFixture(t, false, manyAgents(500))
	assert.Less(t, len(f.lastEntry()), 64<<10)
	assert.Contains(t, f.lastEntry(), `"unlisted":`)
}

func BenchmarkLive(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		var people strings.Builder
		for i := range n {
			fmt.Fprintf(&people, "  - email: p%d@example.com\n    name: Person %[1]d\n    roles: [{role: lead, department: d%d}]\n", i, i%50)
		}
		access, files := []string{kimViewer + people.String(), kimMember + people.String()}, manyAgents(n)
		files[policy.AccessFile] = []byte(access[1])
		f := newFixture(b, false, files)
		for name, cache := range map[string]string{"restart": "", "cached": filepath.Join(b.TempDir(), "cache")} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				cfg := f.cfg
				for cfg.Cache = cache; b.Loop(); {
					_, err := live.Open(b.Context(), cfg)
					require.NoError(b, err)
				}
			})
		}
		b.Run(fmt.Sprintf("reload/%d", n), func(b *testing.B) {
			for b.Loop() {
				f.reload()
			}
		})
		b.Run(fmt.Sprintf("access/%d", n), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				f.write(policy.AccessFile, access[i%2])
				require.NoError(b, f.live.Sync(b.Context(), policy.AccessFile))
			}
		})
		b.Run(fmt.Sprintf("edit/%d", n), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				f.write(adaFile, fmt.Sprintf("%sbudget_usd_per_day: %d\n", ada, i))
				require.NoError(b, f.live.Sync(b.Context(), adaFile))
			}
		})
	}
}
