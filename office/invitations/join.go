package invitations

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/perms/tokens"
)

var keyKinds = map[people.Kind]credentials.Kind{people.Agent: credentials.Agent, people.Human: credentials.Human}

// Accept redeems the proof that is the actor's credential, and returns the secret
// of the invitee's first key.
func Accept(tx *session.Tx, keyName string) (_ *Invitation, secret string, err error) {
	i, ok := ByTarget(tx, tx.Credential)
	switch {
	case !ok:
		return nil, "", fault.New(fault.Forbidden, "this takes an invitation's proof or code as the bearer token").
			Advise("You already have an account. An invitee sends this with what they were given.")
	case i.Status != Pending:
		return nil, "", errUsed
	}
	if i.Account == "" {
		secret, _, err = credentials.MintDormant(tx, i.Target(), keyKinds[i.Kind], keyName)
	} else {
		account, _ := people.Get(tx, i.Account)
		secret, _, err = credentials.Mint(tx, account, credentials.Spec{Kind: keyKinds[i.Kind], Name: keyName})
	}
	if err != nil {
		return nil, "", err
	}
	spend(tx, i)
	return i, secret, nil
}

var errUsed = fault.New(fault.Conflict, "the invitation was already used").
	Advise("To see its key again, send the first request unchanged, with its operation id. Otherwise tell whoever invited you.")

func spend(tx *session.Tx, i *Invitation) {
	i.Status = Accepted
	timers.Clear(tx, expiryTimer, string(i.ID))
	save(tx, i, "invitation.accepted")
}

// handOver gives an account the keys and browsers that have waited for it.
func handOver(tx *session.Tx, i *Invitation, account *people.Account) {
	for _, key := range tokens.List(tx, i.Target()) {
		if !signin.Adopt(tx, key, account) {
			tokens.Transfer(tx.Store, credentials.By(tx), key, string(account.ID), account.Actor())
		}
	}
}

// decided brings an invitation in line with its proposal.
func (d *Door) decided(tx *session.Tx, p *proposals.Proposal) error {
	i, ok := byProposal.Find(tx, table.Key(string(p.ID)))
	if !ok || !i.outstanding() {
		return nil
	}
	account, present := people.Find(tx, i.Kind, i.Handle)
	if p.Status != proposals.Merged || !present {
		return d.end(tx, i, Declined)
	}
	i.Account = account.ID
	handOver(tx, i, account)
	save(tx, i, "invitation.admitted")
	return nil
}

// Leave revokes all of the actor's tokens, and proposes to remove their account.
func (d *Door) Leave(tx *session.Tx) (*proposals.Proposal, error) {
	if tx.Me == nil {
		return nil, fault.New(fault.Invalid, "only an account can leave")
	}
	change, kind := proposals.Change(proposals.RemovePerson{Email: tx.Me.Handle}), proposals.KindPersonRemove
	if agent, ok := tx.AgentByID(tx.Me.ID); ok {
		if !runs.External(agent) {
			return nil, fault.New(fault.Conflict, "the office runs %s, so it cannot leave", agent.Slug).Advise("A person can retire it, with agent_retire.")
		}
		change, kind = proposals.Retire{Slug: agent.Slug}, proposals.KindAgentRetire
	}
	tokens.RevokeAll(tx.Store, credentials.By(tx), string(tx.Me.ID))
	tx.Record("account.leaving", tx.Me.Actor(), nil)
	for _, p := range proposals.About(tx, tx.Me.Handle) {
		if p.Kind == kind {
			return p, nil
		}
	}
	// Anyone may ask to go, so the office proposes it with its own rights.
	return d.desk.Propose(tx.As(session.System("invitations")), change, tx.Me.Handle+" has asked to leave.")
}
