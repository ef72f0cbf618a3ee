package repo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/policy/repo"
)

func TestGitAgreesWithChangesToALargePolicy(t *testing.T) {
	for _, version := range []string{"2", "4"} {
		f := newFolder(t)
		for i := range 60 {
			f.write(fmt.Sprintf("agents/a%d.yaml", i), ada)
		}
		f.git("add", ".")
		blob := f.git("rev-parse", "HEAD:"+adaFile)
		// These make the tree large, and have no working file.
		more := []string{"update-index", "--add"}
		for i := range 1000 {
			more = append(more, "--cacheinfo", fmt.Sprintf("100644,%s,agents/staged-%d.yaml", blob, i))
		}
		f.git(more...)
		f.git("commit", "-m", "Hire many")
		f.git("update-index", "--index-version", version)

		long := strings.Repeat("Be brief.\n", 10_000)
		f.merge(repo.Edit{File: "agents/a3-b.yaml", After: []byte(ada)})
		f.merge(repo.Edit{File: "agents/a3.yaml", Before: []byte(ada)})
		f.merge(repo.Edit{File: "skills/long.md", After: []byte(long)})
		assert.Equal(t, "A\tagents/a3-b.yaml\nD\tagents/a3.yaml\nA\tskills/long.md", f.git("diff", "--name-status", "--no-renames", "HEAD~3", "HEAD"))
		assert.Equal(t, long, f.git("show", "HEAD:skills/long.md")+"\n")
		assert.Empty(t, f.git("diff", "--cached"), "the index is the last commit")
	}
}
