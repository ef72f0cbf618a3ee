package session_test

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
)

type args = officetest.Args

func TestACursorWorksOnlyForItsCallerAndItsQuery(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	owner := o.As(officetest.Owner)
	first := owner.Must("agents_list", args{"limit": 3})
	cursor := first.Text("next_cursor")
	o.Restart()
	rest := owner.Must("agents_list", args{"cursor": cursor})
	assert.Equal(t, []any{"ada", "bo", "ext", "far"}, append(first.Each("agents", "slug"), rest.Each("agents", "slug")...))
	assert.Nil(t, rest.At("next_cursor"))

	o.As(officetest.Admin).Refused(fault.Invalid, "agents_list", args{"cursor": cursor})
	owner.Refused(fault.Invalid, "runs_list", args{"cursor": cursor})
	for _, forged := range []string{cursor[:len(cursor)-2], cursor + "AA", "short", "%"} {
		owner.Refused(fault.Invalid, "agents_list", args{"cursor": forged})
	}
}

func TestAPageOfLargeItemsEndsEarlyAndSkipsNone(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	for i := range 20 {
		o.As("ext").Must("approval_request", args{"title": fmt.Sprint(i), "details": strings.Repeat("x", 8000)})
	}
	var titles []any
	for in := (args{}); ; {
		page := o.As(officetest.Owner).Must("approvals_list", in)
		assert.Less(t, len(page.JSON), session.MaxPageBytes+200)
		titles = append(titles, page.Each("approvals", "title")...)
		if in["cursor"] = page.At("next_cursor"); in["cursor"] == nil {
			break
		}
	}
	assert.Len(t, titles, 20)
	assert.Equal(t, []any{"19", "0"}, []any{titles[0], titles[19]})
}

func TestSiftingBoundsEachPageAndSkipsNothing(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	numbers := func(after string) iter.Seq2[string, int] {
		return func(yield func(string, int) bool) {
			last, _ := strconv.Atoi(after)
			for n := last + 1; n <= 2500 && yield(strconv.Itoa(n), n); n++ {
			}
		}
	}
	var pages [][]int
	require.NoError(t, o.Office.Store.View(t.Context(), func(v *session.View) error {
		for p := (session.Page{Query: "numbers", Limit: 5}); ; {
			kept, next, err := session.Sift(v, p, numbers, func(n int) bool { return n == 1 || n == 2500 }, func(n int) int { return n })
			if pages, p.Cursor = append(pages, kept), next; next == "" {
				return err
			}
		}
	}))
	assert.Equal(t, [][]int{{1}, nil, {2500}}, pages)
}
