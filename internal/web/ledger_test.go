package web_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

var entryRows = regexp.MustCompile(`id="entry-(\d+)"`)

func (v *visitor) entries(page string) (seqs []string) {
	for _, m := range entryRows.FindAllStringSubmatch(v.get(page).Body.String(), -1) {
		seqs = append(seqs, m[1])
	}
	return seqs
}

func TestTheLedgerIsFilteredAndPaged(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	for range 30 {
		o.As(officetest.Viewer).Refused(tools.Forbidden, "agent_pause", officetest.Args{"slug": "ada"})
	}
	v, page := visitAs(t, o, officetest.Admin), "/ledger?actor=Viewer@example.com&target=ada&since=2020-01-01T00:00"
	assert.Contains(t, v.reads(page), "agent_pause Forbidden viewer@example.com agent:ada")
	var want []string
	for _, e := range o.Entries("api.admin.agent_pause") {
		want = append(want, fmt.Sprint(e.Seq))
	}
	assert.ElementsMatch(t, want, append(v.entries(page), v.entries(v.link(page, "Older"))...))
	assert.Contains(t, v.reads(page+"&until=2021-01-01"), "No entry matches")
	assert.Contains(t, v.reads("/ledger?since=yesterday"), "A time is written like")
}

func TestWhatTheLedgersPagesGiveVerifies(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Admin)
	key, err := o.Office.Ledger.VerifierKey(t.Context())
	require.NoError(t, err)
	assert.Contains(t, v.reads("/ledger/2"), key)
	proven, err := ledger.VerifyProof(v.get("/ledger/2/proof").Body.Bytes(), ledger.VerifyOptions{Key: key})
	require.NoError(t, err)
	assert.EqualValues(t, 2, proven.Entry.Seq)
	assert.Contains(t, v.reads("/ledger/2"), proven.Entry.Prev)
	assert.Contains(t, wording(v.submit("/ledger", "/ledger/verify")), "The ledger is intact.")

	before := o.Office.Ledger.Head().Seq
	report, err := ledger.VerifyExport(t.Context(), v.get("/ledger/export").Body, ledger.VerifyOptions{Key: key})
	require.NoError(t, err)
	assert.True(t, report.OK, report.Problem)
	assert.GreaterOrEqual(t, report.Checked, before)
	rows, err := csv.NewReader(strings.NewReader(v.get("/ledger/export?format=csv").Body.String())).ReadAll()
	require.NoError(t, err)
	assert.Greater(t, len(rows), int(report.Checked))

	member := visitAs(t, o, officetest.Member)
	for _, path := range []string{"/ledger", "/ledger/2", "/ledger/2/proof", "/ledger/export"} {
		assert.Equal(t, http.StatusForbidden, member.get(path).Code, path)
	}
	for _, path := range []string{"/ledger/99999", "/ledger/99999/proof"} {
		assert.Equal(t, http.StatusNotFound, v.get(path).Code, path)
	}
}
