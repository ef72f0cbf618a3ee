package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/policy"
)

func TestWhatIsCopiedFromABrowserOrAShellIsReadRightOrRefused(t *testing.T) {
	p := parse(t, policy.OfficeFile, "name: Acme\nforge: {kind: github, url: 'https://GitHub.com/', policy_repo: acme/policy.git}\n",
		adaFile, ada+"read_repos: [acme/api.git]\n")
	assert.Equal(t, policy.GitHubURL, p.Office.Forge.URL)
	assert.Equal(t, "acme/policy", p.Office.Forge.PolicyRepo)
	assert.Equal(t, []string{"acme/api"}, agent(t, p, "ada").ReadRepos)

	_, err := policy.Parse(files(policy.OfficeFile, "name: Acme\nbackups: {dir: ~/backups}\n", adaFile, ada+"runtime: command\ncommand: [ls, ~]\n"), policy.Options{})
	assert.ErrorContains(t, err, "office.yaml:2: dir cannot start with ~")
	assert.ErrorContains(t, err, "an item of command is empty or null; put its text in quotes")
}
