package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/e2e/tsclient"
	"github.com/officed/officed/office/officetest/modeltest"
)

func TestAClientWithOnlyAURLTakesAnEmptyOfficeToAnAcceptedJob(t *testing.T) {
	const goal, memo = "Which plan should we price first?", "Price the team plan first."
	model := modeltest.New(t, modeltest.InTurn(modeltest.Reply{Text: memo}))
	d, provider := initTwoOffices(t), model.Listen()
	require.NoError(t, os.WriteFile(filepath.Join(d.birch, "policy", "office.yaml"),
		fmt.Appendf(nil, "name: Birch\nproviders:\n  anthropic: {base_url: %q}\n", provider), 0o600))
	d.serve("--allow-host", strings.TrimPrefix(provider, "http://"))
	b := launch(t, d.root)
	client := d.connect(b, tsclient.Modern)
	ids := client.Call("list_workspaces", nil).Get("items.#.workspaceId").Array()
	client.Call("set_active_workspace", args{"workspaceId": ids[1].Str})

	// follow makes the call that the guide names first, as it spells it.
	follow := func(tool string) {
		next := client.Call("get_onboarding_guide", nil).Get("nextActions.0")
		require.Equal(t, tool, next.Get("tool").Str, next.Raw)
		client.Call(tool, next.Get("arguments").Value().(args))
	}
	client.Call("save_onboarding_draft", args{"expectedVersion": 0, "patch": args{"goal": goal}})
	follow("save_onboarding_brief")
	client.Call("set_model_provider_key", args{"provider": "anthropic", "key": modeltest.Key})
	assert.Equal(t, "invalid", client.Refused("prepare_onboarding", args{"consent": "true"}).Get("code").Str)
	follow("prepare_onboarding")
	follow("start_onboarding_first_job")

	b.open("/w/" + ids[1].Str + "/onboarding")
	b.until(`document.querySelector('main a[href$="/onboarding/review"]')`)
	assert.Equal(t, "awaiting_review", client.Call("get_onboarding_status", nil).Get("phase").Str)
	assert.Contains(t, model.Requests()[0].Last().Text, goal)
	b.open(strings.TrimPrefix(client.Call("get_onboarding_guide", nil).Get("nextActions.0.url").Str, d.root))
	b.see(memo)
	b.press("Accept the result")
	b.see("The result is accepted.")
	assert.Equal(t, "accepted", client.Call("get_onboarding_status", nil).Get("phase").Str)

	client.Call("set_active_workspace", args{"workspaceId": ids[0].Str})
	assert.Empty(t, client.Call("list_agents", nil).Get("items").Array(), "the other office is still empty")
	for dir, other := range map[string]string{d.acme: ids[1].Str, d.birch: ids[0].Str} {
		assert.Contains(t, d.Run("ledger", "verify", "--dir", dir), "OK")
		assert.NotContains(t, d.Run("ledger", "export", "--dir", dir), other)
	}
}
