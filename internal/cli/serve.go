package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/disk"
	"github.com/officed/officed/office/policy"
)

// shutdownWait is how long requests in progress get at shutdown.
const shutdownWait = 10 * time.Second

// serving holds the flags of the commands that serve.
type serving struct {
	listen, url     string
	rateLimit       float64
	tlsCert, tlsKey string
	minFreeMiB      uint32
	plainHTTP       bool
	cgroup          string
	paths, hosts    []string
	witnesses       []string
	oauth           oauthFlags
	watching        watching
}

func (s *serving) flags(cmd *cobra.Command) *cobra.Command {
	f := cmd.Flags()
	f.StringVar(&s.listen, "listen", "127.0.0.1:7420", "the `address` to listen on")
	f.StringVar(&s.url, "url", "", "the `URL` at which people reach the office, as through a reverse proxy")
	f.Float64Var(&s.rateLimit, "rate-limit", 50, "`calls` per second per credential, 0 for no limit")
	f.Uint32Var(&s.minFreeMiB, "min-free-disk", disk.DefaultFloor>>20, "the free `MiB` below which only admins and owners are served, 0 for no floor")
	f.StringVar(&s.tlsCert, "tls-cert", "", "serve HTTPS with this certificate `file`")
	f.StringVar(&s.tlsKey, "tls-key", "", "the `file` with the certificate's key")
	f.BoolVar(&s.plainHTTP, "plain-http", false, "allow plain HTTP beyond loopback, where tokens cross the network unencrypted")
	f.StringVar(&s.cgroup, "cgroup", "", "an empty cgroup v2 `folder` in which to limit the memory and CPU of agents' programs")
	f.StringArrayVar(&s.witnesses, "witness", nil, "a witness that cosigns anchors: its `URL,KEY`")
	s.watching.flags(f)
	s.oauth.declare(f)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (a *app) serveCommand() *cobra.Command {
	var s serving
	cmd := a.command("serve", "Serve an office, or several", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return a.serve(ctx, s, func(*officed.Server) error { return nil })
	})
	cmd.Flags().StringArrayVar(&a.dirs, "dir", nil, "the office's `folder`, or set OFFICED_DIR; repeat it to serve several")
	_ = cmd.MarkFlagDirname("dir")
	cmd.Flags().StringArrayVar(&s.paths, "allow-path", nil, "with several offices, a `folder` that they may show their sandboxes")
	cmd.Flags().StringArrayVar(&s.hosts, "allow-host", nil, "with several offices, a private `host:port` that they and their sandboxes may reach")
	a.databaseFlag(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(a.dirs) > 0 {
			a.dir = a.dirs[0]
		}
		return a.needDir()
	}
	return s.flags(cmd)
}

// service is one office, or a hub of them.
type service interface {
	http.Handler
	Drain()
	Close() error
}

// openAll opens the offices that --dir names.
func (a *app) openAll() (service, []*officed.Server, error) {
	if len(a.dirs) < 2 {
		server, err := a.open(false)
		return server, []*officed.Server{server}, err
	}
	hub, err := officed.OpenHub(a.config, a.dirs...)
	if err != nil {
		return nil, nil, err
	}
	return hub, hub.Servers, nil
}

// unserved returns an error if a folder is named twice, or a daemon has it.
func (a *app) unserved(ctx context.Context) error {
	var seen []fs.FileInfo
	for _, dir := range a.dirs {
		if info, err := os.Stat(dir); err == nil {
			if slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				return usage("--dir names %s twice", dir)
			}
			seen = append(seen, info)
		}
		if schema, _ := ledger.Place(dir); schema == "" && control.Running(ctx, dir) { // replicas may share a folder
			return fmt.Errorf("another process is already serving %s", dir)
		}
	}
	return nil
}

// serve serves the offices in --dir until ctx ends. It calls ready once
// requests are answered.
func (a *app) serve(ctx context.Context, s serving, ready func(*officed.Server) error) (err error) {
	if len(a.dirs) == 0 {
		a.dirs = []string{a.dir}
	}
	if err := a.unserved(ctx); err != nil {
		return err
	}
	if err := s.configure(&a.config); err != nil {
		return err
	}
	if err := s.watching.configure(&a.config, a.stderr); err != nil {
		return err
	}
	defer s.watching.Close()
	log := a.config.Logger
	listener, url, err := s.bind(log)
	if err != nil {
		return err
	}
	defer listener.Close()
	a.config.URL, a.serving = url, true
	if err := a.joinDatabase(ctx); err != nil {
		return err
	}
	var office service
	var servers []*officed.Server
	if err := a.whileLocked(ctx, func() (err error) {
		if office, servers, err = a.openAll(); err != nil {
			return cmp.Or(a.unserved(ctx), err)
		}
		return nil
	}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, office.Close()) }()

	s.watching.serve(office, servers, log)
	server := newHTTPServer(office, log)
	server.RegisterOnShutdown(office.Drain)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	for _, served := range servers {
		rememberDatabase(served.Office.Dir, a.databaseURL())
		log.Info("serving", "url", served.Office.URL, "listen", listener.Addr().String(), "dir", served.Office.Dir)
	}
	if err = ready(servers[0]); err == nil {
		debug.FreeOSMemory() // an idle office collects no garbage, and would keep that of its start
		select {
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	log.Info("shutting down")
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownWait)
	defer cancel()
	if server.Shutdown(stopping) != nil {
		return errors.Join(err, server.Close())
	}
	return err
}

func (s serving) configure(cfg *officed.Config) error {
	if !(s.rateLimit >= 0) {
		return usage("--rate-limit must be 0 or more")
	}
	cfg.RateLimit = cmp.Or(s.rateLimit, -1)
	for _, host := range s.hosts {
		if _, ok := policy.ParseHost(host); !ok {
			return usage("--allow-host takes a name or an address, and perhaps a port, such as db.internal:5432")
		}
	}
	cfg.Cgroup, cfg.AllowPaths, cfg.AllowHosts = s.cgroup, s.paths, s.hosts
	cfg.MinFreeDisk = cmp.Or(int64(s.minFreeMiB)<<20, -1)
	for _, witness := range s.witnesses {
		url, key, ok := strings.Cut(witness, ",")
		if !ok {
			return usage("--witness takes a URL, a comma and a verifier key")
		}
		cfg.Witnesses = append(cfg.Witnesses, ledger.Witness{URL: url, Key: key})
	}
	return s.oauth.configure(cfg)
}
