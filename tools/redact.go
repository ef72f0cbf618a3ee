package tools

import (
	"slices"
)

// screen refuses arguments that hold what the table redacts. Changing them
// would store something other than what the caller wrote.
func (t *table) screen(args []byte) error {
	if t.redact == nil {
		return nil
	}
	if _, found := t.redact(args); found {
		return Errorf(Invalid, "the arguments hold the value of a secret").Advise("Leave the value out, and call again.").Because("secret_value")
	}
	return nil
}

// redactResult applies the table's Redact to a call that has succeeded.
func (c *call) redactResult(t *table) {
	if t.redact == nil {
		return
	}
	if clean, changed := t.redact(c.result.JSON); changed {
		c.reply, c.result.JSON = slices.Concat([]byte(`{"result":`), clean, []byte("}")), clean
	}
}
