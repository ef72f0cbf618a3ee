package repo_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
)

func TestReadWaitsAMomentForAWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		f, err := os.Create(filepath.Join(dir, policy.OfficeFile))
		require.NoError(t, err)
		_, err = repo.Read(dir)
		require.ErrorContains(t, err, "open for writing")

		time.AfterFunc(time.Second, func() {
			_, err := f.WriteString("name: Whole\n")
			assert.NoError(t, err)
			assert.NoError(t, f.Close())
		})
		files, err := repo.Read(dir)
		require.NoError(t, err)
		assert.Equal(t, "name: Whole\n", string(files[policy.OfficeFile]))
	})
}

func TestAProgramStartedMeanwhileKeepsNoWrittenFileBusy(t *testing.T) {
	dir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	var starting sync.WaitGroup
	defer starting.Wait()
	defer stop()
	for range 4 {
		starting.Go(func() {
			for ctx.Err() == nil {
				_ = exec.Command(filepath.Join(dir, "absent")).Run() // it is forked before it is missed
			}
		})
	}
	for range 40 {
		require.NoError(t, repo.WriteFile(dir, policy.OfficeFile, []byte("name: Acme\n")))
		_, err := repo.ReadFile(dir, policy.OfficeFile)
		require.NoError(t, err)
	}
}
