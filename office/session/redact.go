package session

// Redact returns a text without the values of the office's secrets.
func (v *View) Redact(text string) string { return v.store.Redactor.Text(text) }
