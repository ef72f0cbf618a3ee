package kit

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/schedules"
)

// NamedJob returns a scheduled job that the caller may see.
func NamedJob(v *View, id schedules.ID) (*schedules.Job, error) {
	j, ok := schedules.Get(v, id)
	if !ok || !v.Can(policy.WorkspaceRead, v.TargetOf(j.Agent)) {
		return nil, fault.New(fault.NotFound, "there is no such scheduled job")
	}
	return j, nil
}
