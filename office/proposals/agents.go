package proposals

import (
	"cmp"
	"errors"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/internal/yamledit"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// Change is something that can be proposed: a [Hire], [UpdateAgent], [Retire],
// [AddPerson], [UpdatePerson], [RemovePerson], [Handover] or [PutFile].
type Change interface {
	draft(v *session.View) (draft, error)
}

// draft is a change as it applies to one policy.
type draft struct {
	kind                 Kind
	title, file, subject string
	after                []byte
	people               []personEdit
}

// Key sets a key of a file. A nil value removes it, and a []Key is a mapping.
type Key = yamledit.Pair

// Hire adds an agent. What it leaves out comes from the template.
type Hire struct {
	Role, Name, Department string
	// Slug is derived from the name if it is empty.
	Slug string
	// Manager defaults to whoever proposes.
	Manager               string
	Budget                *money.USD
	Runtime, Model        string
	Autonomy              policy.Autonomy
	ReadRepos, WriteRepos []string
}

func (h Hire) draft(v *session.View) (draft, error) {
	slug := cmp.Or(h.Slug, policy.Slug(h.Name))
	department, _ := policy.DepartmentName(h.Department)
	switch {
	case !policy.ValidName(h.Name):
		return draft{}, fault.New(fault.Invalid, "name: %s", policy.NameRule)
	case slug == "":
		return draft{}, fault.New(fault.Invalid, "slug: give one, as the name has no Latin letter or digit to make it from")
	case !policy.ValidSlug(slug):
		return draft{}, fault.New(fault.Invalid, "slug: %s", policy.SlugRule)
	}
	if _, proposed := table.First(About(v, slug)); proposed {
		return draft{}, errSlugTaken(slug)
	}
	if err := slugIsNew(v, v.Policy, slug); err != nil {
		return draft{}, err
	}
	keys := []Key{{Key: "name", Value: strings.TrimSpace(h.Name)}, {Key: "role", Value: h.Role}, {Key: "department", Value: department}}
	add := func(key string, value any, given bool) {
		if given {
			keys = append(keys, Key{Key: key, Value: value})
		}
	}
	if h.Manager == "" && v.Me != nil {
		h.Manager = v.Me.Handle
	}
	add("manager", h.Manager, h.Manager != "")
	add("budget_usd_per_day", h.Budget, h.Budget != nil)
	add("runtime", h.Runtime, h.Runtime != "")
	add("model", h.Model, h.Model != "")
	add("autonomy", string(h.Autonomy), h.Autonomy != "")
	add("read_repos", h.ReadRepos, len(h.ReadRepos) > 0)
	add("write_repos", h.WriteRepos, len(h.WriteRepos) > 0)
	after, err := yamledit.Set(nil, keys...)
	return draft{kind: KindHire, title: "Hire " + slug + " into " + department, file: policy.AgentFile(slug), subject: slug, after: after}, err
}

func slugIsNew(r ledger.Reader, p *policy.Policy, slug string) error {
	if p.Knows(slug) || people.Departed(r, people.Agent, slug) {
		return errSlugTaken(slug)
	}
	return nil
}

// errSlugTaken does not say by what, which the caller might not be allowed to see.
func errSlugTaken(slug string) error {
	return fault.New(fault.Conflict, "slug: %s is taken; an agent's slug is never used twice, nor proposed twice at once", slug).
		Advise("Propose the hire with another slug.")
}

// UpdateAgent sets keys of an agent's file.
type UpdateAgent struct {
	Slug string
	Keys []Key
}

func (u UpdateAgent) draft(v *session.View) (draft, error) {
	if _, ok := v.Policy.Agent(u.Slug); !ok {
		return draft{}, errNoAgent
	}
	return setKeys(v, draft{kind: KindAgentUpdate, title: "Change " + u.Slug, file: policy.AgentFile(u.Slug), subject: u.Slug}, u.Keys)
}

var errNoAgent = fault.New(fault.NotFound, "there is no such agent")

// Retire removes an agent for good. Its records stay.
type Retire struct{ Slug string }

func (r Retire) draft(v *session.View) (draft, error) {
	if _, ok := v.Policy.Agent(r.Slug); !ok {
		return draft{}, errNoAgent
	}
	return draft{kind: KindAgentRetire, title: "Retire " + r.Slug, file: policy.AgentFile(r.Slug), subject: r.Slug}, nil
}

func setKeys(v *session.View, d draft, keys []Key) (_ draft, err error) {
	if len(keys) == 0 {
		return d, errNothing
	}
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = keyWords.Replace(k.Key)
	}
	d.title += ": " + strings.Join(names, ", ")
	d.after, err = yamledit.Set(v.Policy.File(d.file), keys...)
	return d, editFault(d.file, err)
}

var errNothing = fault.New(fault.Invalid, "this would change nothing").Advise("Give a value that differs from the present one.")

func editFault(file string, err error) error {
	if errors.Is(err, yamledit.ErrTangled) {
		return fault.New(fault.Conflict, "%s cannot be changed from here: %v", file, err).Advise("Edit the file by hand, or write its aliases out.")
	}
	return err
}

// PutFile replaces a file outside agents/ whole. Nil contents remove it.
type PutFile struct {
	File     string
	Contents []byte
}

func (p PutFile) draft(v *session.View) (draft, error) {
	if dir, _ := policy.Locate(p.File); !policy.ValidFile(p.File) || dir == policy.AgentsDir {
		return draft{}, fault.New(fault.Invalid, "file: must be office.yaml, access.yaml, roles/<id>.yaml or skills/<name>.md")
	}
	verb := "Change "
	if p.Contents == nil {
		verb = "Remove "
	} else if v.Policy.File(p.File) == nil {
		verb = "Add "
	}
	return draft{kind: KindFile, title: verb + p.File, file: p.File, after: p.Contents}, nil
}
