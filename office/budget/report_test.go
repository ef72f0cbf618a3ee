package budget_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// plainReport adds up, one by one, the charges of a day that the reader may see.
func plainReport(v *session.View, charges []*budget.Reservation, date string) budget.Day {
	day := budget.Day{Date: date, Agents: []budget.Share{}, Departments: []budget.Share{}, Models: []budget.Share{}}
	add := func(shares *[]budget.Share, name string, amount money.USD) {
		if i := slices.IndexFunc(*shares, func(s budget.Share) bool { return s.Name == name }); i >= 0 {
			(*shares)[i].Spend += amount
		} else {
			*shares = append(*shares, budget.Share{Name: name, Spend: amount})
		}
		slices.SortFunc(*shares, func(a, b budget.Share) int { return cmp.Compare(b.Spend, a.Spend) })
	}
	for _, c := range charges {
		if c.Day != date || !v.Can(policy.AgentRead, v.TargetOf(c.Agent)) {
			continue
		}
		day.Spend += c.Amount
		add(&day.Agents, people.Handle(v, c.Agent), c.Amount)
		add(&day.Models, c.Model, c.Amount)
		if now, ok := v.AgentByID(c.Agent); ok && now.Department == c.Department || v.Can(policy.AgentRead, perms.At(policy.DepartmentScope(c.Department))) {
			add(&day.Departments, c.Department, c.Amount)
		}
	}
	day.Agents = day.Agents[:min(len(day.Agents), 10)]
	return day
}

func TestTheReportIsThePlainSumAsAgentsMoveAndLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		somewhere := func() string {
			return officetest.Agent("A", []string{"engineering", "engineering", "sales", "legal"}[random.IntN(4)], policy.RuntimeDemo)
		}
		files := map[string]string{policy.AccessFile: officetest.DefaultFiles[policy.AccessFile] +
			"  - {email: mixed@example.com, roles: [{role: lead, department: sales}, {role: member, agent: a0}, {role: lead, agent: a0}, {role: lead, agent: a1}]}\n"}
		var slugs []string
		for i := range 30 {
			slugs = append(slugs, fmt.Sprint("a", i))
			files[policy.AgentFile(slugs[i])] = somewhere()
		}
		o := officetest.New(t, officetest.Options{Files: files})
		var charges []*budget.Reservation
		for round := range 16 {
			o.WritePolicy(policy.AgentFile(slugs[random.IntN(1+round%2*len(slugs)/2+1)]), somewhere())
			if round%4 == 3 {
				o.WritePolicy(policy.AgentFile(slugs[len(slugs)-1]), "")
				slugs = slugs[:len(slugs)-1]
				time.Sleep(24 * time.Hour)
			}
			require.NoError(t, o.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
				tx.Store.Bookkeeping()
				for range 30 {
					a, _ := tx.Agent(slugs[random.IntN(len(slugs))])
					r := &budget.Reservation{Model: fmt.Sprint("local/m", random.IntN(3)), Amount: money.USD(1 + random.IntN(100_000))}
					require.NoError(t, budget.Reserve(tx, a, r))
					budget.Settle(tx, r, r.Amount)
					charges = append(charges, r)
				}
				for _, email := range []string{officetest.Owner, officetest.EngineeringLead, "mixed@example.com"} {
					me, _ := tx.Account(email)
					v := tx.As(session.Identity{Me: me}).View
					for _, day := range budget.Report(v, v.Units(policy.AgentRead, ""), 3) {
						require.Equal(t, plainReport(v, charges, day.Date), day, "%s in round %d", email, round)
					}
				}
				return nil
			}))
		}
	})
}
