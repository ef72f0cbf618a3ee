//go:build !linux

package repo

import "os"

// keepWritersOut does nothing: only Linux tells whether a file is being written.
func keepWritersOut(*os.File) (release func(), err error) { return func() {}, nil }
