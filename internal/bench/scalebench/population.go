package scalebench

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/officed/officed/office/policy"
)

const (
	owner = "owner@example.com"
	// settings are office.yaml.
	settings = "name: Acme\nbudget_usd_per_day: 5000\ndefaults: {runtime: demo}\n"
)

// castNames are those who make the calls. The head approves for the largest
// department, and the narrow one for a department of two agents.
var castNames = []string{"owner", "head", "narrow"}

// size says how much an office holds.
type size struct {
	Agents, People, Runs, Entries int
	// Core and Crowd multiply the two numbers of each "repeat" in the script of records.
	Core, Crowd float64
}

// population is who is in an office. Each team is a cast: a person, an agent on
// the demo runtime and an external one, in one department.
type population struct {
	files policy.Files
	// teams start with those of castNames.
	teams []vars
}

// firstDepartment is how many teams the head's department has in any office: enough to fill a page of agents.
const firstDepartment = 52

func populate(s size) population {
	rng := rand.New(rand.NewPCG(1, 1))
	departments := rand.NewZipf(rng, 1.1, 2, 199)
	p := population{files: policy.Files{policy.OfficeFile: []byte(settings)}}
	var access strings.Builder
	access.WriteString("humans:\n")
	for i := range s.Agents / 2 {
		// The letter spreads each department over the order of slugs.
		slug := fmt.Sprintf("%c%d", 'a'+rng.IntN(26), i)
		team := vars{"person": slug + "@example.com", "agent": slug + "-in", "ext": slug + "-ex", "department": "d0"}
		if i == 2 {
			team["department"] = "narrow"
		} else if i > firstDepartment {
			team["department"] = fmt.Sprint("d", departments.Uint64())
		}
		role := fmt.Sprintf("{role: approver, department: %s}", team["department"])
		if i == 0 {
			team["person"], role = owner, "owner"
		}
		fmt.Fprintf(&access, "  - email: %s\n    name: Person %d\n    roles: [%s]\n", team["person"], i, role)
		const agent = "name: Agent %s\nrole: engineer\ndepartment: %s\nmanager: %s\nruntime: %s\nautonomy: %s\nlimits: {runs_per_day: 1000000}\n"
		p.files[policy.AgentFile(team["agent"])] = fmt.Appendf(nil, agent, team["agent"], team["department"], team["person"], policy.RuntimeDemo, "balanced")
		p.files[policy.AgentFile(team["ext"])] = fmt.Appendf(nil, agent, team["ext"], team["department"], team["person"], policy.RuntimeExternal, "unrestricted")
		p.teams = append(p.teams, team)
	}
	for i := len(p.teams); i < s.People; i++ {
		team := p.teams[3+rng.IntN(len(p.teams)-3)]
		roles := []string{"viewer", "{role: member, agent: " + team["agent"] + "}", "viewer, {role: lead, department: " + team["department"] + "}", "member"}
		fmt.Fprintf(&access, "  - email: %c%d@example.com\n    name: Person %[2]d\n    roles: [%s]\n", 'a'+rng.IntN(26), i, roles[rng.IntN(len(roles))])
	}
	p.files[policy.AccessFile] = []byte(access.String())
	return p
}

// drawer returns a function that picks teams, a few often and most seldom. The
// owner's and the head's are the busiest. It never picks the narrow one, whose
// records so lie behind all of the crowd's.
func (p population) drawer() func() vars {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(2, 2)), 1.05, 2, uint64(len(p.teams)-2)) //nolint:gosec // there are teams
	return func() vars {
		i := zipf.Uint64()
		if i >= 2 {
			i++
		}
		return p.teams[i]
	}
}
