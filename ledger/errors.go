package ledger

import (
	"errors"
	"fmt"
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

func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
