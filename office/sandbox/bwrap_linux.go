package sandbox

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/sandbox/internal/warden"
)

const (
	// self is this program even after an upgrade has replaced its file.
	self     = "/proc/self/exe"
	tmpBytes = 1 << 30
)

// isolation is the same for every sandbox, and for the probe.
var isolation = []string{
	"--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox",
	"--die-with-parent", "--new-session", "--as-pid-1",
	"--proc", "/proc", "--dev", "/dev", "--size", strconv.Itoa(tmpBytes), "--tmpfs", "/tmp",
	"--size", strconv.Itoa(tmpBytes), "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
}

// systemSettings are the parts of /etc that programs need, and that hold no secret.
var systemSettings = []string{
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf",
	"/etc/ca-certificates/extracted", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/crypto-policies",
}

// ownSettings stand in for the machine's.
var ownSettings = [][2]string{
	{"/etc/passwd", "agent:x:1000:1000::" + agentRoot + "/" + homeDir + ":/bin/sh\n"},
	{"/etc/group", "agent:x:1000:\n"},
	{"/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"},
}

// warden returns the command that starts a warden, which talks to the daemon on a socket.
func (b *Box) warden(ctx context.Context, daemon *os.File, c Command) (*exec.Cmd, error) {
	if b.spec.Policy.None {
		return bareWarden(ctx, self, daemon), nil
	}
	mounts, err := b.mounts(c.Visible)
	if err != nil {
		return nil, err
	}
	if c.Officed != "" {
		mounts = append(mounts, "--ro-bind-try", c.Officed, binDir+"/officed")
	}
	seccomp, err := filter(b.limits.CPU == Affinity)
	if err != nil {
		return nil, err
	}
	executable, err := os.Open(self)
	if err != nil {
		return nil, err
	}
	// The warden starts from descriptor 4, so the sandbox needs no path to the daemon's program.
	files, args := []*os.File{daemon, executable}, slices.Clone(isolation)
	pass := func(option, content string, more ...string) {
		f, failure := piped(content)
		err, files = errors.Join(err, failure), append(files, f)
		args = append(append(args, option, strconv.Itoa(2+len(files))), more...)
	}
	for _, setting := range ownSettings {
		pass("--file", setting[1], setting[0])
	}
	if seccomp != nil {
		pass("--seccomp", string(seccomp))
	}
	if err != nil {
		closeAll(files[1:])
		return nil, err
	}
	cmd := exec.CommandContext(ctx, b.bwrap, slices.Concat(args, mounts, []string{"--remount-ro", "/", "/proc/self/fd/4", warden.Flag, warden.Inside})...)
	cmd.ExtraFiles = files
	return cmd, nil
}

// piped returns a pipe that holds a short text.
func piped(text string) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	_, err = w.WriteString(text)
	return r, err
}

// view is the part of the machine that a sandbox sees, each file at its own path.
type view struct {
	args []string
	// bound and linked are the paths that are mounted, and the links that are made.
	bound, linked []string
}

// systemView shows the system's folders.
func systemView() *view {
	v := &view{}
	v.show(slices.Concat(systemDirs, systemSettings))
	return v
}

// show adds those paths that exist. One that leads through links becomes a link
// to its target, so all that is mounted has one path, which can be hidden.
func (v *view) show(paths []string) {
	targets := map[string]string{}
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		// A link in a folder that is shown still points at its next step, which needs a link too.
		for err == nil && targets[path] == "" {
			targets[path] = target
			if next, _ := os.Readlink(path); filepath.IsAbs(next) {
				path = filepath.Clean(next)
			}
		}
	}
	for _, target := range slices.Sorted(maps.Values(targets)) {
		if !underAny(target, v.bound) {
			v.args, v.bound = append(v.args, "--ro-bind", target, target), append(v.bound, target)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(targets)) {
		if !underAny(path, v.bound) && !underAny(path, v.linked) {
			v.args, v.linked = append(v.args, "--symlink", targets[path], path), append(v.linked, path)
		}
	}
}

// hide covers those of some real paths that the view shows.
func (v *view) hide(paths []string) {
	var hidden []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !underAny(path, v.bound) || underAny(path, hidden) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			v.args = append(v.args, "--tmpfs", path, "--remount-ro", path)
		} else if err == nil {
			v.args = append(v.args, "--ro-bind", os.DevNull, path)
		}
		hidden = append(hidden, path)
	}
}

// mounts returns the arguments that build the sandbox's files. No mount point
// lies in a folder that the agent can write.
func (b *Box) mounts(visible []string) ([]string, error) {
	private, err := b.host.private()
	if err != nil {
		return nil, err
	}
	for _, path := range visible {
		target, err := filepath.EvalSymlinks(path)
		if err == nil && (target == "/" || underAny(target, private) || underAny(target, []string{"/proc", "/sys", "/dev"}) || underAny(path, []string{agentRoot})) {
			return nil, fault.New(fault.Invalid, "A sandbox cannot be shown %s, which belongs to an office or to the kernel.", filepath.Base(path)).
				Advise("Install the program elsewhere, or add it to the agent's custom files.")
		}
	}
	v := systemView()
	v.show(visible)
	if underAny(filepath.Dir(private[0]), v.bound) {
		private = append(private, neighbours(private[0])...)
	}
	v.hide(slices.Concat(private, slices.DeleteFunc(slices.Clone(localData), func(dir string) bool {
		entries, _ := os.ReadDir(dir)
		return len(entries) == 0 || slices.ContainsFunc(visible, func(path string) bool { return underAny(path, []string{dir}) })
	})))
	dir := b.host.audienceDir(b.spec.Agent, b.spec.Audience)
	return append(v.args,
		"--bind", filepath.Join(dir, workDir), b.Work, "--bind", filepath.Join(dir, homeDir), b.Home,
		"--ro-bind", filepath.Join(b.host.agentDir(b.spec.Agent), filesDir), agentRoot+"/"+filesDir, "--ro-bind-try", b.extra, b.Places.extra,
	), nil
}

// neighbours returns the offices whose folders lie beside one.
func neighbours(office string) (dirs []string) {
	entries, _ := os.ReadDir(filepath.Dir(office))
	for _, e := range entries {
		dir := filepath.Join(filepath.Dir(office), e.Name())
		if _, err := os.Stat(filepath.Join(dir, policyDir, "access.yaml")); err == nil && e.IsDir() {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
