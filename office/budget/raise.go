package budget

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// RaiseKind is the approval that the office files when a budget stops a run.
const RaiseKind approvals.Kind = "budget.raise"

const goOn = "The budget has room again. Go on with the work that it stopped."

// Shortfall is the raises without which some work cannot go on.
type Shortfall struct {
	Day   string `json:"day"`
	Steps []step `json:"steps"`
}

// step asks to raise one budget, unless it has risen above From meanwhile. So
// many requests for one spent budget raise it once.
type step struct {
	Holder Holder    `json:"holder"`
	From   money.USD `json:"from_usd"`
	By     money.USD `json:"by_usd"`
}

// Short returns what the budgets lack for a request that may cost need, which
// exceeds [Standings.Left], and says so for people.
func (all Standings) Short(v *session.View, need money.USD) (short Shortfall, reason string) {
	short.Day = v.Today()
	for _, s := range all {
		if s.left() >= need {
			continue
		}
		by := s.Daily
		if lack := s.Spent + need - s.Limit; lack > by {
			by = (lack + money.Dollar - 1) / money.Dollar * money.Dollar
		}
		short.Steps = append(short.Steps, step{s.Holder, s.Limit, by})
		reason += fmt.Sprintf("Today's budget of %s has %s left of %s. ", s.phrase(v), s.left(), s.Limit)
	}
	return short, reason + fmt.Sprintf("The next model request could cost %s. An approver can raise today's budget, which resumes the work.", need)
}

// outstanding returns the steps that nobody has taken yet.
func (s Shortfall) outstanding(v *session.View) []step {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(st step) bool {
		now, ok := st.Holder.Standing(v)
		return !ok || s.Day != v.Today() || now.Limit > st.From
	})
}

// Raises lets approvers add to today's budgets.
type Raises struct{ queue *approvals.Queue }

// NewRaises makes a queue carry out approvals of [RaiseKind].
func NewRaises(queue *approvals.Queue) *Raises {
	r := &Raises{queue}
	queue.Handle(RaiseKind, r.approved)
	return r
}

// Ask files the approval that would resume a run which a shortfall stopped.
func (r *Raises) Ask(tx *session.Tx, run *runs.Run, short Shortfall) error {
	if a, ok := approvals.Get(tx, approvals.ID(run.Cause.Ref)); ok && a.Kind == RaiseKind && a.Status != approvals.Approved && run.To-run.From == 1 {
		return nil // The run was only to hear that its last request had failed.
	}
	payload, err := json.Marshal(short)
	if err != nil {
		return err
	}
	var asks []string
	for _, st := range short.Steps {
		asks = append(asks, fmt.Sprintf("of %s from %s to %s", st.Holder.phrase(tx.View), st.From, st.From+st.By))
	}
	office := session.System("budget")
	office.Run, office.Origin = run.ID, run.Origin
	_, err = r.queue.File(tx.As(office), approvals.Request{
		Kind: RaiseKind, Agent: run.Agent, Thread: run.Thread, Payload: payload,
		Title:   "Raise today's budget " + strings.Join(asks, ", and "),
		Details: "A run stopped for lack of budget. Approving raises the budget for " + short.Day + " only, and resumes all work that waits for it.",
	}, approvals.DefaultLifetime)
	if fault.Is(err, fault.Conflict) || fault.Is(err, fault.Limit) {
		return nil // People have just said no, or have enough to decide.
	}
	return err
}

func (r *Raises) approved(tx *session.Tx, a *approvals.Approval) (outcome string, later bool, err error) {
	var short Shortfall
	if err := json.Unmarshal(a.Payload, &short); err != nil {
		return "", false, err
	}
	for _, st := range short.outstanding(tx.View) {
		if _, err := r.Raise(tx, st.Holder, st.By); err != nil {
			return "", false, err
		}
	}
	return goOn, false, nil
}

// Raise adds to a budget for today, and resumes the work that waited for it.
// It returns the number of threads that it resumed.
func (r *Raises) Raise(tx *session.Tx, h Holder, by money.USD) (resumed int, err error) {
	if err := tx.Permit(policy.BudgetRaise, h.Target(tx.View)); err != nil {
		return 0, err
	}
	s, ok := h.Standing(tx.View)
	switch {
	case !ok:
		return 0, fault.New(fault.Conflict, "%s has no budget of its own", h.phrase(tx.View)).Advise("Raise an agent's budget, or the office's.")
	case by <= 0 || by > money.Max-s.Limit:
		return 0, fault.New(fault.Invalid, "by_usd: must be above zero, and keep the budget within %s", money.Max)
	}
	raised.Add(tx.Store, h.key(tx.Today()), int64(by))
	tx.Store.Notify(Topic)
	tx.Record("budget.raised", h.Entry(tx.View), struct {
		By    money.USD `json:"by_usd"`
		Limit money.USD `json:"limit_usd"`
	}{by, s.Limit + by})
	return r.resume(tx, h)
}

// resume fulfils the pending requests for which a raise of h was all that lacked.
func (r *Raises) resume(tx *session.Tx, h Holder) (resumed int, err error) {
	owner := session.Everyone
	if h.Level == Agent {
		owner = people.ID(h.ID)
	}
	for _, a := range table.All(approvals.List(tx, []people.ID{owner}, approvals.Pending, "")) {
		var short Shortfall
		if a.Kind != RaiseKind || json.Unmarshal(a.Payload, &short) != nil || len(short.outstanding(tx.View)) > 0 ||
			!slices.ContainsFunc(short.Steps, func(st step) bool { return st.Holder == h }) {
			continue
		}
		if err := r.queue.Fulfil(tx, a, goOn); err != nil {
			return resumed, err
		}
		resumed++
	}
	return resumed, nil
}
