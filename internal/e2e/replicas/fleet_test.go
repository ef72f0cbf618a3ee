// Package replicas_test runs several daemons on one office in PostgreSQL.
package replicas_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/office/officetest"
)

const (
	owner    = officetest.Owner
	password = "a-password-that-never-shows"
	patience = 2 * time.Minute
)

type args = map[string]any

// fleet is an office in a database, and the command that manages it.
type fleet struct {
	*daemon.Command
	t        *testing.T
	database *pgtest.Server
}

func newFleet(t *testing.T, files map[string]string) *fleet {
	f := &fleet{t: t, database: pgtest.New(t, "synchronous_commit=off"), Command: daemon.Build(t)}
	f.Env = []string{"OFFICED_DATABASE=" + strings.Replace(f.database.URL, "@", ":"+password+"@", 1)}
	f.Run("init", "--owner", owner)
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(f.Dir, "policy", name), []byte(text), 0o600))
	}
	return f
}

func (f *fleet) copyOfFolder() string {
	dir := filepath.Join(f.t.TempDir(), "copy")
	require.NoError(f.t, os.CopyFS(dir, os.DirFS(f.Dir)))
	return dir
}

// replica is a daemon that keeps its address when it is started again.
type replica struct {
	*fleet
	dir, address string
	process      *exec.Cmd
	log          bytes.Buffer
}

func (f *fleet) add(dir string) *replica {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f.t, err)
	r := &replica{fleet: f, dir: dir, address: listener.Addr().String()}
	require.NoError(f.t, listener.Close())
	f.t.Cleanup(func() {
		r.kill()
		require.NotContains(f.t, r.log.String(), password)
		if f.t.Failed() {
			f.t.Logf("%s said:\n%s", r.address, r.log.Bytes()[max(0, r.log.Len()-4000):])
		}
	})
	r.start()
	return r
}

func (r *replica) start() {
	r.process = exec.Command(r.Binary, "serve", "--dir", r.dir, "--listen", r.address, "--rate-limit", "0")
	r.process.Env, r.process.Stderr = r.Env, &r.log
	require.NoError(r.t, r.process.Start())
	r.awaitReadiness(true)
}

func (r *replica) awaitReadiness(want bool) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		status, _, _ := r.request(http.MethodGet, "/readyz", "", nil, nil)
		return status == http.StatusOK == want
	}, patience, 50*time.Millisecond)
}

func (r *replica) signal(s syscall.Signal) { require.NoError(r.t, r.process.Process.Signal(s)) }

func (r *replica) kill() {
	_ = r.process.Process.Kill() // it may have ended
	_ = r.process.Wait()
}

func (r *replica) request(method, path, token string, header http.Header, body []byte) (status int, reply []byte, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, "http://"+r.address+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	if header != nil {
		req.Header = header
	}
	req.Header.Set("Authorization", "Bearer "+token)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer res.Body.Close()
	reply, err = io.ReadAll(res.Body)
	return res.StatusCode, reply, err
}

// call calls a tool, named as table/tool.
func (r *replica) call(token, tool string, in args) (gjson.Result, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return gjson.Result{}, err
	}
	status, reply, err := r.request(http.MethodPost, "/api/v1/"+tool, token, nil, body)
	if err != nil {
		return gjson.Result{}, err
	} else if status != http.StatusOK {
		return gjson.Result{}, fmt.Errorf("%s: %d %s", tool, status, reply)
	}
	return gjson.GetBytes(reply, "result"), nil
}

func (r *replica) must(token, tool string, in args) gjson.Result {
	r.t.Helper()
	out, err := r.call(token, tool, in)
	require.NoError(r.t, err)
	return out
}
