package ledger_test

import (
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

func listBlobs(t *testing.T, b *ledger.Blobs) (ids []ledger.BlobID) {
	for blob, err := range b.List(t.Context()) {
		require.NoError(t, err)
		ids = append(ids, blob.ID)
	}
	return ids
}

func TestBlobsAreKeptOnceAndChecked(t *testing.T) {
	dir := t.TempDir()
	b := open(t, config(dir)).Blobs()
	assert.Empty(t, listBlobs(t, b))
	blob := must.Get(b.Put(t.Context(), strings.NewReader("abc")))
	assert.EqualValues(t, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", blob.ID)
	assert.EqualValues(t, 3, blob.Size)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "blobs", "ba", string(blob.ID)), []byte("abd"), 0o600))
	r := must.Get(b.Open(t.Context(), blob.ID))
	_, err := io.CopyN(io.Discard, r, 3)
	assert.ErrorIs(t, err, ledger.ErrDamaged)
	require.NoError(t, r.Close())

	must.Get(b.Put(t.Context(), strings.NewReader("abc")))
	assert.Equal(t, []ledger.BlobID{blob.ID}, listBlobs(t, b))
	r = must.Get(b.Open(t.Context(), blob.ID))
	assert.NoError(t, iotest.TestReader(r, []byte("abc")))
	require.NoError(t, r.Close())

	for _, id := range []ledger.BlobID{blob.ID, blob.ID, "", ledger.BlobID(strings.Repeat("/", 52) + "../ledger.db")} {
		require.NoError(t, b.Delete(t.Context(), id))
		_, err := b.Open(t.Context(), id)
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestAnInterruptedUploadLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	l := open(t, config(dir))
	_, err := l.Blobs().Put(t.Context(), io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errRefused)))
	assert.Equal(t, errRefused, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = l.Blobs().Put(ctx, strings.NewReader("late"))
	assert.ErrorIs(t, err, context.Canceled)
	incoming := filepath.Join(dir, "blobs", "incoming")
	assert.Empty(t, must.Get(os.ReadDir(incoming)))
	assert.Empty(t, listBlobs(t, l.Blobs()))

	require.NoError(t, os.WriteFile(filepath.Join(incoming, "crashed"), []byte("half"), 0o600))
	require.NoError(t, l.Close())
	open(t, config(dir))
	assert.NoFileExists(t, filepath.Join(incoming, "crashed"))
}

func TestSweepSparesWhatIsUsedFreshOrUploadedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := ledgertest.New(t).Blobs()
		upload := func(content string) ledger.BlobID { return must.Get(b.Put(t.Context(), strings.NewReader(content))).ID }
		used, again := upload("used"), upload("again")
		upload("orphan")
		time.Sleep(2 * time.Hour)
		fresh := upload("fresh")
		assert.Equal(t, 1, must.Get(b.Sweep(t.Context(), time.Hour, func(id ledger.BlobID) (bool, error) {
			if id == again {
				upload("again")
			}
			return id == used, nil
		})))
		assert.ElementsMatch(t, []ledger.BlobID{used, again, fresh}, listBlobs(t, b))
	})
}

func TestBlobsStreamInConstantMemory(t *testing.T) {
	const size = 32 << 20
	b := ledgertest.New(t).Blobs()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := must.Get(b.Open(t.Context(), must.Get(b.Put(t.Context(), io.LimitReader(rand.NewChaCha8([32]byte{}), size))).ID))
	defer r.Close()
	assert.EqualValues(t, size, must.Get(io.Copy(io.Discard, r)))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}
