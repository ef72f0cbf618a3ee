package browser

import (
	"context"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/e2e/tsclient"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
)

func TestAFirstVisitToTheDemo(t *testing.T) {
	t.Parallel()
	officed := daemon.Build(t)
	officed.Demo()
	b := launch(t, officed.URL)
	b.follow(officed.Run("login-link", "--for", "sam@example.com"))
	b.see("Let Bo deploy")
	b.inspect("demo")

	b.open("/account")
	b.fill("name", "laptop\r")
	b.see("is not shown again")
	b.inspect("new-token")
	secret := b.text("#secret pre")
	assert.Equal(t, `claude mcp add --transport http office `+officed.URL+`/mcp/human --header "Authorization: Bearer `+secret+`"`, b.text("#command pre"))
	client := tsclient.Connect(t, tsclient.Modern, officed.URL+"/mcp/human", secret)
	assert.Equal(t, "Sample office", client.Call("office_overview", nil).Get("name").String())
	b.open("/account")
	assert.NotContains(t, b.text("main"), secret)
	b.see("last used just now")

	b.open("/agents/eli/chat")
	b.fill("message", "Please deploy.\r")
	b.see("Deploying takes approval")
	assert.Empty(t, b.value("message"))
	b.until(`document.querySelector("#sidebar [data-inbox]").innerText === "2"`)
	b.press("Inbox")
	b.press("Let Eli deploy")
	b.fill("note", "Go ahead.")
	b.press("Approve")
	b.see("The request is approved.")
	b.open("/agents/eli/chat")
	b.see("A real agent would now go ahead.")
	b.open("/approvals/windows")
	b.press("Close now")
	b.see("No open windows")

	b.press("Hire")
	b.press("Researcher")
	b.fill("name", "Finn")
	b.fill("department", "research")
	b.press("Review")
	b.press("Propose hire")
	b.see("Ready to merge")
	client.Refused("agent_get", tsclient.Args{"slug": "finn"})
	b.press("Merge")
	b.see("The proposal is merged.")
	assert.Equal(t, "research", client.Call("agent_get", tsclient.Args{"slug": "finn"}).Get("department").String())

	b.press("Ledger")
	b.press("Verify")
	b.see("The ledger is intact.")

	b.press("Sign out")
	b.see("You are signed out.")
	b.open("/agents")
	assert.Equal(t, "/login?next=%2Fagents", b.path())
}

// dictated streams each piece that it is given, and replies with them all.
type dictated chan string

func (d dictated) Run(ctx context.Context, job *runs.Job) (reply string, _ error) {
	for {
		select {
		case piece, more := <-d:
			if !more {
				return reply, nil
			}
			job.Stream(piece)
			reply += piece
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func TestAReplyStreamsInAroundWhatIsTyped(t *testing.T) {
	t.Parallel()
	o, pieces := newOffice(t, false), make(dictated)
	o.Restart(func(c *officed.Config) { c.Runners[policy.RuntimeModel] = pieces })
	b := o.signIn(owner)
	b.open("/agents/ada/chat")
	b.fill("message", "Hello\r")
	b.see("Answering")
	b.fill("message", "half a thou")
	pieces <- "One, "
	b.see("One,")
	pieces <- "two <script>alert(1)</script> ![chart](http://127.0.0.1:1/a.png)"
	b.see("two <script>alert(1)</script> Image: chart")
	close(pieces)
	b.until(`!document.body.innerText.includes("Answering")`)

	assert.Equal(t, 1, strings.Count(b.text("#messages"), "One, two"))
	assert.Equal(t, "half a thou", b.value("message"))
	assert.Equal(t, "message", eval[string](b, "document.activeElement.name"))
	assert.Zero(t, eval[int](b, "document.images.length"))
}

func TestForms(t *testing.T) {
	t.Parallel()
	o := newOffice(t, false)
	b := o.signIn(departmentApprover)

	t.Run("keep what was typed", func(t *testing.T) {
		b := b.in(t)
		b.open("/chats")
		b.fill("title", "Launch")
		b.press("Ada")
		b.fill("members", "nobody\r")
		b.until(`document.querySelector("[role=alert]")`)
		b.inspect("form-error")
		assert.Equal(t, "Launch", b.value("title"))
		b.fill("members", "owner@example.com\r")
		b.see("Members")
		assert.Contains(t, b.text("main"), "@ada")
	})

	t.Run("ask before a kill", func(t *testing.T) {
		b := b.in(t)
		run := o.As(owner).Must("agent_chat", args{"slug": "ada", "message": "Take your time."}).Text("run_id")
		b.open("/runs/" + run)
		b.press("Kill run")
		b.press("Cancel")
		require.Empty(t, o.Entries("web.admin.run_kill"))
		b.press("Kill run")
		b.until(`document.querySelector("dialog[open]")`)
		b.press("Kill run")
		b.see("Killed")
	})

	t.Run("set a password that signs in", func(t *testing.T) {
		const password = "correct horse battery"
		b := b.in(t)
		b.open("/account")
		b.fill("password", password)
		b.fill("_again", password+"\r")
		b.see("Your password is set")
		b.press("Sign out")
		b.see("You are signed out.")
		b.open("/agents/ada")
		b.fill("email", departmentApprover)
		b.fill("password", "wrong\r")
		b.see("The email or the password is wrong.")
		b.fill("password", password+"\r")
		b.see("Charter")
		assert.Equal(t, "/agents/ada", b.path())
	})

	t.Run("go when their person is suspended", func(t *testing.T) {
		b := b.in(t)
		b.live()
		o.As(owner).Must("person_suspend", args{"email": departmentApprover})
		b.see("No password, or forgot it?")
	})
}

func TestThePhoneMenuAndTheSkipLink(t *testing.T) {
	t.Parallel()
	b := newOffice(t, false).signIn(departmentViewer)
	b.open("/")
	must(b, "tabbing", chromedp.KeyEvent("\t\r"))
	b.until(`document.activeElement.id === "main"`)
	b.look(narrow, "light")
	b.press("Menu")
	assert.Equal(t, []string{"Overview", "Inbox", "Agents", "Settings"}, eval[[]string](b, `[...document.querySelectorAll("#sidebar li")].map(li => li.innerText)`))
	b.until(`document.querySelector("#sidebar").checkVisibility()`)
}

func TestABudgetAlertIsOnEveryPageUntilItIsDismissed(t *testing.T) {
	t.Parallel()
	o := newOffice(t, false)
	o.WritePolicy("agents/ada.yaml", files["agents/ada.yaml"]+"budget_usd_per_day: 0.6\n")
	b := o.signIn(owner)
	b.open("/account")
	b.live()
	for range 3 {
		o.chat(owner, "ada", "How is it going?")
	}
	b.see("Budget alert.")
	b.open("/")
	b.inspect("budget-alert")
	b.press("Dismiss the alert")
	b.see("The alert is dismissed.")
	assert.NotContains(t, b.text("main"), "Budget alert.")
}
