package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/tools/admin"
)

// maxDiffBytes bounds the markup of the diff on a page.
const maxDiffBytes = 80 << 10

type proposalsPage struct {
	admin.List[admin.Proposal]
	Status string
}

type proposalPage struct {
	admin.ProposalDetail
	// Offered is set if it offers the viewer the office.
	Offered bool
	Lines   []diffLine
	// Unshown counts the lines of the diff beyond Lines.
	Unshown int
}

// Changes returns what changes for agents and the office.
func (p proposalPage) Changes() []statement { return statements(p.Effects) }

// Gains returns what changes for people.
func (p proposalPage) Gains() []statement { return statements(p.Access) }

// statement is a sentence of a review, laid out: a lead, and what it lists.
type statement struct {
	Lead  string
	Parts []string
}

func statements(sentences []string) (all []statement) {
	for _, s := range sentences {
		lead, rest, lists := strings.Cut(s, ": ")
		st := statement{Lead: lead}
		if trait, ok := strings.CutPrefix(lead, "Its "); ok && lists {
			st.Lead = capital(trait)
		}
		rest = strings.TrimSuffix(rest, ".")
		if own, err := strconv.Unquote(rest); err == nil && !strings.Contains(rest, `\`) {
			st.Parts = []string{own}
		} else if strings.HasPrefix(rest, `"`) { // someone's own text, whose escapes stay
			st.Parts = []string{rest}
		} else if lists {
			st.Parts = strings.Split(rest, "; ")
		}
		all = append(all, st)
	}
	return all
}

type diffLine struct{ Class, Text string }

var diffClasses = map[byte]string{'+': "added", '-': "removed", '@': "hunk"}

func diffLines(diff string) (lines []diffLine, unshown int) {
	const markup = 32
	room := maxDiffBytes
	_, hunks, _ := strings.Cut(diff, "\n@@") // after the names of the files
	if hunks == "" {
		return nil, 0
	}
	for line := range strings.Lines("@@" + hunks) {
		if room -= markup + len(htmlf("%s", line)); room < 0 {
			unshown++
		} else {
			lines = append(lines, diffLine{diffClasses[line[0]], strings.TrimSuffix(line, "\n")})
		}
	}
	return lines, unshown
}

// landed is the After of a form that proposes a change and may merge it at
// once. It leads to the proposal unless that is merged.
func landed(done string, then func(admin.Proposed) string) func(any) (string, string) {
	return func(out any) (string, string) {
		p := out.(admin.Proposed)
		if p.Status == proposals.Merged {
			return then(p), done
		}
		return "/proposals/" + string(p.ID), "The change is proposed, and waits to be merged."
	}
}

func (s *Site) proposalRoutes() {
	s.page("/proposals", "proposals", func(v *view) any {
		v.Title = "Proposals"
		v.Watch(proposals.Topic)
		status := cmp.Or(v.Query("status"), string(proposals.Open))
		return proposalsPage{read[admin.List[admin.Proposal]](v, "admin.proposals_list", args{"status": status, "limit": rowsPerPage, "cursor": v.Query("cursor")}), status}
	})
	s.page("/proposals/{id}", "proposal", loadProposal)
	s.form("/proposals/{id}/merge", action{Tool: "admin.proposal_merge", Done: "The proposal is {status}."})
	s.form("/proposals/{id}/close", action{Tool: "admin.proposal_close", Done: "The proposal is closed."})
	s.form("/proposals/{id}/confirm", action{Tool: "admin.ownership_confirm", After: func(out any) (string, string) {
		if out.(admin.Proposed).Status == proposals.Merged {
			return "/people", "You own the office now."
		}
		return "/inbox", "You have declined the offer."
	}})
}

func loadProposal(v *view) any {
	v.Watch(proposals.Topic)
	detail, err := ask[admin.ProposalDetail](v, "admin.proposal_get", args{"id": v.Param("id")})
	p := proposalPage{ProposalDetail: detail}
	// Whoever is offered the office need not be one who may see proposals.
	if err != nil || p.Kind == proposals.KindHandover {
		offers := read[admin.List[admin.Proposed]](v, "admin.ownership_offers", nil).Items
		if i := slices.IndexFunc(offers, func(o admin.Proposed) bool { return string(o.ID) == v.Param("id") }); i >= 0 {
			p.Proposed, p.Offered, err = offers[i], true, nil
		}
	}
	v.Fail(err)
	v.Title = p.Title
	p.Lines, p.Unshown = diffLines(p.Diff)
	return p
}
