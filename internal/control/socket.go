package control

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/tools"
)

const (
	socketDir = office.RunDir
	socketExt = ".sock"
	// socketName belongs to the one daemon of an office that lives in a file.
	socketName = "control" + socketExt
	urlName    = "url"
	// maxSocketPath is below what any system allows in a socket's address.
	maxSocketPath = 100
	// outcomeTrailer follows the output: "{}", or the error as JSON.
	outcomeTrailer  = "Officed-Outcome"
	maxRequestBytes = 8 << 20
	// answerWait is how long a replica may take to show that it has not stalled.
	answerWait = 2 * time.Second
)

// ErrNoDaemon means that no process serves the folder.
var ErrNoDaemon = errors.New("no daemon serves this folder")

// withAddress calls use with a path to one of the folder's sockets that is short
// enough to be an address.
func withAddress(dir, name string, use func(address string) error) error {
	home, err := filepath.Abs(filepath.Join(dir, socketDir))
	if err != nil {
		return err
	}
	if path := filepath.Join(home, name); len(path) <= maxSocketPath {
		return use(path)
	}
	short, err := os.MkdirTemp("", "officed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	if err := os.Symlink(home, filepath.Join(short, socketDir)); err != nil {
		return err
	}
	return use(filepath.Join(short, socketDir, name))
}

// sockets returns the names of the folder's sockets, live or not.
func sockets(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, socketDir)) // there is none until the folder is served
	for _, e := range entries {
		if filepath.Ext(e.Name()) == socketExt {
			names = append(names, e.Name())
		}
	}
	return names
}

// Listen serves commands on a socket in the folder until stop is called. Replicas
// that share a folder each have their own.
func Listen(dir string, target Target) (stop func() error, err error) {
	home, name := filepath.Join(dir, socketDir), socketName
	if target.Ledger.Shared() {
		name = rand.Text()[:8] + socketExt
	}
	for _, old := range sockets(dir) {
		if old == name || !listens(context.Background(), dir, old) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(home, old)))
		}
	}
	if err := errors.Join(err, os.MkdirAll(home, 0o700), os.Chmod(home, 0o700), durable.Restrict(home)); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(home, urlName), []byte(target.Office.URL), 0o600); err != nil {
		return nil, err
	}
	var listener *net.UnixListener
	if err := withAddress(dir, name, func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	}); err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	server := &http.Server{Handler: http.HandlerFunc(target.serve), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() error {
		err := os.Remove(filepath.Join(home, name))
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return errors.Join(err, server.Close())
		}
		return err
	}, nil
}

// LastURL returns the URL at which a folder was last served, or "".
func LastURL(dir string) string {
	url, _ := os.ReadFile(filepath.Join(dir, socketDir, urlName))
	return string(url)
}

func (t Target) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead {
		return
	}
	w.Header().Set("Trailer", outcomeTrailer)
	var cmd Command
	err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxRequestBytes), &cmd)
	if err == nil {
		err = t.Do(r.Context(), cmd, flushing{w})
	}
	outcome := []byte("{}")
	if err != nil {
		f, ok := errors.AsType[*fault.Error](err)
		if !ok {
			f = &fault.Error{Code: fault.Internal, Message: strings.ToValidUTF8(err.Error(), "?")}
		}
		outcome, _ = json.Marshal(f)
	}
	w.Header().Set(outcomeTrailer, tools.HeaderJSON(outcome))
}

// flushing sends each write at once, so that progress shows.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}

func dial(ctx context.Context, dir, name string) (conn net.Conn, err error) {
	err = withAddress(dir, name, func(address string) (err error) {
		if conn, err = new(net.Dialer).DialContext(ctx, "unix", address); err != nil {
			return ErrNoDaemon
		}
		return nil
	})
	return conn, err
}

func listens(ctx context.Context, dir, name string) bool {
	conn, err := dial(ctx, dir, name)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// Running reports whether a process serves the folder.
func Running(ctx context.Context, dir string) bool {
	return slices.ContainsFunc(sockets(dir), func(name string) bool { return listens(ctx, dir, name) })
}

func request(ctx context.Context, dir, name, method string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://office/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, dir, name) },
	}
	return transport.RoundTrip(req)
}

// choose returns the socket of a replica that answers, or else that of a lone daemon.
func choose(ctx context.Context, dir string) string {
	for _, name := range sockets(dir) {
		if name == socketName {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, answerWait)
		resp, err := request(asking, dir, name, http.MethodHead, nil)
		if cancel(); err == nil {
			_ = resp.Body.Close()
			return name
		}
	}
	return socketName
}

// Send has a process that serves a folder carry out a command, or fails with
// [ErrNoDaemon]. A replica that has stalled counts as none.
func Send(ctx context.Context, dir string, cmd Command, out io.Writer) error {
	body, err := json.Marshal(cmd)
	if err != nil {
		return err
	}
	resp, err := request(ctx, dir, choose(ctx, dir), http.MethodPost, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(out, resp.Body); err != nil {
		return err
	}
	var outcome fault.Error
	if json.Unmarshal([]byte(resp.Trailer.Get(outcomeTrailer)), &outcome) != nil {
		return errors.New("the daemon stopped before it finished")
	} else if outcome.Code != "" {
		return &outcome
	}
	return nil
}
