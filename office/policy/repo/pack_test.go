package repo

import (
	"bytes"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// packOf packs files of zeros. With a window, all but the largest become deltas.
func packOf(t *testing.T, window uint, sizes ...int) *bytes.Buffer {
	store, pack := memory.NewStorage(), new(bytes.Buffer)
	var ids []plumbing.Hash
	for _, size := range sizes {
		blob := new(plumbing.MemoryObject)
		blob.SetType(plumbing.BlobObject)
		_, _ = blob.Write(make([]byte, size)) // memory takes all
		id, err := store.SetEncodedObject(blob)
		require.NoError(t, err)
		ids = append(ids, id)
	}
	_, err := packfile.NewEncoder(pack, store, false).Encode(ids, window)
	require.NoError(t, err)
	return pack
}

func TestASmallPackWithAHugeFileStoresNothing(t *testing.T) {
	into := memory.NewStorage()
	assert.ErrorContains(t, unpack(packOf(t, 0, 10, maxObject+1), into), "a file of over 32 MiB")
	assert.Empty(t, into.Objects)

	require.NoError(t, unpack(packOf(t, 10, 100_000, 90_000), into))
	assert.Len(t, into.Objects, 2)
}

func TestADeltaSaysTheSizeOfItsResult(t *testing.T) {
	var start opening
	_, _ = start.Write(packfile.DiffDelta(make([]byte, 1000), make([]byte, 70_000))) // it takes all
	assert.EqualValues(t, 70_000, start.resultSize())
}
