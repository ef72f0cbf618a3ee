package sandbox_test

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/sandbox"
)

func TestReplicasPrepareOneAgentSideBySide(t *testing.T) {
	f := newBareFixture(t, true)
	for i := range 20 {
		f.spec.Files = append(f.spec.Files, sandbox.File{Path: fmt.Sprint("scripts/", i), Content: "true"})
	}
	for i := range 20 {
		f.spec.Agent = people.ID(fmt.Sprint("agent", i))
		var replicas sync.WaitGroup
		for range 3 {
			replicas.Go(func() {
				if box, err := sandbox.New(f.office, sandbox.Machine{}).Open(f.spec); assert.NoError(t, err) {
					assert.NoError(t, box.Close())
				}
			})
		}
		replicas.Wait()
		made, _ := filepath.Glob(filepath.Join(f.host.Folder(f.spec.Agent, sandbox.Overseers), "*"))
		assert.Len(t, made, 1)
	}
}
