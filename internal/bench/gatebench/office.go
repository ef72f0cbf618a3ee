package gatebench

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/demo"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

const (
	owner  = "owner@example.com"
	people = 1000
	// The demo agents have finished runs. The external ones take the writes, so
	// that no run competes with the calls being measured.
	demoAgents, externalAgents = 10, 40
	runsEach                   = 5
)

func demoAgent(i int) string     { return fmt.Sprintf("demo-%d", i%demoAgents) }
func externalAgent(i int) string { return fmt.Sprintf("external-%d", i%externalAgents) }

// office is a real office with its defaults, but for the rate limit.
type office struct {
	*officed.Server
	endpoint
	callers map[string]tools.Caller
	lastRun string
}

func policyFiles() policy.Files {
	var access strings.Builder
	fmt.Fprintf(&access, "humans:\n  - {email: %s, name: Owner, roles: [owner]}\n", owner)
	for i := range people - 1 {
		fmt.Fprintf(&access, "  - {email: p%d@example.com, name: P%[1]d, roles: [{role: member, department: d%d}]}\n", i, i%demoAgents)
	}
	files := policy.Files{policy.AccessFile: []byte(access.String())}
	for i := range demoAgents + externalAgents {
		slug, runtime := demoAgent(i), policy.RuntimeDemo
		if i >= demoAgents {
			slug, runtime = externalAgent(i), policy.RuntimeExternal
		}
		files["agents/"+slug+".yaml"] = fmt.Appendf(nil, "name: %s\nrole: engineer\ndepartment: d%d\nmanager: %s\nruntime: %s\n", slug, i%demoAgents, owner, runtime)
	}
	return files
}

// withOffice serves a new office in cfg.Dir for the length of fn.
func withOffice(cfg officed.Config, fn func(*office) error) (err error) {
	if err := officed.Init(cfg.Dir, officed.Seed{Owner: owner, Files: policyFiles()}); err != nil {
		return err
	}
	server, err := officed.Open(officed.Config{
		Dir: cfg.Dir, OpenStore: cfg.OpenStore, RateLimit: -1, Logger: slog.New(slog.DiscardHandler),
		// A hire needs its template's runtime to be present. None is merged, so none runs.
		Runners: map[string]runs.Runner{policy.RuntimeModel: demo.Runner{}},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	addr, stop, err := serve(server)
	if err != nil {
		return err
	}
	defer stop() //nolint:errcheck // every call has been answered
	o := &office{Server: server, endpoint: endpoint{addr: addr, path: "/mcp/human"}, callers: map[string]tools.Caller{}}
	if err := o.furnish(); err != nil {
		return err
	}
	return fn(o)
}

// furnish mints the tokens, and gives each demo agent its finished runs.
func (o *office) furnish() (err error) {
	if o.token, err = o.signIn(credentials.Human, owner); err != nil {
		return err
	}
	for i := range externalAgents {
		if _, err := o.signIn(credentials.Agent, externalAgent(i)); err != nil {
			return err
		}
	}
	for i := range demoAgents * runsEach {
		if o.lastRun, err = o.field(owner, "agent_chat", fmt.Sprintf(`{"slug":%q,"message":"Hello"}`, demoAgent(i)), "run_id"); err != nil {
			return err
		}
		if _, err := o.call(owner, "run_get", fmt.Sprintf(`{"id":%q,"wait_seconds":50}`, o.lastRun)); err != nil {
			return err
		}
	}
	return nil
}

func (o *office) signIn(kind credentials.Kind, handle string) (secret string, err error) {
	ctx := context.Background()
	err = o.Office.Store.Update(ctx, "bench", func(tx *session.Tx) (err error) {
		account, ok := tx.Account(handle)
		if !ok {
			return fmt.Errorf("%s is not in the office", handle)
		}
		secret, _, err = credentials.Mint(tx, account, credentials.Spec{Kind: kind, Name: "bench"})
		return err
	})
	if err == nil {
		o.callers[handle], err = admission.Authority{Office: o.Office}.Authenticate(ctx, string(kind), secret)
	}
	return secret, err
}

// call makes a call in process, to set the scene.
func (o *office) call(handle, tool, arguments string) ([]byte, error) {
	caller := o.callers[handle]
	result, err := o.Gate.Call(context.Background(), caller, tools.ViaMCP, caller.Kind, tool, []byte(arguments))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tool, err)
	}
	return result.JSON, nil
}

// field makes a call, and returns one string of its result.
func (o *office) field(handle, tool, arguments, name string) (string, error) {
	raw, err := o.call(handle, tool, arguments)
	if err != nil {
		return "", err
	}
	var result map[string]any
	err = json.Unmarshal(raw, &result)
	text, _ := result[name].(string)
	return text, err
}
