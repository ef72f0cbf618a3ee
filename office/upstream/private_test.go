package upstream_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/policy"
)

func TestThePolicyGoesToAPublicRepositoryOnlyOnPurpose(t *testing.T) {
	const open = "acme/open"
	for kind, forgeOf := range map[string]func(*forgetest.Server) string{
		"forge": func(hub *forgetest.Server) string { return hub.Settings(open) },
		"plain": func(hub *forgetest.Server) string {
			return "forge:\n  kind: git\n  url: " + hub.URL + "/" + open + ".git\n"
		},
	} {
		t.Run(kind, func(t *testing.T) {
			w := unsynced(t, nil)
			w.hub.Create(open, forgetest.Public, map[string]string{"README.md": "Open\n"})
			before := w.hub.Git(open, "for-each-ref", "refs/heads/main", "refs/heads/proposal")
			w.WritePolicy(policy.OfficeFile, settings+forgeOf(w.hub))
			w.admin.Must("forge_key_set", args{"key": forgetest.Token})
			require.Contains(t, w.admin.Must("forge_check", nil).Text("mend"), "public: true")
			w.troubled("refused", "is public")
			w.hire("Cy")
			w.troubled("refused", "is public")
			require.Equal(t, before, w.hub.Git(open, "for-each-ref", "refs/heads/main", "refs/heads/proposal"))

			w.WritePolicy(policy.OfficeFile, settings+forgeOf(w.hub)+"  public: true\n")
			require.Nil(t, w.admin.Must("forge_sync", nil).At("policy.trouble"))
			require.Contains(t, w.hub.Git(open, "show", "main:"+policy.AccessFile), "owner")
		})
	}
}
