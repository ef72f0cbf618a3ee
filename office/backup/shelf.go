package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

const (
	// defaultDir is where, within an office's folder, its own backups go.
	defaultDir = "backups"
	// KeyFile is the identity for the backups before repairs, in an office that names no recipient.
	KeyFile = KeysDir + "/backup.key"
	// keptRepairs are counted apart, so that repairs cannot push scheduled backups out.
	keptRepairs = 3
	stamp       = "20060102T150405.000Z"
	stampForm   = `\d{8}T\d{6}\.\d{3}Z\.age`
)

// shelve stores a backup where the policy says, and then removes those that are too old.
func (w *Worker) shelve(ctx context.Context, kind Kind) error {
	prefix, err := w.prefix(ctx, kind)
	if err != nil {
		return err
	}
	var plan policy.Backups
	var name string
	err = w.store.View(ctx, func(v *session.View) error {
		plan, name = v.Policy.Office.Backups, prefix+v.Now().Format(stamp)+".age"
		return nil
	})
	if err != nil {
		return err
	}
	dir, err := w.place(plan)
	if err == nil {
		err = durable.MkdirAll(dir)
	}
	if err != nil {
		return err
	}
	to, err := w.recipients(plan)
	if err != nil {
		return err
	}
	order := NewOrder(kind, "")
	size, err := Save(filepath.Join(dir, name), false, to, func(out io.Writer) error { return w.Write(ctx, order, out) })
	if err != nil {
		return err
	}
	keep := max(plan.Keep, 1)
	if kind == Repair {
		keep = keptRepairs
	}
	if err := prune(dir, prefix, name, keep); err != nil {
		w.store.Log.Error("old backups could not be removed", "error", err)
	}
	return w.Finished(ctx, order, size)
}

// prefix starts the names of this office's backups. A restored office has a new
// origin, so it does not prune those of the one that it came from.
func (w *Worker) prefix(ctx context.Context, kind Kind) (string, error) {
	key, err := w.Ledger.VerifierKey(ctx)
	origin, _, _ := strings.Cut(key, "+")
	return fmt.Sprintf("%.6x-%s-", sha256.Sum256([]byte(origin)), kind), err
}

// place returns the folder for backups.
func (w *Worker) place(plan policy.Backups) (string, error) {
	dir := cmp.Or(plan.Dir, defaultDir)
	if w.Confined && filepath.Clean(dir) != defaultDir {
		return "", fmt.Errorf("a daemon of several offices takes no dir under backups in office.yaml: remove it, and make %s in the office's folder a link to another disk", defaultDir)
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(w.Dir, dir)
	}
	return dir, Outside(w.Dir, dir)
}

// Outside refuses a place for backups that each later backup would hold.
func Outside(office, path string) error {
	for _, folder := range folders {
		held, err1 := filepath.Abs(filepath.Join(office, folder))
		abs, err2 := filepath.Abs(path)
		if rel, err := filepath.Rel(held, abs); cmp.Or(err, err1, err2) == nil && filepath.IsLocal(rel) {
			return fmt.Errorf("a backup cannot go in the office's %s folder, which is itself backed up", folder)
		}
	}
	return nil
}

func (w *Worker) recipients(plan policy.Backups) ([]age.Recipient, error) {
	if len(plan.Recipients) > 0 {
		return age.ParseRecipients(strings.NewReader(strings.Join(plan.Recipients, "\n")))
	}
	path := filepath.Join(w.Dir, KeyFile)
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		var id *age.X25519Identity
		if id, err = age.GenerateX25519Identity(); err == nil {
			saved = []byte(id.String() + "\n")
			err = durable.WriteFile(path, saved)
		}
	}
	if err != nil {
		return nil, err
	}
	id, err := age.ParseX25519Identity(text.Saved(saved))
	if err != nil {
		return nil, fmt.Errorf("%s is no age identity; move it away to have a new one made", path)
	}
	return []age.Recipient{id.Recipient()}, nil
}

// prune leaves the backup that was just made and the newest others, keep in all.
// It touches only what this office wrote, and also removes what a crash left half written.
func prune(dir, prefix, newest string, keep int) error {
	own := regexp.QuoteMeta(prefix) + stampForm
	whole, half := regexp.MustCompile("^"+own+"$"), regexp.MustCompile(`^\.`+own+`\.\d+`+regexp.QuoteMeta(partSuffix)+"$")
	entries, err := os.ReadDir(dir)
	for _, e := range slices.Backward(entries) {
		old := whole.MatchString(e.Name()) && e.Name() != newest
		if old {
			keep--
		}
		if old && keep < 1 || half.MatchString(e.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return err
}
