package ledger

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var (
	// ErrUnavailable means that the store could not serve the call, and nothing was applied.
	ErrUnavailable = errors.New("ledger: unavailable")
	// ErrUncertain means that the commit failed and may have landed, whole or not at all.
	ErrUncertain = errors.New("ledger: the commit failed and may have landed")
	// ErrLocked means that another process has the ledger open.
	ErrLocked = errors.New("ledger: in use by another process")
	// ErrDamaged means that what is stored is unreadable, or contradicts itself or an anchor.
	ErrDamaged = errors.New("ledger: damaged")
	// ErrNewerFormat means that a later release wrote the store.
	ErrNewerFormat = errors.New("ledger: the store is in a newer format")

	errClosed = fmt.Errorf("%w: it is closed", ErrUnavailable)
)

// guard runs code that reads the store. bbolt answers a damaged page with a
// panic or a memory fault, and guard turns both into ErrDamaged.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: the store is unreadable: %v", ErrDamaged, p)
		}
	}()
	return fn()
}

func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
