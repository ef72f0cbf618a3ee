package policy

import (
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Sandbox is what an agent's own file says of the programs that it runs.
type Sandbox struct {
	// None runs them with all the rights of the daemon's user.
	None bool
	// Hosts are those that they may connect to, beside the office.
	Hosts []Host
	// Paths are the machine's files and folders that they may read, beside the system's.
	Paths []string
}

// NeedsSandbox reports whether the agent's runtime starts a program, in a sandbox.
func (a *Agent) NeedsSandbox() bool {
	return !a.Sandbox.None && (a.Runtime == RuntimeCommand || a.Runtime == RuntimeClaudeCode || a.Runtime == RuntimeCodex)
}

// Host is an item of allowed_hosts.
type Host struct {
	// Name is a name in lower case, an address, "*.domain" or "*".
	Name string
	// Port is zero for 80 and 443.
	Port uint16
}

// Allows reports whether a name in lower case, or an address, is allowed on a port.
func (h Host) Allows(name string, port uint16) bool {
	suffix, wild := strings.CutPrefix(h.Name, "*")
	return (name == h.Name || wild && strings.HasSuffix(name, suffix)) && (port == h.Port || h.Port == 0 && (port == 80 || port == 443))
}

var sandboxKeys = keys[layer]{
	"sandbox": func(l *layer, v value) {
		l.Sandbox.None, l.Lines.Sandbox = v.OneOf("bubblewrap", "none") == "none", v.Line()
	},
	"allowed_hosts": func(l *layer, v value) { l.Sandbox.Hosts = readSet(v, readHost) },
	"read_paths":    func(l *layer, v value) { l.Sandbox.Paths = readSet(v, readPath) },
}

var hostForm = regexp.MustCompile(`^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`)

// ParseHost reads a name, an address or a pattern, and perhaps a port.
func ParseHost(text string) (h Host, ok bool) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else {
		n, err := strconv.ParseUint(port, 10, 16)
		if h.Port = uint16(n); err != nil || n == 0 {
			return Host{}, false
		}
	}
	if address, err := netip.ParseAddr(name); err == nil {
		h.Name = address.Unmap().String()
		return h, address.Zone() == ""
	}
	h.Name = strings.TrimSuffix(strings.ToLower(name), ".")
	return h, hostForm.MatchString(h.Name)
}

func readHost(v value) (h Host) {
	checked(v, "a host", "must be a name such as pypi.org, *.example.com or db.internal:5432, with no scheme or path", func(s string) (_ string, ok bool) {
		h, ok = ParseHost(s)
		return s, ok
	})
	return h
}

func readPath(v value) string {
	return checked(v, "a path", "must be absolute, and not the root", func(s string) (string, bool) {
		s = path.Clean(s)
		return s, path.IsAbs(s) && s != "/" && !strings.ContainsRune(s, 0)
	})
}
