package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

type kudos struct {
	Slug string `json:"slug" required:"true" max:"63" doc:"The agent to thank."`
	Text string `json:"text" required:"true" max:"500" doc:"What it did well."`
}

var kudosGive = kit.Tool[kudos, bool]{
	Name:        "kudos_give",
	Description: "Thanks an agent for its work.",
	Permission:  "kudos.give",
	Target:      kit.OnAgent(func(in *kudos) string { return in.Slug }),
	Write: func(tx *kit.Tx, in *kudos) (bool, error) {
		agent, _ := tx.Agent(in.Slug)
		tx.Store.Put("example.com/kudos", string(agent.Account.ID), []byte(in.Text))
		tx.Record("kudos.given", "agent:"+agent.Slug, nil)
		return true, nil
	},
}

var config = officed.Config{
	Tools:       map[string][]kit.Declaration{"human": {kudosGive}},
	Permissions: []policy.Permission{{Name: "kudos.give", Description: "Thank agents", Roles: []string{"member"}}},
}

func TestTheGuidesToolIsCheckedAndRecorded(t *testing.T) {
	o := officetest.New(t, officetest.Options{Config: config})
	o.As(officetest.Member).Must("kudos_give", officetest.Args{"slug": "ada", "text": "A clear report."})
	assert.Len(t, o.Entries("kudos.given"), 1)

	_, err := o.As(officetest.Viewer).Call("kudos_give", officetest.Args{"slug": "ada", "text": "Thanks."})
	assert.ErrorContains(t, err, "kudos.give")
}

func TestTheGuideShowsThisTool(t *testing.T) {
	source, err := os.ReadFile("guide_test.go")
	require.NoError(t, err)
	guide, err := os.ReadFile("../../docs/embedding.md")
	require.NoError(t, err)
	_, code, _ := strings.Cut(string(source), "\n)\n\n")
	code, _, _ = strings.Cut(code, "\nfunc Test")
	assert.Contains(t, string(guide), "```go\n"+code+"```")
}
