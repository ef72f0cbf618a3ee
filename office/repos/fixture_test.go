package repos_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

type args = officetest.Args

const lists = "read_repos: [acme/docs]\nwrite_repos: [Acme/API, acme/policy.git, acme/empty, acme/gone]\n"

// world is an office whose agents ext and far write acme/api, and read acme/docs.
type world struct {
	*officetest.Office
	t   testing.TB
	hub *forgetest.Server
}

func newWorld(t testing.TB) *world {
	hub := forgetest.New(t)
	for _, name := range []string{"acme/api", "acme/docs", "acme/hidden"} {
		hub.Create(name, forgetest.Private, map[string]string{"README.md": name + "\n"})
	}
	hub.Create("acme/empty", forgetest.Private, nil)
	o := officetest.New(t, officetest.Options{Serve: true, Files: map[string]string{
		"office.yaml":     "name: Acme\n" + hub.Settings(""),
		"agents/ext.yaml": officetest.Agent("Ext", "engineering", policy.RuntimeExternal) + lists,
		"agents/far.yaml": officetest.Agent("Far", "sales", policy.RuntimeExternal) + lists + "autonomy: autonomous\n",
	}})
	o.As(officetest.Owner).Must("forge_key_set", args{"key": forgetest.Token})
	return &world{o, t, hub}
}

// last returns the latest entry with an action.
func (w *world) last(action string) (actor, target string, data gjson.Result) {
	w.t.Helper()
	entries := w.Entries(action)
	require.NotEmpty(w.t, entries, action)
	e := entries[len(entries)-1]
	return e.Actor, e.Target, gjson.ParseBytes(e.Data)
}

// remote returns a repository's address with an agent's key in it.
func (w *world) remote(slug, repo string) string {
	return strings.Replace(w.URL, "://", "://"+slug+":"+w.Token(credentials.Agent, slug)+"@", 1) + "/git/" + repo
}

// clone is a folder in which the real git runs.
type clone struct {
	t   testing.TB
	dir string
}

func (w *world) folder() clone { return clone{w.t, w.t.TempDir()} }

func (w *world) clone(slug, repo string, flags ...string) clone {
	w.t.Helper()
	c := w.folder()
	c.must(append(append([]string{"clone", "-q"}, flags...), w.remote(slug, repo), ".")...)
	return c
}

func (c clone) git(args ...string) (string, error) {
	out, err := forgetest.GitCommand(c.dir, args...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (c clone) must(args ...string) string {
	c.t.Helper()
	out, err := c.git(args...)
	require.NoError(c.t, err, out)
	return out
}

func (c clone) fails(args ...string) string {
	c.t.Helper()
	out, err := c.git(args...)
	require.Error(c.t, err, out)
	return out
}

func (c clone) commit(name string, content []byte) string {
	c.t.Helper()
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, name), content, 0o600))
	c.must("add", name)
	c.must("commit", "-q", "-m", "Add "+name)
	return c.must("rev-parse", "HEAD")
}
