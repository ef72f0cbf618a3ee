package admin

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// Me is the result of me.
type Me struct {
	ID          people.ID      `json:"id"`
	Email       string         `json:"email"`
	Name        string         `json:"name"`
	Office      string         `json:"office"`
	Timezone    string         `json:"timezone"`
	Roles       []MyRole       `json:"roles" doc:"Those that have not expired."`
	Permissions []MyPermission `json:"permissions" doc:"Those that you hold on some scope."`
}

// MyRole is a role that the caller holds. With no department or agent it is office-wide.
type MyRole struct {
	Role       string    `json:"role"`
	Department string    `json:"department,omitzero"`
	Agent      string    `json:"agent,omitzero"`
	Until      time.Time `json:"until,omitzero"`
}

// MyPermission is something that the caller may do, and where.
type MyPermission struct {
	Name        perms.Permission `json:"name"`
	Description string           `json:"description"`
	OfficeWide  bool             `json:"office_wide"`
	Departments []string         `json:"departments,omitempty"`
	Agents      []string         `json:"agents,omitempty"`
}

var me = kit.Tool[kit.None, Me]{
	Name:        "me",
	Title:       "Who you are",
	Description: "Shows your account, your roles, and what you may do where.",
	Permission:  policy.AccountManage,
	Target:      kit.Own[kit.None](),
	Read: func(v *kit.View, _ *kit.None) (Me, error) {
		if !v.IsHuman() {
			return Me{}, fault.New(fault.Invalid, "this call is made as no person").Advise("Name the person to act as.")
		}
		return Me{v.Me.ID, v.Me.Handle, v.Me.Name, v.Policy.Office.Name, v.Policy.Office.Location.String(), myRoles(v), permissionsOf(v, v.Me.Handle)}, nil
	},
}

func myRoles(v *kit.View) (roles []MyRole) {
	subject, _ := v.Policy.Access.Subject(v.Me.Handle)
	for _, grant := range subject.Grants {
		if !grant.Live(v.Now()) {
			continue
		}
		role := MyRole{Role: grant.Role, Until: grant.Until}
		if grant.Scope.Kind == policy.DepartmentKind {
			role.Department = grant.Scope.ID
		} else {
			role.Agent = grant.Scope.ID
		}
		roles = append(roles, role)
	}
	return roles
}

func permissionsOf(v *kit.View, email string) (held []MyPermission) {
	for _, spec := range v.Policy.Access.Catalog().Permissions() {
		reach := v.Policy.Access.Reach(email, spec.Name, v.Now())
		if !reach.Any() {
			continue
		}
		p := MyPermission{Name: spec.Name, Description: spec.Description, OfficeWide: reach.All}
		for _, scope := range reach.Scopes {
			if scope.Kind == policy.DepartmentKind {
				p.Departments = append(p.Departments, scope.ID)
			} else {
				p.Agents = append(p.Agents, scope.ID)
			}
		}
		held = append(held, p)
	}
	return held
}
