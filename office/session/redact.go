package session

// Redact returns a text without the values of the office's secrets.
func (v *View) Redact(text string) string { return v.store.Redactor.Text(text) }

// RedactTyped is [View.Redact] for a text that is stored for people to read. It spares ordinary words.
func (v *View) RedactTyped(text string) string { return v.store.Redactor.Typed(text) }
