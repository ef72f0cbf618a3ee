package session_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
