package repo_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
)

const (
	adaFile = "agents/ada.yaml"
	ada     = "name: Ada\nrole: engineer\ndepartment: engineering\n"
)

var kim = repo.Author{Name: "Kim <the lead>", Email: "kim@example.com"}

// folder is a policy on which the real git checks our work.
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	f := folder{t, filepath.Join(t.TempDir(), "policy")}
	require.NoError(t, repo.Init(f.dir, repo.Seed{Owner: "sam@example.com", Files: policy.Files{adaFile: []byte(ada)}}))
	t.Cleanup(func() { f.git("fsck", "--strict") })
	return f
}

func (f folder) git(args ...string) string {
	out, err := forgetest.GitCommand(f.dir, args...).CombinedOutput()
	require.NoError(f, err, string(out))
	return strings.TrimRight(string(out), "\n")
}

func (f folder) open() *repo.Repo {
	r, err := repo.Open(f.dir)
	require.NoError(f, err)
	return r
}

func (f folder) write(file, text string) {
	require.NoError(f, repo.WriteFile(f.dir, file, []byte(text)))
}

func (f folder) merge(e repo.Edit) {
	commit, err := f.open().Branch("proposal/x", e, kim, "Propose")
	require.NoError(f, err)
	require.NoError(f, f.open().Ready(e))
	require.NoError(f, repo.WriteFile(f.dir, e.File, e.After))
	first, err := f.open().Commit(e, commit, kim, "Merge")
	require.NoError(f, err)
	again, err := f.open().Commit(e, commit, kim, "Merge")
	require.NoError(f, err)
	assert.Equal(f, first, again, "repeating it after a crash adds nothing")
	require.NoError(f, f.open().Drop("proposal/x", commit))
}

func TestInitMakesACleanPrivateRepositoryWithTemplates(t *testing.T) {
	f := newFolder(t)
	assert.Equal(t, "## main", f.git("status", "--short", "--branch"))
	p, err := repo.Load(f.dir, policy.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"sam@example.com"}, p.Owners())
	for _, id := range []string{"engineer", "assistant"} {
		template, ok := p.Template(id)
		require.True(t, ok)
		assert.NotEmpty(t, template.Charter)
		assert.NotContains(t, template.Capabilities, policy.CapDeploy)
	}
	_, err = f.open().Branch("hire", repo.Edit{File: adaFile, After: []byte(ada)}, repo.Author{Name: "Sam", Email: "sam@example.com"}, "Hire")
	require.NoError(t, err)
	require.NoError(t, filepath.Walk(f.dir, func(path string, info fs.FileInfo, err error) error {
		// The git that was run above wrote the index again.
		if err == nil && info.Name() != "index" {
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}
		return err
	}))
	assert.ErrorIs(t, repo.Init(f.dir, repo.Seed{Owner: "kim@example.com"}), fs.ErrExist)
}

func TestInitKeepsTextAsTextOrMakesNothing(t *testing.T) {
	dir, name := filepath.Join(t.TempDir(), "policy"), `Café "#1": \ {x}`
	for _, bad := range []repo.Seed{
		{Owner: "nobody"},
		{Owner: "sam@example.com", Name: "A\ntwo_person: true"},
		{Owner: "sam@example.com", Files: policy.Files{"../out.yaml": []byte(ada)}},
	} {
		require.ErrorAs(t, repo.Init(dir, bad), new(policy.Problems))
		assert.NoDirExists(t, dir)
	}
	require.NoError(t, repo.Init(dir, repo.Seed{Owner: "sam@example.com", Name: name}))
	p, err := repo.Load(dir, policy.Options{})
	require.NoError(t, err)
	assert.Equal(t, name, p.Office.Name)
	assert.Error(t, repo.WriteFile(dir, "agents/../../out.yaml", []byte(ada)))
}

func TestABranchLeavesMainAndTheFilesAlone(t *testing.T) {
	f := newFolder(t)
	_, err := f.open().Branch("proposal/bo", repo.Edit{File: "agents/bo.yaml", After: []byte(ada)}, kim, "Hire bo")
	require.NoError(t, err)
	assert.Equal(t, "A\tagents/bo.yaml", f.git("diff", "--name-status", "main", "proposal/bo"))
	assert.Equal(t, "Kim the lead kim@example.com Hire bo", f.git("log", "-1", "--format=%an %ae %s", "proposal/bo"))
	assert.Empty(t, f.git("status", "--short"))
}

func TestAMergeCommitsItsFileAndNoOther(t *testing.T) {
	f := newFolder(t)
	f.git("gc", "--quiet")
	f.write("skills/staged.md", "Staged.")
	f.git("add", ".")
	f.write(adaFile, ada+"# By hand.\n")
	f.merge(repo.Edit{File: "agents/bo.yaml", After: []byte(ada)})
	assert.Equal(t, " M agents/ada.yaml\nA  skills/staged.md", f.git("status", "--short"))
	assert.Equal(t, "A\tagents/bo.yaml", f.git("diff", "--name-status", "main~", "main"))
	assert.Equal(t, "* main", f.git("branch"))
}

func TestRemovingAFileKeepsWhatWasNeverCommitted(t *testing.T) {
	f := newFolder(t)
	f.write("agents/bo.yaml", ada)
	f.merge(repo.Edit{File: "agents/bo.yaml", Before: []byte(ada)})
	assert.Empty(t, f.git("status", "--short"))
	assert.Equal(t, ada, f.git("show", "main^2~:agents/bo.yaml")+"\n")
}

func TestReadyRefusesToLoseWork(t *testing.T) {
	for want, work := range map[string]func(folder){
		"not in force": func(f folder) { f.write(adaFile, "half") },
		"staged": func(f folder) {
			f.write(adaFile, "staged")
			f.git("add", ".")
			f.write(adaFile, ada)
		},
		"no branch": func(f folder) { f.git("checkout", "--detach") },
		"index.lock": func(f folder) {
			require.NoError(t, os.WriteFile(filepath.Join(f.dir, ".git", "index.lock"), nil, 0o600))
		},
	} {
		f := newFolder(t)
		work(f)
		err := f.open().Ready(repo.Edit{File: adaFile, Before: []byte(ada)})
		assert.True(t, fault.Is(err, fault.Conflict), want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAFolderWithNoRepositoryGetsOne(t *testing.T) {
	f := newFolder(t)
	require.NoError(t, os.RemoveAll(filepath.Join(f.dir, ".git")))
	f.merge(repo.Edit{File: adaFile, Before: []byte(ada), After: []byte(ada + "autonomy: supervised\n")})
	assert.Empty(t, f.git("status", "--short", "--untracked-files=no"))
	assert.Contains(t, f.git("ls-files"), policy.AccessFile)
}

func TestARepositoryInANewerFormatIsRefused(t *testing.T) {
	for setting, advice := range map[string]string{"refstorage = reftable": "reftable", "objectformat = sha256": "SHA-256"} {
		dir := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(dir, ".git"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, ".git", "config"), []byte("[core]\n\trepositoryformatversion = 1\n[extensions]\n\t"+setting+"\n"), 0o600))
		_, err := repo.Open(dir)
		require.ErrorContains(t, err, advice)
	}
}
