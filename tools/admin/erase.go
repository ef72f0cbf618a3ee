package admin

import (
	"context"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// PersonEraseInput is the input of person_erase.
type PersonEraseInput struct {
	PersonInput
	DryRun bool `json:"dry_run" record:"true" doc:"Only count."`
}

func eraseTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{kit.Tool[PersonEraseInput, erasure.Counts]{
		Name:  "person_erase",
		Title: "Erase a person's content",
		Description: "Removes for good the messages, files, transcripts, memory and texts of tasks of a person who is in the office or has been, deletes the backups taken before repairs, and compacts the store. " +
			"Their account and their entries in the ledger stay.",
		Permission:  policy.OfficeOwn,
		Destructive: true,
		Effect: func(tx *kit.Tx, in *PersonEraseInput) (kit.Act[erasure.Counts], error) {
			job, err := erasure.For(tx.View, in.Email)
			if err != nil {
				return nil, err
			}
			if job.DryRun = in.DryRun; !job.DryRun {
				tx.Record(erasure.Started, job.Target(), nil)
			}
			tx.Redoable()
			return func(ctx context.Context) (kit.Finish[erasure.Counts], error) { return erase(ctx, o, job) }, nil
		},
	}}
}

func erase(ctx context.Context, o *office.Office, job *erasure.Job) (kit.Finish[erasure.Counts], error) {
	if err := o.Erase(ctx, job); err != nil {
		return nil, fault.New(fault.Unavailable, "the erasure did not finish: %v", err).MaybeApplied().
			Advise("Mend that, and erase the same person again.")
	}
	return func(tx *kit.Tx) (erasure.Counts, error) {
		if !job.DryRun {
			tx.Record(erasure.Finished, job.Target(), job.Counts)
		}
		return job.Counts, nil
	}, nil
}
