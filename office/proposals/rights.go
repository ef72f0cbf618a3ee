package proposals

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// ownerKeys are those that let an agent or a model key out of the office's control.
var ownerKeys = []string{"command", "sandbox", "allowed_hosts", "read_paths", "providers", "mcp_servers", "vercel", "backups", "forge"}

// permitOn checks a permission on each place of an agent's file. Any other
// file takes the office-wide permission to manage it.
func permitOn(v *session.View, perm perms.Permission, file string, places []Place) error {
	for _, at := range places {
		if err := v.Permit(perm, at.Target()); err != nil {
			return err
		}
	}
	switch {
	case len(places) > 0:
		return nil
	case file == policy.AccessFile:
		return v.Permit(policy.PeopleManage, perms.At())
	}
	return v.Permit(policy.ConfigManage, perms.At())
}

// mayPropose checks the author. All that an agent can propose is to let
// someone in, which gives nobody anything until a person merges it.
func mayPropose(v *session.View, d draft, pl *plan) error {
	if !v.IsAgent() {
		return permitOn(v, policy.HirePropose, d.file, pl.places())
	}
	if d.kind != KindPersonAdd && (d.kind != KindHire || pl.Agents[0].After.Runtime != policy.RuntimeExternal) {
		return fault.New(fault.Forbidden, "an agent can propose only to admit a person or an external agent")
	}
	return v.Permit(policy.CapInvitationsCreate, perms.At())
}

// MayMerge returns why the actor cannot merge a proposal now, or nil. It
// validates the change anew, so it is too dear to ask for each row of a list.
func MayMerge(v *session.View, p *Proposal) error {
	if err := p.isOpen(); err != nil {
		return err
	}
	if p.mergedThere(v) {
		return fault.New(fault.Conflict, "%s", onForge(v, p))
	}
	_, err := judge(v, p)
	return err
}

func (p *Proposal) isOpen() error {
	if p.Status != Open {
		return fault.New(fault.Conflict, "the proposal is %s, not open", p.Status)
	}
	return nil
}

// judge returns the plan that the actor may apply for a proposal.
func judge(v *session.View, p *Proposal) (*plan, error) {
	granter, err := granterOf(v, p)
	if err != nil {
		return nil, err
	}
	pl, err := replan(v, p, ReviewOf(v, p))
	if err != nil {
		return nil, err
	}
	if granter.Me != nil {
		if err := pl.permit(granter); err != nil {
			return nil, err
		}
	}
	return pl, pl.keepsAnOwner(v)
}

// granterOf checks who merges, and returns the session whose rights the change
// draws on: for a handover, that of the owner who offered it.
func granterOf(v *session.View, p *Proposal) (*session.View, error) {
	switch {
	case v.IsAgent():
		return nil, fault.New(fault.Forbidden, "only a person merges a proposal")
	case v.Me != nil && (v.Me.Stopped || !v.Me.Present()):
		return nil, fault.New(fault.Forbidden, "your account is suspended or removed")
	case p.Kind == KindHandover:
		return offerer(v, p)
	}
	if err := entitled(v, p); err != nil {
		return nil, err
	}
	return v, nil
}

// entitled returns why the actor's roles do not reach a proposal, or nil.
func entitled(v *session.View, p *Proposal) error {
	targets := []perms.Target{perms.At()}
	if len(p.Places) > 0 {
		targets = targets[:0]
		for _, at := range p.Places {
			targets = append(targets, at.Target())
		}
	} else if err := v.Permit(policy.PolicyMerge, perms.At()); err != nil {
		return err
	}
	if err := permitOn(v, policy.PolicyMerge, p.File, p.Places); err != nil {
		return err
	}
	if p.setOffBy(v) && slices.ContainsFunc(targets, func(t perms.Target) bool { return !v.MayJudgeOwn(t) }) {
		return fault.New(fault.Forbidden, "you set off this proposal, so merging it takes another person, or the admin role in an office without two_person").
			Advise("Ask another approver to merge it.").Because("own_proposal")
	}
	return nil
}

func (p *Proposal) setOffBy(v *session.View) bool { return slices.Contains(p.People, v.MyID()) }

func offerer(v *session.View, p *Proposal) (*session.View, error) {
	if v.MyID() != p.Successor {
		return nil, fault.New(fault.Forbidden, "only the new owner can confirm a handover").Advise("Ask them to call ownership_confirm.")
	}
	if !v.Now().Before(p.Expires) {
		return nil, fault.New(fault.Conflict, "the offer has expired").Advise("Ask the owner to make it again.")
	}
	owner, ok := people.Get(v, p.Author)
	if !ok || !v.PersonCan(p.Author, policy.OfficeOwn, perms.At()) {
		return nil, fault.New(fault.Conflict, "the person who made the offer can no longer act as an owner")
	}
	theirs := *v
	theirs.Identity = session.Identity{Actor: owner.Actor(), Me: owner}
	return &theirs, nil
}

// permit checks that a person hands out, and takes away, only what they hold.
func (p *plan) permit(v *session.View) error {
	if p.needsOwner() {
		if err := v.Permit(policy.OfficeOwn, perms.At()); err != nil {
			return err
		}
	}
	for _, c := range p.Agents {
		if p.readsPolicy(c.After) && !p.readsPolicy(c.Before) && !v.Can(policy.PolicyRead, perms.At()) {
			return fault.New(fault.Forbidden, "this lets %s read the policy's repository, so it takes %s in the whole office", c.Slug, policy.PolicyRead).
				Advise("Ask an admin to merge it.").Because("not_held")
		}
		if gainsRepos(c) && !v.Can(policy.PolicyMerge, perms.At()) {
			return fault.New(fault.Forbidden, "this gives %s a repository, which belongs to no department, so it takes %s in the whole office", c.Slug, policy.PolicyMerge).
				Advise("Ask an office-wide approver to merge it.").Because("not_held")
		}
		for _, capability := range c.Gained() {
			if scope, wakes := policy.WakeScope(capability); wakes && !v.Can(policy.AgentChat, p.targetOf(scope)) {
				return fault.New(fault.Forbidden, "this lets %s wake others, so it takes %s on %s %s, which takes the role %s",
					c.Slug, policy.AgentChat, scope.Kind, scope.ID, policy.Member)
			}
		}
	}
	if p.File != policy.AccessFile {
		return nil
	}
	for _, g := range slices.Concat(p.grants(), p.switched()) {
		if held, _ := g.in.RolePermissions(g.Role); g.Live(v.Now()) {
			if err := p.covers(v, held, g.Scope, g.Until, "the role "+g.String()+" of "+g.subject); err != nil {
				return err
			}
		}
	}
	before, after := p.before.WrittenAccess(), p.after.WrittenAccess()
	for _, role := range slices.Concat(before.Roles(), after.Roles()) {
		was, _ := before.RolePermissions(role.Name)
		is, _ := after.RolePermissions(role.Name)
		if err := p.covers(v, slices.Concat(without(was, is), without(is, was)), perms.Scope{}, time.Time{}, "the definition of the role "+role.Name); err != nil {
			return err
		}
	}
	return nil
}

// readsPolicy reports whether git gives an agent, which may be nil, all of the policy.
func (p *plan) readsPolicy(a *policy.Agent) bool {
	return a != nil && slices.ContainsFunc(slices.Concat(a.ReadRepos, a.WriteRepos), p.after.Office.Forge.IsPolicyRepo)
}

// gainsRepos reports whether a change lets an agent read or write a repository that it could not.
func gainsRepos(c policy.AgentChange) bool {
	was, is := cmp.Or(c.Before, &policy.Agent{}), cmp.Or(c.After, &policy.Agent{})
	return len(without(is.WriteRepos, was.WriteRepos))+len(without(is.ReadRepos, slices.Concat(was.ReadRepos, was.WriteRepos))) > 0
}

func without[T comparable](all, others []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(x T) bool { return slices.Contains(others, x) })
}

// switched returns the grants of those whom the plan disables or enables.
func (p *plan) switched() (changes []grantChange) {
	after := p.after.WrittenAccess()
	_, touched := p.before.TouchedPeople(p.after)
	for _, s := range touched {
		if was, ok := p.before.WrittenAccess().Subject(s.ID); ok && was.Disabled != s.Disabled {
			for _, g := range s.Grants {
				changes = append(changes, grantChange{g, s.ID, !s.Disabled, after})
			}
		}
	}
	return changes
}

func (p *plan) targetOf(scope perms.Scope) perms.Target {
	if a, ok := p.before.Agent(scope.ID); ok && scope.Kind == policy.AgentKind {
		return a.Target()
	}
	return perms.At(scope)
}

func (p *plan) covers(v *session.View, held []perms.Permission, scope perms.Scope, until time.Time, what string) error {
	for _, perm := range held {
		if !v.Policy.Access.Covers(v.Me.Handle, perm, p.targetOf(scope), until, v.Now()) {
			return fault.New(fault.Forbidden, "this changes %s, so you must hold %s there for at least as long, which takes the role %s",
				what, perm, v.Policy.Catalog().LeastRole(perm)).Advise("Ask an owner to merge it.").Because("not_held")
		}
	}
	return nil
}

// needsOwner reports whether the plan changes one of the owner's keys, or what
// runs outside a sandbox. Retiring an agent that has such a key does neither.
func (p *plan) needsOwner() bool {
	if dir, _ := policy.Locate(p.File); p.After == nil || p.File == policy.AccessFile || dir == policy.SkillsDir {
		return false
	}
	var before, after map[string]any
	if yamlfile.Read(p.File, p.Before, func(root yamlfile.Value) { before = members(root) }) != nil ||
		yamlfile.Read(p.File, p.After, func(root yamlfile.Value) { after = members(root) }) != nil {
		return true
	}
	newRuntime := func(c policy.AgentChange) bool { return c.Before != nil && c.Before.Runtime != c.After.Runtime }
	return slices.ContainsFunc(ownerKeys, func(key string) bool { return !reflect.DeepEqual(before[key], after[key]) }) ||
		after["sandbox"] != nil && slices.ContainsFunc(p.Agents, newRuntime)
}

// members returns a mapping as the policy reads it. Any other reader of YAML
// would miss some changes, such as one from the argument 1.10 to 1.1.
func members(v yamlfile.Value) map[string]any {
	all := map[string]any{}
	for _, e := range v.Entries() {
		all[e.Key] = spelled(e.Value)
	}
	return all
}

func spelled(v yamlfile.Value) any {
	switch {
	case v.IsMapping():
		return members(v)
	case v.IsList():
		var items []any
		for _, item := range v.List() {
			items = append(items, spelled(item))
		}
		return items
	}
	return v.Text()
}

// keepsAnOwner adds to the file's own rule that the owner who remains is not suspended.
func (p *plan) keepsAnOwner(v *session.View) error {
	active := func(email string) bool {
		account, known := people.Find(v, people.Human, email)
		return !known || !account.Stopped
	}
	if p.File == policy.AccessFile && !slices.ContainsFunc(p.after.Owners(), active) {
		return fault.New(fault.Conflict, "this would leave only owners who are suspended").Advise("Lift an owner's suspension first.")
	}
	return nil
}

// Awaits reports whether a proposal is open, and is the actor's to merge or
// confirm. It is the cheap part of [MayMerge].
func Awaits(v *session.View, p *Proposal) bool {
	_, err := granterOf(v, p)
	return p.Status == Open && err == nil
}
