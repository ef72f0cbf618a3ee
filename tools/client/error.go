package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
)

// Code is the class of an [Error].
type Code = fault.Code

// The codes that a call can fail with. Unavailable is also that of a call that
// got no answer from the office.
const (
	Invalid          = fault.Invalid
	NotFound         = fault.NotFound
	Forbidden        = fault.Forbidden
	Conflict         = fault.Conflict
	Limit            = fault.Limit
	ApprovalRequired = fault.ApprovalRequired
	Unavailable      = fault.Unavailable
	Internal         = fault.Internal
	Unauthenticated  = fault.Unauthenticated
)

// Outcome says what became of the change that a failed call asked for.
type Outcome = fault.Outcome

// The outcomes. To resolve an uncertain one, send the same request under the
// same operation id, or read the current state.
const (
	NotApplied = fault.NotApplied
	Uncertain  = fault.Uncertain
)

// Error is a call that failed. Its JSON is the office's own.
type Error struct {
	Code    Code    `json:"code"`
	Message string  `json:"message"`
	Outcome Outcome `json:"outcome"`
	// Recovery says what the caller can do next.
	Recovery string `json:"recovery"`
	// ApprovalID names the request that an [ApprovalRequired] call waits on.
	ApprovalID string `json:"approvalId,omitzero"`

	// RequestID is in the call's ledger entry. It and Status are zero if no reply came.
	RequestID string `json:"-"`
	Status    int    `json:"-"`
	// RetryAfter is how long the server asked its caller to wait, or 0.
	RetryAfter time.Duration `json:"-"`

	cause error
}

func (e *Error) Error() string {
	if e.Outcome == Uncertain {
		return fmt.Sprintf("%s: %s (the outcome is uncertain)", e.Code, e.Message)
	}
	return fmt.Sprintf("%s: %s", e.Code, e.Message)
}

// Unwrap returns the cause of a failure on this side, such as the context's error.
func (e *Error) Unwrap() error { return e.cause }

// Is reports whether err is or wraps an [*Error] with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// unsent is the failure of a request that could not be made.
func unsent(cause error) *Error {
	return &Error{Code: Invalid, Message: cause.Error(), Outcome: NotApplied, Recovery: "Correct the input and call again.", cause: cause}
}

// lost is the failure of a call that has no answer from the office. It is
// uncertain unless the call is known to have changed nothing.
func lost(cause error, harmless bool) *Error {
	e := &Error{Code: Unavailable, Message: cause.Error(), Outcome: NotApplied, Recovery: "Check the office's URL, wait and call again.", cause: cause}
	if !harmless {
		e.Outcome = Uncertain
		e.Recovery = "The change may have been applied. Send the same request under the same operation id, or read the current state."
	}
	return e
}

func neverConnected(err error) bool {
	op, isOp := errors.AsType[*net.OpError](err)
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return isOp && op.Op == "dial" || distrusted
}

// refusal reads a response whose status is not 200. Only the office can say that
// a write was not applied: a proxy's error page proves nothing.
func refusal(resp *http.Response, read bool) *Error {
	var envelope struct {
		Error Error `json:"error"`
	}
	e := &envelope.Error
	body, err := readReply(resp)
	switch {
	case resp.StatusCode/100 == 3:
		return lost(fmt.Errorf("the server redirects to %q, and a token is never sent on", resp.Header.Get("Location")), read)
	case err != nil || json.Unmarshal(body, &envelope) != nil || e.Code == "" || e.Outcome != NotApplied && e.Outcome != Uncertain:
		return lost(fmt.Errorf("the reply, with status %d, is not an office's", resp.StatusCode), read)
	}
	return e
}

// from adds what a response's headers say.
func (e *Error) from(resp *http.Response) *Error {
	e.RequestID, e.Status = resp.Header.Get(headerRequestID), resp.StatusCode
	after := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 31); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(after); err == nil {
		e.RetryAfter = max(time.Until(at), 0)
	}
	return e
}
