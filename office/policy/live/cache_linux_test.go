package live_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/internal/stamp"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/policy/repo"
)

func crowded(access string) string {
	for i := range live.CacheFrom {
		access += fmt.Sprintf("  - email: p%d@example.com\n", i)
	}
	return access
}

// withCache runs test on a policy that is large enough to be cached. If aged, every file seems to have lain still for years.
func withCache(t *testing.T, aged bool, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		if aged {
			time.Sleep(time.Until(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)))
		}
		f := newFixture(t, false, policy.Files{policy.AccessFile: []byte(crowded(kimViewer))})
		f.cfg.Cache = filepath.Join(t.TempDir(), "cache")
		require.NoError(t, f.reopen())
		test(f)
	})
}

// overwrite changes a file in place, and keeps its modification time. It does so in a
// later tick of the file system's clock than all earlier changes, as if those really were old.
func (f *fixture) overwrite(file, text string) {
	changed := func() int64 {
		was, absent := os.Stat(f.path(file))
		if f.write(file, text); absent == nil {
			require.NoError(f, os.Chtimes(f.path(file), time.Time{}, was.ModTime()))
		}
		s, err := stamp.Of(f.path(file))
		require.NoError(f, err)
		return s.Changed
	}
	for first := changed(); changed() == first; {
		runtime.Gosched()
	}
}

// usesCache restarts, and reports whether the cache was left as it was.
func (f *fixture) usesCache() bool {
	was, err := stamp.Of(f.cfg.Cache)
	require.NoError(f, err)
	require.NoError(f, f.reopen())
	is, err := stamp.Of(f.cfg.Cache)
	require.NoError(f, err)
	return was == is
}

func TestTheCacheServesUntilAnythingThatItRestsOnChanges(t *testing.T) {
	withCache(t, true, func(f *fixture) {
		for name, change := range map[string]func(){
			"a file":      func() { f.overwrite(adaFile, ada+"# Edited.\n") },
			"a new file":  func() { f.write("agents/bo.yaml", ada) },
			"the options": func() { f.cfg.Options.Runtimes = []string{policy.RuntimeModel} },
			"the cache": func() {
				cached, err := os.ReadFile(f.cfg.Cache)
				require.NoError(f, err)
				cached[len(cached)-9] ^= 1
				require.NoError(f, os.WriteFile(f.cfg.Cache, cached, 0o600))
			},
			"the store": func() {
				other := f.cfg
				other.Dir, other.Cache = f.TempDir(), ""
				require.NoError(f, os.CopyFS(other.Dir, os.DirFS(f.cfg.Dir)))
				require.NoError(f, repo.WriteFile(other.Dir, adaFile, []byte(ada+"# Elsewhere.\n")))
				_, err := live.Open(f.Context(), other)
				require.NoError(f, err)
			},
		} {
			change()
			assert.False(f, f.usesCache(), name)
			assert.True(f, f.usesCache(), name)
		}
	})
}

func TestFilesThatMayStillChangeUnseenAreNotCached(t *testing.T) {
	withCache(t, false, func(f *fixture) { assert.NoFileExists(f, f.cfg.Cache) })
}

func TestAfterAnyEditsAStartOrAReloadAgreesWithTheFiles(t *testing.T) {
	const link = "a link"
	agents := []string{"", link, ada + "manager: a1", ada + "manager: b1", ada + "manager: [1", ada + "skills: [x]"}
	texts := map[string][]string{
		"agents/a1.yaml": agents, "agents/b1.yaml": agents, "agents/B.yml": {"", "", ada}, "skills/x.md": {"", "One.", "Two."},
		policy.AccessFile: {crowded(kimViewer), crowded(kimMember), crowded(onlySam)},
	}
	names := []string{"agents/a1.yaml", "agents/b1.yaml", "agents/B.yml", "skills/x.md", policy.AccessFile}
	step := rapid.Custom(func(t *rapid.T) (s struct{ file, text, then string }) {
		s.file = rapid.SampledFrom(names).Draw(t, "file")
		s.text = rapid.SampledFrom(texts[s.file]).Draw(t, "text")
		s.then = rapid.SampledFrom([]string{"start", "start", "reload", "watch"}).Draw(t, "then")
		return s
	})
	withCache(t, true, func(f *fixture) {
		for seed := range 100 {
			s := step.Example(seed)
			if info, err := os.Lstat(f.path(s.file)); err == nil && (s.text == "" || s.text == link || !info.Mode().IsRegular()) {
				require.NoError(f, os.Remove(f.path(s.file)))
			}
			if s.text == link {
				require.NoError(f, os.Symlink(f.path(adaFile), f.path(s.file)))
			} else if s.text != "" {
				f.overwrite(s.file, s.text)
			}
			want, invalid := repo.Load(f.cfg.Dir, f.cfg.Options)
			switch {
			case s.then == "watch":
				require.NoError(f, f.live.Sync(f.Context(), s.file))
				continue
			case s.then == "reload":
				f.reload()
				require.Equal(f, invalid != nil, len(f.live.Problems()) > 0, "step %d: %v", seed, invalid)
			case invalid != nil:
				require.ErrorContains(f, f.reopen(), invalid.Error(), "step %d", seed)
			default:
				require.NoError(f, f.reopen())
				require.True(f, f.usesCache(), "step %d", seed)
			}
			if invalid == nil {
				require.Equal(f, want.Files(), f.inForce().Files(), "step %d", seed)
				require.Empty(f, policy.Compare(want, f.inForce(), time.Now()), "step %d", seed)
			} else if s.then == "start" { // Mend it, or few steps would meet a valid policy.
				for _, file := range names[:3] {
					require.NoError(f, os.RemoveAll(f.path(file)))
				}
			}
		}
	})
}
