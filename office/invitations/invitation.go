// Package invitations lets agents and people in from outside, and lets them leave.
//
// An invitation has two halves, which come in either order. Its invitee redeems
// a one-time proof for a key, and a person merges the proposal that admits them.
// The key works once both have happened.
package invitations

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
)

// ID identifies an invitation. Ids sort by age.
type ID string

// Status is what became of an invitation's proof.
type Status string

// The statuses of an invitation.
const (
	Pending   Status = "pending"
	Accepted  Status = "accepted"
	Cancelled Status = "cancelled"
	Expired   Status = "expired"
	// Declined means that its proposal was closed.
	Declined Status = "declined"
)

const (
	proofPrefix  = "ofi_"
	targetPrefix = "invitation:"
)

// Invitation is an offer of an account.
type Invitation struct {
	ID     ID          `json:"id"`
	Kind   people.Kind `json:"kind"`
	Status Status      `json:"status"`
	// Handle is the slug or the email that it admits.
	Handle    string       `json:"handle"`
	ProofHash string       `json:"proof_hash"`
	Proposal  proposals.ID `json:"proposal"`
	// Account is set once the proposal is merged.
	Account people.ID `json:"account,omitzero"`
	// Email is the delivery of a person's code.
	Email outbox.ID `json:"email,omitzero"`
	// By is empty if a local command made it.
	By      people.ID `json:"by,omitzero"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// Target names the invitation in the ledger, as a credential, and as the holder
// of a key that does not work yet.
func (i *Invitation) Target() string { return targetPrefix + string(i.ID) }

// Opens reports whether the proof is a credential now. Once used, it can only
// repeat the request that used it.
func (i *Invitation) Opens(now time.Time) bool {
	return i.Status == Pending && now.Before(i.Expires) || i.Status == Accepted && now.Before(i.Expires.Add(operations.Retention))
}

// outstanding reports whether ending the invitation would still stop something.
func (i *Invitation) outstanding() bool {
	return i.Status == Pending || i.Status == Accepted && i.Account == ""
}

var (
	invitations = table.New("invitations", func(i *Invitation) ID { return i.ID })
	byProof     = invitations.Index("proof", func(i *Invitation) []string { return table.One(i.ProofHash) })
	byProposal  = invitations.Index("proposal", func(i *Invitation) []string { return table.One(string(i.Proposal)) })
	byInviter   = invitations.Index("by", func(i *Invitation) []string { return table.One(string(i.By)) })
)

// Get returns an invitation.
func Get(r ledger.Reader, id ID) (*Invitation, bool) { return invitations.Get(r, id) }

// ByTarget returns the invitation with an [Invitation.Target].
func ByTarget(r ledger.Reader, target string) (*Invitation, bool) {
	if id, ok := strings.CutPrefix(target, targetPrefix); ok {
		return Get(r, ID(id))
	}
	return nil, false
}

// ByProof returns the invitation with a proof, whatever its status.
func ByProof(r ledger.Reader, proof string) (*Invitation, bool) {
	if !strings.HasPrefix(proof, proofPrefix) {
		return nil, false
	}
	return byProof.Find(r, table.Key(hash(proof)))
}

func hash(proof string) string {
	sum := sha256.Sum256([]byte(proof))
	return hex.EncodeToString(sum[:])
}

// Visible reports whether the actor may know of an invitation: those who manage
// people see all, and others their own.
func Visible(v *session.View, i *Invitation) bool { return i.By == v.MyID() || seesAll(v) }

// List yields the invitations that are [Visible], newest first.
func List(v *session.View, after string) iter.Seq2[string, *Invitation] {
	if seesAll(v) {
		return invitations.Scan(v, table.Under("").Backward().From(after))
	}
	return byInviter.Scan(v, table.Under(table.Key(string(v.MyID()))).Backward().From(after))
}

func save(tx *session.Tx, i *Invitation, action string) {
	invitations.Put(tx.Store, i)
	tx.Record(action, i.Target(), struct {
		Kind     people.Kind  `json:"kind"`
		Proposal proposals.ID `json:"proposal"`
		Account  people.ID    `json:"account,omitzero"`
	}{i.Kind, i.Proposal, i.Account})
}
