package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
)

// CopyTo copies the entries and the state, as of one moment, into an empty
// store, for a backup, a compaction or a move. Writers carry on meanwhile.
// Keys, anchors and blobs are not in the store: copy anchors/ before the call,
// so that it is not ahead of the copy. After an error, discard dst.
func (l *Ledger) CopyTo(ctx context.Context, dst Store) error {
	err := l.inspect(ctx, func(snap Snapshot) error {
		spaces, err := snap.Spaces()
		if err != nil {
			return err
		}
		c := copier{dst: dst}
		for _, space := range spaces {
			var failed error
			err := snap.Scan(space, Range{}, func(key, value []byte) bool {
				c.writes = append(c.writes, Write{space, string(key), bytes.Clone(value)})
				if c.size += 64 + len(key) + len(value); c.size > 8<<20 {
					failed = c.flush(ctx)
				}
				return failed == nil
			})
			if err := cmp.Or(err, failed); err != nil {
				return err
			}
		}
		return c.flush(ctx)
	})
	if err != nil {
		return err
	}
	// The snapshot may have shown a commit before its last sync. This waits for that commit.
	return l.Append(ctx)
}

type copier struct {
	dst     Store
	writes  []Write
	size    int
	started bool
}

func (c *copier) flush(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	batch, err := c.dst.Write(ctx)
	if err != nil {
		return err
	}
	defer batch.Close()
	if !c.started {
		if spaces, err := batch.Spaces(); err != nil || len(spaces) > 0 {
			return cmp.Or(err, errors.New("ledger: the store to copy into is not empty"))
		}
	}
	err = batch.Commit(c.writes, nil)
	c.writes, c.size, c.started = nil, 0, true
	return err
}
