package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/session"
)

// Erase deletes the backups that were taken before repairs. Unlike the scheduled
// ones they do not age out, and their key may lie beside them.
func (w *Worker) Erase(ctx context.Context, j *erasure.Job) error {
	prefix, err := w.prefix(ctx, Repair)
	if err != nil {
		return err
	}
	dirs := []string{filepath.Join(w.Dir, defaultDir)}
	if err := w.store.View(ctx, func(v *session.View) error {
		if dir, err := w.place(v.Policy.Office.Backups); err == nil {
			dirs = slices.Compact(append(dirs, dir))
		}
		return nil
	}); err != nil {
		return err
	}
	// Other offices may share either folder, the office's own through a link.
	own := regexp.MustCompile(`^\.?` + prefix + stampForm)
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, e := range entries {
			if !own.MatchString(e.Name()) {
				continue
			}
			if j.Counts.Backups++; j.DryRun {
				continue
			}
			if err := os.Remove(filepath.Join(dir, e.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
