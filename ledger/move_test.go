package ledger_test

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
)

// cutting is a store whose commits are counted down, and the last of which fails.
type cutting struct {
	ledger.Store
	left  *int
	lands bool
}

func (s cutting) Write(ctx context.Context) (ledger.Batch, error) {
	batch, err := s.Store.Write(ctx)
	return cutBatch{batch, s}, err
}

type cutBatch struct {
	ledger.Batch
	store cutting
}

func (b cutBatch) Commit(writes []ledger.Write, topics []string) error {
	if *b.store.left--; *b.store.left != 0 {
		return b.Batch.Commit(writes, topics)
	}
	if b.store.lands {
		_ = b.Batch.Commit(writes, topics)
	}
	return errRefused
}

// moving is a ledger with a blob in one folder, and another folder to move it to.
type moving struct {
	from, to string
	head     ledger.Head
	blob     ledger.BlobID
}

func newMoving(t *testing.T) moving {
	m := moving{from: t.TempDir(), to: t.TempDir()}
	l := open(t, config(m.from))
	fill(t, l, 20)
	m.head, m.blob = l.Head(), must.Get(l.Blobs().Put(t.Context(), strings.NewReader("content"))).ID
	require.NoError(t, l.Close())
	require.NoError(t, os.CopyFS(m.to+"/keys", os.DirFS(m.from+"/keys")))
	return m
}

func (m moving) move(t *testing.T, commits int, lands bool) (ledger.Head, error) {
	from, to := config(m.from), config(m.to)
	from.Store = cutting{must.Get(ledger.OpenFileStore(dbPath(m.from))), &commits, lands}
	defer from.Store.Close()
	to.Store = cutting{must.Get(ledger.OpenFileStore(dbPath(m.to))), &commits, lands}
	defer to.Store.Close()
	return ledger.Move(t.Context(), from, to, ledger.MoveOptions{})
}

func opening(dir string) error {
	l, err := ledger.Open(config(dir))
	if err != nil {
		return err
	}
	return l.Close()
}

func TestAMoveThatIsCutOffAnywhereIsFinishedByTheNextAndNeverLeavesTwoLedgers(t *testing.T) {
	for commit := 1; commit <= 4; commit++ {
		for _, lands := range []bool{false, true} {
			m := newMoving(t)
			_, err := m.move(t, commit, lands)
			require.ErrorIs(t, err, errRefused)
			if commit > 1 || lands {
				assert.False(t, opening(m.from) == nil && opening(m.to) == nil, "both open after commit %d", commit)
			}

			head, err := m.move(t, 0, false)
			require.NoError(t, err, "after commit %d", commit)
			assert.Equal(t, m.head, head)
			assert.ErrorIs(t, opening(m.from), ledger.ErrMoved)
			l := open(t, config(m.to))
			assert.Equal(t, m.head, l.Head())
			assert.True(t, must.Get(l.Verify(t.Context(), ledger.VerifyOptions{})).OK)
			blob := must.Get(l.Blobs().Open(t.Context(), m.blob))
			assert.Equal(t, "content", string(must.Get(io.ReadAll(blob))))
			require.NoError(t, blob.Close())
		}
	}
}

func TestAMoveTakesUpWhatChangedSinceItWasCutOff(t *testing.T) {
	m := newMoving(t)
	_, err := m.move(t, 3, false)
	require.ErrorIs(t, err, errRefused)
	l := open(t, config(m.from))
	fill(t, l, 30)
	require.NoError(t, l.Blobs().Delete(t.Context(), m.blob))
	require.NoError(t, l.Close())

	assert.EqualValues(t, 30, must.Get(m.move(t, 0, false)).Seq)
	_, err = config(m.to).Blobs().Open(t.Context(), m.blob)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestAMoveRefusesAUsedTargetAStaleSourceAndAnothersStore(t *testing.T) {
	m, other := newMoving(t), newMoving(t)
	_, err := moving{from: m.from, to: other.from}.move(t, 0, false)
	assert.ErrorIs(t, err, ledger.ErrNotEmpty)
	assert.NoError(t, opening(other.from))

	must.Get(m.move(t, 0, false))
	_, err = moving{from: m.from, to: t.TempDir()}.move(t, 0, false)
	assert.ErrorIs(t, err, ledger.ErrMoved)

	require.NoError(t, os.Rename(anchorPath(m.from), anchorPath(other.from)))
	_, err = other.move(t, 0, false)
	assert.ErrorIs(t, err, ledger.ErrDamaged)
}
