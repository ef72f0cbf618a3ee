package sandbox

import (
	"context"
	"time"

	"github.com/officed/officed/internal/fault"
)

// watchEvery is how often a program's memory and the disk are measured.
const watchEvery = 100 * time.Millisecond

const freeSpace = "Free some space on the office's disk. Agents' own files are in its folder " + Dir + "."

// StopWhile keeps programs from running while tight says that the disk is nearly
// full. Call it before the first [Host.Open].
func (h *Host) StopWhile(tight func() bool) { h.tight = tight }

// admit refuses a program that could harm this office or another.
func (h *Host) admit(spec Spec) error {
	switch {
	case spec.Policy.None && len(h.others()) > 0:
		return fault.New(fault.Unavailable, "The agent has sandbox: none, with which it could read the other offices of this daemon.").
			Advise("Give it a sandbox, or serve this office from a daemon of its own.")
	case h.tight():
		return fault.New(fault.Unavailable, "The disk is too full for an agent's program.").Advise(freeSpace)
	}
	return nil
}

// watchDisk stops a program before the disk is too full for the office.
func (h *Host) watchDisk(ctx context.Context, stop context.CancelCauseFunc) {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for !h.tight() {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
	stop(fault.New(fault.Limit, "The disk was nearly full, so the program was ended.").Advise(freeSpace))
}
