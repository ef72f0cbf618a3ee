// Package approvals is the one queue in which agents wait for people.
//
// Each outcome, an expiry too, wakes the agent in the thread that asked. What
// approving does depends on the request's kind, which a feature registers.
package approvals

import (
	"iter"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// ID identifies an approval. Ids sort by age.
type ID string

// Status is how far an approval has come.
type Status string

// The statuses of an approval.
const (
	Pending   Status = "pending"
	Approved  Status = "approved"
	Denied    Status = "denied"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
)

// Kind says what is asked for.
type Kind string

// The kinds that this package handles itself.
const (
	// Action asks for a yes or no, and the agent then acts within its capabilities.
	Action Kind = "action"
	// Question asks for an answer, which may have to be one of some choices.
	Question Kind = "question"
	// CapabilityWindow asks for a capability, for a time, in one thread.
	CapabilityWindow Kind = "capability.window"
)

// ToolCall holds an agent's call, which the office carries out on approval.
const ToolCall Kind = "tool.call"

// Topic fires when any approval or window changes.
const Topic = "approvals"

// Request is what is asked. Two with the same content are the same request.
type Request struct {
	Kind    Kind           `json:"kind"`
	Agent   people.ID      `json:"agent"`
	Thread  session.Thread `json:"thread"`
	Title   string         `json:"title"`
	Details string         `json:"details,omitzero"`
	// Choices belong to a [Question].
	Choices []string `json:"choices,omitempty"`
	// Capability and Minutes belong to a [CapabilityWindow].
	Capability perms.Permission `json:"capability,omitzero"`
	Minutes    int              `json:"minutes,omitzero"`
	// Payload belongs to the feature that registered the kind.
	Payload jsontext.Value `json:"payload,omitzero"`
}

// Approval is a request and what became of it.
type Approval struct {
	ID      ID `json:"id"`
	Request `json:",embed"`
	Status  Status `json:"status"`
	// Fingerprint is equal for requests that ask the same.
	Fingerprint string `json:"fingerprint"`
	// Upload is the content that came with a [ToolCall]. Any end but approval
	// unparks it; after approval, whoever carries the call out does.
	Upload files.UploadID `json:"upload,omitzero"`

	// FiledBy is the agent, or a person who asked for it.
	FiledBy people.ID      `json:"filed_by"`
	Run     session.RunID  `json:"run,omitzero"`
	Origin  session.Origin `json:"origin"`
	Created time.Time      `json:"created"`
	Expires time.Time      `json:"expires"`

	Closed    time.Time `json:"closed,omitzero"`
	DecidedBy people.ID `json:"decided_by,omitzero"`
	Note      string    `json:"note,omitzero"`
	Answer    string    `json:"answer,omitzero"`
	// Outcome is what the office did on approval, as the agent was told.
	Outcome string `json:"outcome,omitzero"`
	// Woke is the run that the outcome started, if it started one at once.
	Woke session.RunID `json:"woke,omitzero"`
}

// Target names the approval in the ledger.
func (a *Approval) Target() string { return "approval:" + string(a.ID) }

var (
	approvals = table.New("approvals", func(a *Approval) ID { return a.ID })
	byStatus  = approvals.Index("status", func(a *Approval) []string {
		return session.StatusKeys(a.Status, session.Everyone, a.Agent)
	})
	counts = approvals.Rollup("status", func(a *Approval) (table.Unit, []string) {
		return table.Member(a.Agent), table.One(string(a.Status))
	})
	byFingerprint = approvals.Index("fingerprint", func(a *Approval) []string { return table.One(a.Fingerprint) })
)

// Get returns an approval.
func Get(r ledger.Reader, id ID) (*Approval, bool) { return approvals.Get(r, id) }

// List yields the approvals of some agents, or of [session.Everyone], that
// have a status, newest first.
func List(r ledger.Reader, agents []people.ID, status Status, after string) iter.Seq2[string, *Approval] {
	return byStatus.ScanSubset(r, session.Owned(status, agents, after, func(a *Approval) people.ID { return a.Agent }))
}

// Count returns how many approvals of some agents have a status.
func Count(r ledger.Reader, agents []table.Unit, status Status) int {
	return int(counts.Sum(r, agents, table.Key(string(status))))
}

func save(tx *session.Tx, a *Approval) {
	approvals.Put(tx.Store, a)
	tx.Store.Notify(Topic)
}
