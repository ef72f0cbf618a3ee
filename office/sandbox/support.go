package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/officed/officed/office/people"
)

// orNone ends each way to mend a missing sandbox.
const orNone = "To run one agent with all the rights of the daemon's user instead, an owner puts `sandbox: none` in its file."

// recheckAfter is how long a check that failed stands. One that succeeded stands
// until a sandbox breaks down.
const recheckAfter = 2 * time.Second

// Support says whether this machine can run sandboxes.
type Support struct {
	Available bool
	// Version is bubblewrap's, if it works.
	Version string
	// Problem and Mend say why there is no sandbox, and what to do.
	Problem, Mend string
	// Detail is what bubblewrap said, which may name the machine's paths.
	Detail string

	program string
}

// Support returns the result of a recent [Check].
func (h *Host) Support() Support {
	h.checking.Lock()
	defer h.checking.Unlock()
	if !h.support.Available && time.Since(h.checked) > recheckAfter {
		h.support, h.checked = Check(), time.Now()
	}
	return h.support
}

func (h *Host) forgetCheck() {
	h.checking.Lock()
	defer h.checking.Unlock()
	h.support, h.checked = Support{}, time.Time{}
}

// Running returns how many boxes this process has open.
func (h *Host) Running() int { return int(h.open.Load()) }

// Synced returns when an agent's custom files were last brought up to date, if ever.
func (h *Host) Synced() time.Time {
	info, err := os.Stat(filepath.Join(h.office, Dir, syncedFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime().UTC()
}

// Repair checks the sandbox again, and for each agent that has a folder writes its
// custom files anew and removes what crashed runs left. It keeps the agents' own
// work, and returns how many folders it went through.
func (h *Host) Repair(filesOf func(people.ID) ([]File, error)) (folders int, err error) {
	h.forgetCheck()
	entries, err := os.ReadDir(filepath.Join(h.office, Dir))
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	}
	for _, e := range entries {
		if agent := people.ID(e.Name()); e.IsDir() {
			files, failure := filesOf(agent)
			if folders++; failure == nil {
				failure = h.project(agent, Overseers, files)
			}
			err = errors.Join(err, failure)
		}
	}
	return folders, err
}
