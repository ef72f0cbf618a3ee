package officed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/web"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/agent"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/kit"
	"github.com/officed/officed/tools/platform"
)

// Server is an open office and its endpoints.
type Server struct {
	Office *office.Office
	// Gate makes calls in process as any caller, checked and recorded like any other.
	Gate *tools.Gate
	http.Handler

	// base is the path of the office's URL.
	base        string
	pages       *web.Site
	closeSocket func() error
	draining    atomic.Bool
	probes      singleflight.Group
}

// Open opens the office in cfg.Dir and sets its agents to work. It fails at
// once if another process has the folder open, or if the policy is invalid.
func Open(cfg Config) (*Server, error) { return open(cfg, nil) }

// open opens an office that is alone, or one of a hub's.
func open(cfg Config, hub *Hub) (_ *Server, err error) {
	officeConfig, base, err := cfg.office()
	if err != nil {
		return nil, err
	}
	if hub != nil {
		officeConfig.Place = hub.place
		officeConfig.Machine.Others = slices.DeleteFunc(slices.Clone(hub.dirs), func(dir string) bool { return dir == cfg.Dir })
	}
	if cfg.Store == nil && cfg.OpenStore != nil {
		if officeConfig.Store, err = cfg.OpenStore(cfg.Dir); err != nil {
			return nil, err
		}
	}
	ctx := context.Background()
	o, err := office.Open(ctx, officeConfig)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, o.Close())
		}
	}()
	if hub != nil {
		base += office.PathPrefix + o.ID
	}
	all, err := tables(o, cfg.Tools)
	if err != nil {
		return nil, err
	}
	authority := admission.Authority{Office: o}
	gate, err := tools.NewGate(tools.Config[*kit.View, *kit.Tx]{
		Ledger: o.Ledger, Authority: authority, Tables: all, URL: o.URL, RateLimit: cfg.RateLimit, Logger: o.Store.Log,
		Target: "office:" + o.ID, Version: Version(), Observe: cfg.observer(o.ID),
	})
	if err != nil {
		return nil, err
	}
	o.Calls.Use(admission.ApprovedCalls(gate, agent.Name))
	s := &Server{Office: o, Gate: gate, base: base, closeSocket: func() error { return nil }}
	if s.pages, err = web.New(o, gate, o.Store.Log); err != nil {
		return nil, err
	}
	routes := s.routes()
	s.Handler = routes.under(base)
	if hub == nil {
		if s.Handler, err = cfg.front(o.URL, []*Server{s}, s.Handler); err != nil {
			return nil, err
		}
	}
	if !cfg.Idle {
		if err := o.Start(ctx, runGate{gate, authority, routes.under("")}); err != nil {
			return nil, err
		}
	}
	if !cfg.NoSocket {
		if s.closeSocket, err = control.Listen(cfg.Dir, s.commands()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// tables returns the built-in tables of tools, with an embedder's added.
func tables(o *office.Office, more map[string][]kit.Declaration) ([]kit.Table, error) {
	all := []kit.Table{human.Table(o), agent.Table(o), platform.Table(o), admin.Table(o)}
	for name, extra := range more {
		i := slices.IndexFunc(all, func(t kit.Table) bool { return t.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no table of tools named %q", name)
		}
		all[i].Tools = append(all[i].Tools, extra...)
	}
	return all, nil
}

// Drain makes calls that wait reply at once, and ends live pages. Give it to
// [http.Server.RegisterOnShutdown].
func (s *Server) Drain() {
	s.draining.Store(true)
	s.Gate.Drain()
	s.pages.Drain()
}

// Close gives running runs and calls a few seconds to end, anchors the ledger
// and releases the folder.
func (s *Server) Close() error {
	s.Drain()
	s.Office.Stop()
	return errors.Join(s.closeSocket(), s.Gate.Close(), s.Office.Close())
}

// runGate leads a run's calls through the gate, as if they came to /mcp.
type runGate struct {
	gate      *tools.Gate
	authority admission.Authority
	routes    http.Handler
}

func (g runGate) Tools(ctx context.Context, token string) ([]runs.Tool, error) {
	caller, err := g.authority.Authenticate(ctx, agent.Name, token)
	if err != nil {
		return nil, err
	}
	infos, err := g.gate.List(ctx, caller, tools.ViaMCP, agent.Name)
	list := make([]runs.Tool, len(infos))
	for i, info := range infos {
		list[i] = runs.Tool{Name: info.Name, Description: info.Description, InputSchema: info.InputSchema}
	}
	return list, err
}

func (g runGate) Call(ctx context.Context, token, tool string, args []byte) ([]byte, error) {
	caller, err := g.authority.Authenticate(ctx, agent.Name, token)
	if err != nil {
		return nil, err
	}
	result, err := g.gate.Call(ctx, caller, tools.ViaMCP, agent.Name, tool, args)
	return result.JSON, err
}
