package session

import (
	"slices"

	"github.com/officed/officed/office/people"
	"github.com/officed/officed/perms"
)

// Declared is what a call's handler says of the call, in a Write or in the
// first step of an Effect. It decides whether a person must approve the call,
// and how its outcome is kept.
type Declared struct {
	// Each of these is set by the method of [Tx] with its name.
	Outside, Redoable, Secret bool
	Replies                   Thread
	Pins                      []Pin
	// Lacks are the capabilities that the call takes and its agent does not hold.
	Lacks []perms.Permission

	borrower people.ID
}

// Pin is the version of one thing that a call refers to.
type Pin struct {
	What    string `json:"what"`
	Version string `json:"version"`
}

// Outside declares that this call has an effect outside the office, as mail to
// an outside address has.
func (tx *Tx) Outside() { tx.declare().Outside = true }

// Pin names a version that this call refers to, such as a file's revision, or
// what an id in its input stands for. If the call waits for approval, it is
// carried out only while its handler still pins the same. Approvers read both
// strings.
func (tx *Tx) Pin(what, version string) {
	if d, pin := tx.declare(), (Pin{what, version}); !slices.Contains(d.Pins, pin) {
		d.Pins = append(d.Pins, pin)
	}
}

// Replies declares that this call does no more than answer in a thread.
func (tx *Tx) Replies(in Thread) { tx.declare().Replies = in }

// Redoable declares that this effect changes nothing for good before its last
// step, so that it may be begun again if it was cut off.
func (tx *Tx) Redoable() { tx.declare().Redoable = true }

// Secret declares that this call's result holds a secret, which only its caller
// may be shown.
func (tx *Tx) Secret() { tx.declare().Secret = true }

func (tx *Tx) declare() *Declared {
	if tx.declared == nil {
		return new(Declared)
	}
	return tx.declared
}

// Observe returns what is declared on tx from now on. With borrow, [View.Permit]
// lets the acting agent use a capability that it lacks, and lists it in Lacks:
// the caller must then undo the call.
func (tx *Tx) Observe(borrow bool) *Declared {
	tx.declared = new(Declared)
	if borrow {
		tx.declared.borrower = tx.Me.ID
	}
	return tx.declared
}

func (v *View) borrow(p perms.Permission) bool {
	d := v.declared
	if d == nil || d.borrower != v.Me.ID {
		return false
	}
	_, known := v.Policy.Capability(p)
	if known && !slices.Contains(d.Lacks, p) {
		d.Lacks = append(d.Lacks, p)
	}
	return known
}
