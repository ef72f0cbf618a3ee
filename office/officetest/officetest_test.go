package officetest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

func TestAnOfficeAnswersAsEachOfItsPeople(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	assert.Equal(t, []any{"ada", "bo", "ext", "far"}, o.As(officetest.Owner).Must("agents_list", nil).Each("agents", "slug"))
	assert.Equal(t, []any{"ada", "ext"}, o.As(officetest.EngineeringLead).Must("agents_list", nil).Each("agents", "slug"))
	o.As(officetest.Viewer).Refused(tools.Forbidden, "ledger_verify", nil)
	assert.Len(t, o.Entries("mcp.human"), 3)
}

func TestAnOfficeRunsOnAFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		id := o.As("ext").Must("approval_request", officetest.Args{"title": "May I?", "expiresInMinutes": 1}).Text("approvalId")
		synctest.Wait()
		<-time.After(61 * time.Second)
		assert.Equal(t, "expired", o.As("ext").Must("approval_status", officetest.Args{"approvalId": id}).Text("status"))
	})
}
