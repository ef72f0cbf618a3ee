// Package sandbox runs agents' programs under bubblewrap.
//
// A program sees the system's folders read-only, and its own agent's folders.
// Its network has only loopback, on which one port leads to the office and to a
// proxy for the hosts that the agent's policy allows.
//
// The first process in a sandbox is the warden: this same executable, taken over
// while it initialises. It opens that port, hands the listening socket out,
// starts the program, and ends every process when the program or the daemon ends.
//
// Runners use the package process, which joins a [Box] to a run.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/sandbox/internal/warden"
)

// Dir is the folder, within an office's, that holds a folder for each agent.
const Dir = "sandboxes"

// syncedFile is touched, in Dir, whenever an agent's custom files are up to date.
const syncedFile = "synced"

// The folders of one agent. In a sandbox they lie in agentRoot.
const (
	agentRoot = "/agent"
	workDir   = "work"
	homeDir   = "home"
	filesDir  = "files"
	extraDir  = "extra"
	// binDir exists only in a sandbox, for [Command.Officed].
	binDir = agentRoot + "/bin"
)

// Host makes the sandboxes of one office on this machine.
type Host struct {
	office  string
	machine Machine
	// others gives the real paths of the other offices that this process serves.
	others func() []string
	// tight says that the disk has no more room for programs.
	tight func() bool
	// memoryMB gives the memory that this process may use.
	memoryMB func() int
	// holding has, by its warden's process id, the KiB of memory that each program last held.
	holding sync.Map
	// overfull holds the agents whose files were over their limit when last counted.
	overfull sync.Map
	counting singleflight.Group

	open atomic.Int64
	// projecting is held while custom files are written.
	projecting sync.Mutex

	checking sync.Mutex
	support  Support   // guarded by checking
	checked  time.Time // guarded by checking
}

// New returns the host for the office in a folder.
func New(office string, m Machine) *Host {
	if abs, err := filepath.Abs(office); err == nil {
		office = abs
	}
	return &Host{office: office, machine: m, memoryMB: sync.OnceValue(machineMemoryMB), tight: func() bool { return false }, others: sync.OnceValue(func() (paths []string) {
		for _, dir := range m.Others {
			found, _ := realPaths(dir) // an office that cannot be read does not open
			paths = append(paths, found...)
		}
		return paths
	})}
}

// realPaths returns where an office's folder really is, and then where the links in it lead.
func realPaths(dir string) ([]string, error) {
	office, err := filepath.Abs(dir)
	if err == nil {
		office, err = filepath.EvalSymlinks(office)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the office's folder: %w", err)
	}
	paths := []string{office}
	entries, err := os.ReadDir(office)
	for _, e := range entries {
		if e.Type() == os.ModeSymlink {
			if target, err := filepath.EvalSymlinks(filepath.Join(office, e.Name())); err == nil {
				paths = append(paths, target)
			}
		}
	}
	return paths, err
}

func (h *Host) agentDir(agent people.ID) string { return filepath.Join(h.office, Dir, string(agent)) }

// Spec describes the sandbox of one run.
type Spec struct {
	Agent     people.ID
	Audience  Audience
	Policy    policy.Sandbox
	Files     []File
	Resources Resources
	// Until is when the run is over at the latest. What it left is removed after that.
	Until time.Time
	// Office serves the requests that come to [Places.URL].
	Office http.Handler
	// Refused hears of each connection that the proxy does not allow.
	Refused func(host, why string)
}

// Places say where things are, as a program sees them.
type Places struct {
	// URL is the office's, with no slash at its end.
	URL string
	// Work is the agent's working folder, and Home its HOME. Both last from
	// run to run, and are shared by its runs for one [Audience].
	Work, Home string

	extra string
}

// File returns the path of one of [Command.Files].
func (p Places) File(name string) string { return filepath.Join(p.extra, name) }

// Box is the sandbox of one run.
type Box struct {
	Places

	host    *Host
	spec    Spec
	bwrap   string // empty for sandbox: none
	extra   string // on this machine
	limits  InForce
	server  *server
	closing sync.Once
}

// Open prepares an agent's folders. Its error is [fault.Unavailable] if the
// agent needs a sandbox and the machine has none, if its policy asks for more
// than the [Machine] offers, or if the disk has no room.
func (h *Host) Open(spec Spec) (*Box, error) {
	limits := h.InForce(spec.Resources)
	if err := cmp.Or(h.permit(spec.Policy), h.admit(spec.Agent, limits.DiskMB)); err != nil {
		return nil, err
	}
	dir := h.audienceDir(spec.Agent, spec.Audience)
	b := &Box{host: h, spec: spec, extra: filepath.Join(h.agentDir(spec.Agent), extraDir, extraName(spec.Until)), limits: limits}
	if !spec.Policy.None {
		support := h.Support()
		if !support.Available {
			return nil, fault.New(fault.Unavailable, "There is no sandbox: %s.", support.Problem).Advise("%s", support.Mend)
		}
		b.bwrap = support.program
	}
	if err := h.project(spec.Agent, spec.Audience, spec.Files); err != nil {
		return nil, fmt.Errorf("preparing the agent's folder: %w", err)
	}
	if spec.Policy.None {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		b.Places = Places{"http://" + l.Addr().String(), filepath.Join(dir, workDir), filepath.Join(dir, homeDir), b.extra}
		b.server = newServer(spec, h.machine, l.Addr().String())
		b.server.serve(l)
	} else {
		address := fmt.Sprint("127.0.0.1:", warden.Port)
		b.Places = Places{"http://" + address, agentRoot + "/" + workDir, agentRoot + "/" + homeDir, agentRoot + "/" + extraDir}
		b.server = newServer(spec, h.machine, address)
	}
	h.open.Add(1)
	return b, nil
}

// Close ends the box's connections and removes its extra files.
func (b *Box) Close() error {
	b.closing.Do(func() { b.host.open.Add(-1) })
	b.server.close()
	return os.RemoveAll(b.extra)
}

// Command is a program to run in a [Box]. The package process describes its fields.
type Command struct {
	Args           []string
	Env            map[string]string
	Dir            string
	Files          map[string][]byte
	Visible        []string
	Officed        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Exit is how a program ended: by a signal, or else with a code.
type Exit struct {
	Code   int
	Signal syscall.Signal
}

// Success reports whether the program exited with 0.
func (e Exit) Success() bool { return e == Exit{} }

// String completes "The program ...".
func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("was ended by signal %d (%s)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// Run runs a program until it or ctx ends, and then ends all that it started.
// If ctx ended, the error is its cause. A program that cannot start gives
// [fault.NotFound] or [fault.Invalid], and one that outgrows its memory or the disk [fault.Limit].
func (b *Box) Run(ctx context.Context, c Command) (Exit, error) {
	if len(c.Args) == 0 {
		return Exit{}, errors.New("no program was named")
	}
	program, err := Locate(c.Args[0])
	if underAny(c.Args[0], []string{b.Places.extra}) { // one of c.Files
		program = Program{Path: c.Args[0]}
	} else if err != nil {
		return Exit{}, err
	}
	if err := b.prepare(c); err != nil {
		return Exit{}, err
	}
	order := warden.Order{
		Dir: filepath.Join(b.Work, c.Dir), Args: slices.Concat([]string{program.Path}, c.Args[1:]), Env: b.environment(program, c),
	}
	if strings.ContainsRune(strings.Join(slices.Concat(order.Args, order.Env), ""), 0) {
		return Exit{}, fault.New(fault.Invalid, "The program's arguments or environment hold a NUL character.").Advise("Remove it.")
	}
	c.Visible = slices.Concat(c.Visible, program.visible, b.spec.Policy.Paths)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go b.host.watchDisk(ctx, stop)
	go b.host.watchFolders(ctx, b.spec.Agent, b.limits.DiskMB, stop)
	exit, err := b.run(ctx, order, c)
	if ctx.Err() != nil {
		return exit, context.Cause(ctx)
	}
	return exit, err
}

// prepare makes the folder in which a command starts, and writes its files.
func (b *Box) prepare(c Command) error {
	if c.Dir != "" {
		if err := within(b.host.Folder(b.spec.Agent, b.spec.Audience), func(work *os.Root) error { return work.MkdirAll(c.Dir, 0o700) }); err != nil {
			return err
		}
	}
	if len(c.Files) == 0 {
		return nil
	}
	return within(b.extra, func(extra *os.Root) (err error) {
		for name, content := range c.Files {
			err = errors.Join(err, replace(extra, name, content))
		}
		return err
	})
}

// environment is built from nothing: of the daemon's, only a program without a
// sandbox gets anything, and only what finds its programs.
func (b *Box) environment(p Program, c Command) []string {
	env := map[string]string{"HOME": b.Home, "LANG": "C.UTF-8", "USER": "agent"}
	if b.spec.Policy.None {
		for _, name := range []string{"PATH", "TMPDIR", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP"} {
			if value, ok := os.LookupEnv(name); ok {
				env[name] = value
			}
		}
		if c.Officed != "" {
			const separator = string(filepath.ListSeparator)
			env["PATH"] = strings.TrimPrefix(env["PATH"]+separator+filepath.Dir(c.Officed), separator)
		}
	} else {
		env["PATH"] = binDir + ":" + searchPath(p, b.spec.Policy.Paths)
		maps.Copy(env, b.server.proxyVariables())
	}
	maps.Copy(env, c.Env)
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// notStarted explains why the system would not start a program.
func notStarted(program string, err error) error {
	return fault.New(fault.NotFound, "The program %s could not be started: %v.", filepath.Base(program), err).
		Advise("Check that it exists and is executable, and that a script's first line names an interpreter that is installed.")
}
