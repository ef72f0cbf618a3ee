// Package fault is the one vocabulary of failure that rules, the gate and
// every transport share.
//
// A rule returns an [*Error] for anything that its caller may read. Any other
// error reaches the caller only as [Internal], without its text.
package fault

import (
	"errors"
	"fmt"
)

// Code is the class of a failure.
type Code string

// The codes that a call can fail with.
const (
	Invalid          Code = "invalid"
	NotFound         Code = "not_found"
	Forbidden        Code = "forbidden"
	Conflict         Code = "conflict"
	Limit            Code = "limit"
	ApprovalRequired Code = "approval_required"
	Unavailable      Code = "unavailable"
	Internal         Code = "internal"
	// Unauthenticated means that the credential is unknown or dead. HTTP
	// transports answer it with status 401.
	Unauthenticated Code = "unauthenticated"
)

// Outcome says what became of the change that a failed call asked for.
type Outcome string

// The outcomes of a failed call.
const (
	NotApplied Outcome = "not_applied"
	Uncertain  Outcome = "uncertain"
)

// Error is a failure whose text is meant for the caller.
type Error struct {
	Code    Code    `json:"code"`
	Message string  `json:"message"`
	Outcome Outcome `json:"outcome"`
	// Recovery says what the caller can do next.
	Recovery string `json:"recovery"`
	// ApprovalID names the request that an [ApprovalRequired] call waits on.
	ApprovalID string `json:"approvalId,omitzero"`
	// Reason is a fixed word for the call's ledger entry, such as "hidden".
	// The caller never sees it, and it never holds the caller's text.
	Reason string `json:"-"`
}

var recoveries = map[Code]string{
	Invalid:          "Correct the input and call again.",
	NotFound:         "Check the id against a list of what you can see.",
	Forbidden:        "Ask an admin for the role that this takes.",
	Conflict:         "Read the current state, then decide whether to call again.",
	Limit:            "Ask for less, or wait and call again.",
	ApprovalRequired: "Do not send this call again. The office carries it out if a person approves.",
	Unavailable:      "Wait and call again.",
	Internal:         "Report the request id to whoever runs this server.",
	Unauthenticated:  "Create a new token and send it as a bearer token.",
}

// New returns a failure that changed nothing, with the code's usual recovery.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Outcome: NotApplied, Recovery: recoveries[code]}
}

func (e *Error) Error() string { return e.Message }

// Advise returns a copy of e with its own recovery.
func (e *Error) Advise(format string, args ...any) *Error {
	c := *e
	c.Recovery = fmt.Sprintf(format, args...)
	return &c
}

// Because returns a copy of e with a reason for the ledger.
func (e *Error) Because(reason string) *Error {
	c := *e
	c.Reason = reason
	return &c
}

// MaybeApplied returns a copy of e whose outcome is [Uncertain].
func (e *Error) MaybeApplied() *Error {
	c := e.Advise("The change may have been applied. Read the current state before you call again.")
	c.Outcome = Uncertain
	return c
}

// Is reports whether err is or wraps an [*Error] with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
