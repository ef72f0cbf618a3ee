package officed_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/officed/officed"

// layers lists the packages from the bottom up. A package imports only from
// earlier lines, and from the folders below its own that no line names.
var layers = []string{
	"internal/fault internal/text internal/words internal/address internal/durable internal/stamp internal/yamlfile internal/schema internal/stall internal/clock internal/httpx",
	"ledger perms",
	"perms/file perms/tokens ledger/ledgertest ledger/pgstore internal/table",
	"tools",
	"tools/client",

	"office/money office/replicas office/disk office/secrets",
	"office/policy",
	"office/egress",
	"office/policy/repo office/people office/internal/yamledit",
	"office/policy/live office/session",
	"office/erasure",
	"office/internal office/credentials office/feedback office/forge office/outbox",
	"office/keyring office/upstream",
	"office/alerts office/connections office/files office/gateway office/grants office/profiles office/proposals office/sandbox office/signin",
	"office/vercel office/runs",
	"office/approvals office/chat office/mail office/memory office/notifications office/repos office/schedules office/backup",
	"office/budget office/notify office/operations",
	"office/autonomy office/invitations office/meter office/staff office/tasks",
	"office/coding office/runners",
	"office/onboarding",
	"office",
	"office/doctor",

	"tools/kit",
	"internal/admission tools/board tools/internal/shared",
	"tools/human tools/agent tools/platform internal/control",
	"tools/admin internal/recovery",
	"internal/web",
	".",
	"tools/oauth",
	"internal/observe",
	"internal/cli",
	"cmd examples internal/release",
}

// anywhere lists what serves tests and generated files, which may import anything.
var anywhere = []string{
	"office/officetest", "internal/gen", "internal/frozen",
	"internal/forgetest", "internal/must", "internal/pgtest", "internal/sandboxtest", "internal/smtptest", "internal/verceltest",
}

// layerOf returns the line that names a package or the nearest folder above it,
// and that name.
func layerOf(pkg string) (layer int, name string) {
	for name = pkg; ; name = name[:strings.LastIndex(name, "/")] {
		if i := slices.IndexFunc(layers, func(line string) bool { return slices.Contains(strings.Fields(line), name) }); i >= 0 {
			return i, name
		}
		if !strings.Contains(name, "/") {
			return -1, name
		}
	}
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.NewReplacer(module+"/", "", module, ".").Replace(string(out))
}

func TestImportsPointOneWay(t *testing.T) {
	own := strings.Fields(goList(t, "./..."))
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		pkg, imports := strings.Fields(line)[0], strings.Fields(line)[1:]
		if slices.ContainsFunc(anywhere, func(root string) bool { return strings.HasPrefix(pkg, root) }) {
			continue
		}
		layer, name := layerOf(pkg)
		if !assert.True(t, layer >= 0 && (name != "office" || pkg == name), "give %s its line in layers", pkg) {
			continue
		}
		for _, imported := range imports {
			if !slices.Contains(own, imported) {
				continue
			}
			below, other := layerOf(imported)
			assert.True(t, below >= 0 && below < layer && !strings.HasPrefix(imported, "office/officetest") || other == name, "%s imports %s", pkg, imported)
			assert.False(t, strings.HasPrefix(pkg, "office") && strings.HasPrefix(imported, "tools"), "%s imports %s", pkg, imported)
		}
	}
}

func TestEachNameInTheOrderExists(t *testing.T) {
	for _, name := range slices.Concat(strings.Fields(strings.Join(layers, " ")), anywhere) {
		assert.DirExists(t, name)
	}
}

func TestAProgramLinksOnlyWhatItPicks(t *testing.T) {
	heavy := []string{"anthropic-sdk-go", "openai-go", "jackc/pgx", "zitadel/oidc", "prometheus/", "spf13/cobra"}
	office := append([]string{"go-git/", "\noffice"}, heavy...)
	sdk, store := "modelcontextprotocol/go-sdk", "bbolt"
	daemon := goList(t, "-deps", "./cmd/officed")
	for imports, without := range map[string][]string{
		"./perms ./perms/file":         append([]string{sdk, store}, office...),
		"./ledger":                     append([]string{sdk, "\nperms"}, office...),
		"./perms/... ./ledger ./tools": office,
		"./tools/client":               append([]string{sdk, store}, office...),
		".":                            heavy,
	} {
		linked := goList(t, append([]string{"-deps"}, strings.Fields(imports)...)...)
		for _, name := range without {
			assert.False(t, strings.Contains(linked, name), "%s links %q", imports, name)
			assert.True(t, strings.Contains(daemon, name), "not even the daemon links %q, so looking for it shows nothing", name)
		}
	}
}

func TestTheExamplesNeedOnlyTheAPI(t *testing.T) {
	doc, err := os.ReadFile("doc.go")
	require.NoError(t, err)
	_, list, _ := strings.Cut(string(doc), "These packages are the API:")
	list, _, _ = strings.Cut(list, "The other packages")
	api := []string{"."}
	for _, pattern := range regexp.MustCompile(`\b(ledger|perms|tools|office)(/[a-z]+)*(/\.\.\.)?`).FindAllString(list, -1) {
		api = append(api, "./"+pattern)
	}
	promised, own := strings.Fields(goList(t, api...)), strings.Fields(goList(t, "./..."))
	for _, imported := range strings.Fields(goList(t, "-f", `{{join .Imports " "}}`, "./examples/...")) {
		assert.True(t, slices.Contains(promised, imported) || !slices.Contains(own, imported), "an example imports %s", imported)
	}
}
