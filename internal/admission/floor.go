package admission

import (
	"context"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

var errDiskLow = fault.New(fault.Unavailable, "the office's disk is nearly full, so it serves only admins and owners").
	Advise("Ask an admin to free some space, then call again.").Because("disk")

// keepFloor leaves the last of the disk to those who can make room, and to calls
// that are already approved. A caller with no account is a local command, or
// not yet authenticated.
func (a Authority) keepFloor(ctx context.Context, c tools.Caller) error {
	if c.Account == "" || c.Kind == kit.LocalKind || c.Kind == approvalKind || !a.Office.Disk.Low() {
		return nil
	}
	return a.Office.Store.View(ctx, func(v *kit.View) error {
		if !v.PersonCan(people.ID(c.Account), policy.ConfigManage, perms.At()) {
			return errDiskLow
		}
		return nil
	})
}
