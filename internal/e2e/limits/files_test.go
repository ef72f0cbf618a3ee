//go:build linux

package limits_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const firstPerson = "humans:\n  - {email: " + owner + ", roles: [owner]}\n"

func people(n int) string {
	text := []byte(firstPerson)
	for i := range n {
		text = fmt.Appendf(text, "  - email: p%d@example.com\n    name: Person %[1]d\n    roles:\n      - {role: member, department: eng}\n", i)
	}
	return string(text)
}

func TestTheCapBites(t *testing.T) {
	o := newOffice(t)
	o.write("access.yaml", people(100_000))
	assert.Contains(t, o.Run("policy", "check"), "People: 100001")
	_, complaint, err := capped(t, capMiB/2).Try("", "policy", "check", "--dir", o.Dir)
	require.Error(t, err)
	assert.Regexp(t, "out of memory|cannot allocate memory|pthread_create failed", complaint[:min(len(complaint), 200)])
}

func TestAPolicyFilePastALimitIsRefusedAndTheLastGoodOneStays(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	o := newOffice(t).serve()
	for _, c := range []struct{ file, text, want string }{
		{"access.yaml", firstPerson + "roles: [" + strings.Repeat("a,", 15*mib) + "]", "1,000,000 keys and items"},
		{"access.yaml", firstPerson + strings.Repeat("#", 33*mib), "32 MiB"},
		{"access.yaml", firstPerson + bomb, "aliases make the file too large"},
		{"access.yaml", firstPerson + "roles: " + strings.Repeat("[", 3200) + strings.Repeat("]", 3200), "32 deep"},
		{"access.yaml", firstPerson + "  - {email: a@example.com, roles: [" + strings.Repeat("viewer,", 500_000) + "]}", "10000"},
		{"agents/x.yaml", "skills: [" + strings.Repeat("a,", 100_000) + "]", "1000 items"},
		{"roles/x.yaml", "charter: " + strings.Repeat("a", 1_000_000), "20000"},
		{"skills/x.md", strings.Repeat("a", 100*mib), "1 MiB"},
	} {
		o.write(c.file, c.text)
		stdout, stderr, err := o.Try("", "policy", "check")
		assert.Error(t, err, c.want)
		assert.Contains(t, fmt.Sprintf("%.2000s", stdout+stderr), c.want)
		assert.Len(t, o.must("human/agents_list", nil).Get("agents").Array(), 2)
		if o.write("access.yaml", firstPerson); c.file != "access.yaml" {
			require.NoError(t, os.Remove(filepath.Join(o.Dir, "policy", c.file)))
		}
	}
}

func TestACommandRefusesAHugeFileWithoutReadingIt(t *testing.T) {
	o := newOffice(t).serve()
	huge := filepath.Join(t.TempDir(), "huge")
	require.NoError(t, os.WriteFile(huge, nil, 0o600))
	require.NoError(t, os.Truncate(huge, 8<<30))
	o.Env = []string{"OFFICED_URL=" + o.process.URL, "OFFICED_TOKEN=" + o.tokens["human"], "OFFICED_BACKUP_PASSPHRASE=a long passphrase"}
	backup, fresh := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "fresh")
	o.Run("backup", backup)
	for words, want := range map[string]string{
		"ledger verify --key HUGE":                             "too large",
		"ledger verify --anchor HUGE":                          "too large",
		"ledger verify --file HUGE":                            "does not verify",
		"restore --dir FRESH HUGE":                             "not a backup",
		"restore --dir FRESH --identity HUGE " + backup:        "too large",
		"call mail_send --to ada --subject s --body-file HUGE": "4194304 bytes",
	} {
		_, complaint, err := o.Try("", strings.Fields(strings.NewReplacer("HUGE", huge, "FRESH", fresh).Replace(words))...)
		assert.Error(t, err, words)
		assert.Contains(t, fmt.Sprintf("%.500s", complaint), want, words)
	}
	_, complaint, err := o.Try(strings.Repeat("k", mib), "model", "key", "anthropic")
	assert.Error(t, err)
	assert.Contains(t, complaint, "4096")
	o.Run("restore", "--dir", fresh, backup)
}
