package web

import (
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/platform"
)

// rowsPerPage is the length of a page of a table.
const rowsPerPage = 25

type agentsPage struct {
	admin.Staff
	Drafts []platform.Employee
}

type deskPage struct {
	Agent human.Desk
	Spend *spendView
	// Lendable are the capabilities that a window could open.
	Lendable []option
	Windows  admin.List[admin.Window]
}

func (s *Site) agentRoutes() {
	s.page("/agents", "agents", func(v *view) any {
		v.Title = "Agents"
		v.Watch(ledger.TopicEntries)
		return agentsPage{read[admin.Staff](v, "admin.agents_find",
			args{"department": v.Query("department"), "text": v.Query("q"), "limit": rowsPerPage, "cursor": v.Query("cursor")}), readDrafts(v)}
	})
	s.page("/agents/{slug}", "desk", loadDesk)
	s.form("/agents/{slug}/pause", action{Tool: "admin.agent_pause", Done: "The agent is paused."})
	s.form("/agents/{slug}/resume", action{Tool: "admin.agent_resume", Done: "The agent is back at work."})
	s.form("/agents/{slug}/retire", action{Tool: "admin.agent_retire", Then: "/proposals/{id}", Done: "The retirement is proposed."})
	s.form("/agents/{slug}/windows", action{Tool: "admin.window_request", Then: "/approvals/{id}", Done: "The request is filed."})
}

// readAgent reads the agent that the page's path names, for the template agent-head.
func readAgent(v *view) human.Desk {
	agent := read[human.Desk](v, "human.agent_get", args{"slug": v.Param("slug")})
	v.Title = agent.Name
	v.Watch(ledger.TopicEntries)
	return agent
}

func loadDesk(v *view) any {
	p := deskPage{Agent: readAgent(v)}
	slug, department := p.Agent.Slug, p.Agent.Department
	p.Spend = readSpend(v, slug, "model")
	if v.CanOn(policy.ApprovalRead, slug, department) {
		p.Windows = read[admin.List[admin.Window]](v, "admin.windows_list", args{"agent": slug, "limit": rowsPerPage})
	}
	if v.CanOn(policy.ApprovalRequest, slug, department) {
		for _, c := range read[admin.List[admin.Capability]](v, "admin.capabilities_list", args{"slug": slug}).Items {
			if !c.Held {
				p.Lendable = append(p.Lendable, option{Value: string(c.Name), Label: c.Description})
			}
		}
	}
	return p
}
