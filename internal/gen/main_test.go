package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	want, err := generate(officed.Config{})
	require.NoError(t, err)
	paths, err := stale(root, want)
	require.NoError(t, err)
	assert.Empty(t, paths, "these are stale: run go generate ./...")
}

func TestAnOpenOfficeHasTheToolsThatAreDescribed(t *testing.T) {
	described, err := officed.Config{}.Describe()
	require.NoError(t, err)
	gate := officetest.New(t, officetest.Options{}).Gate
	var served []tools.Info
	for _, table := range gate.Tables() {
		served = append(served, gate.Tools(table)...)
	}
	assert.Equal(t, served, described)
}

func TestUpdateMendsEditsAndRemovesOnlyWhatItWrote(t *testing.T) {
	dir, page := t.TempDir(), newPage("Page").Bytes()
	require.NoError(t, update(dir, files{"docs/reference/kept.md": page, "docs/reference/gone.md": page, "docs/reference/own.md": []byte("# Own\n")}))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "docs/reference/kept.md"), []byte("<<<<<<<"), 0o600))
	want := files{"docs/reference/kept.md": page}
	paths, err := stale(dir, want)
	require.NoError(t, err)
	assert.Equal(t, []string{"docs/reference/gone.md", "docs/reference/kept.md"}, paths)

	require.NoError(t, update(dir, want))
	paths, err = stale(dir, want)
	require.NoError(t, err)
	assert.Empty(t, paths)
	assert.FileExists(t, filepath.Join(dir, "docs/reference/own.md"))
}

func TestANewToolReachesTheClientAndTheReference(t *testing.T) {
	type input struct {
		Loud  bool           `json:"loud" default:"true" doc:"a | b"`
		Limit int            `json:"limit" default:"5" min:"1"`
		Marks map[string]int `json:"marks" required:"true"`
	}
	type echo struct {
		OwnerIDs []string `json:"ownerIds"`
	}
	shout := kit.Tool[input, echo]{Name: "shout", Description: "Shouts.", Permission: policy.OfficeRead, Read: func(*kit.View, *input) (echo, error) { return echo{}, nil }}
	out, err := generate(officed.Config{Tools: map[string][]kit.Declaration{"human": {shout}}})
	require.NoError(t, err)
	source := regexp.MustCompile(` +`).ReplaceAllString(string(out["tools/client/human_gen.go"]), " ")
	for _, want := range []string{
		"Shout(ctx context.Context, in HumanShoutInput) (HumanGenEcho, error)",
		"Loud *bool `json:\"loud,omitzero\"`", "Marks map[string]int `json:\"marks\"`", "OwnerIDs []string",
	} {
		assert.Contains(t, source, want)
	}
	assert.Contains(t, string(out["docs/reference/human.md"]), "| `loud` | boolean | default true | a \\| b |")
}
