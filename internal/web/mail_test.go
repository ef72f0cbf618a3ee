package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
)

func TestMailIsWrittenAnsweredAndFiled(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Member)
	press := func(page, action string) string {
		require.Contains(t, v.get(page).Body.String(), `formaction="`+action+`"`)
		return v.led(v.post(action, v.filled(page, "/mail/filing")))
	}
	assert.Contains(t, v.reads("/mail"), "Your inbox is empty")
	file := o.As(officetest.Member).Must("files_text", officetest.Args{"name": "plan.html", "text": "<b>plan</b>"}).Text("id")
	assert.Contains(t, v.get("/mail/new?attach="+file).Body.String(), `value="`+file+`" checked`)
	refused := v.submit("/mail/new", "/mail", "to", "nobody", "subject", "Plan", "body", "A long draft")
	assert.Contains(t, wording(refused), "A long draft")
	thread := v.does("/mail/new", "/mail", "to", "ext, far", "subject", "Plan", "body", "See **this**.", "attachments", file)
	assert.Contains(t, v.reads("/mail?folder=sent"), "To Ext, Far")

	got := o.As("ext").Must("mail_list", nil).Text("items.0.messageId")
	o.As("ext").Must("mail_reply", officetest.Args{"messageId": got, "body": "Fine <script>x</script>"})
	assert.Contains(t, v.reads("/mail"), "1 unread")
	assert.Equal(t, thread, press("/mail", thread+"/read"))
	assert.NotContains(t, v.reads("/mail"), "unread")
	assert.Regexp(t, `See this .*Fine`, v.reads(thread))
	assert.NotContains(t, v.get(thread).Body.String(), "<script>x")

	attached := v.get("/mail/" + got + "/attachments/" + file)
	assert.Equal(t, "<b>plan</b>", attached.Body.String())
	assert.Equal(t, "attachment; filename=plan.html", attached.Header().Get("Content-Disposition"))

	answer := "/mail/" + o.As(officetest.Member).Must("mail_list", nil).Text("items.0.id")
	assert.Contains(t, v.reads(v.does(thread, "/mail/reply", "body", "Thanks.")), "Thanks.")
	press("/mail", answer+"/archive")
	press("/mail?folder=archive", answer+"/trash")
	press("/mail?folder=trash", answer+"/restore")
	assert.Contains(t, v.reads("/mail?folder=archive"), "Fine")
	assert.Contains(t, v.reads("/mail"), "Your inbox is empty")
	assert.Equal(t, http.StatusNotFound, visitAs(t, o, officetest.Owner).get(thread).Code)

	lead := visitAs(t, o, officetest.EngineeringLead)
	require.Contains(t, lead.reads(lead.link("/agents/ext/mail", "Plan")), "Thanks.")
	assert.Equal(t, "<b>plan</b>", lead.get("/agents/ext/mail/"+got+"/attachments/"+file).Body.String())
	assert.Equal(t, http.StatusNotFound, lead.get("/agents/far/mail").Code)
	assert.Equal(t, http.StatusForbidden, v.get("/agents/ext/mail").Code)
}
