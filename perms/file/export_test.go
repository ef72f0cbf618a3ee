package file

// Trusting reports whether d goes by stat alone.
func (d *Detector) Trusting() bool { return d.trusted.Load() != nil }
