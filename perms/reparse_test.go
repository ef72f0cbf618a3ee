package perms_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/perms"
)

func listOf(n int) (text string) {
	forms := []string{
		"  - {email: p%d@example.com, roles: [viewer]}\n",
		"  - email: p%d@example.com\n    name: |\n      - Pat\n    roles:\n      - {role: support, agent: bo}\n\n",
		"  # A note\n  - email: p%d@example.com\n    name: \"Pat\n  - Lee\"\n    roles: [lead]\n",
	}
	for i := range n {
		text += fmt.Sprintf(forms[i%len(forms)], i)
	}
	return text
}

func TestReparseAgreesWithParse(t *testing.T) {
	const roles = "roles:\n  support: {inherits: viewer}\n"
	texts := []string{"humans:\n" + listOf(9) + roles, roles + "humans:\n" + listOf(8)}
	texts = append(texts, strings.ReplaceAll(texts[0], "\n", "\r\n"), strings.TrimSuffix(texts[1], "\n"))
	texts = append(texts, "# * R&D, R & D\n"+texts[0], strings.Replace(texts[1], "[viewer]", "&a [viewer]", 1))
	pieces := []string{
		"  - {email: alias@example.com, roles: *a}\n", "  - {email: anchor@example.com, roles: &a [lead]}\n", "  other: {}\n",
		"\n", "\r", "\u2028", " ", "  ", "#", `"`, "[", "]", "- ", "---\n", "&a ", "*a", "x", "roles:\n", "    name: |\n", "    disabled: true\n",
		"  - {email: new@example.com}\n", "- {email: new@example.com}\n", "  - {email: P0@example.com}\n", "  - {email: p6@example.com}\n",
	}
	otherCatalog := new(*catalog)
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.SampledFrom(texts).Draw(t, "file")
		p := parse(t, before)
		for range 10 {
			parts := slices.Collect(strings.Lines(before))
			if rapid.Bool().Draw(t, "by character") {
				parts = strings.Split(before, "")
			}
			from := rapid.IntRange(0, len(parts)).Draw(t, "from")
			to := min(from+rapid.IntRange(0, 6).Draw(t, "cut"), len(parts))
			text := strings.Join(slices.Replace(parts, from, to, rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 2).Draw(t, "put")...), "")
			want, wantErr := catalog.Parse("access.yaml", []byte(text))
			got, err := p.Reparse([]byte(before), []byte(text))
			require.Equal(t, wantErr, err, text)
			require.Equal(t, want.Subjects(), got.Subjects(), text)
			require.Equal(t, want.Roles(), got.Roles(), text)
			for _, s := range want.Subjects() {
				require.Equal(t, want.Abilities(s.ID, now), got.Abilities(s.ID, now), text)
			}
			if err != nil {
				continue
			}
			// Under another catalog, Diff compares every subject in full.
			apart, err := otherCatalog.Parse("access.yaml", []byte(text))
			require.NoError(t, err)
			require.Equal(t, perms.Diff(p, apart, now), perms.Diff(p, got, now), text)
			if p, before = got, text; rapid.Bool().Draw(t, "through a cache") {
				encoded, err := got.MarshalBinary()
				require.NoError(t, err)
				p, err = catalog.UnmarshalPolicy(encoded)
				require.NoError(t, err)
				require.Equal(t, want.Subjects(), p.Subjects(), text)
				require.Equal(t, want.Roles(), p.Roles(), text)
			}
		}
	})
}

func TestReparseReadsLittleOfALongFile(t *testing.T) {
	before := "# * R&D, R & D\nroles: {support: {}}\nhumans:\n" + listOf(1000)
	p := parse(t, before)
	farApart := strings.NewReplacer("p3@", "one@", "p990@", "another@").Replace(before)
	for _, text := range []string{strings.Replace(before, "p500@", "other@", 1), before + "  - {email: new@example.com}\n", farApart} {
		assert.Less(t, testing.AllocsPerRun(1, func() {
			_, err := p.Reparse([]byte(before), []byte(text))
			require.NoError(t, err)
		}), 2000.0)
	}
}

func TestReparseMovesTheSubjectsBehindANewLineTogether(t *testing.T) {
	before := "roles: {support: {}}\nhumans:\n" + listOf(3000)
	p, text := parse(t, before), []byte(strings.Replace(before, "  # A note\n", "\n  # A note\n", 1))
	assert.Less(t, testing.AllocsPerRun(1, func() {
		_, err := p.Reparse([]byte(before), text)
		require.NoError(t, err)
	}), 2000.0)
}

func TestReparseAgreesWithParseOnChangesFarApart(t *testing.T) {
	before := "humans:\n" + listOf(280) + "roles: {support: {}}\n"
	p, lines := parse(t, before), slices.Collect(strings.Lines(before))
	pieces := []string{"", "\n", "\"\n", "    disabled: true\n", "  - {email: new@example.com}\n", "  - {email: p140@example.com}\n"}
	rapid.Check(t, func(t *rapid.T) {
		edited := slices.Clone(lines)
		for _, from := range []int{len(lines) - 50, 0} {
			at := from + rapid.IntRange(0, 48).Draw(t, "line")
			edited = slices.Replace(edited, at, at+rapid.IntRange(0, 1).Draw(t, "cut"), rapid.SampledFrom(pieces).Draw(t, "put"))
		}
		text := []byte(strings.Join(edited, ""))
		want, wantErr := catalog.Parse("access.yaml", text)
		got, err := p.Reparse([]byte(before), text)
		require.Equal(t, wantErr, err)
		require.Equal(t, want.Subjects(), got.Subjects())
	})
}
