package web_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	maxPageBytes = 150_000
	// departmentMember is a member of d0 alone, which has a fiftieth of the agents.
	departmentMember = "d0@example.com"
)

// everyPage lists all the pages. $name stands for the id of a record.
var everyPage = strings.Fields(`/ /inbox /agents /agents?q=a1 /agents/a0 /agents/a0/chat /agents/a0/runs /agents/a0/mail /agents/a0/vault /agents/a0/edit
	/chats /chats/$chat /runs /runs/$run /approvals /approvals/windows /approvals/$approval /account
	/hire /hire?role=engineer /hire?role=engineer&step=review&name=N&department=d0 /proposals /proposals/$proposal
	/mail /mail/new /mail/$thread /files /files?q=report /files/$file
	/people /people/roles /people/new /people/d0@example.com?can=agent.chat&on=a0 /invitations /invitations/agent
	/settings /settings/budgets /settings/notices /settings/backups /settings/sign-in /settings/policy /settings/policy/office.yaml /settings/forge /settings/feedback
	/tasks /tasks?status=todo /tasks?search=report /tasks/new /tasks/$task /settings/tasks /memory /memory/new /memory/$memory
	/agents/a0/settings /schedules /schedules/new /schedules/$job /coding /coding/connections /secrets /connections /onboarding /onboarding/review /runtime
	/ledger /ledger?target=a0 /ledger/2`)

var everyViewer = []string{officetest.Owner, departmentMember}

func TestNoPageOfALargeOfficeSendsMuch(t *testing.T) {
	t.Parallel()
	o := crowded(t, 10_000, 1000, 30)
	for _, email := range everyViewer {
		v := visitAs(t, o.Office, email)
		for _, page := range everyPage {
			if w := v.get(o.path(page)); email == officetest.Owner || w.Code != http.StatusForbidden {
				assert.Equal(t, http.StatusOK, w.Code, "%s as %s", page, email)
				assert.Less(t, w.Body.Len(), maxPageBytes, "%s as %s", page, email)
			}
		}
	}
}

// crowd is an office, and the ids of records that everyViewer sees.
type crowd struct {
	*officetest.Office
	ids map[string]string
}

func (c crowd) path(page string) string {
	return os.Expand(page, func(name string) string { return c.ids[name] })
}

// crowded returns an office of agents among whom runs and spend are spread,
// with some of every other record.
func crowded(t testing.TB, agents, total, records int) crowd {
	const batch = 2000
	files := map[string]string{
		"agents/ada.yaml": "", "agents/bo.yaml": "", "agents/far.yaml": "",
		policy.OfficeFile: "name: Acme\ndefaults: {runtime: demo}\n",
		"agents/ext.yaml": officetest.Agent("Ext", "d0", policy.RuntimeExternal) + "autonomy: unrestricted\n",
		policy.AccessFile: "humans:\n  - {email: owner@example.com, roles: [owner]}\n  - {email: d0@example.com, roles: [{role: member, department: d0}]}\n",
	}
	for i := range agents {
		files[fmt.Sprintf("agents/a%d.yaml", i)] = officetest.Agent(fmt.Sprint("A", i), fmt.Sprint("d", i%50), policy.RuntimeDemo)
	}
	for i := range records {
		files[policy.AccessFile] += fmt.Sprintf("  - {email: p%d@example.com, roles: [viewer]}\n", i)
	}
	o := officetest.New(t, officetest.Options{Files: files, Config: officed.Config{Idle: true}})
	for from := 0; from < total; from += batch {
		require.NoError(t, o.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
			for i := from; i < min(from+batch, total); i++ {
				if err := pastRun(o, tx, i%agents, i < agents); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	c := crowd{o, map[string]string{}}
	c.addRecords(records)
	return c
}

func (c crowd) addRecords(n int) {
	type args = officetest.Args
	owner, ext := c.As(officetest.Owner), c.As("ext")
	for i := range n {
		title := fmt.Sprint("Report ", i)
		c.ids["file"] = owner.Must("files_text", args{"name": title, "text": "All is well."}).Text("id")
		c.ids["thread"] = ext.Must("mail_send", args{"to": everyViewer, "subject": title, "body": "All is well."}).Text("threadId")
		owner.Must("mail_send", args{"to": "a0", "subject": title, "body": "How is it going?"})
		c.ids["task"] = owner.Must("create_task", args{"title": title, "agentId": "a0"}).Text("taskId")
		c.ids["memory"] = owner.Must("create_memory", args{"title": title, "content": "All is well.", "activate": true}).Text("memoryId")
		c.ids["job"] = owner.Must("create_scheduled_job", args{"agentId": "a0", "prompt": title, "cron": "@yearly"}).Text("jobId")
		owner.Must("set_workspace_secret", args{"name": fmt.Sprint("URL_", i), "value": fmt.Sprint("not-for-pages-", i)})
		if i < 10 { // an agent's allowances are small
			c.ids["approval"] = ext.Must("approval_request", args{"title": title}).Text("approvalId")
			ext.Must("feedback_send", args{"message": title})
		}
	}
	c.ids["run"] = owner.Must("agent_chat", args{"slug": "a0", "message": "Hello"}).Text("run_id")
	c.ids["chat"] = owner.Must("chat_create", args{"title": "Release", "members": []string{"a0", departmentMember}}).Text("id")
	c.ids["proposal"] = owner.Must("hire_propose", args{"role": "engineer", "name": "New", "department": "d0"}).Text("id")
}

func pastRun(o *officetest.Office, tx *session.Tx, n int, spends bool) error {
	agent, _ := tx.Agent(fmt.Sprint("a", n))
	run, err := o.Office.Runs.Wake(tx, runs.Wake{Agent: agent, Thread: session.Thread{Kind: "test", ID: "t"}, Cause: runs.Cause{Kind: "test"}, Text: "Go"})
	if err != nil {
		return err
	}
	if spends {
		r := &budget.Reservation{Model: "local/m", Amount: 100}
		if err := budget.Reserve(tx, agent, r); err != nil {
			return err
		}
		budget.Settle(tx, r, r.Amount)
	}
	return o.Office.Runs.Kill(tx, run)
}
