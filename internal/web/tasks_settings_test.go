package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

func TestAnAdminSetsGrantsAndTheGuardrail(t *testing.T) {
	const page = "/settings/tasks"
	o := staffedOffice(t)
	admin, api := visitAs(t, o, officetest.Admin), o.As(officetest.Admin)
	for _, holder := range []string{"ext", officetest.Member} {
		admin.led(admin.post(page+"/grants", admin.filled(page, page+"/grants", "_holder", holder, "authority", "REVIEW_DECIDE", "granted", "true")))
	}
	assert.Len(t, api.Must("list_management_grants", nil).At("items"), 2)
	admin.does(page, page+"/grants")
	assert.Len(t, api.Must("list_management_grants", nil).At("items"), 1, "the first form withdraws")

	assert.Contains(t, admin.reads(admin.does(page, page+"/guardrail", "ceilingUsd", "0")), "Reached")
	o.As("ext").Refused(tools.Limit, "tasks_create", officetest.Args{"title": "More"})
	admin.does(page, page+"/guardrail", "ceilingUsd", "")
	o.As("ext").Must("tasks_create", officetest.Args{"title": "More"})
	assert.Equal(t, http.StatusForbidden, visitAs(t, o, officetest.Member).get(page).Code)
}
