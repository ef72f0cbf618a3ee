package feedback_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/feedback"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

func TestOnlyAdminsReadFeedback(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	o.As("ext").Refused(tools.Invalid, "feedback_send", args{"message": "\n"})
	o.As("ext").Must("feedback_send", args{"message": "My manager is vague.", "category": "problem"})
	o.As("far").Must("feedback_send", args{"message": "More tools."})

	list := o.As(officetest.Admin).Must("feedback_list", nil)
	assert.Equal(t, []any{"far", "ext"}, list.Each("items", "agent"))
	assert.Equal(t, "My manager is vague.", list.Text("items.1.message"))
	o.As(officetest.Approver).Refused(tools.Forbidden, "feedback_list", nil)
	assert.JSONEq(t, `{"bytes":20}`, string(o.Entries("feedback.sent")[0].Data))
}

func TestFeedbackIsBoundedByTheDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		for i := range feedback.MaxPerDay {
			o.As("ext").Must("feedback_send", args{"message": fmt.Sprint(i)})
		}
		more := args{"message": "one more"}
		o.As("ext").Refused(tools.Limit, "feedback_send", more)
		o.As("far").Must("feedback_send", more)
		time.Sleep(24 * time.Hour)
		o.As("ext").Must("feedback_send", more)
	})
}
