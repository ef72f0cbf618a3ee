package runs

import (
	"context"

	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// exposer returns the secrets that an agent may hold, by name.
type exposer = func(*session.View, people.ID) (map[string]string, error)

// UseSecrets says where [Job.Secrets] come from. Call it before [Runs.Dispatch].
func (r *Runs) UseSecrets(exposed func(*session.View, people.ID) (map[string]string, error)) {
	r.exposed = exposed
}

// Secrets returns, by name, the secrets that are exposed to the agent, for a
// [Runner] to place in the environment of its sandbox. They never belong in a
// prompt.
func (j *Job) Secrets(ctx context.Context) (values map[string]string, err error) {
	if j.exposed == nil {
		return nil, nil
	}
	err = j.store.View(ctx, func(v *session.View) (err error) {
		values, err = j.exposed(v, j.Agent.Account.ID)
		return err
	})
	return values, err
}
