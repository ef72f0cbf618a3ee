package session

import "github.com/officed/officed/internal/fault"

// Expect refuses a write whose caller read another version than the current
// one. A nil version expects any.
func Expect(expectedVersion *int, current int) error {
	if expectedVersion == nil || *expectedVersion == current {
		return nil
	}
	return fault.New(fault.Conflict, "it changed after you read it, and is now at version %d, not %d", current, *expectedVersion).
		Advise("Read it again, and decide whether your change still applies.").Because("version")
}
