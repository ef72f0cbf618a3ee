package tools

import (
	"context"
	"errors"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/ledger"
)

// Interceptor wraps the first step of each write and effect of a table, inside
// its transaction. It does one of four things:
//
//   - calls [Step.Next] to carry the call out;
//   - calls [Step.Replay] to answer with an earlier result;
//   - calls [Step.Postpone] to have an upload wait for approval;
//   - returns an error. Its own writes are then undone, unless the code is
//     [ApprovalRequired] and Next has not succeeded.
type Interceptor[T Session] func(T, *Step[T]) error

// Step is a call that has been decoded and checked, but not yet carried out.
// It is valid only while the interceptor runs.
type Step[T Session] struct {
	Request *Request
	Info    *Info
	// Arguments is the canonical JSON of the tool's own input, with defaults
	// and without the table's common fields. Equal inputs give equal bytes, and
	// [Gate.Call] accepts them.
	Arguments jsontext.Value
	Target    Target
	// Refusal is the result of the check: nil, or the error that Next returns.
	// Setting it to nil waives the permission, but never makes a target that is
	// absent or hidden usable.
	Refusal error

	call    *call
	tx      *ledger.Tx
	session T
	handle  func(T) error
	refusal error // as the check gave it
	found   bool
	ran     bool
	// postponed means that the last step keeps its writes if it asks for approval.
	postponed bool
	act       Act[T, any]
	finally   []func(T, jsontext.Value, error) error
}

// Input returns the decoded input, an *In.
func (s *Step[T]) Input() any { return s.call.input() }

// Upload returns the input's stream, which an interceptor may wrap before Next.
// It is nil if the tool takes none.
func (s *Step[T]) Upload() *Upload {
	if !s.Info.Uploads {
		return nil
	}
	return s.call.input().(uploader).upload()
}

// Next runs the handler under a savepoint, unless there is a Refusal.
func (s *Step[T]) Next() error { return s.NextIf(nil) }

// NextIf is Next with a check that follows the handler, if it is not nil. An
// error from it undoes what the handler wrote, as if the handler had failed.
func (s *Step[T]) NextIf(check func() error) error {
	switch {
	case s.Refusal != nil:
		return s.Refusal
	case !s.found:
		return s.refusal
	case s.ran:
		return errors.New("an interceptor called Next twice")
	}
	err := try(s.tx, func() error {
		if err := s.handle(s.session); err != nil || check == nil {
			return err
		}
		return check()
	})
	s.ran = err == nil
	return err
}

// Replay answers with the result of an earlier call, whatever the Refusal.
func (s *Step[T]) Replay(result jsontext.Value) error {
	out, err := s.recall(result)
	if err != nil {
		return err
	}
	return s.call.encode(out, result)
}

// ReplayIf is Replay for an effect, with a check that first runs outside the
// transaction, as reading an upload must. Its error fails the call.
func (s *Step[T]) ReplayIf(result jsontext.Value, check func() error) error {
	if s.Info.Kind != KindEffect {
		return errors.New("an interceptor called ReplayIf on a write")
	}
	s.ran = true
	s.act = func(context.Context) (Finish[T, any], error) {
		if err := check(); err != nil {
			return nil, err
		}
		return func(T) (any, error) { return s.recall(result) }, nil
	}
	return nil
}

// Postpone takes the place of an effect that cannot be stored for approval until
// its upload has been read. receive runs outside any transaction. ask then runs
// in that of the call's entry, and returns the call's error: if its code is
// [ApprovalRequired], what ask wrote is kept.
func (s *Step[T]) Postpone(receive func(context.Context) error, ask func(T) error) error {
	if s.Info.Kind != KindEffect {
		return errors.New("an interceptor called Postpone on a write")
	}
	s.ran, s.postponed = true, true
	s.act = func(ctx context.Context) (Finish[T, any], error) {
		if err := receive(ctx); err != nil {
			return nil, err
		}
		return func(session T) (any, error) { return nil, ask(session) }, nil
	}
	return nil
}

func (s *Step[T]) recall(result jsontext.Value) (any, error) {
	out := reflect.New(s.Info.Out)
	if err := json.Unmarshal(result, out.Interface()); err != nil {
		return nil, err
	}
	s.call.replayed = true
	return out.Elem().Interface(), nil
}

// Finally has fn run in the transaction that holds the call's entry, if Next
// succeeds. For a write that is this one, and fn gets the result's JSON. For an
// effect it is that of the last step, and fn gets the result or the [*Error].
// If fn fails, so does the call, and that transaction's changes are undone.
func (s *Step[T]) Finally(fn func(session T, result jsontext.Value, failure error) error) {
	s.finally = append(s.finally, fn)
}

func (s *Step[T]) settle(session T, failure error) error {
	var result jsontext.Value
	if failure == nil {
		result = s.call.result.JSON
	}
	for _, fn := range s.finally {
		if err := fn(session, result, failure); err != nil {
			return err
		}
	}
	return nil
}
