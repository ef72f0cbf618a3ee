package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// mostDepartments bounds the departments in a result.
const mostDepartments = 200

func overviewTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{inbox(o), agentsFind, capabilitiesList, runProgress(o), ledgerHealth(o)}
}

// FindInput is the input of agents_find.
type FindInput struct {
	Department string `json:"department" max:"100" doc:"Only the agents of this department."`
	Text       string `json:"text" max:"200" doc:"Only those whose slug, name or role holds this, in any letter case."`
	PageInput  `json:",embed"`
}

// Staff is the result of agents_find.
type Staff struct {
	List[Staffer] `json:",embed"`
	Total         int      `json:"total" doc:"How many agents match."`
	Departments   []string `json:"departments" doc:"The first 200 in which you may see an agent."`
}

// Staffer is an agent, and how it stands today.
type Staffer struct {
	Slug       string    `json:"slug"`
	Name       string    `json:"name"`
	Role       string    `json:"role"`
	Department string    `json:"department"`
	Manager    string    `json:"manager"`
	State      string    `json:"state" doc:"paused, working, over_budget or idle."`
	Spent      money.USD `json:"spend_today_usd"`
	Limit      money.USD `json:"budget_today_usd" doc:"With today's raises."`
}

var agentsFind = kit.Tool[FindInput, Staff]{
	Name:        "agents_find",
	Title:       "Find agents",
	Description: "Lists agents by department or by a part of their name, with what each does and has spent today.",
	Permission:  policy.OfficeRead,
	Target:      kit.Anywhere[FindInput](),
	Read: func(v *kit.View, in *FindInput) (out Staff, err error) {
		agents, all := v.Agents(policy.OfficeRead)
		if all {
			out.Departments = v.Policy.Departments()
		} else {
			for _, a := range agents {
				out.Departments = append(out.Departments, a.Department)
			}
			out.Departments = slices.Compact(out.Departments) // often all are of one
			slices.Sort(out.Departments)
			out.Departments = slices.Compact(out.Departments)
		}
		agents = in.matching(v, agents, all)
		out.Total, out.Departments = len(agents), out.Departments[:min(len(out.Departments), mostDepartments)]
		out.Items, out.NextCursor, err = session.Paginate(v,
			session.Page{Query: table.Key("find", in.Department, in.Text), Limit: in.Limit, Cursor: in.Cursor},
			v.ScanAgents(agents), func(a session.Agent) Staffer { return showStaffer(v, a) })
		return out, err
	},
}

func (in *FindInput) matching(v *kit.View, agents []*policy.Agent, all bool) (found []*policy.Agent) {
	text := strings.ToLower(strings.TrimSpace(in.Text))
	if text == "" && in.Department == "" {
		return agents
	}
	if all && text != "" {
		agents = v.Mentioning(text)
	}
	for _, a := range agents {
		if (in.Department == "" || strings.EqualFold(a.Department, in.Department)) && a.Mentions(text) {
			found = append(found, a)
		}
	}
	return found
}

func showStaffer(v *kit.View, a session.Agent) Staffer {
	standing, _ := budget.OfAgent(a.Account.ID).Standing(v)
	s := Staffer{a.Slug, a.Name, a.Role, a.Department, v.ManagerOf(a), "idle", standing.Spent, standing.Limit}
	switch {
	case a.Status() == session.Paused:
		s.State = string(session.Paused)
	case runs.RunningID(v, a.Account.ID) != "":
		s.State = "working"
	case s.Spent > 0 && s.Spent >= s.Limit:
		s.State = "over_budget"
	}
	return s
}

// Capability is something that an agent may or may not do.
type Capability struct {
	Name        perms.Permission `json:"name"`
	Description string           `json:"description"`
	Held        bool             `json:"held" doc:"The agent has it without a window."`
}

var capabilitiesList = kit.Tool[AgentInput, List[Capability]]{
	Name:        "capabilities_list",
	Title:       "List capabilities",
	Description: "Lists every capability, and says which an agent holds.",
	Permission:  policy.AgentRead,
	Target:      onAgent,
	Read: func(v *kit.View, in *AgentInput) (out List[Capability], _ error) {
		a, _ := v.Agent(in.Slug)
		for _, c := range v.Policy.Capabilities() {
			out.Items = append(out.Items, Capability{c.Name, c.Description, a.Has(c.Name)})
		}
		return out, nil
	},
}

// RunProgress is the result of run_progress.
type RunProgress struct {
	Status   runs.Status `json:"status"`
	CauseRef string      `json:"cause_ref" doc:"The id of the message or approval that woke the agent."`
	CausedBy string      `json:"caused_by,omitzero" doc:"Its author's email or slug, unless that is an agent whom you may not see."`
	Draft    string      `json:"draft,omitzero" doc:"The reply so far. Takes run.transcript.read, unless the thread is yours."`
	// Changed is closed when there is more of the draft. It is nil unless the
	// run is at work and the caller may read its reply.
	Changed <-chan struct{} `json:"-"`
	// Streams reports whether the caller may read the draft.
	Streams bool `json:"-"`
}

func runProgress(o *office.Office) kit.Declaration {
	return kit.Tool[RunInput, RunProgress]{
		Name:        "run_progress",
		Title:       "A run's progress",
		Description: "Says who woke a run, and gives what it has written of its reply so far.",
		Permission:  policy.RunRead,
		Target:      onRun,
		Read: func(v *kit.View, in *RunInput) (RunProgress, error) {
			run, _ := runs.Get(v, in.ID)
			out := RunProgress{Status: run.Status, CauseRef: run.Cause.Ref}
			if by, ok := people.Get(v, run.Cause.By); ok && (by.Kind == people.Human || v.Can(policy.OfficeRead, v.TargetOf(by.ID))) {
				out.CausedBy = by.Handle
			}
			if out.Streams = run.Status == runs.Running && o.Runs.MayReadReply(v, run); out.Streams {
				out.Draft, out.Changed = o.Runs.DraftAnywhere(v, run.ID)
			}
			return out, nil
		},
	}
}

// LedgerHealth is the result of ledger_health.
type LedgerHealth struct {
	Entries  uint64 `json:"entries"`
	Anchored uint64 `json:"anchored" doc:"How many of them the newest signed anchor vouches for."`
}

// Unanchored returns how many entries came after the newest anchor.
func (h LedgerHealth) Unanchored() uint64 { return h.Entries - h.Anchored }

func ledgerHealth(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, LedgerHealth]{
		Name:        "ledger_health",
		Title:       "The ledger's size",
		Description: "Says how many entries the ledger holds, and how many are anchored. It verifies nothing; ledger_verify does.",
		Permission:  policy.LedgerRead,
		Detached: func(*kit.View, *kit.None) (func(context.Context) (LedgerHealth, error), error) {
			return func(context.Context) (LedgerHealth, error) {
				anchored := o.Ledger.Anchored() // first, so that it is never the greater
				return LedgerHealth{o.Ledger.Head().Seq, anchored}, nil
			}, nil
		},
	}
}
