package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/sandbox"
)

func TestAnAgentKeepsItsFoldersAndSeesNoOthers(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo work > note; echo home > ~/note; echo gone > /tmp/note`)
	assert.Equal(t, "/agent/work\nagent\nwork\nhome", f.sh(`pwd; whoami; cat note ~/note /tmp/note 2>/dev/null`))
	assert.FileExists(t, filepath.Join(f.host.Folder("ada", sandbox.Overseers), "note"))

	f.spec.Agent = "bo"
	assert.Empty(t, f.sh(`ls -A; ls -A ~; ls -d `+f.office+` /etc/shadow /root /home /run /var /opt /sys 2>/dev/null`))
	assert.Empty(t, f.sh(`for d in / /etc /usr /agent /agent/files; do test -w $d && echo $d; done`))
}

func TestTheOfficeIsHiddenWithinAFolderThatIsShown(t *testing.T) {
	f := newFixture(t)
	around := filepath.Dir(f.office)
	write(t, around+"/readme", "shown")
	write(t, around+"/other/policy/access.yaml", "another office")
	require.NoError(t, os.Symlink(write(t, around+"/disk/office.db", "the store"), f.office+"/office.db"))
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(around, alias))
	f.spec.Policy.Paths = []string{alias}
	assert.Equal(t, "shown", f.sh(`find `+alias+`/ -type f -exec cat {} + 2>/dev/null; cat `+around+`/disk/office.db 2>/dev/null`))

	for _, path := range []string{f.office, alias + "/office/keys", "/proc"} {
		f.spec.Policy.Paths = []string{path}
		_, _, err := f.run(t.Context(), shell("true"))
		assert.True(t, fault.Is(err, fault.Invalid), "%s: %v", path, err)
	}
}

func TestTheEnvironmentIsBuiltFromNothing(t *testing.T) {
	t.Setenv("DATABASE_URL", "the daemon's")
	// A duplicate is left open across exec, as one from the daemon's parent is.
	inherited, err := syscall.Dup(1)
	require.NoError(t, err)
	defer syscall.Close(inherited)
	inBothModes(t, func(t *testing.T, f *fixture) {
		env := f.must(sandbox.Command{Args: []string{"env"}, Env: map[string]string{"GIVEN": "two\nlines"}})
		assert.Contains(t, env, "GIVEN=two\nlines")
		assert.NotRegexp(t, "DATABASE_URL|GOMAXPROCS", env)

		c := shell(`cat /proc/$PPID/cmdline; echo; ls /proc/$$/fd`)
		c.Env = map[string]string{"TOKEN": "hush"}
		parent, fds, _ := strings.Cut(f.must(c), "\n")
		assert.NotContains(t, parent, "hush")
		assert.Equal(t, []string{"0", "1", "2"}, strings.Fields(fds))
	})
}

func TestCustomFilesFollowTheOffice(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		assert.Zero(t, f.host.Synced())
		f.sh(`mkdir scripts; echo mine > scripts/own`)
		f.spec.Files = []sandbox.File{{"scripts/a", "#!/bin/sh\necho one"}, {"skills/x/y.md", "skill"}}
		assert.Equal(t, "one", f.must(sandbox.Command{Args: []string{"scripts/a"}}))
		assert.Equal(t, "mine\nskill", f.sh(`cat scripts.own-*/own skills/x/y.md`))

		f.spec.Files = []sandbox.File{{"scripts/a/b", "two"}}
		assert.Equal(t, "two", f.sh(`cat scripts/a/b; ls -d skills ../files/skills 2>/dev/null`))
		assert.WithinDuration(t, time.Now(), f.host.Synced(), time.Minute)
	})
}

func TestTheDaemonFollowsNoLinkThatAnAgentPlants(t *testing.T) {
	f, outside := newFixture(t), t.TempDir()
	f.sh(`ln -s ` + outside + ` scripts; ln -s ../../../keys repo; mkfifo skills pipe; chmod 0 . ~`)
	f.spec.Files = []sandbox.File{{"scripts/a", "script"}, {"skills/b.md", "skill"}}
	assert.Equal(t, "scriptskill", f.sh(`{ echo changed > scripts/a; } 2>/dev/null; cat scripts/a skills/b.md`))
	for _, dir := range []string{"repo/x", "pipe/x", "../home/x"} {
		_, _, err := f.run(t.Context(), sandbox.Command{Args: []string{"true"}, Dir: dir})
		assert.Error(t, err, dir)
	}
	assert.NoFileExists(t, outside+"/a")
	assert.NoDirExists(t, f.office+"/keys/x")
}

func TestExtraFilesLastForOneRun(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		c := shell(`cat $EXTRA/a/b.json; basename $PWD`)
		c.Files, c.Dir = map[string][]byte{"a/b.json": []byte("{}\n")}, "repos/api"
		assert.Equal(t, "{}\napi", f.must(c))
		left, _ := filepath.Glob(f.host.Folder("ada", sandbox.Overseers) + "/../extra/*")
		assert.Empty(t, left)
	})
}

func TestRepairRestoresFilesAndKeepsWork(t *testing.T) {
	f := newBareFixture(t, true)
	f.spec.Files = []sandbox.File{{"scripts/a", "right"}}
	f.sh(`echo wrong > scripts/a; echo kept > note; mkdir -p ../extra/1-crashed ../extra/99999999999-live`)
	folders, err := f.host.Repair(func(people.ID) ([]sandbox.File, error) { return f.spec.Files, nil })
	require.NoError(t, err)
	assert.Equal(t, 1, folders)
	work := f.host.Folder("ada", sandbox.Overseers)
	script, _ := os.ReadFile(work + "/scripts/a")
	assert.Equal(t, "right", string(script))
	assert.FileExists(t, work+"/note")
	assert.NoDirExists(t, work+"/../extra/1-crashed")
	assert.DirExists(t, work+"/../extra/99999999999-live")
}

func TestAProgramIsShownWithItsInstallationAlone(t *testing.T) {
	f, home := newFixture(t), t.TempDir()
	write(t, home+"/.ssh/id", "private")
	write(t, home+"/bin/other", "private")
	write(t, home+"/lang/runner", "#!/bin/sh\nexec /bin/sh \"$@\"")
	write(t, home+"/lib/node_modules/dep/data", "dependency")
	write(t, home+"/lib/node_modules/tool/cli", "#!/usr/bin/env runner\nfind "+home+" -type f ! -perm 0 -exec grep -l -e ^private -e ^dependency {} +")
	require.NoError(t, os.Symlink("../lib/node_modules/tool/cli", home+"/bin/tool"))
	t.Setenv("PATH", home+"/bin:"+home+"/lang:"+os.Getenv("PATH"))
	assert.Equal(t, home+"/lib/node_modules/dep/data", f.must(sandbox.Command{Args: []string{"tool"}}))
}

func TestAVirtualEnvironmentOfPythonRuns(t *testing.T) {
	need(t, "/usr/bin/python3")
	f, venv := newFixture(t), t.TempDir()
	newBareFixture(t, true).sh(`/usr/bin/python3 -m venv --without-pip ` + venv + ` && cd ` + venv + `/lib/*/site-packages && echo 'print("found")' > mine.py`)
	assert.Equal(t, "found", f.must(sandbox.Command{Args: []string{venv + "/bin/python3", "-c", "import mine"}}))
}

func TestTheDaemonsOtherOfficesAreHiddenWhereverTheyLie(t *testing.T) {
	f, around := newFixture(t), t.TempDir()
	other := around + "/far/away"
	write(t, around+"/readme", "shown")
	write(t, other+"/keys/key", "another office's key")
	require.NoError(t, os.Symlink(write(t, around+"/disk/office.db", "its store"), other+"/office.db"))
	f.host, f.spec.Policy.Paths = sandbox.New(f.office, sandbox.Machine{Others: []string{other}, Paths: []string{around}}), []string{around}
	assert.Equal(t, "shown", f.sh(`find `+around+` -type f -exec cat {} + 2>/dev/null`))

	f.spec.Policy.Paths = []string{other + "/keys"}
	_, _, err := f.run(t.Context(), shell("true"))
	assert.True(t, fault.Is(err, fault.Unavailable), err)
}

func TestTheOfficedCommandIsOnThePath(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		t.Setenv("PATH", "/usr/bin:/bin")
		c := shell("officed call")
		c.Officed = write(t, t.TempDir()+"/officed", "#!/bin/sh\necho asked to $1")
		assert.Equal(t, "asked to call", f.must(c))
	})
}
