package admin

import (
	"iter"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Person is someone in access.yaml.
type Person struct {
	Email     string            `json:"email"`
	Name      string            `json:"name"`
	Disabled  bool              `json:"disabled" doc:"access.yaml disables them."`
	Suspended bool              `json:"suspended" doc:"They are stopped by person_suspend."`
	Roles     []proposals.Grant `json:"roles" doc:"As access.yaml has them, in the form that person_update takes."`
	Line      int               `json:"line" doc:"Their line in access.yaml."`
}

// AccessRole is a role that a person can be given.
type AccessRole struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Permissions []perms.Permission `json:"permissions" doc:"All that it has, inherited or not."`
}

// PersonAddInput is the input of person_add.
type PersonAddInput struct {
	PersonInput
	Name  string            `json:"name" max:"100" doc:"Their name."`
	Roles []proposals.Grant `json:"roles" required:"true" max:"200" doc:"Their roles. One with no department or agent is office-wide."`
	ProposeInput
}

// PersonUpdateInput is the input of person_update.
type PersonUpdateInput struct {
	PersonInput
	Name     *string            `json:"name" max:"100" doc:"Their name."`
	Disabled *bool              `json:"disabled" record:"true" doc:"A disabled person keeps their account, and can do nothing."`
	Roles    *[]proposals.Grant `json:"roles" max:"200" doc:"Replaces all of their roles."`
	ProposeInput
}

// PersonRemoveInput is the input of person_remove.
type PersonRemoveInput struct {
	PersonInput
	ProposeInput
}

// onPersonIn is onPerson for an input that has more to it.
func onPersonIn[In any](person func(*In) *PersonInput) kit.Finder[In] {
	return kit.Finder[In]{Kind: onPerson.Kind, See: onPerson.See, Find: func(v *kit.View, in *In) (tools.Target, error) {
		return onPerson.Find(v, person(in))
	}}
}

func peopleTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[PageInput, List[Person]]{
			Name:        "people_list",
			Title:       "List people",
			Description: "Lists the people of the office with their roles, by email.",
			Permission:  policy.PeopleRead,
			Read:        listPeople,
		},
		kit.Tool[kit.None, List[AccessRole]]{
			Name:        "roles_list",
			Title:       "List people's roles",
			Description: "Lists the roles that a person can be given, with their permissions.",
			Permission:  policy.PeopleRead,
			Read:        listRoles,
		},
		kit.Tool[PersonAddInput, Proposed]{
			Name:        "person_add",
			Title:       "Add a person",
			Description: "Proposes adding a person with some roles. Whoever merges it must hold all that it grants.",
			Permission:  policy.PeopleManage,
			Effect: propose(o, func(in *PersonAddInput) (proposals.Change, ProposeInput) {
				return proposals.AddPerson{Email: in.Email, Name: in.Name, Roles: in.Roles}, in.ProposeInput
			}),
		},
		kit.Tool[PersonUpdateInput, Proposed]{
			Name:        "person_update",
			Title:       "Change a person",
			Description: "Proposes changing a person's name or roles, or disabling them. What you leave out stays as it is.",
			Permission:  policy.PeopleManage,
			Target:      onPersonIn(func(in *PersonUpdateInput) *PersonInput { return &in.PersonInput }),
			Effect: propose(o, func(in *PersonUpdateInput) (proposals.Change, ProposeInput) {
				return proposals.UpdatePerson{Email: in.Email, Name: in.Name, Disabled: in.Disabled, Roles: in.Roles}, in.ProposeInput
			}),
		},
		kit.Tool[PersonRemoveInput, Proposed]{
			Name:        "person_remove",
			Title:       "Remove a person",
			Description: "Proposes removing a person for good. Merging ends their tokens and keeps their records. If they return, it is to a new account.",
			Permission:  policy.PeopleManage,
			Target:      onPersonIn(func(in *PersonRemoveInput) *PersonInput { return &in.PersonInput }),
			Destructive: true,
			Effect: propose(o, func(in *PersonRemoveInput) (proposals.Change, ProposeInput) {
				return proposals.RemovePerson{Email: in.Email}, in.ProposeInput
			}),
		},
	}
}

func listPeople(v *kit.View, in *PageInput) (out List[Person], err error) {
	out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "people", Limit: in.Limit, Cursor: in.Cursor},
		func(after string) iter.Seq2[string, *people.Account] { return people.List(v, people.Human, after) },
		func(a *people.Account) Person { return showPerson(v, a) })
	return out, err
}

func listRoles(v *kit.View, _ *kit.None) (out List[AccessRole], _ error) {
	for _, role := range v.Policy.Access.Roles() {
		held, _ := v.Policy.Access.RolePermissions(role.Name)
		out.Items = append(out.Items, AccessRole{role.Name, role.Description, held})
	}
	return out, nil
}
