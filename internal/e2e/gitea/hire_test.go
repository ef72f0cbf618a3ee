package gitea_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/e2e/gitea"
)

type args = gitea.Args

const owner = "sam@example.com"

// office is a daemon whose policy is on a Gitea, where pat reviews.
type office struct {
	*daemon.Command
	server   *gitea.Server
	bot, pat *gitea.User
	repo     string
	tokens   map[string]string
	t        *testing.T
}

func (o *office) try(table, tool string, in args) gjson.Result {
	o.t.Helper()
	body, err := json.Marshal(in)
	require.NoError(o.t, err)
	req, err := http.NewRequest(http.MethodPost, o.URL+"/api/v1/"+table+"/"+tool, bytes.NewReader(body))
	require.NoError(o.t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + o.tokens[table]}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(o.t, err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	require.NoError(o.t, err)
	return gjson.ParseBytes(body)
}

func (o *office) call(table, tool string, in args) gjson.Result {
	o.t.Helper()
	reply := o.try(table, tool, in)
	require.True(o.t, reply.Get("result").Exists(), "%s: %s", tool, reply.Raw)
	return reply.Get("result")
}

// await waits for the office to find out by itself.
func (o *office) await(tool string, in args, path, want string) gjson.Result {
	o.t.Helper()
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if got := o.call("admin", tool, in); got.Get(path).String() == want || time.Since(start) > time.Minute {
			require.Equal(o.t, want, got.Get(path).String(), "%s\n%s", got.Raw, o.call("admin", "forge_status", args{}).Raw)
			o.t.Logf("%s was %q after %v", path, want, time.Since(start).Round(time.Millisecond))
			return got
		}
	}
}

func (o *office) hire(name string) (hire gjson.Result, id args) {
	o.t.Helper()
	hire = o.call("human", "hire_propose", args{"role": "engineer", "name": name, "department": "engineering"})
	return hire, args{"id": hire.Get("id").Str}
}

func (o *office) number(id args) int {
	return int(o.call("admin", "proposal_get", id).Get("pull_request.number").Int())
}

func (o *office) pull(id args) gjson.Result {
	return o.pat.Must("GET", fmt.Sprintf("/repos/%s/pulls/%d", o.repo, o.number(id)), nil)
}

func (o *office) lastEntry(action string) gjson.Result {
	return o.call("human", "ledger_query", args{"action": action, "limit": 1}).Get("entries.0")
}

func open(t *testing.T) *office {
	o := &office{server: gitea.Start(t), Command: daemon.Build(t), t: t}
	o.bot, o.pat = o.server.User("office-bot"), o.server.User("pat")
	o.repo = o.pat.Repo("policy", nil, o.bot)
	o.Run("init", "--owner", owner)
	settings := "name: Acme\ndefaults: {runtime: demo}\n" + o.server.Settings(o.repo)
	require.NoError(t, os.WriteFile(filepath.Join(o.Dir, "policy", "office.yaml"), []byte(settings), 0o600))
	_, complaints, err := o.Try(o.bot.Token+"\n", "forge", "key")
	require.NoError(t, err, complaints)
	o.tokens = map[string]string{"human": o.Token("human", owner), "admin": o.Token("admin", owner)}
	o.Serve()
	o.Run("forge", "sync")
	require.Equal(t, settings, o.pat.File(o.repo, "main", "office.yaml"))
	return o
}

func TestThePolicyOnGitea(t *testing.T) {
	o := open(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T, *office)
	}{
		{"a hire goes through a merge in Gitea to a first run", hireToFirstRun},
		{"squashed, rebased and amended", otherMerges},
		{"closed on either side", closing},
		{"a direct push arrives", directPush},
		{"a merge in the office keeps to the repository's rules", mergeInTheOffice},
		{"Gitea is down for a while", outage},
		{"the anchors verify the ledger", anchors},
		{"a repository is public only if its owner is", visibility},
	} {
		// Each step starts from what the one before left.
		t.Log(step.name)
		step.run(t, o)
	}
}

func hireToFirstRun(t *testing.T, o *office) {
	hire, id := o.hire("Zoë")
	require.Equal(t, o.server.URL+"/"+o.repo+"/pulls/1", hire.Get("url").Str)
	require.Equal(t, hire.Get("branch").Str, o.pull(id).Get("head.ref").Str)
	require.Equal(t, "not_found", o.try("human", "agent_get", args{"slug": "zoe"}).Get("error.code").Str)

	o.pat.Merge(o.repo, 1, "merge")
	o.await("proposal_get", id, "status", "merged")
	merged := o.lastEntry("policy.merged").Get("data")
	require.Equal(t, []string{"pat", o.pull(id).Get("merge_commit_sha").Str}, []string{merged.Get("merged_by").Str, merged.Get("commit").Str})

	run := o.call("human", "agent_chat", args{"slug": "zoe", "message": "Welcome."}).Get("run_id").Str
	ended := o.call("human", "run_get", args{"id": run, "wait_seconds": 30})
	require.Equal(t, "succeeded", ended.Get("status").Str)
	require.Contains(t, ended.Get("reply").Str, "Zoë here")
}

func otherMerges(t *testing.T, o *office) {
	hire, squashed := o.hire("Squashed")
	_, rebased := o.hire("Rebased")
	const file = "agents/squashed.yaml"
	branch := hire.Get("branch").Str
	o.pat.Commit(o.repo, branch, map[string]string{file: o.pat.File(o.repo, branch, file) + "autonomy: supervised\n"})
	o.pat.Merge(o.repo, o.number(squashed), "squash")
	o.pat.Merge(o.repo, o.number(rebased), "rebase")
	amended := o.await("proposal_get", squashed, "status", "merged")
	require.True(t, amended.Get("pull_request.amended").Bool())
	require.Contains(t, amended.Get("diff").Str, "+autonomy: supervised")
	require.False(t, o.await("proposal_get", rebased, "status", "merged").Get("pull_request.amended").Bool())
}

func closing(t *testing.T, o *office) {
	_, there := o.hire("There")
	_, here := o.hire("Here")
	o.pat.Must("PATCH", fmt.Sprintf("/repos/%s/pulls/%d", o.repo, o.number(there)), args{"state": "closed"})
	o.await("proposal_get", there, "status", "closed")
	o.call("admin", "proposal_close", here)
	o.await("proposal_get", here, "pull_request.state", "closed")
	require.Equal(t, "closed", o.pull(here).Get("state").Str)
}

func directPush(_ *testing.T, o *office) {
	const file = "agents/zoe.yaml"
	renamed := strings.Replace(o.pat.File(o.repo, "main", file), "Zoë", "Zoë Z", 1)
	o.pat.Commit(o.repo, "main", map[string]string{file: renamed})
	o.await("policy_file", args{"file": file}, "text", renamed)
}

func mergeInTheOffice(t *testing.T, o *office) {
	o.pat.Must("PATCH", "/repos/"+o.repo, args{"has_pull_requests": true, "allow_merge_commits": false, "allow_squash_merge": true, "default_merge_style": "squash"})
	o.pat.Must("POST", "/repos/"+o.repo+"/branch_protections", args{"rule_name": "main", "required_approvals": 1})
	add := func(email string) args {
		return args{"id": o.call("admin", "person_add", args{"email": email, "roles": []args{{"role": "member"}}}).Get("id").Str}
	}
	kim, lou := add("kim@example.com"), add("lou@example.com")
	refusal := o.try("admin", "proposal_merge", kim).Get("error")
	require.Equal(t, "conflict", refusal.Get("code").Str, refusal.Raw)
	require.Contains(t, refusal.Get("message").Str, "approvals")

	o.pat.Must("PATCH", "/repos/"+o.repo+"/branch_protections/main", args{"required_approvals": 0})
	for _, id := range []args{kim, lou} { // The second has to be made anew, on top of the first.
		merged := o.call("admin", "proposal_merge", id)
		require.Equal(t, "merged", merged.Get("status").Str)
		require.False(t, merged.Get("pull_request.amended").Bool())
		require.Equal(t, o.bot.Name, o.pull(id).Get("merged_by.login").Str)
		require.Equal(t, "human:"+owner, o.lastEntry("policy.merged").Get("actor").Str)
	}
	require.Regexp(t, `(?s)kim@.*lou@`, o.pat.File(o.repo, "main", "access.yaml"))
}

func outage(t *testing.T, o *office) {
	o.server.Stop()
	hire, id := o.hire("Late")
	require.Contains(t, hire.Get("next").Str, "cannot be reached")
	require.Equal(t, "unavailable", o.try("admin", "proposal_merge", id).Get("error.code").Str)
	o.server.Resume()
	o.await("proposal_get", id, "pull_request.state", "open")
	o.await("forge_status", args{}, "policy.trouble", "")
	require.True(t, o.call("admin", "forge_check", args{}).Get("ok").Bool())

	o.call("admin", "forge_key_set", args{"key": strings.Repeat("0", 40)})
	require.Contains(t, o.call("admin", "forge_check", args{}).Get("message").Str, "refuses the office's credential")
	o.call("admin", "forge_key_set", args{"key": o.bot.Token})
}

func anchors(t *testing.T, o *office) {
	o.Run("forge", "sync")
	anchor := filepath.Join(t.TempDir(), "anchor")
	require.NoError(t, os.WriteFile(anchor, []byte(o.pat.File(o.repo, "anchors", "latest.checkpoint")), 0o600))
	verdict := gjson.Parse(o.Run("ledger", "verify", "--anchor", anchor, "--json"))
	require.True(t, verdict.Get("ok").Bool() && verdict.Get("anchor.matches").Bool(), verdict.Raw)
	require.Greater(t, len(o.pat.Must("GET", "/repos/"+o.repo+"/commits?sha=anchors", nil).Array()), 1)
	require.NotContains(t, o.Run("ledger", "export"), o.bot.Token)
}

func visibility(t *testing.T, o *office) {
	o.pat.Must("DELETE", "/repos/"+o.repo+"/branch_protections/main", nil)
	o.pat.Must("POST", "/orgs", args{"username": "acme", "visibility": "public"})
	o.pat.Must("POST", "/repos/"+o.repo+"/transfer", args{"new_owner": "acme"})
	o.repo = "acme/policy"
	o.pat.Must("PUT", "/repos/"+o.repo+"/collaborators/"+o.bot.Name, args{"permission": "write"})
	o.pat.Must("PATCH", "/repos/"+o.repo, args{"private": false})
	require.NoError(t, os.WriteFile(filepath.Join(o.Dir, "policy", "office.yaml"), []byte("name: Acme\n"+o.server.Settings(o.repo)), 0o600))
	o.await("forge_check", args{}, `[message].#(%"*is public*")#|#`, "1")

	o.pat.Must("PATCH", "/orgs/acme", args{"visibility": "private"})
	require.False(t, o.pat.Must("GET", "/repos/"+o.repo, nil).Get("private").Bool())
	o.Run("forge", "sync")
	require.Contains(t, o.pat.File(o.repo, "main", "office.yaml"), o.repo)
}
