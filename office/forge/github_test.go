package forge

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestGitHubSquashesWhereAMergeCommitIsForbidden(t *testing.T) {
	for said, merges := range map[string]bool{
		"Merge commits are not allowed on this repository.":                                   true,
		"This branch must not contain merge commits.":                                         true,
		"Repository rule violations found\n\nThis branch must not contain merge commits.\n\n": true,
		"At least 1 approving review is required by reviewers with write access.":             false,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); gjson.GetBytes(body, "merge_method").Str != "squash" {
				w.WriteHeader(http.StatusMethodNotAllowed)
				_ = json.MarshalWrite(w, map[string]string{"message": said})
			}
		}))
		g := newGitHub(server.URL, nil)
		g.token = func(context.Context, string, Access) (string, error) { return "token", nil }
		assert.Equal(t, merges, g.MergePull(t.Context(), "acme/policy", 1, "abc", "") == nil, said)
		server.Close()
	}
}
