package sandbox_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/sandbox"
)

func TestNoProgramGoesWithoutASandboxBesideOtherOffices(t *testing.T) {
	f := newBareFixture(t, true)
	f.host = sandbox.New(f.office, sandbox.Machine{Others: []string{t.TempDir()}})
	_, _, err := f.run(t.Context(), shell("true"))
	assert.True(t, fault.Is(err, fault.Unavailable), err)
}

func TestBesideOtherOfficesAPolicyNamesOnlyThePathsThatAreOffered(t *testing.T) {
	f, kept := newFixture(t), write(t, t.TempDir()+"/kept.sh", "#!/bin/sh\n")
	around := filepath.Dir(f.office)
	offered, agents := write(t, around+"/tools/run.sh", "echo offered"), f.host.Folder("ada", sandbox.Overseers)
	require.NoError(t, os.MkdirAll(agents, 0o700))
	require.NoError(t, os.Symlink(kept, around+"/tools/out"))
	require.NoError(t, os.Symlink(offered, agents+"/link"))
	require.NoError(t, f.host.CheckCommand(f.spec, []string{"sh", kept}), "an office that is alone names any")

	f.host = sandbox.New(f.office, sandbox.Machine{Others: []string{t.TempDir()}, Paths: []string{around}})
	for _, path := range []string{kept, kept + ".missing", around + "/tools/out", agents + "/link", "/usr/.." + kept, "/usr/local/etc"} {
		for _, command := range [][]string{{path}, {"sh", path}, {path + "/sh", offered}} {
			assert.ErrorContains(t, f.host.CheckCommand(f.spec, command), "does not offer", command)
		}
		spec := f.spec
		spec.Policy.Paths = []string{path}
		_, err := f.host.Open(spec)
		assert.True(t, fault.Is(err, fault.Unavailable), path)
	}
	assert.NoError(t, f.host.CheckCommand(f.spec, []string{"/bin/sh", offered}))
	f.spec.Policy.Paths = []string{around + "/tools"}
	assert.Equal(t, "offered", f.sh("sh "+offered))
}

func TestBesideOtherOfficesAPrivateHostMustBeOffered(t *testing.T) {
	port, other, f := site(t), site(t), newFixture(t)
	offered, _ := policy.ParseHost("127.0.0.1:" + port)
	f.host = sandbox.New(f.office, sandbox.Machine{Others: []string{t.TempDir()}, Hosts: []policy.Host{offered}})
	f.allow("127.0.0.1:" + other)
	assert.Contains(t, f.sh("curl -s http://127.0.0.1:"+other), "--allow-host")
	assert.Contains(t, f.sh("curl -s http://127.0.0.1:"+port), "allowed_hosts")
	f.allow("127.0.0.1:" + port)
	assert.Equal(t, "site /", f.sh("curl -s http://127.0.0.1:"+port))
}
