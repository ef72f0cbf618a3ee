package browser

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/policy"
)

func TestAnOwnerConnectsAForgeAndSeesItsTrouble(t *testing.T) {
	t.Parallel()
	const repo = "acme/policy"
	o, hub := newOffice(t, false), forgetest.New(t)
	hub.Create(repo, forgetest.Private, nil)
	hub.Install("acme", repo)
	o.WritePolicy(policy.OfficeFile, files[policy.OfficeFile]+hub.Settings(repo)+fmt.Sprintf("  app_id: %d\n", forgetest.AppID))
	b := o.signIn(owner)
	b.open("/settings/forge")
	b.see("No credential is stored")
	b.fill("key", "half of a key")
	b.press("Store key")
	b.see("the whole .pem file, since")
	assert.Empty(t, eval[string](b, `document.querySelector("textarea").defaultValue`), "a key is never sent back")
	b.fill("key", forgetest.AppKey())
	b.press("Store key")
	b.see("In step")
	b.press("Test the forge")
	b.see("lets the office in")

	hire := o.As(owner).Must("hire_propose", args{"role": "engineer", "name": "Cy", "department": "engineering"})
	hub.Commit(repo, "main", map[string]string{"agents/ada.yaml": "name: [\n"})
	b.open("/settings/forge")
	b.press("Sync now")
	b.see("agents/ada.yaml:1")
	b.inspect("settings-forge-trouble")
	b.open("/proposals/" + hire.Text("id"))
	assert.Equal(t, hire.Text("url"), eval[string](b, `document.querySelector("#pull a").href`))
	assert.Contains(t, b.text("#forge"), "make the policy invalid")
	b.inspect("proposal-forge")

	b.live()
	hub.Commit(repo, "main", map[string]string{"agents/ada.yaml": files["agents/ada.yaml"]})
	hub.Merge(repo, 1, "pat", "squash")
	b.see("Merged on the forge by pat")
}
