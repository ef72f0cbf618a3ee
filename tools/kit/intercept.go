package kit

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/autonomy"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
)

// Intercept returns the interceptor of a table whose CommonWrite is [AgentWrite]
// or [PersonWrite]. It applies each operation once, and holds agents to their
// autonomy modes in all tools but the unsupervised ones.
func Intercept(o *office.Office, unsupervised ...string) tools.Interceptor[*Tx] {
	return func(tx *Tx, s *tools.Step[*Tx]) (err error) {
		w := write{office: o, tx: tx, step: s}
		if errors.Is(s.Refusal, errInRun) {
			return s.Refusal // or a replay would show a run a key
		}
		if w.attempt, err = w.begin(); err != nil {
			return err
		}
		switch upload, replay := s.Upload(), w.attempt.Replay; {
		case replay != nil && upload != nil:
			return s.ReplayIf(replay, func() error { return w.attempt.SameStream(upload.Content) })
		case replay != nil:
			return s.Replay(replay)
		case upload != nil:
			upload.Content = w.attempt.Stream(upload.Content)
		}
		if err := w.mayBegin(); err != nil {
			return err
		}
		switch {
		case s.Request.Caller.Kind == approvalKind:
			return w.applyApproved()
		case tx.IsAgent() && !slices.Contains(unsupervised, s.Info.Name):
			return w.applyOrAsk()
		}
		return w.apply(w.observe(false), nil)
	}
}

// write is one call on its way through the interceptor.
type write struct {
	office  *office.Office
	tx      *Tx
	step    *tools.Step[*Tx]
	attempt *operations.Attempt
}

func (w write) begin() (*operations.Attempt, error) {
	req := w.step.Request
	if req.Caller.Kind == approvalKind {
		return w.office.Operations.Resume(w.tx, approvalOf(req.Caller))
	}
	fields := writeFields(req)
	return w.office.Operations.Begin(w.tx, operations.Request{
		Account: people.ID(req.Caller.Account), ID: fields.OperationID, Expires: fields.ExpiresAt,
		Table: req.Table, Tool: req.Tool, Arguments: w.step.Arguments,
	})
}

// mayBegin refuses a new write from a caller who may only replay old ones: a
// paused agent, or a key that has rotated itself.
func (w write) mayBegin() error {
	if !w.tx.IsAgent() {
		return nil
	}
	if w.step.Info.Name == RotateTool {
		if key, ok := tokens.Get(w.tx, w.tx.Credential); ok && !key.Live(w.tx.Now()) {
			return errUnauthenticated
		}
	}
	return runs.MayWork(w.tx.View, w.tx.Me)
}

func (w write) observe(borrow bool) *session.Declared {
	d, info := w.tx.Observe(borrow), w.step.Info
	d.Outside = info.Outside && info.Kind == tools.KindEffect
	return d
}

// apply runs the handler, keeps what it did unless check objects, and has the
// outcome remembered.
func (w write) apply(d *session.Declared, check func() error) error {
	if err := w.step.NextIf(check); err != nil {
		return err
	}
	if w.step.Info.Kind == tools.KindEffect {
		w.attempt.Claim(w.tx, d.Redoable)
	}
	w.step.Finally(func(tx *Tx, result jsontext.Value, failure error) error {
		return w.attempt.End(tx, result, d.Secret, failure)
	})
	return nil
}

var errMustAsk = errors.New("the call needs approval")

// applyOrAsk runs the handler once. Only then is it known whether the call needs
// approval; if so, the run is undone, and has shown that the call is valid.
func (w write) applyOrAsk() error {
	s, v := w.step, w.tx.View
	d := w.observe(autonomy.MayAsk(v))
	if fault.Is(s.Refusal, fault.Forbidden) && v.Permit(s.Info.Permission, s.Target.In) == nil {
		s.Refusal = nil
	}
	err := w.apply(d, func() error {
		if autonomy.MustAsk(v, d) {
			return errMustAsk
		}
		return nil
	})
	switch {
	case !errors.Is(err, errMustAsk):
		return err
	case s.Info.Uploads:
		return fault.New(fault.Forbidden, "this call needs a person's approval, and a streamed upload cannot be stored to wait for it").
			Advise("Send text with files_text. For a capability that you lack, ask for a capability.window.").Because("upload_approval")
	}
	call := autonomy.Call{Tool: s.Info.Name, Arguments: s.Arguments, Outside: d.Outside, Pins: d.Pins, Lacks: d.Lacks}
	a, err := w.office.Calls.Ask(w.tx, call, s.Info.Title, writeFields(s.Request).ExpiresAt)
	if err != nil {
		return err
	}
	w.attempt.Await(w.tx, a.ID, call.Tool, string(s.Request.Via))
	return operations.Awaits(a.ID)
}

func (w write) applyApproved() error {
	a, _ := approvals.Get(w.tx, approvalOf(w.step.Request.Caller))
	call, err := autonomy.CallOf(a)
	if err != nil {
		return err
	}
	d := w.observe(false)
	return w.apply(d, func() error { return call.Recheck(d) })
}

var errInRun = fault.New(fault.Forbidden, "a run's token cannot do this").
	Advise("Whoever runs the agent does it, with one of its keys.").Because("run_token")

// OwnOutsideRuns is [Own] for a tool that a run's token cannot call.
func OwnOutsideRuns[In any]() Finder[In] {
	finder := Own[In]()
	own := finder.Find
	finder.Find = func(v *View, in *In) (tools.Target, error) {
		if v.Run != "" {
			return tools.Target{}, errInRun
		}
		return own(v, in)
	}
	return finder
}
