package web_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func TestAPersonIsAddedChangedSuspendedAndRemoved(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Admin)
	page := v.does("/people/new", "/people", "email", "Kim+x@example.com", "name", "Kim", "role", "lead", "department", "sales", "until", "2999-06-30")
	assert.Contains(t, v.reads(page), "Lead In sales · until 2999-06-30")
	assert.Contains(t, v.reads("/people"), "Lead · sales")

	assert.Regexp(t, `Yes, they can\..*access.yaml`, v.reads(page+"?can=run.kill&on=bo"))
	assert.Regexp(t, `No, they can't\..*access.yaml`, v.reads(page+"?can=run.kill&on=ada"))
	assert.Contains(t, v.reads(page+"?can=run.kill&on=nobody"), "no such agent or department")

	v.does(page, "/people/grant", "role", "viewer")
	assert.Contains(t, wording(v.submit(page, "/people/grant", "role", "viewer")), "They have that role already.")
	v.does(page, "/people/revoke")
	v.does(page, "/people/update", "name", "Kim Lee")
	assert.Regexp(t, `Kim Lee Active .* Roles Viewer Whole office Take away Give`, v.reads(page))

	kim := visitAs(t, o, "kim+x@example.com")
	assert.Equal(t, http.StatusForbidden, kim.get("/people").Code)
	v.does(page, "/people/suspend")
	assert.False(t, kim.signedIn())
	v.does(page, "/people/reinstate")
	assert.True(t, kim.signedIn())

	v.submit(page, "/people/grant", "role", "owner")
	assert.Contains(t, v.reads(page+"?can=office.own"), "No, they can't.", "an admin grants only what they hold")
	assert.Equal(t, "/people", v.does(page, "/people/remove"))
	assert.False(t, kim.signedIn())
	assert.Contains(t, v.reads("/people/roles"), "Merge proposals ✓ ✓ ✓ Raise")
}

func TestOwnershipPassesOnceTheNewOwnerAccepts(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	owner, heir := visitAs(t, o, officetest.Owner), visitAs(t, o, officetest.Viewer)
	offer := owner.does("/people/"+officetest.Viewer, "/people/handover", "stay_as", "member")
	assert.Contains(t, owner.reads(offer), "Waiting for "+officetest.Viewer)
	assert.Equal(t, http.StatusForbidden, visitAs(t, o, officetest.Member).get(offer).Code)
	assert.Contains(t, heir.reads(offer), officetest.Viewer+" gets the role owner")
	assert.Equal(t, "/inbox", heir.does(offer, offer+"/confirm", "accept", "false"))

	offer = owner.does("/people/"+officetest.Viewer, "/people/handover", "stay_as", "member")
	assert.Contains(t, heir.reads(heir.does(offer, offer+"/confirm")), "You own the office now.")
	assert.Equal(t, http.StatusForbidden, owner.get("/people").Code)
}

// invitePerson returns the inviter, the proposal's page and the link in the email.
func invitePerson(t *testing.T) (o *officetest.Office, admin *visitor, proposal, link string) {
	server := smtptest.New(t, smtptest.Options{})
	o = officetest.New(t, officetest.Options{Files: map[string]string{policy.OfficeFile: "name: Acme\n" + server.Policy()}})
	admin = visitAs(t, o, officetest.Admin)
	proposal = admin.does("/people/new", "/invitations/person", "email", "new@example.com", "role", "member")
	return o, admin, proposal, regexp.MustCompile(`/join/\w+`).FindString(server.Next().Text)
}

func TestAnInvitedPersonEndsUpSignedIn(t *testing.T) {
	for _, order := range []string{"accepted first", "admitted first"} {
		t.Run(order, func(t *testing.T) {
			o, admin, proposal, link := invitePerson(t)
			invitee, other := newVisitor(t, o), newVisitor(t, o)
			assert.Contains(t, other.reads(link), "Join Acme", "a look spends nothing")
			if order == "accepted first" {
				assert.Contains(t, invitee.reads(invitee.does(link, link)), "Waiting to be admitted")
				assert.False(t, invitee.signedIn())
				assert.Contains(t, admin.reads("/invitations"), "not yet admitted")
				admin.led(admin.post(proposal+"/merge", nil))
			} else {
				admin.led(admin.post(proposal+"/merge", nil))
				invitee.does(link, link)
			}
			assert.Contains(t, invitee.reads(invitee.led(invitee.get(link))), "new@example.com")
			assert.Empty(t, o.As("new@example.com").Must("sign_ins_get", nil).At("browsers.1"))
			assert.Len(t, o.Entries("invitation.accepted"), 1)

			assert.Contains(t, other.reads(other.led(other.post(link, nil))), "has been used")
			assert.False(t, other.signedIn())
		})
	}
}

func TestAWithdrawnInvitationSignsNobodyIn(t *testing.T) {
	o, admin, _, link := invitePerson(t)
	invitee := newVisitor(t, o)
	invitee.does(link, link)
	admin.does("/invitations", "/invitations/"+o.As(officetest.Admin).Must("invitations_list", nil).Text("items.0.id")+"/cancel")
	admin.does("/people/new?how=add", "/people", "email", "new@example.com", "role", "member")
	assert.False(t, invitee.signedIn())
	assert.Contains(t, wording(invitee.get(link)), "no longer works")
}

func TestAnAgentsProofIsShownOnceAndOpensNoBrowser(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	lead, page := visitAs(t, o, officetest.EngineeringLead), "/invitations/agent"
	shown := wording(lead.submit(page, page, "name", "Scout", "role", "assistant", "department", "engineering"))
	proof := regexp.MustCompile(`ofi_\w+`).FindString(shown)
	require.NotEmpty(t, proof, shown)
	assert.Contains(t, lead.reads("/invitations"), "scout")
	assert.NotContains(t, lead.reads("/invitations")+lead.reads(page), proof)

	stranger := newVisitor(t, o)
	assert.Equal(t, http.StatusForbidden, stranger.get(stranger.led(stranger.post("/join/"+proof, nil))).Code)
	assert.Empty(t, o.Entries("invitation.accepted"))
}
