package recovery_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/internal/recovery"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/officetest"
)

type member struct {
	tar.Header
	data []byte
}

// repack returns a backup, validly encrypted, in which each member is replaced by what edit returns.
func repack(t *testing.T, archive []byte, edit func(member) []member) []byte {
	unpacked := must.Get(zstd.NewReader(must.Get(age.Decrypt(bytes.NewReader(archive), key)), zstd.WithDecoderConcurrency(1)))
	defer unpacked.Close()
	return encrypt(t, func(w io.Writer) error {
		packed := must.Get(zstd.NewWriter(w, zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(1)))
		in, out := tar.NewReader(unpacked), tar.NewWriter(packed)
		for h, err := in.Next(); err == nil; h, err = in.Next() {
			for _, m := range edit(member{*h, must.Get(io.ReadAll(in))}) {
				m.Size = int64(len(m.data))
				require.NoError(t, out.WriteHeader(&m.Header))
				must.Get(out.Write(m.data))
			}
		}
		return errors.Join(out.Close(), packed.Close())
	})
}

func TestABadBackupChangesNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		newFile(o.As("ext"), "large", large)
		synctest.Wait()
		good := take(t, o)
		editing := func(prefix string, edit func(member) []member) []byte {
			return repack(t, good, func(m member) []member {
				if strings.HasPrefix(m.Name, prefix) {
					return edit(m)
				}
				return []member{m}
			})
		}
		without := func(prefix string) []byte { return editing(prefix, func(member) []member { return nil }) }
		replacing := func(prefix, from, to string) []byte {
			return editing(prefix, func(m member) []member {
				return []member{{m.Header, bytes.ReplaceAll(m.data, []byte(from), []byte(to))}}
			})
		}
		adding := func(h tar.Header) []byte {
			return editing("format", func(m member) []member { return []member{m, {Header: h}} })
		}
		var strangers bytes.Buffer
		require.NoError(t, backup.Encrypt(&strangers, []age.Recipient{must.Get(age.GenerateX25519Identity()).Recipient()}, func(io.Writer) error { return nil }))
		flipped := slices.Clone(good)
		flipped[len(flipped)/2]++

		cases := []struct {
			archive []byte
			want    string
		}{
			{nil, "not a backup"},
			{[]byte("Dear diary, nothing happened today."), "not a backup"},
			{encrypt(t, func(w io.Writer) error { return tar.NewWriter(w).Close() }), "not a backup"},
			{strangers.Bytes(), "does not open"},
			{good[:40], "cut short"},
			{good[:len(good)-1], "cut short"},
			{append(slices.Clone(good), 0), "altered"},
			{flipped, "altered"},
			{replacing("format", "1", "2"), "upgrade"},
			{replacing("store/", "office.created", "office.cheated"), "does not verify"},
			{replacing("blobs/", "words", "wards"), "does not match its hash"},
			{without("blobs/"), "lacks content"},
			{without("keys/secrets"), "its key for secrets"},
			{without("keys/ledger"), "nothing can be signed"},
			{without("store/"), "does not verify"},
			{without("manifest"), "cut short"},
			{adding(tar.Header{Name: "../../../escaped"}), "lies outside"},
			{adding(tar.Header{Name: "policy/../../../escaped"}), "lies outside"},
			{adding(tar.Header{Name: filepath.Join(filepath.Dir(o.Dir), "escaped")}), "lies outside"},
			{adding(tar.Header{Name: "database"}), "lies outside"},
			{adding(tar.Header{Name: "policy/link", Typeflag: tar.TypeSymlink, Linkname: "../../.."}), "neither a file nor a folder"},
		}
		o.Restart(func(cfg *officed.Config) {
			before := contents(t, filepath.Dir(o.Dir))
			for i, c := range cases {
				for _, dir := range []string{o.Dir, o.Dir + "-new"} {
					_, err := officed.Restore(t.Context(), quiet(dir), bytes.NewReader(c.archive), opts)
					assert.ErrorContains(t, err, c.want, "case %d", i)
				}
				require.Equal(t, before, contents(t, filepath.Dir(o.Dir)), "case %d", i)
			}
		})
	})
}

func TestAnOfficeThatIsOpenIsNotRestored(t *testing.T) {
	t.Parallel()
	o := officetest.New(t, officetest.Options{})
	archive := take(t, o)
	before := contents(t, o.Dir)
	_, err := officed.Restore(t.Context(), quiet(o.Dir), bytes.NewReader(archive), opts)
	assert.ErrorIs(t, err, recovery.ErrServed)
	assert.Equal(t, before, contents(t, o.Dir))
}

func TestADamagedStoreAndAnInterruptedRestoreAreSetAside(t *testing.T) {
	t.Parallel()
	o := officetest.New(t, officetest.Options{})
	archive := take(t, o)
	o.Restart(func(cfg *officed.Config) {
		require.NoError(t, os.WriteFile(filepath.Join(o.Dir, "office.db"), []byte("damaged"), 0o600))
		require.NoError(t, os.MkdirAll(filepath.Join(o.Dir, ".restore", "office"), 0o700))
		require.NoError(t, os.Rename(filepath.Join(o.Dir, "policy"), filepath.Join(o.Dir, ".restore", "office", "policy")))
		done, err := officed.Restore(t.Context(), *cfg, bytes.NewReader(archive), opts)
		require.NoError(t, err)
		assert.False(t, done.Compared)
		assert.Equal(t, "damaged", string(must.Get(os.ReadFile(filepath.Join(done.Aside, "office.db")))))
	})
	assert.NoDirExists(t, filepath.Join(o.Dir, ".restore"))
}

func TestThePolicyComesBackWithItsHistoryAndItsUnfinishedEdits(t *testing.T) {
	t.Parallel()
	o := officetest.New(t, officetest.Options{})
	o.WritePolicy("agents/new.yaml", officetest.Agent("New", "sales", "demo"))
	o.WritePolicy("agents/ada.yaml", "name: [half typed")
	policy := filepath.Join(o.Dir, "policy")
	require.NoError(t, os.Symlink(".", filepath.Join(policy, "loop")))
	archive, dir := take(t, o), t.TempDir()
	require.NoError(t, os.Remove(filepath.Join(policy, "loop")))

	must.Get(officed.Restore(t.Context(), quiet(dir), bytes.NewReader(archive), opts))
	assert.Equal(t, contents(t, policy), contents(t, filepath.Join(dir, "policy")))
}

// writerFunc is an [io.Writer].
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestContentThatIsDeletedDuringABackupIsInItAndGoesAfterwards(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		ext := o.As("ext")
		file := args{"fileId": newFile(ext, "large", large)}
		synctest.Wait()
		blobs := func() []string { return must.Get(filepath.Glob(filepath.Join(o.Dir, "blobs", "??", "*"))) }
		deleted := false
		archive := encrypt(t, func(w io.Writer) error {
			return o.Office.Backups.Write(t.Context(), backup.NewOrder(backup.Manual, ""), writerFunc(func(p []byte) (int, error) {
				if !deleted {
					deleted = true
					ext.Must("files_trash", file)
					ext.Must("files_delete", file)
					synctest.Wait()
				}
				return w.Write(p)
			}))
		})
		synctest.Wait()
		assert.Empty(t, blobs())

		restoreOver(t, o, archive, true)
		assert.Equal(t, large, ext.Must("files_get", file).Text("text"))

		require.NoError(t, os.Remove(blobs()[0]))
		path := filepath.Join(t.TempDir(), "office.age")
		_, err := backup.Save(path, false, []age.Recipient{key.Recipient()}, func(w io.Writer) error {
			return o.Office.Backups.Write(t.Context(), backup.NewOrder(backup.Manual, ""), w)
		})
		assert.ErrorContains(t, err, "content of the file "+file["fileId"].(string)+" is missing")
		assert.Empty(t, must.Get(os.ReadDir(filepath.Dir(path))))
	})
}
