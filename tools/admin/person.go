package admin

import (
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// PersonDetail is the result of person_get.
type PersonDetail struct {
	Person      `json:",embed"`
	Permissions []MyPermission `json:"permissions" doc:"What their roles allow now, and where."`
	Pending     []Proposal     `json:"pending" doc:"The proposals about them that wait."`
}

// Permission is something that a role can allow.
type Permission struct {
	Name        perms.Permission `json:"name"`
	Description string           `json:"description"`
}

// PersonRoleInput is the input of person_role_add and person_role_remove.
type PersonRoleInput struct {
	PersonInput
	proposals.Grant
	ProposeInput
}

func showPerson(v *kit.View, a *people.Account) Person {
	s, _ := v.Policy.WrittenAccess().Subject(a.Handle)
	person := Person{Email: a.Handle, Name: a.Name, Disabled: s.Disabled, Suspended: a.Stopped, Line: s.Line}
	for _, g := range s.Grants {
		person.Roles = append(person.Roles, proposals.GrantOf(g))
	}
	return person
}

func personTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		personGet(o), permissionsList,
		changeRoles(o, "person_role_add", "Give a person a role", "Proposes giving a person one more role.",
			func(held []proposals.Grant, g proposals.Grant) ([]proposals.Grant, error) {
				if slices.Contains(held, g) {
					return nil, fault.New(fault.Conflict, "role: they have that role already")
				}
				return append(held, g), nil
			}),
		changeRoles(o, "person_role_remove", "Take a role from a person", "Proposes taking one role from a person, named as person_get shows it.",
			func(held []proposals.Grant, g proposals.Grant) ([]proposals.Grant, error) {
				if !slices.Contains(held, g) {
					return nil, fault.New(fault.Conflict, "role: they do not have that role")
				}
				return slices.DeleteFunc(held, func(h proposals.Grant) bool { return h == g }), nil
			}),
	}
}

func personGet(o *office.Office) kit.Declaration {
	return kit.Tool[PersonInput, PersonDetail]{
		Name:        "person_get",
		Title:       "A person's roles",
		Description: "Shows a person's roles, what those allow where, and the proposals about them that wait.",
		Permission:  policy.PeopleRead,
		Target:      onPerson,
		Read: func(v *kit.View, in *PersonInput) (PersonDetail, error) {
			a, _ := v.Account(in.Email)
			out := PersonDetail{Person: showPerson(v, a), Permissions: permissionsOf(v, a.Handle)}
			for _, p := range proposals.About(v, a.Handle) {
				if proposals.Visible(v, p) {
					out.Pending = append(out.Pending, presenter{o}.row(v, p))
				}
			}
			return out, nil
		},
	}
}

var permissionsList = kit.Tool[kit.None, List[Permission]]{
	Name:        "permissions_list",
	Title:       "List permissions",
	Description: "Lists all that a person's roles can allow, in plain words.",
	Permission:  policy.PeopleRead,
	Read: func(v *kit.View, _ *kit.None) (out List[Permission], _ error) {
		for _, p := range v.Policy.Catalog().Permissions() {
			out.Items = append(out.Items, Permission{p.Name, p.Description})
		}
		return out, nil
	},
}

func changeRoles(o *office.Office, name, title, description string, change func([]proposals.Grant, proposals.Grant) ([]proposals.Grant, error)) kit.Declaration {
	return kit.Tool[PersonRoleInput, Proposed]{
		Name:        name,
		Title:       title,
		Description: description,
		Permission:  policy.PeopleManage,
		Target:      onPersonIn(func(in *PersonRoleInput) *PersonInput { return &in.PersonInput }),
		Effect: func(tx *kit.Tx, in *PersonRoleInput) (kit.Act[Proposed], error) {
			a, _ := tx.Account(in.Email)
			roles, err := change(showPerson(tx.View, a).Roles, in.Grant)
			if err != nil {
				return nil, err
			}
			return shared.Propose(o, tx, proposals.UpdatePerson{Email: in.Email, Roles: &roles}, in.Reason, in.Merge, presenter{o}.proposed)
		},
	}
}
