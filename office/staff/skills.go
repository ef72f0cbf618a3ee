package staff

import (
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// overrides outlast a change of role, and the skills that they name.
type overrides struct {
	Agent   people.ID `json:"agent"`
	Added   []string  `json:"added"`
	Removed []string  `json:"removed"`
}

var skillOverrides = table.New("staff.skills", func(o *overrides) people.ID { return o.Agent })

// Loadout is the skills of one employee, by name.
type Loadout struct {
	// Defaults come from its role and its file, and Custom from its custom files.
	Defaults, Custom []string
	Added, Removed   []string
	// Effective are those that its runs are told, and Available all that it could have.
	Effective, Available []string

	files []*File
}

// Skills returns an employee's loadout.
func Skills(v *session.View, e Employee) Loadout {
	l := Loadout{Defaults: e.Skills, files: table.All(Files(v, e.ID, ""))}
	for _, f := range l.files {
		if name := f.Skill(); name != "" {
			l.Custom = append(l.Custom, name)
		}
	}
	if o, ok := skillOverrides.Get(v, e.ID); ok {
		l.Added, l.Removed = o.Added, o.Removed
	}
	l.Available = sortedSet(v.Policy.Skills(), l.Custom)
	for _, name := range without(slices.Concat(l.Defaults, l.Added, l.Custom), l.Removed...) {
		if _, exists := slices.BinarySearch(l.Available, name); exists && !slices.Contains(l.Effective, name) {
			l.Effective = append(l.Effective, name)
		}
	}
	return l
}

func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// SetSkills gives an employee some skills and takes others away. An override is
// kept only where the result differs from what it has without one.
func SetSkills(tx *session.Tx, e Employee, add, remove []string) (Loadout, error) {
	l := Skills(tx.View, e)
	add, err := known("add", add, l.Available)
	if err != nil {
		return l, err
	}
	if remove, err = known("remove", remove, slices.Concat(l.Available, l.Added)); err != nil {
		return l, err
	}
	if both := slices.IndexFunc(add, func(name string) bool { return slices.Contains(remove, name) }); both >= 0 {
		return l, fault.New(fault.Invalid, "remove: %s is also in add", add[both])
	}
	baseline := slices.Concat(l.Defaults, l.Custom)
	o := &overrides{
		Agent:   e.ID,
		Added:   sortedSet(without(l.Added, remove...), without(add, baseline...)),
		Removed: sortedSet(without(l.Removed, add...), without(remove, without(remove, baseline...)...)),
	}
	if slices.Equal(o.Added, l.Added) && slices.Equal(o.Removed, l.Removed) {
		return l, nil
	}
	skillOverrides.Put(tx.Store, o)
	tx.Record("agent.skills.set", e.inLedger(), struct {
		Added   int `json:"added"`
		Removed int `json:"removed"`
	}{len(o.Added), len(o.Removed)})
	return Skills(tx.View, e), nil
}

// known returns the names in a field as skills are spelled, if all are among some.
func known(field string, names, among []string) (clean []string, _ error) {
	for _, name := range names {
		if name = strings.ToLower(strings.TrimSpace(name)); !slices.Contains(among, name) {
			return nil, fault.New(fault.Invalid, "%s: there is no skill %.63q", field, name).
				Advise("get_agent_skills lists those available. Write a new one with write_agent_file, as skills/<name>.md.")
		}
		clean = append(clean, name)
	}
	return clean, nil
}
