package proposals_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/proposals"
)

func TestALongFileIsKeptOnceForTheProposalsThatStartFromIt(t *testing.T) {
	crowd := crowdOf(500)
	o := newOffice(t, crowd...)
	before := o.read(policy.AccessFile)
	removal := o.file(owner, "person_remove", args{"email": "p7@example.com"})
	offer := o.file(owner, "ownership_offer", args{"email": "p499@example.com"})
	assert.Contains(t, o.As(owner).Must("proposal_get", removal).Text("diff"), "\n "+crowd[6]+"\n-"+crowd[7]+"\n "+crowd[8]+"\n")
	assert.Equal(t, []string{before}, o.bases(t))
	require.NoError(t, o.Server.Office.Ledger.View(t.Context(), func(r ledger.Reader) error {
		assert.Less(t, len(r.Get("proposal.reviews", removal["id"].(string))), 2000)
		return nil
	}))

	o.As(owner).Must("proposal_merge", removal)
	assert.Equal(t, strings.Replace(before, crowd[7]+"\n", "", 1), o.read(policy.AccessFile))
	o.As("p499@example.com").Must("ownership_confirm", args{"id": offer["id"], "accept": true})
	assert.Contains(t, o.read(policy.AccessFile), person("p499", "owner, viewer"))
	assert.NotContains(t, o.read(policy.AccessFile), crowd[7])
	assert.NotContains(t, o.As("p499@example.com").Must("proposal_get", offer).Text("diff"), crowd[7])

	for _, text := range []string{strings.Repeat("Go on.\n", 1000), strings.Repeat("Go on.\n", 1001), "Stop"} {
		o.As(owner).Must("policy_propose", args{"file": "skills/long.md", "text": text, "merge": true})
		assert.Equal(t, strings.TrimSpace(text), strings.TrimSpace(o.read("skills/long.md")))
	}
}

func TestALongFileIsKeptWhileAProposalFromItMayBeMerged(t *testing.T) {
	o := newOffice(t, crowdOf(500)...)
	first := o.read(policy.AccessFile)
	one := o.file(owner, "person_remove", args{"email": "p7@example.com"})
	other := o.file(owner, "person_remove", args{"email": "p8@example.com"})
	closed := o.file(owner, "person_remove", args{"email": "p300@example.com"})
	second := "# Edited by hand.\n" + first
	o.WritePolicy(policy.AccessFile, second)

	o.As(owner).Must("proposal_merge", one)
	assert.Equal(t, []string{first}, o.bases(t))
	o.As(owner).Must("proposal_merge", other)
	assert.Equal(t, []string{first}, o.bases(t))
	o.As(owner).Must("proposal_close", closed)
	assert.Empty(t, o.bases(t))
	without := func(text, name string) string {
		return udiff.Unified("a/access.yaml", "b/access.yaml", text, strings.Replace(text, person(name, "viewer")+"\n", "", 1))
	}
	assert.Equal(t, without(second, "p7"), o.As(owner).Must("proposal_get", one).Text("diff"))
	assert.Equal(t, without(first, "p300"), o.As(owner).Must("proposal_get", closed).Text("diff"))
}

func TestADiffIsThatOfTheWholeFiles(t *testing.T) {
	store, undo := ledgertest.New(t), errors.New("undo")
	rapid.Check(t, func(t *rapid.T) {
		lines, end := crowdOf(rapid.IntRange(60, 300).Draw(t, "people")), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")
		start := rapid.SampledFrom([]string{"", "\n", "# Old\r# Mac\r"}).Draw(t, "start")
		before := start + strings.Join(lines, end)
		for i := range rapid.IntRange(1, 2).Draw(t, "edits") {
			at := rapid.IntRange(0, len(lines)).Draw(t, "at")
			lines = slices.Replace(lines, at, min(at+rapid.IntRange(0, 2).Draw(t, "cut"), len(lines)), fmt.Sprint("# Né ", i))
		}
		after, plain := start+strings.Join(lines, end), strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
		var diff string
		require.ErrorIs(t, store.Update(t.Context(), func(tx *ledger.Tx) error {
			diff = proposals.StoreReview(tx, repo.Edit{Before: []byte(before), After: []byte(after)}).Diff("f")
			return undo
		}), undo)
		require.Equal(t, udiff.Unified("a/f", "b/f", plain(before), plain(after)), diff)
	})
}

func crowdOf(n int) (crowd []string) {
	for i := range n {
		crowd = append(crowd, person(fmt.Sprint("p", i), "viewer"))
	}
	return crowd
}

func (o office) bases(t *testing.T) (kept []string) {
	require.NoError(t, o.Server.Office.Ledger.View(t.Context(), func(r ledger.Reader) error {
		for _, data := range r.Scan("proposal.bases", ledger.Range{}) {
			kept = append(kept, string(data))
		}
		return nil
	}))
	return kept
}
