package permsbench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	departments        = 50
	agents             = 500
	roles              = 4
	permissionsPerRole = 5
	permissions        = roles * permissionsPerRole

	everywhere = "*"
)

// world is one organisation, which each engine expresses in its own terms.
// Each role has all that the one before it has, and five permissions more.
type world struct {
	people   []person
	requests []request
}

type person struct {
	email  string
	grants []grant
}

// grant gives a role on a department, on an agent, or everywhere.
type grant struct {
	role  int
	scope string
}

// request asks whether a person may use a permission on an agent.
type request struct {
	email             string
	permission, agent int
	allowed           bool
}

func roleName(i int) string         { return fmt.Sprint("role", i) }
func permissionName(i int) string   { return fmt.Sprint("tool.permission", i) }
func agentName(i int) string        { return fmt.Sprint("agent", i) }
func departmentOf(agent int) string { return fmt.Sprint("department", agent%departments) }
func leastRole(permission int) int  { return permission / permissionsPerRole }

// scopesOf returns the scopes on which a grant reaches an agent.
func scopesOf(agent int) []string { return []string{departmentOf(agent), agentName(agent), everywhere} }

// newWorld gives everyone a role in a department, one in five a role on an
// agent, and one in ten a role everywhere. Requests come from people at random,
// and half are about an agent of their own department.
func newWorld(people int) *world {
	random := rand.New(rand.NewPCG(1, 2))
	w := &world{}
	for i := range people {
		p := person{fmt.Sprintf("person%d@example.com", i), []grant{{random.IntN(roles), departmentOf(i)}}}
		if random.IntN(5) == 0 {
			p.grants = append(p.grants, grant{random.IntN(roles), agentName(random.IntN(agents))})
		}
		if random.IntN(10) == 0 {
			p.grants = append(p.grants, grant{random.IntN(roles), everywhere})
		}
		w.people = append(w.people, p)
	}
	for range max(people, 20_000) {
		i := random.IntN(people)
		r := request{email: strings.Clone(w.people[i].email), permission: random.IntN(permissions), agent: random.IntN(agents)}
		if random.IntN(2) == 0 {
			r.agent += i%departments - r.agent%departments
		}
		r.allowed = slices.ContainsFunc(w.people[i].grants, func(g grant) bool {
			return g.role >= leastRole(r.permission) && slices.Contains(scopesOf(r.agent), g.scope)
		})
		w.requests = append(w.requests, r)
	}
	return w
}

// table returns f(0) to f(n-1), so that no engine formats a name while it is timed.
func table[T any](n int, f func(int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}
