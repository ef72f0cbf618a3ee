package office

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/autonomy"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/feedback"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/memory"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
)

// erasers lists the steps of all that keeps a person's words. They mark from the
// top down, and remove from the bottom up.
func (o *Office) erasers() []erasure.Step {
	return []erasure.Step{
		o.Runs.EraseFolders(func(*runs.Run) (sandbox.Area, bool) { return sandbox.Everything, true }),
		o.Runs.EraseFolders(coding.FolderOf),
		{Remove: o.Runs.EraseAudience},
		{Mark: approvals.MarkNotes},
		{Mark: runs.MarkAnswers},
		files.Erasure, chat.Erasure, mail.Erasure, tasks.Erasure, memory.Erasure,
		{Remove: feedback.Erase},
		{Remove: proposals.Erase},
		{Remove: schedules.Erase},
		{Remove: o.Operations.Erase},
		approvals.Erasure,
		{Remove: autonomy.Erase},
		{Remove: o.Outbox.Erase},
		o.Runs.Erasure(),
		{Remove: o.Coding.Erase},
	}
}

// Erase removes a person's messages, files and transcripts, and then their bytes
// from the store and from the copies of it in the folder. The caller records its
// start and its end. Wherever it fails, erasing the same person again finishes it.
func (o *Office) Erase(ctx context.Context, j *erasure.Job) error {
	if err := o.eraseStored(ctx, j); err != nil {
		return err
	}
	if err := o.Backups.Erase(ctx, j); err != nil || j.DryRun {
		return err
	}
	return o.eraseCopies(ctx, j.Email)
}

func (o *Office) eraseStored(ctx context.Context, j *erasure.Job) error {
	if err := j.Run(ctx, o.Store, o.erasers()); err != nil || j.DryRun {
		return err
	}
	if err := o.Files.Drain(ctx); err != nil {
		return err
	}
	return o.Ledger.Compact(ctx)
}

// EraseAgain carries out, and records, an erasure that was made in another state of this office.
func (o *Office) EraseAgain(ctx context.Context, past erasure.Past) error {
	var j *erasure.Job
	if err := o.Store.Update(ctx, erasure.Part, func(tx *session.Tx) error {
		if j = past.Again(tx); j != nil {
			tx.Record(erasure.Started, j.Target(), nil)
		}
		return nil
	}); err != nil || j == nil {
		return err
	}
	if err := o.eraseStored(ctx, j); err != nil {
		return err
	}
	return o.Store.Update(ctx, erasure.Part, func(tx *session.Tx) error {
		tx.Record(erasure.Finished, j.Target(), j.Counts)
		return nil
	})
}

// eraseCopies deletes what migrations and interrupted restores left. What a restore
// set aside may be the only copy of others' work, so only the person goes from that.
func (o *Office) eraseCopies(ctx context.Context, email string) error {
	asides, err := os.ReadDir(filepath.Join(o.Dir, AsideDir))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	err = errors.Join(err, os.RemoveAll(filepath.Join(o.Dir, RestoreDir)), os.RemoveAll(filepath.Join(o.Dir, MigrateDir)))
	for _, aside := range asides {
		dir := filepath.Join(o.Dir, AsideDir, aside.Name())
		if strings.HasSuffix(dir, StaleSuffix) {
			err = errors.Join(err, os.RemoveAll(dir))
		} else if aside.Type().IsRegular() {
			continue
		} else if failure := o.eraseCopy(ctx, dir, email); failure != nil {
			err = errors.Join(err, fmt.Errorf("the copy in %s may still hold their words, so delete it or move it away: %w", dir, failure))
		}
	}
	return err
}

func (o *Office) eraseCopy(ctx context.Context, dir, email string) error {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	}
	switch {
	case !has(StoreFile) && !has(BlobsDir) && !has(SecondStoreDir):
		return nil
	case !has(StoreFile) || !has(PolicyDir) || has(SecondStoreDir):
		return errors.New("it is not one whole office")
	}
	cfg := o.forCopies
	cfg.Dir = dir
	aside, err := Open(ctx, cfg)
	if err != nil {
		return err
	}
	if aside.ID == o.ID {
		err = aside.EraseAgain(ctx, erasure.Past{Email: email, At: time.Now()})
	}
	return errors.Join(err, aside.Close())
}
