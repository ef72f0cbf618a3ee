package recovery_test

import (
	"bytes"
	"crypto/sha256"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
)

type args = officetest.Args

var (
	key  = must.Get(age.GenerateX25519Identity())
	opts = officed.RestoreOptions{Identities: []age.Identity{key}, OSUser: "sam"}
	// large is too long to stay in the store.
	large = strings.Repeat("Some words of a file. ", 400)
)

func quiet(dir string) officed.Config {
	return officed.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)}
}

func encrypt(t testing.TB, write func(io.Writer) error) []byte {
	var out bytes.Buffer
	require.NoError(t, backup.Encrypt(&out, []age.Recipient{key.Recipient()}, write))
	return out.Bytes()
}

func take(t testing.TB, o *officetest.Office) []byte {
	return encrypt(t, func(w io.Writer) error {
		return o.Office.Backups.Write(t.Context(), backup.NewOrder(backup.Manual, "sam"), w)
	})
}

// restoreOver stops an office, restores it and starts it again.
func restoreOver(t *testing.T, o *officetest.Office, archive []byte, keepTokens bool) (done officed.Restored) {
	with := opts
	with.KeepTokens = keepTokens
	o.Restart(func(cfg *officed.Config) {
		var err error
		done, err = officed.Restore(t.Context(), *cfg, bytes.NewReader(archive), with)
		require.NoError(t, err)
	})
	return done
}

func update(t testing.TB, o *officetest.Office, fn func(*session.Tx) error) {
	require.NoError(t, o.Office.Store.Update(t.Context(), "test", fn))
}

func newFile(c officetest.Client, name, text string) string {
	return c.Must("files_text", args{"target": args{"name": name}, "text": text}).Text("fileId")
}

// contents returns a digest of each file and folder below a folder.
func contents(t *testing.T, dir string) map[string][32]byte {
	all := map[string][32]byte{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(filepath.Join(dir, name)) // none for a folder
		all[name] = sha256.Sum256(data)
		return err
	}))
	return all
}
