//go:build !windows

package durable

// Restrict does on Windows what the modes 0600 and 0700 do here.
func Restrict(string) error { return nil }
