package runs

import "github.com/officed/officed/ledger"

// Causes returns all that a run answers, in the order in which it came.
func Causes(r ledger.Reader, run *Run) (causes []Cause) {
	for _, m := range answered(r, run) {
		causes = append(causes, m.Cause)
	}
	return causes
}
