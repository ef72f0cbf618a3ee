package perms_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/perms"
)

// crowd returns a file in which person i has the role in department i%50.
func crowd(people int, role string) string {
	text := []byte("humans:\n")
	for i := range people {
		text = fmt.Appendf(text, "  - email: person%d@example.com\n    roles:\n      - {role: %s, department: d%d}\n", i, role, i%50)
	}
	return string(text)
}

func TestEachPersonInALargeFileHasTheirOwnGrants(t *testing.T) {
	const people = 4095 // as full as the index gets
	p := parse(t, crowd(people, "lead"))
	for i := range 2 * people {
		var want perms.Reach
		if i < people {
			want.Scopes = []perms.Scope{{Kind: "department", ID: fmt.Sprint("d", i%50)}}
		}
		require.Equal(t, want, p.Reach(fmt.Sprintf("Person%d@example.com", i), "kill", now))
	}
}

func BenchmarkReload(b *testing.B) {
	for _, people := range []int{1000, 10_000, 100_000} {
		text := crowd(people, "lead")
		p, demoted := parse(b, text), parse(b, crowd(people, "member"))
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"Parse", func() { parse(b, text) }},
			{"Within", func() { p.Within(func(s perms.Scope) bool { return s.ID != "d0" }) }},
			{"DiffNobody", func() { perms.Diff(p, p, now) }},
			{"DiffEverybody", func() { perms.Diff(p, demoted, now) }},
			{"Who", func() { p.Who("kill", perms.Anywhere(), now) }},
		} {
			b.Run(fmt.Sprint(step.name, "/", people), func(b *testing.B) {
				for b.Loop() {
					step.run()
				}
			})
		}
	}
}
