package session

import "slices"

// Declared is what a call's handler says of the call, for the decision whether
// a person must approve it.
type Declared struct {
	// Outside is set if the call has an effect outside the office.
	Outside bool
	// Pins are the versions that the call refers to.
	Pins []Pin
}

// Pin is the version of one thing that a call refers to.
type Pin struct {
	What    string `json:"what"`
	Version string `json:"version"`
}

// Outside declares that this call has an effect outside the office, as mail to
// an outside address has. Call it from a Write, or from an Effect's first step.
func (tx *Tx) Outside() {
	if tx.declared != nil {
		tx.declared.Outside = true
	}
}

// Pin names a version that this call refers to, such as a file's revision. If
// the call waits for approval, it is carried out only while its handler still
// pins the same. Approvers read both strings.
func (tx *Tx) Pin(what, version string) {
	if pin := (Pin{what, version}); tx.declared != nil && !slices.Contains(tx.declared.Pins, pin) {
		tx.declared.Pins = append(tx.declared.Pins, pin)
	}
}

// Observe runs fn, and returns what was declared on tx meanwhile.
func (tx *Tx) Observe(fn func() error) (Declared, error) {
	var d Declared
	outer := tx.declared
	tx.declared = &d
	defer func() { tx.declared = outer }()
	err := fn()
	return d, err
}
