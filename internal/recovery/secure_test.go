package recovery_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools/kit"
)

// endless is a runner whose runs last until they are stopped.
type endless struct{}

func (endless) Run(ctx context.Context, _ *runs.Job) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func works(t *testing.T, o *officetest.Office, secret string) (live bool) {
	update(t, o, func(tx *session.Tx) error {
		token, _ := tokens.Lookup(tx, secret)
		live = token.Live(tx.Now())
		return nil
	})
	return live
}

func TestNothingThatWasPendingOrLentComesBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		launches, landed := 0, make(chan struct{})
		launch := kit.Tool[kit.None, kit.None]{
			Name: "launch", Description: "Launches.", Permission: policy.CapChatPost, Outside: true,
			Effect: func(*kit.Tx, *kit.None) (kit.Act[kit.None], error) {
				return func(context.Context) (kit.Finish[kit.None], error) {
					launches++
					<-landed
					return func(*kit.Tx) (kit.None, error) { return kit.None{}, nil }, nil
				}, nil
			},
		}
		o := officetest.New(t, officetest.Options{
			Files:  map[string]string{"agents/bo.yaml": officetest.Agent("Bo", "sales", "endless")},
			Config: officed.Config{Runners: map[string]runs.Runner{"endless": endless{}}, Tools: map[string][]kit.Declaration{"agent": {launch}}},
		})
		owner, approver, ext := o.As(officetest.Owner), o.As(officetest.Approver), o.As("ext")
		approve := func(id string) { approver.Must("approval_decide", args{"id": id, "approve": true}) }
		running := owner.Must("agent_chat", args{"slug": "bo", "message": "One"})
		synctest.Wait()
		owner.Must("agent_chat", args{"slug": "bo", "message": "Two", "chat_id": running.Text("chat_id")})
		approve(ext.Must("approval_request", args{"kind": "capability.window", "title": "Let me", "capability": "deploy"}).Text("approvalId"))
		pending := ext.Must("approval_request", args{"title": "May I?"}).Text("approvalId")
		approve(ext.Refused("approval_required", "launch", nil).ApprovalID)
		proof := owner.Must("invitations_create", args{"name": "Scout", "role": "assistant", "department": "sales", "manager": officetest.Owner}).Text("proof")
		owner.Must("create_scheduled_job", args{"agentId": "ada", "prompt": "Report", "cron": "@hourly", "missedFires": "run_once", "status": "active"})
		var email outbox.ID
		var link string
		update(t, o, func(tx *session.Tx) (err error) {
			email = outbox.NewLine("unattended", o.Office.Store, o.Office.Secrets, nil).Add(tx, []byte("Hello"), nil)
			person, _ := tx.Account(officetest.Member)
			link, _, err = signin.NewLink(tx, person)
			return err
		})
		synctest.Wait()
		oldKey := must.Get(o.Office.Ledger.VerifierKey(t.Context()))

		archive := take(t, o)
		close(landed)
		time.Sleep(90 * time.Minute)
		require.Len(t, o.Entries("schedule.fired"), 1)
		anchor := must.Get(o.Office.Ledger.Anchor(t.Context()))
		done := restoreOver(t, o, archive, false)
		time.Sleep(time.Minute)

		assert.Equal(t, 1, launches)
		assert.Contains(t, string(o.Entries("approval.concluded")[0].Data), "uncertain")
		assert.Empty(t, o.Entries("schedule.fired"))
		assert.Len(t, o.Entries("run.failed"), 2)
		assert.Len(t, o.Entries("capability.window.closed"), 1)
		assert.False(t, works(t, o, link) || works(t, o, o.Token(credentials.Agent, "ext")) || works(t, o, o.Token(credentials.Human, officetest.Owner)))
		update(t, o, func(tx *session.Tx) error {
			assert.True(t, runs.OfficePaused(tx))
			assert.Empty(t, tokens.All(tx))
			request, _ := approvals.Get(tx, approvals.ID(pending))
			assert.Equal(t, approvals.Cancelled, request.Status)
			delivery, _ := outbox.Get(tx, email)
			assert.Equal(t, outbox.Uncertain, delivery.Status)
			_, opens := invitations.ByProof(tx, proof)
			assert.False(t, opens)
			return nil
		})

		entry := o.Entries("ledger.restored")[0]
		assert.Equal(t, "system:cli", entry.Actor)
		assert.Contains(t, string(entry.Data), `"os_user":"sam"`)
		assert.NotEqual(t, strings.Split(oldKey, "+")[0], strings.Split(done.Key, "+")[0])
		assert.Equal(t, done.Entries+1, o.Entries("ledger.rekeyed")[0].Seq)
		assert.True(t, must.Get(o.Office.Ledger.Verify(t.Context(), ledger.VerifyOptions{Key: oldKey})).OK)

		archived := must.Get(filepath.Glob(filepath.Join(o.Dir, "anchors", "archive", "*", "latest.checkpoint")))
		require.Len(t, archived, 1)
		assert.Equal(t, string(anchor), string(must.Get(os.ReadFile(archived[0]))))
		left := must.Get(ledger.VerifyDir(t.Context(), ledger.Config{Dir: done.Aside, File: "office.db"}, ledger.VerifyOptions{Anchor: anchor}))
		assert.True(t, left.OK, left.Problem)
		assert.Equal(t, done.Entries+done.Lost, left.Entries)
	})
}

func spend(t *testing.T, o *officetest.Office, cost money.USD, settle bool) {
	update(t, o, func(tx *session.Tx) error {
		tx.Store.Bookkeeping()
		ada, _ := tx.Agent("ada")
		r := &budget.Reservation{Run: "run", Model: "local/m", Amount: cost}
		err := budget.Reserve(tx, ada, r)
		if settle {
			budget.Settle(tx, r, cost)
		}
		return err
	})
}

func TestWhatWasSpentStoppedOrTakenAwaySinceTheBackupStaysSo(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		owner := o.As(officetest.Owner)
		kept, leaked := o.Token(credentials.Admin, officetest.Owner), owner.Must("token_create", args{"kind": "human", "name": "leaked"}).Text("token")
		spend(t, o, money.Dollar, true)
		archive := take(t, o)

		time.Sleep(time.Minute)
		spend(t, o, money.Dollar/2, true)
		spend(t, o, money.Dollar/4, false)
		owner.Must("token_revoke", args{"name": "leaked"})
		owner.Must("person_suspend", args{"email": officetest.Member})
		owner.Must("agent_pause", args{"slug": "bo"})
		access := strings.Replace(officetest.DefaultFiles[policy.AccessFile], "roles: [admin]", "roles: [viewer]", 1)
		o.WritePolicy(policy.AccessFile, strings.Replace(access, "  - {email: viewer@example.com, name: Viewer, roles: [viewer]}\n", "", 1))

		for _, keep := range []bool{false, true} {
			done := restoreOver(t, o, archive, keep)
			assert.ElementsMatch(t, []string{"bo", officetest.Member, officetest.Viewer, officetest.Admin}, done.Stopped)
			assert.Equal(t, keep, works(t, o, kept))
			assert.False(t, works(t, o, leaked))
			update(t, o, func(tx *session.Tx) error {
				ada, _ := tx.Agent("ada")
				for _, standing := range budget.Of(tx.View, ada) {
					assert.Equal(t, money.Dollar*7/4, standing.Spent)
				}
				admin, _ := tx.Account(officetest.Admin)
				assert.False(t, credentials.Admitted(tx.View, admin))
				return nil
			})
		}
	})
}

func TestAPullRequestThatWasStillToBeOpenedIsUncertain(t *testing.T) {
	t.Parallel()
	o := officetest.New(t, officetest.Options{Config: officed.Config{Idle: true, Runners: map[string]runs.Runner{policy.RuntimeModel: endless{}}}})
	id := o.As(officetest.Owner).Must("hire_propose", args{"name": "Scout", "role": "assistant", "department": "sales", "manager": officetest.Owner}).Text("id")
	forge := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a restore reached the forge") }))
	defer forge.Close()
	o.WritePolicy(policy.OfficeFile, "name: Acme\nforge: {kind: gitea, url: '"+forge.URL+"', policy_repo: acme/policy}\n")
	restoreOver(t, o, take(t, o), true)
	uncertain := o.Entries("forge.pull.uncertain")
	require.Len(t, uncertain, 1)
	assert.Equal(t, "proposal:"+id, uncertain[0].Target)
}

func TestTheLastOwnerIsNeverSuspended(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		archive := take(t, o)
		o.WritePolicy(policy.AccessFile, strings.Replace(officetest.DefaultFiles[policy.AccessFile], "owner@", "usurper@", 1))
		done := restoreOver(t, o, archive, false)
		assert.Equal(t, officetest.Owner, done.LastOwner)
		assert.Empty(t, done.Stopped)
		assert.Equal(t, []string{policy.AccessFile}, done.Files)
	})
}

func TestAPasswordSurvivesOnlyIfItIsKnownToBeCurrent(t *testing.T) {
	t.Parallel()
	o := officetest.New(t, officetest.Options{})
	const first = "the first password"
	o.As(officetest.Member).Must("password_set", args{"password": first})
	o.As(officetest.Viewer).Must("password_set", args{"password": first})
	archive := take(t, o)
	o.As(officetest.Member).Must("password_set", args{"password": "the second password", "current": first})

	restoreOver(t, o, archive, true)
	removed := o.Entries("password.removed")
	require.Len(t, removed, 1)
	assert.Equal(t, "human:"+officetest.Member, removed[0].Target)

	o.Restart(func(cfg *officed.Config) {
		require.NoError(t, os.RemoveAll(cfg.Dir))
		must.Get(officed.Restore(t.Context(), *cfg, strings.NewReader(string(archive)), opts))
	})
	assert.Len(t, o.Entries("password.removed"), 2)
}
