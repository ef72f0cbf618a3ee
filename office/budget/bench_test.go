package budget_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// BenchmarkReport reads the whole office's spend, as agents and requests grow.
func BenchmarkReport(b *testing.B) {
	for _, agents := range []int{10, 1000} {
		requests := 100 * agents
		b.Run(fmt.Sprintf("agents=%d/requests=%d", agents, requests), func(b *testing.B) {
			files := map[string]string{}
			for i := range agents {
				files[fmt.Sprintf("agents/a%d.yaml", i)] = officetest.Agent("A", fmt.Sprint("d", i%10), policy.RuntimeDemo)
			}
			o := officetest.New(b, officetest.Options{Files: files})
			require.NoError(b, o.Office.Store.Update(b.Context(), "bench", func(tx *session.Tx) error {
				tx.Store.Bookkeeping()
				for i := range requests {
					a, _ := tx.Agent(fmt.Sprint("a", i%agents))
					r := &budget.Reservation{Model: fmt.Sprint("local/m", i%3), Amount: money.USD(1 + i%97)}
					if err := budget.Reserve(tx, a, r); err != nil {
						return err
					}
					budget.Settle(tx, r, r.Amount)
				}
				return nil
			}))
			for b.Loop() {
				require.Len(b, o.As(officetest.Viewer).Must("spend_report", nil).At("days.29.agents"), 10)
			}
		})
	}
}
