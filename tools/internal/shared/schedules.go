package shared

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/tools/kit"
)

// NamedJob returns a scheduled job that the caller may see.
func NamedJob(v *kit.View, id schedules.ID) (*schedules.Job, error) {
	j, ok := schedules.Get(v, id)
	if !ok || !v.Can(policy.WorkspaceRead, v.TargetOf(j.Agent)) {
		return nil, fault.New(fault.NotFound, "there is no such scheduled job")
	}
	return j, nil
}
