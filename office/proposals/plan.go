package proposals

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// plan is an edit together with all that follows from it.
type plan struct {
	repo.Edit
	before, after *policy.Policy
	policy.Difference
}

// newPlan applies new contents of a file to the policy in force.
func newPlan(v *session.View, file string, contents []byte) (*plan, policy.Problems) {
	after, problems := v.Policy.With(policy.Files{file: contents})
	if len(problems) > 0 {
		return nil, problems
	}
	return &plan{
		Edit:   repo.Edit{File: file, Before: v.Policy.File(file), After: contents},
		before: v.Policy, after: after, Difference: policy.Compare(v.Policy, after, v.Now()),
	}, nil
}

// invalid words what is wrong with a draft. Where the office wrote the file,
// the caller knows keys and not lines.
func (d draft) invalid(problems policy.Problems) error {
	lines := strings.Split(string(d.after), "\n")
	var parts []string
	for _, p := range problems[:min(len(problems), 5)] {
		if d.kind == KindFile || p.File != d.file || p.Line < 1 || p.Line > len(lines) {
			parts = append(parts, p.String())
		} else if d.file == policy.AccessFile {
			parts = append(parts, p.Message)
		} else {
			key, _, _ := strings.Cut(strings.TrimSpace(lines[p.Line-1]), ":")
			parts = append(parts, key+": "+strings.TrimPrefix(p.Message, key+" "))
		}
	}
	return fault.New(fault.Invalid, "%s", strings.Join(parts, "; "))
}

// places returns where the agent of an agent's file is, before and after.
func (p *plan) places() (places []Place) {
	dir, slug := policy.Locate(p.File)
	if dir != policy.AgentsDir {
		return nil
	}
	was, existed := p.before.Agent(slug)
	if existed {
		places = append(places, Place{was.Department, slug})
	}
	// A grant on the agent alone does not reach the department that it moves to.
	if is, exists := p.after.Agent(slug); exists && (!existed || is.Department != was.Department) {
		places = append(places, Place{Department: is.Department})
	}
	return places
}

// check refuses what the files allow but no tool may do, and names that are
// valid in a file but surely a slip in a proposal.
func (p *plan) check(v *session.View) error {
	for _, c := range p.Agents {
		if c.After == nil {
			continue
		}
		var was policy.Agent
		if c.Before != nil {
			was = *c.Before
		}
		if c.After.Autonomy == policy.Unrestricted && was.Autonomy != policy.Unrestricted {
			return fault.New(fault.Invalid, "autonomy: no tool makes an agent unrestricted").Advise("Edit the agent's file by hand.")
		}
		if manager := c.After.Manager; manager != was.Manager && manager != "" && !knownTo(v, manager) {
			return fault.New(fault.Invalid, "manager: must be the email of a person in the office, or the slug of an agent that you can see")
		}
	}
	for _, g := range p.grants() {
		if g.gained && !p.after.Exists(g.Scope) {
			return fault.New(fault.Invalid, "roles: there is no %s %q", g.Scope.Kind, g.Scope.ID)
		}
		if g.gained && !g.Live(v.Now()) {
			return fault.New(fault.Invalid, "roles: %s has already ended", g.Grant)
		}
	}
	return nil
}

func knownTo(v *session.View, name string) bool {
	if a, ok := v.Policy.Agent(name); ok {
		return v.IsAgent() || v.Can(policy.AgentRead, a.Target())
	}
	return v.Policy.Knows(name)
}

// grantChange is a grant that a plan writes or strikes.
type grantChange struct {
	perms.Grant
	subject string
	gained  bool
	// in is the policy that has the grant.
	in *perms.Policy
}

// grants returns the grants that a plan writes or strikes, whether or not they
// have an effect today.
func (p *plan) grants() (changes []grantChange) {
	before, after := p.before.WrittenAccess(), p.after.WrittenAccess()
	onlyIn := func(subjects []perms.Subject, in, other *perms.Policy, gained bool) {
		for _, s := range subjects {
			counterpart, _ := other.Subject(s.ID)
			for _, g := range s.Grants {
				same := func(o perms.Grant) bool { return policy.SameGrant(o, g) }
				if !slices.ContainsFunc(counterpart.Grants, same) {
					changes = append(changes, grantChange{g, s.ID, gained, in})
				}
			}
		}
	}
	was, is := p.before.TouchedPeople(p.after)
	onlyIn(is, after, before, true)
	onlyIn(was, before, after, false)
	return changes
}

var pinOptions = json.JoinOptions(json.Deterministic(true), json.WithMarshalers(
	json.MarshalFunc(func(d time.Duration) ([]byte, error) { return json.Marshal(int64(d)) })))

// pin digests what the plan means, with templates, skills and roles resolved.
// Other people and agents may come and go without changing it.
func (p *plan) pin(edits []personEdit) (string, error) {
	var parts []any
	for _, c := range p.Agents {
		if c.After == nil {
			continue
		}
		parts = append(parts, c.After)
		for _, name := range c.After.Skills {
			text, _ := p.after.Skill(name)
			parts = append(parts, text)
		}
	}
	for _, e := range edits {
		for _, access := range []*perms.Policy{p.before.WrittenAccess(), p.after.WrittenAccess()} {
			s, _ := access.Subject(e.Email)
			parts = append(parts, s.ID, s.Name, s.Disabled)
			for _, g := range s.Grants {
				held, _ := access.RolePermissions(g.Role)
				parts = append(parts, GrantOf(g), held)
			}
		}
	}
	digest := sha256.New()
	err := json.MarshalWrite(digest, parts, pinOptions)
	return hex.EncodeToString(digest.Sum(nil)), err
}

// replan applies a proposal to the policy in force. It is a conflict unless
// that has the effect that was reviewed.
func replan(v *session.View, p *Proposal, r *Review) (_ *plan, err error) {
	stale := func(format string, args ...any) error {
		return fault.New(fault.Conflict, format, args...).Advise("Close this proposal, and propose the change again.").Because("stale")
	}
	e := r.edit(v.Policy, p.File)
	if p.Kind == KindHire && slugIsNew(v, v.Policy, p.Subject) != nil {
		return nil, stale("the slug %s has been taken since this was proposed", p.Subject)
	}
	if !policy.Same(v.Policy.File(p.File), e.Before) {
		if len(r.People) == 0 {
			return nil, stale("%s has changed since this was proposed", p.File)
		}
		if e.After, err = editPeople(v.Policy, r.People); err != nil {
			return nil, stale("%s has changed since this was proposed: %v", p.File, err)
		}
	}
	pl, problems := newPlan(v, p.File, e.After)
	if len(problems) > 0 {
		return nil, stale("this no longer fits the policy: %s", problems[0].Message)
	}
	if pin, err := pl.pin(r.People); err != nil {
		return nil, err
	} else if pin != r.Pin {
		return nil, stale("a template, skill, role or person that this rests on has changed, so merging would not apply what was reviewed")
	}
	return pl, nil
}
