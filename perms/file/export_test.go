package file

// Trusting reports whether d goes by stat alone.
func (d *Detector) Trusting() bool { return d.trusted.Load() != nil }

// Quiet is how long a file lies still before it is loaded.
const Quiet = quiet
