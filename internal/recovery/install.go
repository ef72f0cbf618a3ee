package recovery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/backup"
)

// archiveDir, within anchors/, holds those of each history that a restore left.
const archiveDir = "archive"

// parts are what a restore replaces. The policy is the first to go and the last
// to come, so a folder that is half changed cannot be served.
var parts = []string{office.PolicyDir, backup.KeysDir, backup.AnchorsDir, office.BlobsDir, office.StoreFile}

// install sets the present office aside, and puts the restored one in its place.
func (r *restore) install(ctx context.Context) error {
	aside := filepath.Join(r.Dir, office.AsideDir, r.stamp)
	if err := errors.Join(r.keepAnchors(), r.keepBackupKey()); err != nil {
		return err
	}
	_, _ = os.Chmod(r.Dir, 0o700), durable.Restrict(r.Dir) // A mounted volume may refuse, and all that goes in it is private.
	if err := r.saveDatabase(ctx, aside); err != nil {
		return errors.Join(err, os.RemoveAll(aside))
	}
	if err := r.swap(ctx, aside); err != nil {
		return err
	}
	if exists(aside) {
		r.Aside = aside
	}
	if r.Database == nil {
		return nil
	}
	if _, err := toDatabase(ctx, r.Dir, r.Database, filepath.Join(r.stage, "moved"), ledger.MoveOptions{Replace: true}); err != nil {
		return fmt.Errorf("the backup did not reach the database, so restore it again: %w", err)
	}
	return nil
}

// keepAnchors carries the present anchors over, as evidence of the history that
// is left behind. Earlier archives come along.
func (r *restore) keepAnchors() error {
	from, to := filepath.Join(r.Dir, backup.AnchorsDir), filepath.Join(r.stage, backup.AnchorsDir)
	return fs.WalkDir(os.DirFS(from), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return nil //nolint:nilerr // what cannot be read is still set aside
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return nil //nolint:nilerr // likewise
		}
		if old, _ := filepath.Match(archiveDir+"/*/*", name); !old {
			name = filepath.Join(archiveDir, r.stamp, name)
		}
		if there, _ := os.ReadFile(filepath.Join(to, name)); bytes.Equal(there, data) {
			return nil
		}
		return durable.WriteFile(filepath.Join(to, name), data)
	})
}

// keepBackupKey keeps the backups from before repairs readable.
func (r *restore) keepBackupKey() error {
	key, err := os.ReadFile(filepath.Join(r.Dir, backup.KeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(r.stage, backup.KeyFile), key)
}

// saveDatabase copies what the database holds into a file.
func (r *restore) saveDatabase(ctx context.Context, aside string) error {
	if r.Database == nil {
		return nil
	}
	var empty bool
	if err := ledger.ViewDir(ctx, r.inDatabase(), func(g ledger.Glimpse) error {
		empty = g.First == "" && g.Head.Seq == 0
		return nil
	}); err != nil || empty {
		return err
	}
	if exists(r.Dir, office.StoreFile) || exists(r.Dir, office.BlobsDir) {
		aside = filepath.Join(aside, office.SecondStoreDir)
	}
	return withFile(aside, func(to ledger.Config) error { return ledger.Copy(ctx, r.inDatabase(), to) })
}

func (r *restore) swap(ctx context.Context, aside string) (err error) {
	var moves renames
	defer func() {
		if err != nil {
			err = errors.Join(err, moves.undo())
		}
	}()
	// With its policy gone, nothing can open the office after this look.
	if err := moves.do(r.Dir, aside, parts[0]); err != nil {
		return err
	}
	if err := ledger.ViewDir(ctx, inFile(r.Dir), func(ledger.Glimpse) error { return nil }); errors.Is(err, ledger.ErrLocked) {
		return ErrServed
	}
	if err := moves.do(r.Dir, aside, parts[1:]...); err != nil {
		return err
	}
	back := slices.Clone(parts)
	slices.Reverse(back)
	return moves.do(r.stage, r.Dir, back...)
}

// renames are those that were made, each from one path to another.
type renames [][2]string

// do moves those of the names that a folder has into another.
func (done *renames) do(from, to string, names ...string) error {
	for _, name := range names {
		if !exists(from, name) {
			continue
		}
		move := [2]string{filepath.Join(from, name), filepath.Join(to, name)}
		if err := errors.Join(durable.MkdirAll(to), os.Rename(move[0], move[1])); err != nil {
			return err
		}
		*done = append(*done, move)
		if err := errors.Join(durable.SyncDir(to), durable.SyncDir(from)); err != nil {
			return err
		}
	}
	return nil
}

func (done *renames) undo() error {
	for _, move := range slices.Backward(*done) {
		if err := durable.Rename(move[1], move[0]); err != nil {
			return err
		}
	}
	return nil
}
