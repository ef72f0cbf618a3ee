package officetest

import (
	"context"

	"github.com/officed/officed/office/runs"
)

// RunnerFunc is a runtime that does what a function does.
type RunnerFunc func(context.Context, *runs.Job) (string, error)

// Run implements [runs.Runner].
func (f RunnerFunc) Run(ctx context.Context, job *runs.Job) (string, error) { return f(ctx, job) }
