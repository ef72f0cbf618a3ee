package sandbox

import (
	"path/filepath"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/policy"
)

// Machine is what whoever runs the process, and no office's owner, says that an office may have of the machine.
type Machine struct {
	// Cgroup is a folder of cgroup v2 in which to make groups. Empty means one that systemd delegated.
	Cgroup string
	// Others are the folders of the other offices that the process serves. If there
	// are any, a policy can have of the machine only the system's folders, the
	// programs on the PATH, Paths, and the private addresses of Hosts.
	Others []string
	Paths  []string
	Hosts  []policy.Host
}

// Shared reports whether the process serves several offices.
func (m Machine) Shared() bool { return len(m.Others) > 0 }

// Network returns what an office on the machine may reach.
func (m Machine) Network() *egress.Network {
	if m.Shared() {
		return egress.Shared(m.Hosts)
	}
	return nil
}

const ownDaemon = "or serve this office from a daemon of its own."

// permit refuses a policy that asks for more of the machine than this office may have.
func (h *Host) permit(p policy.Sandbox) error {
	if p.None && h.machine.Shared() {
		return fault.New(fault.Unavailable, "The agent has sandbox: none, with which it could read the other offices of this daemon.").
			Advise("Give it a sandbox, " + ownDaemon)
	}
	for _, path := range p.Paths {
		if err := h.permitPath(path); err != nil {
			return err
		}
	}
	return nil
}

// permitPath refuses an absolute path that a policy may not name, whether or not it exists.
func (h *Host) permitPath(path string) error {
	if !h.machine.Shared() || !filepath.IsAbs(path) || h.offers(path) {
		return nil
	}
	return fault.New(fault.Unavailable, "This daemon serves several offices, and does not offer %s to their sandboxes.", filepath.Base(path)).
		Advise("Whoever runs it can offer a folder with `officed serve --allow-path`. Otherwise use the agent's custom files, " + ownDaemon)
}

func (h *Host) offers(path string) bool {
	private, err := h.private()
	if err != nil || path != filepath.Clean(path) {
		return false
	}
	// An agent could change a link in its own folder after this look at it.
	for step := path; step != filepath.Dir(step); step = filepath.Dir(step) {
		if underAny(resolved(step), private) {
			return false
		}
	}
	var offered []string
	for _, dir := range h.machine.Paths {
		dir, _ = filepath.Abs(dir)
		offered = append(offered, dir, resolved(dir))
	}
	open := func(p string) bool { return underAny(p, offered) || isSystem(p) && !underAny(p, localData) }
	return open(path) && open(resolved(path))
}

// resolved follows the links in as much of an absolute path as exists.
func resolved(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return target
}

// private returns the real paths of this office, and then of the others.
func (h *Host) private() ([]string, error) {
	own, err := realPaths(h.office)
	return append(own, h.others()...), err
}
