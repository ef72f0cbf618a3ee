package approvals

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	// DefaultLifetime is how long a request waits unless it says otherwise.
	DefaultLifetime = 24 * time.Hour
	// coolOff is how long a denied request cannot be filed again.
	coolOff = 10 * time.Minute
	// maxPending bounds the requests that wait for one agent.
	maxPending = 100
	maxChoice  = 200

	expiryTimer timers.Kind = "approval.expiry"
)

// Handler carries out an approved request, in the transaction of the decision,
// and returns what the agent is told of it. An error undoes the decision. A
// handler whose work goes on outside the transaction returns later, and calls
// [Queue.Report] when it is done.
type Handler func(tx *session.Tx, a *Approval) (outcome string, later bool, err error)

// Queue files and decides the approvals of one office.
type Queue struct {
	runs     *runs.Runs
	handlers map[Kind]Handler
	filed    []func(*session.Tx, *Approval)
}

// New returns the queue of an office.
func New(r *runs.Runs, clock *timers.Clock) *Queue {
	q := &Queue{runs: r, handlers: map[Kind]Handler{CapabilityWindow: openWindow}}
	clock.Handle(expiryTimer, q.expire)
	clock.Handle(windowTimer, expireWindow)
	r.OnEnd(q.runEnded)
	return q
}

// Handle says what approving a kind does. Call it before the office serves.
func (q *Queue) Handle(kind Kind, h Handler) { q.handlers[kind] = h }

// OnFiled registers a step of the transaction that files a new request.
func (q *Queue) OnFiled(step func(*session.Tx, *Approval)) { q.filed = append(q.filed, step) }

// File puts a request in the queue, for a lifetime. If the same request is
// pending, it returns that one.
func (q *Queue) File(tx *session.Tx, req Request, lifetime time.Duration) (*Approval, error) {
	if req.Kind != CapabilityWindow {
		req.Minutes = 0
	}
	if err := req.check(tx.View); err != nil {
		return nil, err
	}
	fingerprint, err := req.fingerprint()
	if err != nil {
		return nil, err
	}
	if twin, ok := table.First(byFingerprint.Scan(tx, table.Under(table.Key(fingerprint)).Backward())); ok {
		if twin.Status == Pending {
			join(tx, twin)
			return twin, nil
		}
		if again := twin.Closed.Add(coolOff); twin.Status == Denied && tx.Now().Before(again) {
			return nil, fault.New(fault.Conflict, "the same request was denied as %s, and cannot be filed again before %s", twin.ID, again.Format(time.RFC3339)).
				Advise("Accept the denial, and tell whoever asked for the work.")
		}
	}
	if Count(tx, []table.Unit{table.Member(req.Agent)}, Pending) >= maxPending {
		return nil, fault.New(fault.Limit, "an agent may have at most %d requests pending", maxPending).Advise("Wait for decisions, or cancel some.")
	}
	a := &Approval{
		ID: table.NewID[ID](), Request: req, Status: Pending, Fingerprint: fingerprint,
		FiledBy: tx.MyID(), Run: tx.Run, Origin: tx.Origin, Created: tx.Now(), Expires: tx.Now().Add(lifetime),
	}
	save(tx, a)
	timers.Set(tx, expiryTimer, string(a.ID), a.Expires)
	tx.Record("approval.requested", a.Target(), a.facts(tx))
	for _, step := range q.filed {
		step(tx, a)
	}
	return a, nil
}

// Enclose parks an upload with its pending request. A request that was joined
// has the same content already, and the upload is given up.
func Enclose(tx *session.Tx, a *Approval, u *files.Upload) error {
	id, err := u.Park(tx)
	switch {
	case err != nil:
		return err
	case a.Upload != "":
		files.Unpark(tx, id)
	default:
		a.Upload = id
		save(tx, a)
	}
	return nil
}

// join makes the people behind a repeated request count as having set the
// pending one off, so that none of them decides it.
func join(tx *session.Tx, a *Approval) {
	all := slices.Concat(a.Origin.People, tx.Origin.People)
	slices.Sort(all)
	a.Origin.People = slices.Compact(all)
	save(tx, a)
	tx.Record("approval.repeated", a.Target(), a.facts(tx))
}

func (r Request) check(v *session.View) error {
	switch {
	case r.Kind != Question && len(r.Choices) > 0:
		return fault.New(fault.Invalid, "choices: only a question has choices")
	case slices.ContainsFunc(r.Choices, func(c string) bool { return c == "" || utf8.RuneCountInString(c) > maxChoice }):
		return fault.New(fault.Invalid, "choices: each must have 1 to %d characters", maxChoice)
	case r.Kind != CapabilityWindow && r.Capability != "":
		return fault.New(fault.Invalid, "capability: only a capability.window names a capability")
	case r.Kind == CapabilityWindow:
		if _, ok := v.Policy.Capability(r.Capability); !ok {
			return fault.New(fault.Invalid, "capability: a capability.window needs the name of a capability that this office has")
		}
	}
	return nil
}

// fingerprint leaves out the wording of a window's request, which a model
// changes each time that it asks.
func (r Request) fingerprint() (string, error) {
	if r.Kind == CapabilityWindow {
		r.Title, r.Details, r.Minutes = "", "", 0
	}
	h := sha256.New()
	err := json.MarshalWrite(h, r)
	return hex.EncodeToString(h.Sum(nil)), err
}

// facts is what the ledger keeps of an approval.
type facts struct {
	Agent      string        `json:"agent"`
	Kind       Kind          `json:"kind"`
	Status     Status        `json:"status"`
	Capability string        `json:"capability,omitzero"`
	Run        session.RunID `json:"run,omitzero"`
	// Self says that the decider set the request off.
	Self bool `json:"self,omitzero"`
}

func (a *Approval) facts(tx *session.Tx) facts {
	return facts{
		Agent: people.Handle(tx, a.Agent), Kind: a.Kind, Status: a.Status, Capability: string(a.Capability), Run: a.Run,
		Self: a.DecidedBy != "" && slices.Contains(a.Origin.People, a.DecidedBy),
	}
}
