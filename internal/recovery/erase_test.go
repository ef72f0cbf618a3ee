package recovery_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/officetest"
)

// holding returns the files below a folder that have a text.
func holding(t *testing.T, dir, text string) (files []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(filepath.Join(dir, name)); bytes.Contains(data, []byte(text)) {
			files = append(files, name)
		}
		return err
	}))
	return files
}

func write(o *officetest.Office, who, word string) {
	o.As(who).Must("files_text", args{"name": word + ".md", "text": large + word})
	synctest.Wait()
	time.Sleep(time.Second)
}

var eraseAdmin = args{"email": officetest.Admin}

func TestARestoreDoesNotUndoAnErasure(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		write(o, officetest.Admin, "zqgone")
		before := take(t, o)
		o.As(officetest.Owner).Must("person_erase", eraseAdmin)
		write(o, officetest.Admin, "zqsince")
		after := take(t, o)

		for range 2 {
			start := time.Now()
			assert.Len(t, restoreOver(t, o, before, true).Erased, 1)
			assert.Less(t, time.Since(start), time.Minute, "it waited for the backup's own hold on blobs")
			assert.Empty(t, holding(t, o.Dir, "zqgone"))
			assert.Len(t, o.Entries("person.erased"), 1)
		}
		assert.Empty(t, restoreOver(t, o, after, true).Erased)
		assert.Contains(t, holding(t, o.Dir, "zqsince"), office.StoreFile)
	})
}

func TestAnErasureReachesWhatWasSetAside(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		write(o, officetest.Owner, "first") // so that the backup has their token
		archive := take(t, o)
		write(o, officetest.Admin, "zqgone")
		write(o, officetest.Owner, "zqkept")
		aside := restoreOver(t, o, archive, true).Aside
		leave := func(dir ...string) string {
			path := filepath.Join(o.Dir, filepath.Join(dir...))
			require.NoError(t, os.MkdirAll(path, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(path, office.StoreFile), []byte("zqgone"), 0o600))
			return path
		}
		leave(office.RestoreDir, "office")
		leave(office.MigrateDir)
		leave(office.AsideDir, "1"+office.StaleSuffix)
		damaged := leave(office.AsideDir, "damaged")

		assert.Contains(t, o.As(officetest.Owner).Refused("unavailable", "person_erase", eraseAdmin).Message, damaged)
		assert.Empty(t, o.Entries("person.erased"))
		require.NoError(t, os.RemoveAll(damaged))
		o.As(officetest.Owner).Must("person_erase", eraseAdmin)
		assert.Empty(t, holding(t, o.Dir, "zqgone"))
		assert.Len(t, holding(t, aside, "zqkept"), 2)
		left := must.Get(ledger.VerifyDir(t.Context(), ledger.Config{Dir: aside, File: office.StoreFile}, ledger.VerifyOptions{}))
		assert.True(t, left.OK, left.Problem)
	})
}

func TestARestoreThatWasCutOffStillKnowsTheLaterState(t *testing.T) {
	t.Parallel()
	o := officetest.New(t, officetest.Options{})
	archive := take(t, o)
	o.As(officetest.Owner).Must("agent_pause", args{"slug": "bo"})
	o.Restart(func(cfg *officed.Config) {
		aside := filepath.Join(o.Dir, office.AsideDir, "cut")
		require.NoError(t, os.MkdirAll(aside, 0o700))
		for _, part := range []string{office.PolicyDir, "keys", "anchors", office.StoreFile} {
			require.NoError(t, os.Rename(filepath.Join(o.Dir, part), filepath.Join(aside, part)))
		}
		assert.Equal(t, []string{"bo"}, must.Get(officed.Restore(t.Context(), *cfg, bytes.NewReader(archive), opts)).Stopped)
	})
}
