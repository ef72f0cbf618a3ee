// Package pgtest starts a private PostgreSQL for a test, from the server's
// programs on this machine. It listens only on a Unix socket in its own folder.
//
//	store, err := pgstore.Open(ctx, pgstore.Config{URL: pgtest.New(t).URL})
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNotInstalled means that this machine has no PostgreSQL server.
var ErrNotInstalled = errors.New("PostgreSQL's initdb is neither on the PATH nor in /usr/lib/postgresql")

// Server is a private PostgreSQL.
type Server struct {
	// URL reaches an empty database, as its owner.
	URL string
	// Dir holds the socket, the log, and the data in data/.
	Dir string

	bin      string
	settings []string
	process  *os.Process
	ended    chan struct{}
}

// New starts a server that lasts until the test ends. Each setting is name=value.
// Where there is none to start the test is skipped, or fails if OFFICED_FULL is 1.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := Launch(settings...)
	if errors.Is(err, ErrNotInstalled) && os.Getenv("OFFICED_FULL") != "1" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Launch is [New] for a program that is no test. The caller closes the server.
func Launch(settings ...string) (*Server, error) {
	initdb, err := findInitdb()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pg") // a socket's path must be short
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "postgres://officed@/postgres?port=5432&host=" + url.QueryEscape(dir), Dir: dir, bin: filepath.Dir(initdb), settings: settings}
	if err = s.create(); err == nil {
		err = s.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func findInitdb() (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return found[len(found)-1], nil
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		return "", ErrNotInstalled
	}
	return filepath.EvalSymlinks(path)
}

func (s *Server) command(name string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(filepath.Join(s.bin, name), args...)
	cmd.Dir, cmd.Env = s.Dir, []string{"LC_ALL=C"}
	return cmd, confine(cmd)
}

func (s *Server) create() error {
	cmd, err := s.command("initdb", "--pgdata=data", "--username=officed", "--auth=trust", "--encoding=UTF8", "--no-sync")
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	return nil
}

// Start starts a server that was stopped, and returns once it answers.
func (s *Server) Start() error {
	args := []string{"-D", "data", "-k", s.Dir, "-p", "5432", "-c", "listen_addresses="}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd, err := s.command("postgres", args...)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(s.Dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	s.process, s.ended = cmd.Process, ended
	go func() { _ = cmd.Wait(); close(ended) }()
	for giveUp := time.After(time.Minute); s.Exec("SELECT") != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-ended:
		case <-giveUp:
		}
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL did not start:\n%s", said)
	}
	return nil
}

// Exec runs SQL on a connection of its own.
func (s *Server) Exec(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// Stop ends the server in good order, breaking off its sessions.
func (s *Server) Stop() { s.signal(os.Interrupt) }

// Crash ends the server with no checkpoint, so that its next start must recover.
func (s *Server) Crash() { s.signal(syscall.SIGQUIT) }

func (s *Server) signal(sig os.Signal) {
	if s.process != nil {
		_ = s.process.Signal(sig) // it may have ended
		<-s.ended
	}
}

// Close ends the server, and removes its data.
func (s *Server) Close() error {
	s.Crash()
	return os.RemoveAll(s.Dir)
}
