package invitations

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/perms/tokens"
)

const expiryTimer timers.Kind = "invitation.expiry"

// Door makes and ends the invitations of one office.
type Door struct {
	desk   *proposals.Desk
	outbox *outbox.Outbox
	url    string
}

// New returns the door of the office at a URL.
func New(desk *proposals.Desk, out *outbox.Outbox, clock *timers.Clock, url string) *Door {
	d := &Door{desk, out, url}
	desk.OnDecided(d.decided)
	clock.Handle(expiryTimer, d.expire)
	return d
}

func seesAll(v *session.View) bool { return v.Can(policy.PeopleManage, perms.At()) }

// Terms are what all invitations have.
type Terms struct {
	// Reason is for whoever reviews the proposal.
	Reason   string
	Lifetime time.Duration
}

// InviteAgent proposes to hire an external agent, and returns the proof with
// which it joins. The proof cannot be had again.
func (d *Door) InviteAgent(tx *session.Tx, hire proposals.Hire, terms Terms) (_ *Invitation, proof string, err error) {
	hire.Runtime = policy.RuntimeExternal
	terms.Reason = "This admits whoever holds an invitation's proof, which " + tx.Actor + " was given to pass on.\n" + terms.Reason
	i, proof, err := d.invite(tx, people.Agent, hire, terms)
	if err != nil {
		return nil, "", err
	}
	tx.Secret()
	save(tx, i, "invitation.created")
	return i, proof, nil
}

// InvitePerson proposes to add a person, and emails them the code with which
// they accept. Nobody else sees the code.
func (d *Door) InvitePerson(tx *session.Tx, person proposals.AddPerson, terms Terms) (*Invitation, error) {
	tx.Outside()
	i, code, err := d.invite(tx, people.Human, person, terms)
	if err != nil {
		return nil, err
	}
	inviter := "Someone"
	if tx.Me != nil {
		inviter = cmp.Or(tx.Me.Name, tx.Me.Handle)
	}
	office := tx.Policy.Office.Name
	i.Email, err = d.outbox.Queue(tx, outbox.Message{
		To: i.Handle, Subject: "You are invited to " + office,
		Text: fmt.Sprintf(letter, inviter, office, i.Expires.UTC().Format("2 January 2006, 15:04 MST"), d.url, code),
	})
	if err != nil {
		return nil, err
	}
	save(tx, i, "invitation.created")
	return i, nil
}

const letter = `%[1]s has invited you to %[2]s, an office where people and AI agents work together.

To accept, open this link. It works once, until %[3]s, so keep it to yourself:

    %[4]s/join/%[5]s

That browser is signed in as soon as an admin has admitted you.

If you want only a token for %[4]s/mcp/human, run this instead:

    curl -X POST -H "Authorization: Bearer %[5]s" %[4]s/api/v1/admin/invitation_accept

If you did not expect this, ignore it.
`

func (d *Door) invite(tx *session.Tx, kind people.Kind, change proposals.Change, terms Terms) (_ *Invitation, proof string, err error) {
	p, err := d.desk.Propose(tx, change, terms.Reason)
	if err != nil {
		return nil, "", err
	}
	for _, other := range proposals.About(tx, p.Subject) {
		if _, invited := byProposal.Find(tx, table.Key(string(other.ID))); invited {
			return nil, "", fault.New(fault.Conflict, "email: that person already has an invitation that waits for admission")
		}
	}
	proof = proofPrefix + rand.Text()
	i := &Invitation{
		ID: table.NewID[ID](), Kind: kind, Status: Pending, Handle: p.Subject, ProofHash: hash(proof), Proposal: p.ID,
		By: tx.MyID(), Created: tx.Now(), Expires: tx.Now().Add(terms.Lifetime),
	}
	timers.Set(tx, expiryTimer, string(i.ID), i.Expires)
	return i, proof, nil
}

// Cancel ends an invitation's proof, its proposal if that is open, and a key that
// does not work yet. It never touches an account that was admitted.
func (d *Door) Cancel(tx *session.Tx, i *Invitation) error {
	switch {
	case i.outstanding():
		return d.end(tx, i, Cancelled)
	case i.Status == Accepted:
		return fault.New(fault.Conflict, "%s has joined and is admitted, so nothing is left to cancel", i.Handle).
			Advise("A person can remove the account, with agent_retire or person_remove.")
	}
	return fault.New(fault.Conflict, "the invitation is already %s", i.Status).Advise("Nothing is left to cancel.")
}

// Retire cancels the outstanding invitations by an account that was just
// removed, as it may still hold their proofs.
func (d *Door) Retire(tx *session.Tx, gone *people.Account) error {
	for _, i := range table.All(byInviter.Scan(tx, table.Under(table.Key(string(gone.ID))))) {
		if i.outstanding() {
			if err := d.end(tx, i, Cancelled); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Door) expire(tx *session.Tx, id string) error {
	if i, ok := Get(tx, ID(id)); ok && i.Status == Pending {
		return d.end(tx, i, Expired)
	}
	return nil
}

func (d *Door) end(tx *session.Tx, i *Invitation, status Status) error {
	i.Status = status
	save(tx, i, "invitation."+string(status))
	timers.Clear(tx, expiryTimer, string(i.ID))
	tokens.RevokeAll(tx.Store, credentials.By(tx), i.Target())
	if i.Email != "" {
		d.outbox.Cancel(tx, i.Email)
	}
	if p, ok := proposals.Get(tx, i.Proposal); ok && p.Pending() && p.Status != proposals.Merging {
		return d.desk.Close(tx, p, "Its invitation is "+string(status)+".")
	}
	return nil
}
