package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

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
	// Other offices may share a folder that the policy names. The office's own also has those from before a restore.
	shelves := map[string]string{filepath.Join(w.Dir, defaultDir): `[0-9a-f]+-` + string(Repair) + "-"}
	if err := w.store.View(ctx, func(v *session.View) error {
		if dir, err := w.place(v.Policy.Office.Backups); err == nil && shelves[dir] == "" {
			shelves[dir] = prefix
		}
		return nil
	}); err != nil {
		return err
	}
	for dir, prefix := range shelves {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		own := regexp.MustCompile(`^\.?` + prefix + stampForm)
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
