package proposals

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// maxSentences bounds a review's lists. The diff is always whole.
const maxSentences = 100

type sentences struct {
	list     []string
	unlisted int
}

func (s *sentences) add(format string, args ...any) {
	if len(s.list) == maxSentences {
		s.unlisted++
		return
	}
	s.list = append(s.list, fmt.Sprintf(format, args...))
}

func (s *sentences) all() []string {
	if s.unlisted > 0 {
		return append(s.list, fmt.Sprintf("There are %d more effects than these.", s.unlisted))
	}
	return s.list
}

// keyWords puts the keys of a policy file in words, for a title.
var keyWords = strings.NewReplacer(
	"budget_usd_per_day", "daily budget", "read_repos", "repositories to read", "write_repos", "repositories to write", "_", " ", ".", " ")

// traits are the parts of an agent that a review puts in words.
var traits = []struct {
	name string
	of   func(*policy.Agent) string
}{
	{"name", func(a *policy.Agent) string { return fmt.Sprintf("%q", a.Name) }},
	{"role", func(a *policy.Agent) string { return a.Role }},
	{"department", func(a *policy.Agent) string { return a.Department }},
	{"manager", func(a *policy.Agent) string { return a.Manager }},
	{"daily budget", func(a *policy.Agent) string { return a.Budget.String() }},
	{"runtime", func(a *policy.Agent) string { return a.Runtime }},
	{"model", func(a *policy.Agent) string { return a.Model }},
	{"fallback model", func(a *policy.Agent) string { return a.FallbackModel }},
	{"autonomy", func(a *policy.Agent) string { return string(a.Autonomy) }},
	{"skills", func(a *policy.Agent) string { return strings.Join(a.Skills, ", ") }},
	{"repositories to read", func(a *policy.Agent) string { return strings.Join(a.ReadRepos, ", ") }},
	{"repositories to write", func(a *policy.Agent) string { return strings.Join(a.WriteRepos, ", ") }},
	{"command", func(a *policy.Agent) string { return strings.Trim(fmt.Sprintf("%q", a.Command), "[]") }},
	{"limits", func(a *policy.Agent) string {
		l := a.Limits
		return fmt.Sprintf("%d turns, %s tokens and %s minutes a run, %s runs a day",
			l.Turns, humanize.Comma(int64(l.Tokens)), humanize.Ftoa(l.Duration.Minutes()), humanize.Comma(int64(l.RunsPerDay)))
	}},
}

// effects says what changes for agents and for the office.
func (p *plan) effects() []string {
	var s sentences
	p.describeOffice(&s)
	for _, c := range p.Agents {
		switch {
		case c.After == nil:
			s.add("%s is retired for good. Its keys, runs, requests and schedules end, and its records stay.", c.Slug)
		case c.Before == nil:
			p.describeHire(&s, c)
		default:
			p.describeChange(&s, c)
		}
	}
	return s.all()
}

func (p *plan) describeOffice(s *sentences) {
	was, is := p.before.Office, p.after.Office
	if was.Budget != is.Budget {
		s.add("The office's daily budget changes from %s to %s.", was.Budget, is.Budget)
	}
	if was.TwoPerson != is.TwoPerson {
		s.add("two_person changes to %t: it stops admins and owners from approving what they set off.", is.TwoPerson)
	}
	if dir, name := policy.Locate(p.File); dir == policy.SkillsDir {
		for _, a := range p.after.Agents() {
			if slices.Contains(a.Skills, name) {
				s.add("%s gets the new text of the skill %s.", a.Slug, name)
			}
		}
	}
}

func (p *plan) describeHire(s *sentences, c policy.AgentChange) {
	s.add("%s joins the office.", c.Slug)
	for _, t := range traits {
		if value := t.of(c.After); value != "" {
			s.add("Its %s: %s.", t.name, value)
		}
	}
	s.add("It can: %s.", p.abilities(c.Gained()))
	if c.After.Charter != "" {
		s.add("Its charter: %q", text.OneLine(c.After.Charter))
	}
}

func (p *plan) describeChange(s *sentences, c policy.AgentChange) {
	for _, t := range traits {
		if was, is := t.of(c.Before), t.of(c.After); was != is {
			s.add("The %s of %s: %s, in place of %s.", t.name, c.Slug, cmp.Or(is, "none"), cmp.Or(was, "none"))
		}
	}
	if gained := c.Gained(); len(gained) > 0 {
		s.add("%s can then: %s.", c.Slug, p.abilities(gained))
	}
	if lost := c.Lost(); len(lost) > 0 {
		s.add("%s can no longer: %s.", c.Slug, p.abilities(lost))
	}
	if c.Before.Charter != c.After.Charter {
		s.add("%s gets another charter.", c.Slug)
	}
}

func (p *plan) abilities(names []perms.Permission) string {
	return phrases(names, func(name perms.Permission) string {
		c, _ := p.after.Capability(name)
		return c.Description
	})
}

func phrases(names []perms.Permission, describe func(perms.Permission) string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		text := []rune(cmp.Or(describe(name), string(name)))
		parts[i] = strings.ToLower(string(text[0])) + string(text[1:])
	}
	return strings.Join(parts, "; ")
}

// access says what changes for people.
func (p *plan) access() []string {
	var s sentences
	for _, who := range p.before.Leavers(p.after) {
		if _, person := p.before.Access.Subject(who); person {
			s.add("%s leaves for good. Their tokens end, and their records stay.", who)
		}
	}
	for _, g := range p.grants() {
		if g.gained {
			s.add("%s gets the role %s.", g.subject, g.Grant)
		} else {
			s.add("%s loses the role %s.", g.subject, g.Grant)
		}
	}
	specs := p.after.Catalog().Permissions()
	describe := func(name perms.Permission) string {
		return specs[slices.IndexFunc(specs, func(spec perms.PermissionSpec) bool { return spec.Name == name })].Description
	}
	for _, c := range p.People {
		what := phrases(c.Permissions, describe)
		// With one placeholder for a permission, the change words its own place and time.
		c.Permissions = []perms.Permission{"this"}
		s.add("%s: %s.", c, what)
	}
	return s.all()
}

// Next says what is left to do about a proposal, as the actor sees it.
func Next(v *session.View, p *Proposal) string {
	switch {
	case p.Status == Merged:
		return "The change is in force."
	case !p.Pending():
		return "Nothing was changed."
	case p.mergedThere(v):
		return onForge(v, p)
	case p.Kind == KindHandover:
		return "Nothing changes until " + p.Subject + " confirms, on the web pages or with the admin tool ownership_confirm."
	}
	who := "An admin"
	if len(p.Places) > 0 {
		who = "An approver for " + p.Places[0].Department
	}
	if len(p.Places) > 1 {
		who += " and " + p.Places[1].Department
	}
	if v.IsHuman() && entitled(v, p) == nil {
		who = "You"
	} else if p.setOffBy(v) {
		who += " other than you"
	}
	return strings.TrimSpace(fmt.Sprintf("Nothing changes until it is merged. %s can review and merge it on the web pages, with the admin tool proposal_merge, "+
		"or on the office's machine with: officed policy merge --dir DIR --as EMAIL %s\n%s", who, p.ID, onForge(v, p)))
}

// page is the address of a proposal's page in an office at base.
func page(base string, p *Proposal) string { return base + "/proposals/" + string(p.ID) }

// URL is the address of a proposal's pull request, or else its page.
func URL(base string, p *Proposal) string {
	if p.Pull != nil && p.Pull.URL != "" {
		return p.Pull.URL
	}
	return page(base, p)
}
