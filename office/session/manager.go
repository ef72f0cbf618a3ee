package session

import "github.com/officed/officed/office/policy"

// ManagerOf returns an agent's manager, or "" if that is an agent whom the
// person who acts may not see.
func (v *View) ManagerOf(a Agent) string {
	if manager, ok := v.Policy.Agent(a.Manager); ok && !v.Can(policy.OfficeRead, manager.Target()) {
		return ""
	}
	return a.Manager
}
