package file_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/perms"
	"github.com/officed/officed/perms/file"
)

var catalog = perms.MustCatalog(perms.Spec{
	Permissions: []perms.PermissionSpec{{Name: "read"}},
	Roles:       []perms.RoleSpec{{Name: "reader", Permissions: []perms.Permission{"read"}}},
})

func only(name string) string {
	return fmt.Sprintf("humans:\n  - {email: %s@example.com, roles: [reader]}\n", name)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func newFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "access.yaml")
	write(t, path, text)
	return path
}

func reads(f *file.File, name string) bool {
	return f.Check(name+"@example.com", "read", perms.At()).Allowed
}

func TestOpenRefusesAMissingOrInvalidFile(t *testing.T) {
	path := newFile(t, "humans: 3")
	_, err := file.Open(catalog, path)
	assert.ErrorAs(t, err, new(perms.Problems))
	_, err = file.Open(catalog, path+".absent")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestABadFileKeepsTheLastGoodPolicyAndIsReportedOnce(t *testing.T) {
	path := newFile(t, only("sam"))
	f, err := file.Open(catalog, path)
	require.NoError(t, err)
	var reloads []file.Reload
	f.OnReload(func(r file.Reload) { reloads = append(reloads, r) })

	write(t, path, only("kim")+"  - {email: lee}\n")
	assert.True(t, reads(f, "sam"))
	assert.False(t, reads(f, "kim"))
	require.Len(t, f.Problems(), 1)
	assert.Equal(t, 3, f.Problems()[0].Line)

	require.NoError(t, os.Remove(path))
	assert.True(t, reads(f, "sam"))
	assert.ErrorContains(t, f.Problems(), path)

	write(t, path, only("kim"))
	assert.False(t, reads(f, "sam"))
	assert.Empty(t, f.Problems())

	require.Len(t, reloads, 3)
	assert.Same(t, reloads[0].Before, reloads[1].After)
	assert.Equal(t, "kim@example.com gains read everywhere\nsam@example.com loses read everywhere",
		perms.Diff(reloads[2].Before, reloads[2].After, time.Now()).String())
}

// recorder is a load function that keeps what it was given.
type recorder struct{ loads []string }

func (r *recorder) load(data []byte, err error) error {
	r.loads = append(r.loads, string(data))
	return err
}

func TestEveryWayOfSavingIsSeenAtOnce(t *testing.T) {
	for name, save := range map[string]func(t *testing.T, path, text string){
		"in place": write,
		"by rename": func(t *testing.T, path, text string) {
			write(t, path+".new", text)
			require.NoError(t, os.Rename(path+".new", path))
		},
		"keeping its size and time": func(t *testing.T, path, text string) {
			info, err := os.Stat(path)
			require.NoError(t, err)
			write(t, path, text)
			require.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		},
		"by moving a link": func(t *testing.T, path, text string) {
			write(t, path+text, text)
			require.NoError(t, os.Symlink(path+text, path+".link"))
			require.NoError(t, os.Rename(path+".link", path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := newFile(t, "a")
			d, r := file.NewDetector(path), &recorder{}
			require.NoError(t, d.Sync(r.load))
			save(t, path, "b") // while the timestamp is fresh
			require.NoError(t, d.Sync(r.load))
			require.Equal(t, []string{"a", "b"}, r.loads)

			require.Eventually(t, func() bool { return d.Sync(r.load) == nil && d.Trusting() }, time.Minute, 10*time.Millisecond)
			save(t, path, "c")
			require.NoError(t, d.Sync(r.load))
			write(t, path, "c") // the same content is no change
			require.NoError(t, d.Sync(r.load))
			assert.Equal(t, []string{"a", "b", "c"}, r.loads)
		})
	}
}

func TestAFileIsNotLoadedWhileItMayStillBeBeingSaved(t *testing.T) {
	path := newFile(t, "the first half")
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, file.NewDetector(path).Sync((&recorder{}).load))
	assert.GreaterOrEqual(t, time.Since(info.ModTime()), file.Quiet)
}

func TestAFailedLoadIsTriedAgain(t *testing.T) {
	d, r := file.NewDetector(newFile(t, "a")), &recorder{}
	full := errors.New("disk full")
	assert.ErrorIs(t, d.Sync(func([]byte, error) error { return full }), full)
	assert.Panics(t, func() { _ = d.Sync(func([]byte, error) error { panic("bug") }) })
	require.NoError(t, d.Sync(r.load))
	assert.Equal(t, []string{"a"}, r.loads)
}

func TestNoCallerPassesAChangeThatIsStillLoading(t *testing.T) {
	path := newFile(t, "0")
	d := file.NewDetector(path)
	var inForce, loads atomic.Int64
	load := func(data []byte, err error) error {
		loads.Add(1)
		// A real wait for the disk, as when a ledger records the change.
		scratch, createErr := os.Create(path + ".scratch")
		n, parseErr := strconv.Atoi(string(data))
		defer inForce.Store(int64(n))
		return errors.Join(err, createErr, parseErr, scratch.Sync(), scratch.Close())
	}
	const versions = 10
	for version := range int64(versions) {
		write(t, path, fmt.Sprint(version+1))
		var callers sync.WaitGroup
		for range 32 {
			callers.Go(func() {
				assert.NoError(t, d.Sync(load))
				assert.Equal(t, version+1, inForce.Load())
			})
		}
		callers.Wait()
	}
	assert.EqualValues(t, versions, loads.Load())
}

func BenchmarkUnchangedFile(b *testing.B) {
	path := filepath.Join(b.TempDir(), "access.yaml")
	require.NoError(b, os.WriteFile(path, []byte(only("sam")), 0o600))
	f, err := file.Open(catalog, path)
	require.NoError(b, err)
	for b.Loop() {
		f.Policy()
	}
}
