package proposals

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/internal/yamledit"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// HandoverLife is how long a new owner has to confirm.
const HandoverLife = 7 * 24 * time.Hour

// Grant is a role as access.yaml writes it.
type Grant struct {
	Role       string `json:"role" required:"true" max:"63" doc:"A built-in role, such as member, or one that access.yaml defines."`
	Department string `json:"department,omitzero" min:"1" max:"63" doc:"Confines the role to a department."`
	Agent      string `json:"agent,omitzero" min:"1" max:"63" doc:"Confines the role to an agent, by slug."`
	Until      string `json:"until,omitzero" min:"1" max:"40" doc:"The last day, such as 2030-06-30, or the time at which it ends."`
}

// GrantOf returns a grant in the form in which it is written.
func GrantOf(g perms.Grant) Grant {
	written := Grant{Role: g.Role}
	if g.Scope.Kind == policy.DepartmentKind {
		written.Department = g.Scope.ID
	} else {
		written.Agent = g.Scope.ID
	}
	if g.Until.IsZero() {
		return written
	}
	if written.Until = g.Until.Format(time.RFC3339Nano); g.Until.Equal(g.Until.Truncate(24 * time.Hour)) {
		written.Until = g.Until.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	return written
}

func (g Grant) yaml() any {
	if g == (Grant{Role: g.Role}) {
		return g.Role
	}
	return []Key{{Key: "role", Value: g.Role}, given("department", g.Department), given("agent", g.Agent), given("until", g.Until)}
}

// given leaves out a key with the zero value.
func given[T comparable](key string, value T) Key {
	var zero T
	if value == zero {
		return Key{Key: key}
	}
	return Key{Key: key, Value: value}
}

// personEdit changes one person in access.yaml. Nil leaves a part as it is.
type personEdit struct {
	Email    string   `json:"email"`
	Add      bool     `json:"add,omitzero"`
	Remove   bool     `json:"remove,omitzero"`
	Name     *string  `json:"name,omitzero"`
	Disabled *bool    `json:"disabled,omitzero"`
	Roles    *[]Grant `json:"roles,omitzero"`
}

func (e personEdit) keys() (keys []Key) {
	if e.Name != nil {
		keys = append(keys, given("name", strings.TrimSpace(*e.Name)))
	}
	if e.Disabled != nil {
		keys = append(keys, given("disabled", *e.Disabled))
	}
	if e.Roles != nil {
		roles := []any{}
		for _, g := range *e.Roles {
			roles = append(roles, g.yaml())
		}
		keys = append(keys, Key{Key: "roles", Value: roles})
	}
	return keys
}

// editPeople returns access.yaml after some edits, of which only the last may be a removal.
func editPeople(p *policy.Policy, edits []personEdit) (data []byte, err error) {
	data, written := p.File(policy.AccessFile), p.WrittenAccess()
	for n, e := range edits {
		placed := written
		if n > 0 {
			// Lines may have moved. If the file is invalid halfway, none are known.
			placed, _ = written.Reparse(p.File(policy.AccessFile), data)
		}
		list := yamledit.List{Key: "humans", Lines: make([]int, 0, placed.Len())}
		for s := range placed.All() {
			list.Lines = append(list.Lines, s.Line)
		}
		switch i := position(written, e.Email); {
		case e.Add && i >= 0:
			return nil, fault.New(fault.Conflict, "email: that person is already in the office")
		case e.Add:
			data, err = yamledit.AppendItem(data, list, append([]Key{{Key: "email", Value: e.Email}}, e.keys()...)...)
		case i < 0:
			return nil, errNoPerson
		case e.Remove:
			data, err = yamledit.RemoveItem(data, list, i)
		default:
			data, err = yamledit.SetInItem(data, list, i, e.keys()...)
		}
		if err != nil {
			return nil, editFault(policy.AccessFile, err)
		}
	}
	return data, nil
}

// position counts the people that are written before one, or is -1 if there is no such person.
func position(access *perms.Policy, email string) (i int) {
	for s := range access.All() {
		if s.ID == email {
			return i
		}
		i++
	}
	return -1
}

var errNoPerson = fault.New(fault.NotFound, "there is no such person")

func emailOf(text string) string { return policy.Catalog.SubjectID(strings.TrimSpace(text)) }

func peopleDraft(v *session.View, kind Kind, title string, edits ...personEdit) (draft, error) {
	after, err := editPeople(v.Policy, edits)
	return draft{kind: kind, title: title + edits[0].Email, file: policy.AccessFile, subject: edits[0].Email, after: after, people: edits}, err
}

// AddPerson admits a person.
type AddPerson struct {
	Email, Name string
	Roles       []Grant
}

func (a AddPerson) draft(v *session.View) (draft, error) {
	return peopleDraft(v, KindPersonAdd, "Add ", personEdit{Email: emailOf(a.Email), Add: true, Name: &a.Name, Roles: &a.Roles})
}

// UpdatePerson changes a person. Nil leaves a part as it is.
type UpdatePerson struct {
	Email    string
	Name     *string
	Disabled *bool
	// Roles replaces all of their roles.
	Roles *[]Grant
}

func (u UpdatePerson) draft(v *session.View) (draft, error) {
	return peopleDraft(v, KindPersonUpdate, "Change ", personEdit{Email: emailOf(u.Email), Name: u.Name, Disabled: u.Disabled, Roles: u.Roles})
}

// RemovePerson ends a person's account for good. Their records stay.
type RemovePerson struct{ Email string }

func (r RemovePerson) draft(v *session.View) (draft, error) {
	return peopleDraft(v, KindPersonRemove, "Remove ", personEdit{Email: emailOf(r.Email), Remove: true})
}

// Handover makes another person the owner in place of whoever proposes it.
// Only that person can merge it.
type Handover struct {
	To string
	// StayAs is the office-wide role that the old owner keeps. It defaults to admin.
	StayAs string
}

func (h Handover) draft(v *session.View) (draft, error) {
	if !v.IsHuman() || !slices.Contains(v.Policy.Owners(), v.Me.Handle) {
		return draft{}, fault.New(fault.Forbidden, "handing over takes the role owner, office-wide and with no end")
	}
	access := v.Policy.WrittenAccess()
	me, _ := access.Subject(v.Me.Handle)
	heir, ok := access.Subject(emailOf(h.To))
	switch {
	case !ok:
		return draft{}, errNoPerson
	case heir.ID == me.ID:
		return draft{}, fault.New(fault.Invalid, "email: you own the office already")
	case heir.Disabled || len(heir.Grants) == 0:
		return draft{}, fault.New(fault.Invalid, "email: that person is disabled or has no role, so they could not confirm")
	}
	return peopleDraft(v, KindHandover, "Hand the office over to ",
		withRole(heir, policy.Owner), withRole(me, strings.ToLower(cmp.Or(h.StayAs, policy.Admin))))
}

// withRole gives a person a lasting office-wide role in place of any grant of owner.
func withRole(s perms.Subject, role string) personEdit {
	roles := []Grant{{Role: role}}
	for _, g := range s.Grants {
		if written := GrantOf(g); g.Role != policy.Owner && written != roles[0] {
			roles = append(roles, written)
		}
	}
	return personEdit{Email: s.ID, Roles: &roles}
}
