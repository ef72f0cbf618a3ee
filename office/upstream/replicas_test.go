package upstream_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func TestReplicasWithFoldersOfTheirOwnShareTheRemote(t *testing.T) {
	if os.Getenv("OFFICED_FULL") != "1" {
		t.Skip("set OFFICED_FULL=1 to test with PostgreSQL")
	}
	t.Parallel()
	hub := forgetest.New(t)
	hub.Create(policyRepo, forgetest.Private, nil)
	o := officetest.New(t, officetest.Options{Database: pgtest.New(t).URL, Config: officed.Config{Idle: true}})
	o.WritePolicy(policy.OfficeFile, settings+hub.Settings(policyRepo))
	a := world{o, hub, o.As(officetest.Admin), t}
	a.admin.Must("forge_key_set", args{"key": forgetest.Token})
	a.inStep()
	other := o.Replica(func(c *officed.Config) {
		c.Dir = filepath.Join(t.TempDir(), "copy")
		require.NoError(t, os.CopyFS(c.Dir, os.DirFS(o.Dir)))
	})
	b := world{other, hub, other.As(officetest.Admin), t}

	for i, name := range []string{"Ada One", "Ada Two", "Ada Three"} {
		a.push(map[string]string{adaFile: officetest.Agent(name, "engineering", policy.RuntimeDemo)})
		[]world{a, b}[i%2].inStep()
		require.Contains(t, a.inForce(adaFile), name)
	}
	_, hire := a.hire("Cy")
	require.Equal(t, "merged", b.admin.Must("proposal_merge", hire).Text("status"))
	require.Contains(t, a.inForce("agents/cy.yaml"), "Cy")
	for _, w := range []world{a, b} {
		w.inStep()
		require.Empty(t, w.git("status", "--porcelain"))
	}
}

func TestAFolderThatDiedBeforeItsNoteKeepsItsNextEdit(t *testing.T) {
	if os.Getenv("OFFICED_FULL") != "1" {
		t.Skip("set OFFICED_FULL=1 to test with PostgreSQL")
	}
	t.Parallel()
	w := world{Office: officetest.New(t, officetest.Options{Database: pgtest.New(t).URL, Config: officed.Config{Idle: true}}), t: t}
	note := w.path(".git/officed/in-force.json")
	old, err := os.ReadFile(note)
	require.NoError(t, err)
	w.WritePolicy(adaFile, agent("Ada Two"))
	require.NoError(t, os.WriteFile(note, old, 0o600))
	w.WritePolicy(adaFile, agent("Ada Three"))
	require.Contains(t, w.inForce(adaFile), "Ada Three")
	require.NoDirExists(t, w.path(".git/officed/replaced"))
}
