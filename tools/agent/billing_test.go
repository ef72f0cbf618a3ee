package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/agent"
)

func TestBillingShowsSpendStorageAndApprovedMail(t *testing.T) {
	o := officetest.New(t, officetest.Options{Files: map[string]string{
		policy.OfficeFile: "name: Acme\nbudget_usd_per_day: 6\nfiles: {storage: 1 MiB}\nmail: {outbound_per_day: 9}\n" + smtptest.New(t, smtptest.Options{}).Policy(),
	}})
	require.NoError(t, o.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
		tx.Store.Bookkeeping()
		for slug, cost := range map[string]money.USD{"ext": money.Dollar, "far": 3 * money.Dollar} {
			spender, _ := tx.Agent(slug)
			r := &budget.Reservation{Model: "local/test", Amount: cost}
			if err := budget.Reserve(tx, spender, r); err != nil {
				return err
			}
			budget.Settle(tx, r, cost)
		}
		return nil
	}))
	ext := o.As("ext")
	ext.Must("files_text", officetest.Args{"target": officetest.Args{"name": "note"}, "text": "12345"})
	id := ext.Refused(tools.ApprovalRequired, "mail_send", officetest.Args{"to": []string{"kim@example.org"}, "subject": "Hi", "body": "Hello"}).ApprovalID
	assert.Zero(t, ext.Must("workplace_billing_status", nil).Value.(agent.Billing).OutboundMail.Used)
	o.As(officetest.Approver).Must("approval_decide", officetest.Args{"id": id, "approve": true})

	billing := ext.Must("workplace_billing_status", nil).Value.(agent.Billing)
	assert.Equal(t, []agent.Budget{
		{Level: budget.Agent, LimitUSD: 5 * money.Dollar, SpentUSD: money.Dollar},
		{Level: budget.Office, LimitUSD: 6 * money.Dollar, SpentUSD: 4 * money.Dollar},
	}, billing.Budgets)
	assert.Equal(t, 2*money.Dollar, billing.AvailableUSD)
	assert.Equal(t, agent.Allowance{Used: 5, Limit: 1 << 20}, billing.StorageBytes)
	assert.Equal(t, agent.Allowance{Used: 1, Limit: 9}, billing.OutboundMail)
}
