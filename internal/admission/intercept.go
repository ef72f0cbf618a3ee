package admission

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/autonomy"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Intercept returns the interceptor of a table whose CommonWrite is [AgentWrite]
// or [PersonWrite]. It applies each operation once, and holds agents to their
// autonomy modes in all tools but the unsupervised ones.
func Intercept(o *office.Office, unsupervised ...string) tools.Interceptor[*kit.Tx] {
	return func(tx *kit.Tx, s *tools.Step[*kit.Tx]) (err error) {
		w := write{office: o, tx: tx, step: s}
		if errors.Is(s.Refusal, errInRun) {
			return s.Refusal // or a replay would show a run a key
		}
		upload := s.Upload()
		if s.Request.Caller.Kind == approvalKind {
			upload = nil // its content was seen when it arrived
		}
		same := func() error { return w.attempt.SameStream(upload.Content) }
		if w.attempt, err = w.begin(); upload != nil && fault.Is(err, fault.ApprovalRequired) {
			waits := err
			return s.Postpone(func(context.Context) error { return same() }, func(*kit.Tx) error { return waits })
		} else if err != nil {
			return err
		}
		switch replay := w.attempt.Replay; {
		case replay != nil && upload != nil:
			return s.ReplayIf(replay, same)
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
	tx      *kit.Tx
	step    *tools.Step[*kit.Tx]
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
	w.step.Finally(func(tx *kit.Tx, result jsontext.Value, failure error) error {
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
	if !errors.Is(err, errMustAsk) {
		return err
	}
	call := autonomy.Call{Tool: s.Info.Name, Arguments: s.Arguments, Outside: d.Outside, Pins: d.Pins, Lacks: d.Lacks}
	if s.Info.Uploads {
		return w.askAfterUpload(call)
	}
	return w.ask(w.tx, call)
}

// ask stores a call for approval, and returns the answer to it.
func (w write) ask(tx *kit.Tx, call autonomy.Call) error {
	s := w.step
	a, err := w.office.Calls.Ask(tx, call, s.Info.Title, writeFields(s.Request).ExpiresAt)
	if err != nil {
		return err
	}
	if err := w.attempt.Await(tx, a.ID, call.Tool, string(s.Request.Via)); err != nil {
		return err
	}
	return operations.Awaits(a.ID)
}

// askAfterUpload stores a call's stream first, so that a person approves the
// very content that is then written.
func (w write) askAfterUpload(call autonomy.Call) error {
	body := w.step.Upload()
	stream := files.Stream{Content: body.Content, Length: body.Length}
	if in, ok := w.step.Input().(interface{ Checksum() string }); ok {
		stream.SHA256 = in.Checksum()
	}
	upload, err := w.office.Files.Stage(w.tx, stream)
	if err != nil {
		return err
	}
	w.attempt.Claim(w.tx, true)
	w.step.Finally(func(tx *kit.Tx, _ jsontext.Value, failure error) error {
		if fault.Is(failure, fault.ApprovalRequired) {
			return nil
		}
		go upload.Drop()
		return w.attempt.End(tx, nil, false, failure)
	})
	return w.step.Postpone(upload.Receive, func(tx *kit.Tx) error {
		if err := operations.CheckExpiry(tx, writeFields(w.step.Request).ExpiresAt); err != nil {
			return err
		}
		return w.ask(tx, call.WithUpload(tx.View, upload))
	})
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
func OwnOutsideRuns[In any]() kit.Finder[In] {
	finder := kit.Own[In]()
	own := finder.Find
	finder.Find = func(v *kit.View, in *In) (tools.Target, error) {
		if v.Run != "" {
			return tools.Target{}, errInRun
		}
		return own(v, in)
	}
	return finder
}
