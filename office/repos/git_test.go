package repos_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestAnAgentClonesAndWorksOnItsOwnBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.clone("ext", "ACME/docs", "-c", "protocol.version=0")
	c := w.clone("ext", "acme/api.git", "--depth=1")
	actor, target, data := w.last("git.agent.git_fetch")
	assert.Equal(t, []any{"agent:ext", "repo:acme/api", true}, []any{actor, target, data.Get("ok").Bool()})

	first := c.commit("big", noise(2<<20)) // over git's buffer, so it tries its key first and sends chunks
	c.must("push", "origin", "HEAD:refs/heads/zzfix")
	assert.Equal(t, first, w.hub.Git("acme/api", "rev-parse", "zzfix"))
	_, target, data = w.last("repo.pushed")
	assert.Equal(t, []string{"repo:acme/api", first}, []string{target, data.Get("new").Str})

	c.must("commit", "--amend", "-m", "Say it better")
	c.must("push", "--force", "origin", "HEAD:zzfix")
	assert.Equal(t, c.must("rev-parse", "HEAD"), w.hub.Git("acme/api", "rev-parse", "zzfix"))
	c.must("push", "origin", ":zzfix")
	assert.Equal(t, "* main", w.hub.Git("acme/api", "branch"))
	assert.Len(t, w.Entries("git.agent.git_push"), 3)
	for _, e := range w.Entries("") {
		assert.NotContains(t, string(e.Data), "zzfix")
	}
}

func TestGitPrintsWhyAPushIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hub.Git("acme/api", "config", "receive.advertisePushOptions", "true")
	w.hub.Commit("acme/api", "pats", map[string]string{"a": "a"})
	far, c := w.clone("far", "acme/api"), w.clone("ext", "acme/api")
	far.must("push", "origin", "HEAD:fars")
	c.must("push", "origin", "HEAD:shared")
	w.hub.Commit("acme/api", "shared", map[string]string{"b": "b"})
	c.commit("big", noise(2<<20))
	before := w.hub.Git("acme/api", "for-each-ref")

	for _, try := range []struct{ push, says, reason string }{
		{"HEAD:main", "main (main is the default branch", "default_branch"},
		{":main", "main is the default branch", "default_branch"},
		{"HEAD:refs/heads/MAIN", "main is the default branch", "default_branch"},
		{"HEAD:refs/heads/mine HEAD:main", "main is the default branch", "default_branch"},
		{"HEAD:refs/tags/v1", "branches only", "not_a_branch"},
		{"HEAD:refs/for/main", "branches only", "not_a_branch"},
		{"HEAD:refs/heads/refs/heads/main", "for another ref", "misleading_branch"},
		{"+HEAD:pats", "pats is not a branch that you created", "others_branch"},
		{":pats", "pats is not a branch that you created", "others_branch"},
		{"HEAD:refs/heads/Pats", "letter case", "others_branch"},
		{"HEAD:fars", "fars is not a branch that you created", "others_branch"},
		{"+HEAD:shared", "someone else has moved shared", "others_branch"},
		{"-o repo.private=false HEAD:refs/heads/mine", "no push options", "protocol"},
	} {
		out := c.fails(append([]string{"push", "origin"}, strings.Fields(try.push)...)...)
		assert.Contains(t, out, "[remote rejected]", try.push)
		assert.Contains(t, out, try.says, try.push)
		_, target, data := w.last("git.agent.git_push")
		assert.Equal(t, []string{"repo:acme/api", try.reason}, []string{target, data.Get("reason").Str}, try.push)
	}
	assert.Equal(t, before, w.hub.Git("acme/api", "for-each-ref"))

	assert.Contains(t, c.fails("push", w.remote("ext", "acme/docs"), "HEAD:refs/heads/x"), "remote: acme/docs is not among your write_repos")
	assert.Contains(t, c.fails("push", w.remote("ext", "acme/empty"), "HEAD:refs/heads/x"), "no default branch yet")
	assert.Contains(t, c.fails("push", w.remote("ext", "acme/gone"), "HEAD:refs/heads/x"), "remote: the forge has no repository acme/gone")
	w.hub.Create("acme/policy", forgetest.Private, nil)
	w.WritePolicy("office.yaml", "name: Acme\n"+w.hub.Settings("ACME/Policy"))
	assert.Contains(t, c.fails("push", w.remote("ext", "acme/policy"), "HEAD:refs/heads/x"), "remote: acme/policy holds the office's policy")
}

func TestAPausedOrSupervisedAgentDoesNotPush(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c, owner := w.clone("ext", "acme/api"), w.As(officetest.Owner)
	owner.Must("agent_pause", args{"slug": "ext"})
	assert.Contains(t, c.fails("push", "origin", "HEAD:fix"), "ext is paused")
	owner.Must("agent_resume", args{"slug": "ext"})

	w.WritePolicy("agents/ext.yaml", officetest.Agent("Ext", "engineering", policy.RuntimeExternal)+lists+"autonomy: supervised\n")
	assert.Contains(t, c.fails("push", "origin", "HEAD:fix"), "capability.window on repos.write")
	asked := w.As("ext").Must("approval_request", args{"kind": "capability.window", "capability": "repos.write", "title": "Push the fix"})
	owner.Must("approval_decide", args{"id": asked.Text("approvalId"), "approve": true})
	c.must("push", "origin", "HEAD:fix")
}

func (w *world) request(method, path, token string, body io.Reader, header ...string) (int, string) {
	r := httptest.NewRequest(method, w.URL+"/git/"+path, body)
	r.SetBasicAuth("x", token)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	reply := httptest.NewRecorder()
	w.ServeHTTP(reply, r)
	return reply.Code, reply.Body.String()
}

const refs = "/info/refs?service=git-upload-pack"

func TestNoSpellingReachesARepositoryThatIsNotListed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	key := w.Token(credentials.Agent, "ext")
	w.hub.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("the forge was asked for %s", r.URL)
	})
	for path, status := range map[string]int{
		"acme/hidden.git" + refs: 403, "acme/nothing.git" + refs: 403, "acme/api.wiki.git" + refs: 403, "acme/api." + refs: 403,
		"acme/api.git.git" + refs: 400, "acme/.." + refs: 400, "acme/api%00" + refs: 400, "acme/api%ff" + refs: 400, "acme/api%3F" + refs: 400, "acme/%2561pi" + refs: 400,
		"acme/api.git/../hidden.git" + refs: 404, "acme/api.git%2F..%2Fhidden.git" + refs: 404, "/acme/api" + refs: 404,
		"acme/api.git/info/refs": 404, "acme/api.git/HEAD": 404, "acme/api.git/info/refs?service=git-upload-archive": 400,
		"acme/docs.git/info/refs?service=git-receive-pack": 403,
	} {
		before := len(w.Entries("git.agent"))
		got, text := w.request(http.MethodGet, path, key, nil)
		assert.Equal(t, status, got, "%s: %s", path, text)
		assert.Len(t, w.Entries("git.agent"), before+1, path)
	}
	status, _ := w.request(http.MethodPost, "acme/hidden.git/git-upload-pack", key, strings.NewReader("0000"))
	assert.Equal(t, http.StatusForbidden, status)
	_, text := w.request(http.MethodPost, "acme/docs.git/git-receive-pack", key, strings.NewReader(creating("x")))
	assert.Contains(t, text, "ng refs/heads/x acme/docs is not among your write_repos")
	for _, token := range []string{"", "wrong", w.Token(credentials.Human, officetest.Owner)} {
		status, _ := w.request(http.MethodGet, "acme/api.git"+refs, token, nil)
		assert.Equal(t, http.StatusUnauthorized, status)
	}
}

// creating returns the commands of a push that creates a branch.
func creating(branch string) string {
	line := strings.Repeat("0", 40) + " " + strings.Repeat("1", 40) + " refs/heads/" + branch + "\x00report-status"
	return fmt.Sprintf("%04x%s0000", len(line)+4, line)
}

func TestACompressedOrMalformedPushIsCheckedAndRecorded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	key, path := w.Token(credentials.Agent, "ext"), "acme/api.git/git-receive-pack"
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zip, creating("main"))
	require.NoError(t, zip.Close())
	_, text := w.request(http.MethodPost, path, key, &packed, "Content-Encoding", "gzip")
	assert.Contains(t, text, "ng refs/heads/main main is the default branch")

	for _, encoding := range []string{"gzip", "br", ""} {
		status, _ := w.request(http.MethodPost, path, key, strings.NewReader("garbage"), "Content-Encoding", encoding)
		assert.Equal(t, http.StatusBadRequest, status)
	}
	assert.Len(t, w.Entries("git.agent.git_push"), 4)

	_, text = w.request(http.MethodPost, path, key, strings.NewReader(creating("x")+"no pack"))
	assert.Contains(t, text, "ng refs/heads/x")
	assert.Empty(t, w.Entries("repo.pushed"))
}

func TestAForgeThatRedirectsOrFailsGivesAClearAnswerWithoutTheCredential(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for status, says := range map[int]string{301: "has moved", 401: "refuses the office's credential", 502: "answers 502", 200: "not as git does"} {
		w.hub.Intercept(func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
			assert.Equal(t, "/acme/api.git/info/refs", r.URL.Path)
			_, password, _ := r.BasicAuth()
			assert.Equal(t, forgetest.Token, password)
			rw.Header().Set("Location", "/acme/hidden.git"+refs)
			http.Error(rw, password, status)
		})
		out := w.folder().fails("clone", w.remote("ext", "acme/api"))
		assert.Contains(t, out, says)
		assert.NotContains(t, out, forgetest.Token)
	}
}

func TestABranchStaysItsAgentsWhenTheForgesAnswerIsLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.clone("ext", "acme/api")
	w.hub.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method != http.MethodPost {
			serve.ServeHTTP(rw, r)
			return
		}
		serve.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	c.commit("a", nil)
	assert.Contains(t, c.fails("push", "origin", "HEAD:fix"), "Fetch to see whether the push landed")
	_, _, data := w.last("git.agent.git_push")
	assert.Equal(t, "uncertain", data.Get("outcome").Str)
	w.hub.Intercept(nil)
	c.commit("b", nil)
	c.must("push", "origin", "HEAD:fix")
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestAPackIsStreamedInConstantMemory(t *testing.T) {
	const size = 256 << 20
	w := newWorld(t)
	key := w.Token(credentials.Agent, "ext")
	w.hub.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method != http.MethodPost {
			serve.ServeHTTP(rw, r)
			return
		}
		n, _ := io.Copy(io.Discard, r.Body)
		assert.Greater(t, n, int64(size))
		rw.Header().Set("Content-Type", "application/x-git-receive-pack-result")
		_, _ = io.WriteString(rw, "002b\x01000eunpack ok\n0014ok refs/heads/x\n00000000")
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, text := w.request(http.MethodPost, "acme/api.git/git-receive-pack", key, io.MultiReader(strings.NewReader(creating("x")), io.LimitReader(zeros{}, size)))
	runtime.ReadMemStats(&after)
	assert.Contains(t, text, "ok refs/heads/x")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/16))
}
