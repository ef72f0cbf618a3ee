//go:build linux

package limits_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	flush    = "0000"
	maxPack  = 2 << 30
	maxFetch = 10 * mib
)

var commit, absent = strings.Repeat("a", 40), strings.Repeat("0", 40)

func packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

// newGitOffice has ext write acme/api, on a forge that takes any push and
// answers each fetch with so many bytes.
func newGitOffice(t *testing.T, answerBytes int64) *office {
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			return
		}
		switch r.URL.Path {
		case "/acme/api.git/info/refs":
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			fmt.Fprint(w, packet("# service=git-upload-pack\n"), flush, packet(commit+" HEAD\x00symref=HEAD:refs/heads/main\n"), flush)
		case "/acme/api.git/git-receive-pack":
			w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
			fmt.Fprint(w, packet("\x01"+packet("unpack ok\n")+packet("ok refs/heads/b0\n")+flush), flush)
		case "/acme/api.git/git-upload-pack":
			w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
			_, _ = io.Copy(w, io.MultiReader(strings.NewReader("PACK"), repeating("a", answerBytes))) // the test reads it
		default:
			fmt.Fprint(w, "{}")
		}
	}))
	t.Cleanup(forge.Close)
	o := newOffice(t)
	o.write("office.yaml", fmt.Sprintf("name: A\nforge: {kind: gitea, url: %q}\n", forge.URL))
	o.write("agents/ext.yaml", "name: Ext\nrole: all\ndepartment: eng\nruntime: external\nwrite_repos: [acme/api]\n")
	o.serve().must("admin/forge_key_set", args{"key": "a-key-for-the-forge"})
	return o
}

func (o *office) git(service string, body io.Reader) *http.Request {
	return o.request("/git/acme/api.git/git-"+service, "agent", body)
}

// push creates so many branches from a clone that ends at so many commits.
func (o *office) push(refs, shallow int, packBytes int64) answer {
	commands := []byte(strings.Repeat(packet("shallow "+commit), shallow))
	for i, capabilities := 0, "\x00 report-status side-band-64k"; i < refs; i, capabilities = i+1, "" {
		commands = append(commands, packet(fmt.Sprintf("%s %s refs/heads/b%d%s", absent, commit, i, capabilities))...)
	}
	return send(o.git("receive-pack", io.MultiReader(bytes.NewReader(commands), strings.NewReader(flush), repeating("a", packBytes))))
}

func atOnce(n int, do func()) {
	var all sync.WaitGroup
	for range n {
		all.Go(do)
	}
	all.Wait()
}

func TestAPushIsStreamedUpToItsLimits(t *testing.T) {
	const taken = "ok refs/heads/b0"
	o := newGitOffice(t, 0)
	assert.Contains(t, o.push(1, 0, maxPack).body, taken)
	assert.Contains(t, o.push(1, 0, maxPack+100*mib).body, "over 2048 MiB")
	assert.Contains(t, o.push(100, 0, kib).body, taken)
	assert.Contains(t, o.push(101, 0, 0).body, "at most 100 refs")
	assert.Contains(t, o.push(1, 3000, 0).body, "128 KiB")
	for _, shallow := range []int{2400, 20_000} {
		atOnce(200, func() { o.push(1, shallow, 0) }) // some may be shed, but the daemon lives
	}
	assert.Contains(t, o.push(100, 1500, 0).body, taken)
}

func TestTheLargestFetchesAtOnceAreAllCarried(t *testing.T) {
	o := newGitOffice(t, 0)
	atOnce(100, func() { assert.Equal(t, "PACK", send(o.git("upload-pack", repeating("a", maxFetch))).body) })

	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	_, err := io.Copy(zip, repeating("a", 1<<30))
	require.NoError(t, err)
	require.NoError(t, zip.Close())
	r := o.git("upload-pack", &packed)
	r.Header.Set("Content-Encoding", "gzip")
	assert.Contains(t, send(r).body, "over 10 MiB")
}

func TestAFetchsAnswerIsStreamed(t *testing.T) {
	a := send(newGitOffice(t, 1<<30).git("upload-pack", strings.NewReader(flush)))
	assert.Equal(t, http.StatusOK, a.status, "%.200s", a.body)
}
