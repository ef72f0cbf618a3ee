package officed

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/runners/demo"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// DefaultURL is where an office is reached unless [Config] says otherwise.
const DefaultURL = "http://127.0.0.1:7420"

// Config says which office to open. Only Dir is needed.
type Config struct {
	// Dir is a folder that [Init] made.
	Dir string
	// URL is where people reach the office, with the path that it is mounted
	// under. Requests for another host, apart from loopback, are refused.
	URL string
	// RateLimit is the calls a second that one credential may make, with a
	// burst of ten seconds' worth. Zero means 50, and negative no limit.
	RateLimit float64
	// MinFreeDisk is the free space, in bytes, below which only admins and owners
	// are served. Zero means 256 MiB, and negative no floor.
	MinFreeDisk int64
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// Observe, if set, is told of each call and each request turned away, with
	// the office's id. It must not block.
	Observe func(office string, o tools.Observation)
	// Runners adds runtimes, by the name that agents' files give. The runtimes
	// demo and external are always there.
	Runners map[string]runs.Runner
	// Tools adds tools to the tables "human", "agent", "platform" and "admin". Permissions
	// and Capabilities declare what they take of people and of agents.
	Tools        map[string][]kit.Declaration
	Permissions  []policy.Permission
	Capabilities []policy.Capability
	// ModelTransport carries what the meter sends to providers, for a private
	// certificate authority or a test. It must not retry. Nil means the network.
	ModelTransport http.RoundTripper
	// Cgroup is an empty folder of cgroup v2 in which the office may make a group
	// for each program that it limits. Empty means one that systemd delegated, if any.
	Cgroup string
	// AllowPaths are the folders that the offices of a [Hub] may give their sandboxes, and
	// AllowHosts the hosts at private addresses that they may reach. One that is alone has all.
	AllowPaths, AllowHosts []string
	// Store replaces the file office.db, and is closed with the office. Several
	// processes may serve an office whose store is a [ledger.SharedStore].
	Store ledger.Store
	// OpenStore, if there is no Store, opens the one of an office's folder. It
	// returns nil for office.db.
	OpenStore func(dir string) (ledger.Store, error)
	// OAuth lets clients connect to /mcp/platform with only its URL. Without it
	// they need a key.
	OAuth Authorizer
	// Heartbeat is how often a replica tells the others that it is alive. They
	// remove it when it misses four. Zero means two seconds. Give all the same.
	Heartbeat time.Duration
	// Witnesses cosign the ledger's anchors.
	Witnesses []ledger.Witness
	// Idle opens the office for calls only: no run starts and no timer fires. If the
	// policy's files are invalid, their last good version is in force.
	Idle bool
	// Unwatched makes policy files other than access.yaml wait for
	// Office.Policy.Reload, and starts no watcher.
	Unwatched bool
	// NoSocket leaves out the socket in the folder, through which the officed
	// command reaches an office that is open.
	NoSocket bool
}

// public returns the URL, with no slash at its end, and its path.
func (c Config) public() (public, base string, err error) {
	public = strings.TrimRight(cmp.Or(c.URL, DefaultURL), "/")
	u, ok := address.Base(public)
	if !ok {
		return "", "", fault.New(fault.Invalid, "the office's URL must be http:// or https://, a host, and at most a path")
	}
	return public, u.Path, nil
}

// office fills in the defaults, and returns the office's part of the
// configuration and the path that the server is mounted under.
func (c Config) office() (cfg office.Config, base string, err error) {
	if err := Exists(c.Dir); err != nil {
		return cfg, "", err
	}
	public, base, err := c.public()
	if err != nil {
		return cfg, "", err
	}
	machine := sandbox.Machine{Cgroup: c.Cgroup, Paths: c.AllowPaths}
	for _, text := range c.AllowHosts {
		host, ok := policy.ParseHost(text)
		if !ok {
			return cfg, "", fault.New(fault.Invalid, "the allowed host %q must be a name or an address, and perhaps a port, such as db.internal:5432", text)
		}
		machine.Hosts = append(machine.Hosts, host)
	}
	return office.Config{
		Dir: c.Dir, URL: public, Logger: cmp.Or(c.Logger, slog.Default()), Runners: c.runners(), Store: c.Store, Heartbeat: c.Heartbeat, Machine: machine,
		Vocabulary: c.Vocabulary(), Witnesses: c.Witnesses, Unwatched: c.Unwatched, Lenient: c.Idle,
		ModelTransport: c.ModelTransport, MinFreeDisk: c.MinFreeDisk,
	}, base, nil
}

func (c Config) observer(office string) func(tools.Observation) {
	if c.Observe == nil {
		return nil
	}
	return func(o tools.Observation) { c.Observe(office, o) }
}

func (c Config) runners() map[string]runs.Runner {
	runners := map[string]runs.Runner{policy.RuntimeDemo: demo.Runner{}}
	maps.Copy(runners, c.Runners)
	return runners
}

// Vocabulary returns the runtimes, permissions and capabilities that the
// policy of an office with this configuration may name.
func (c Config) Vocabulary() policy.Options {
	return policy.Options{Runtimes: slices.Sorted(maps.Keys(c.runners())), Permissions: c.Permissions, Capabilities: c.Capabilities}
}

// ErrNoOffice means that a folder holds no office.
var ErrNoOffice = errors.New("there is no office")

// Exists returns nil if a folder holds an office, and else [ErrNoOffice] or
// why that cannot be told.
func Exists(dir string) error {
	if dir == "" {
		return fmt.Errorf("%w: no folder was named", ErrNoOffice)
	}
	_, err := os.Stat(filepath.Join(dir, office.PolicyDir))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w in %s", ErrNoOffice, dir)
	}
	return err
}

// Seed describes a new office.
type Seed = repo.Seed

// Init makes an office's folder, private to its user, with one owner and some
// role templates. It fails with [fs.ErrExist] where there is an office already.
func Init(dir string, seed Seed) error {
	for _, name := range []string{office.PolicyDir, office.StoreFile, ledger.PlaceFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s: %w", filepath.Join(dir, name), fs.ErrExist)
		}
	}
	return repo.Init(filepath.Join(dir, office.PolicyDir), seed)
}
