//go:build unix

// Package witness tests the ledger against litewitness, a real C2SP witness, on loopback.
package witness

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
)

const origin = "example.com/audit"

// tool builds one of this module's tools, and returns its path.
func tool(t *testing.T, name string) string {
	cmd := exec.CommandContext(t.Context(), "go", "tool", "-n", name)
	cmd.Stderr = os.Stderr
	return strings.TrimSpace(string(must.Get(cmd.Output())))
}

type litewitness struct {
	ledger.Witness
	db, socket, fingerprint, addr string
	stop                          func()
}

// newWitness starts a witness whose key is in an SSH agent that the test itself serves.
func newWitness(t *testing.T) *litewitness {
	dir := must.Get(os.MkdirTemp("", "witness")) // short enough for a socket's path
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	w := &litewitness{
		db: filepath.Join(dir, "db"), socket: filepath.Join(dir, "agent"),
		fingerprint: ssh.FingerprintSHA256(must.Get(ssh.NewPublicKey(public))),
	}
	keyring := agent.NewKeyring()
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: private}))
	socket := must.Get(net.Listen("unix", w.socket))
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	port := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	w.addr, w.URL = port.Addr().String(), "http://"+port.Addr().String()
	require.NoError(t, port.Close())
	w.start(t)
	return w
}

func (w *litewitness) start(t *testing.T) {
	cmd := exec.Command(tool(t, "litewitness"), "-db", w.db, "-name", "example.com/witness",
		"-key", w.fingerprint, "-ssh-agent", w.socket, "-listen", w.addr)
	cmd.Env = []string{}
	log := must.Get(cmd.StderrPipe())
	require.NoError(t, cmd.Start())
	w.stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(w.stop)
	vkey := regexp.MustCompile(`vkey="?([^"\s]+)`)
	for lines := bufio.NewScanner(log); lines.Scan() && !strings.Contains(lines.Text(), "listening"); {
		if m := vkey.FindStringSubmatch(lines.Text()); m != nil {
			w.Key = m[1]
		}
	}
	require.NotEmpty(t, w.Key)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", w.addr)
		return err == nil && conn.Close() == nil
	}, 10*time.Second, 10*time.Millisecond)
}

func (w *litewitness) ctl(t *testing.T, command string, args ...string) {
	cmd := exec.CommandContext(t.Context(), tool(t, "witnessctl"), append([]string{command, "-db", w.db, "-origin", origin}, args...)...)
	cmd.Env = []string{}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func open(t *testing.T, dir string, witnesses ...ledger.Witness) *ledger.Ledger {
	l := must.Get(ledger.Open(ledger.Config{Dir: dir, Origin: origin, Witnesses: witnesses, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}))
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

// registered makes a ledger that the witness knows, and returns its folder and key.
func (w *litewitness) registered(t *testing.T) (dir, key string) {
	dir = t.TempDir()
	l := open(t, dir)
	key = must.Get(l.VerifierKey(t.Context()))
	require.NoError(t, l.Close())
	w.ctl(t, "add-log")
	w.ctl(t, "add-key", "-key", key)
	return dir, key
}

func fill(t *testing.T, l *ledger.Ledger, size uint64, action string) {
	events := make([]ledger.Event, size-l.Head().Seq)
	for i := range events {
		events[i] = ledger.Event{Actor: "human:sam@example.com", Action: action}
	}
	require.NoError(t, l.Append(t.Context(), events...))
}

func verify(l *ledger.Ledger) ledger.Report {
	return must.Get(l.Verify(context.Background(), ledger.VerifyOptions{}))
}

func TestAnAuditorCanRelyOnTheWitness(t *testing.T) {
	w := newWitness(t)
	dir, key := w.registered(t)
	auditor := ledger.VerifyOptions{Key: key, Witnesses: []string{w.Key}}
	l := open(t, dir, w.Witness)
	for _, size := range []uint64{5, 1024, 3000} {
		fill(t, l, size, "a")
		cosigned := must.Get(l.Cosign(t.Context()))
		assert.Equal(t, ledger.TrustWitnessed, must.Get(ledger.VerifyProof(must.Get(l.ProveAt(t.Context(), 3, cosigned)), auditor)).Trust)
		assert.Equal(t, size, verify(l).Witnessed)
	}
	_, err := ledger.VerifyProof(must.Get(l.Prove(t.Context(), 3)), auditor)
	assert.ErrorContains(t, err, "none of the witnesses")

	fill(t, l, 3001, "a")
	must.Get(l.Anchor(t.Context()))
	require.Eventually(t, func() bool { return verify(l).Witnessed == 3001 }, 10*time.Second, 10*time.Millisecond, "in the background")

	// After a restart the ledger learns from the witness where it left off.
	require.NoError(t, l.Close())
	l = open(t, dir, w.Witness)
	fill(t, l, 3100, "a")
	require.NoError(t, l.Close())
	report := must.Get(ledger.VerifyDir(t.Context(), ledger.Config{Dir: dir}, auditor))
	assert.Equal(t, ledger.TrustWitnessed, report.Trust)
	assert.EqualValues(t, 3100, report.Witnessed)
}

func TestAWitnessThatWasDownCatchesUp(t *testing.T) {
	w := newWitness(t)
	dir, _ := w.registered(t)
	l := open(t, dir, w.Witness)
	must.Get(l.Cosign(t.Context()))
	w.stop()
	fill(t, l, 9, "a")
	_, err := l.Cosign(t.Context())
	assert.ErrorContains(t, err, "refused")
	assert.True(t, verify(l).OK)
	assert.EqualValues(t, 1, verify(l).Witnessed)
	w.start(t)
	must.Get(l.Cosign(t.Context()))
	assert.EqualValues(t, 9, verify(l).Witnessed)
	require.NoError(t, l.Close())
}

func TestTheWitnessCatchesARollbackOfTheWholeFolder(t *testing.T) {
	w := newWitness(t)
	dir, _ := w.registered(t)
	old := t.TempDir()
	require.NoError(t, os.CopyFS(old, os.DirFS(dir)))
	l := open(t, dir, w.Witness)
	fill(t, l, 10, "genuine")
	must.Get(l.Cosign(t.Context()))

	l = open(t, old, w.Witness)
	for _, step := range []struct {
		size uint64
		want string
	}{{5, "more than the ledger has"}, {10, "a different history"}, {20, "a different history"}} {
		fill(t, l, step.size, "forged")
		_, err := l.Cosign(t.Context())
		assert.ErrorContains(t, err, step.want)
		assert.False(t, verify(l).OK)
		assert.Contains(t, verify(l).Problem, step.want)
	}
}

func TestTheWitnessFollowsANewKeyOnceItHasIt(t *testing.T) {
	w := newWitness(t)
	dir, _ := w.registered(t)
	l := open(t, dir, w.Witness)
	must.Get(l.Cosign(t.Context()))
	key := must.Get(l.Rekey(t.Context(), ""))
	_, err := l.Cosign(t.Context())
	assert.ErrorContains(t, err, "403")
	w.ctl(t, "add-key", "-key", key)
	must.Get(l.Cosign(t.Context()))
	assert.EqualValues(t, 2, verify(l).Witnessed)
}
