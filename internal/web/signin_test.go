package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/signin"
)

const password = "corr\u00e9ct horse battery"

func (v *visitor) setPassword(current, next string) int {
	return v.submit("/account", "/account/password", "current", current, "password", next, "_again", next).Code
}

func (v *visitor) tryPassword(email, password string) (int, string) {
	w := v.submit("/login", "/login", "email", email, "password", password)
	return w.Code, w.Body.String()
}

func TestALinkWorksOnceAndAPreviewDoesNotSpendIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		link, late := linkFor(t, o, officetest.Member), linkFor(t, o, officetest.Member)
		preview, first, second := newVisitor(t, o), newVisitor(t, o), newVisitor(t, o)
		assert.Equal(t, http.StatusOK, preview.get(link).Code)
		assert.False(t, preview.signedIn())
		first.post(link, nil)
		second.post(link, nil)
		assert.True(t, first.signedIn())
		assert.False(t, second.signedIn())

		time.Sleep(signin.LinkLifetime)
		assert.Equal(t, http.StatusForbidden, second.post(late, nil).Code)
		assert.True(t, first.signedIn())
		time.Sleep(signin.BrowserLifetime)
		assert.False(t, first.signedIn())
	})
}

func TestSignInsAndTokensOpenOnlyTheirOwnDoors(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v, code := visitAs(t, o, officetest.Owner), strings.TrimPrefix(linkFor(t, o, officetest.Owner), "/login/")
	assert.Equal(t, []any{"test admin"}, o.As(officetest.Owner).Must("tokens_list", nil).Each("items", "name"))
	require.True(t, v.signedIn())
	require.Len(t, v.cookies, 2)
	for _, c := range v.cookies {
		for _, secret := range []string{c.Value, code} {
			for _, path := range []string{"/api/v1/admin/me", "/api/v1/human/agents_list", "/mcp/human", "/mcp"} {
				r := v.request(http.MethodPost, path, nil)
				r.Header.Set("Authorization", "Bearer "+secret)
				r.Header.Set("Content-Type", "application/json")
				assert.Equal(t, http.StatusUnauthorized, v.send(r).Code, path)
			}
		}
	}
	for _, secret := range []string{code, o.Token("admin", officetest.Owner)} {
		for _, c := range v.cookies {
			c.Value = secret
		}
		assert.False(t, v.signedIn())
	}
	for token, status := range map[string]int{o.Token("admin", officetest.Owner): http.StatusUnauthorized, "of-a-proxy": http.StatusSeeOther} {
		r := v.request(http.MethodGet, "/account", nil)
		r.Header.Set("Authorization", "Bearer "+token)
		assert.Equal(t, status, v.send(r).Code)
	}
}

func TestSigningOutEndsTheCookieItself(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Member)
	copied := v.request(http.MethodGet, "/account", nil)
	v.post("/logout", nil)
	assert.Empty(t, v.get("/login").Header().Get("Location"))
	assert.Equal(t, http.StatusSeeOther, v.send(copied).Code)
}

func TestNobodySignsOutAnothersBrowser(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	member, owner := visitAs(t, o, officetest.Member), visitAs(t, o, officetest.Owner)
	action := "/account/browsers/" + o.As(officetest.Member).Must("sign_ins_get", nil).Text("browsers.0.id") + "/sign-out"
	assert.Equal(t, http.StatusNotFound, owner.post(action, nil).Code)
	assert.True(t, member.signedIn())
	visitAs(t, o, officetest.Member).submit("/account", action)
	assert.False(t, member.signedIn())
}

func TestAPassword(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		v, other := visitAs(t, o, officetest.Member), visitAs(t, o, officetest.Member)
		assert.Equal(t, http.StatusUnprocessableEntity, v.setPassword("", "too short"))
		require.Equal(t, http.StatusSeeOther, v.setPassword("", "an earlier password"))
		assert.False(t, other.signedIn())
		assert.Equal(t, http.StatusUnprocessableEntity, v.setPassword("a wrong password", password))

		time.Sleep(time.Minute)
		forgetful := visitAs(t, o, officetest.Member)
		require.Equal(t, http.StatusSeeOther, forgetful.setPassword("", password))
		other.tryPassword(" Member@Example.com", "corre\u0301ct horse battery")
		assert.True(t, other.signedIn())
		for _, e := range o.Entries("") {
			assert.NotContains(t, string(e.Data), "horse")
		}

		access := officetest.DefaultFiles[policy.AccessFile]
		o.WritePolicy(policy.AccessFile, strings.ReplaceAll(access, officetest.Member, "else@example.com"))
		o.WritePolicy(policy.AccessFile, access)
		assert.False(t, other.signedIn())
		status, _ := other.tryPassword(officetest.Member, password)
		assert.Equal(t, http.StatusForbidden, status, "an email that returns is a new account")
	})
}

func TestGuessingIsThrottledAndTellsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		visitAs(t, o, officetest.Member).setPassword("", password)
		v := newVisitor(t, o)
		var answers [2][]string
		for i, email := range []string{officetest.Member, "nobody@example.com"} {
			for range 6 {
				start := time.Now()
				status, page := v.tryPassword(email, "a wrong guess")
				assert.NotContains(t, page, "a wrong guess")
				answers[i] = append(answers[i], fmt.Sprint(status, time.Since(start), strings.ReplaceAll(page, email, "")))
			}
		}
		assert.Equal(t, answers[0], answers[1])
		assert.Len(t, o.Entries("signin.refused"), 5)
		status, _ := v.tryPassword(officetest.Member, password)
		assert.Equal(t, http.StatusTooManyRequests, status)

		for range 10 { // the address runs out, whatever the email
			v.tryPassword(officetest.Member, password)
		}
		assert.Equal(t, http.StatusTooManyRequests, v.post("/login", url.Values{"email": {"new@example.com"}}).Code)
		time.Sleep(time.Minute)
		v.tryPassword(officetest.Member, password)
		assert.True(t, v.signedIn())
	})
}

func TestAStrangerLocksNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		known, stranger := visitAs(t, o, officetest.Member), visitAs(t, o, officetest.Viewer)
		known.setPassword("", password)
		guess := func(email, peer, forwarded string) int {
			r := stranger.request(http.MethodPost, "/login", url.Values{"email": {email}, "password": {"a wrong guess"}})
			r.RemoteAddr = peer + ":4000"
			r.Header.Set("X-Forwarded-For", forwarded)
			return stranger.send(r).Code
		}
		const outside, proxy, client = "192.0.2.1", "127.0.0.1", "192.0.2.7"
		for range 25 {
			guess(officetest.Member, outside, "")
			guess(officetest.Member, proxy, client)
		}
		assert.Equal(t, http.StatusTooManyRequests, guess("a@example.com", outside, "192.0.2.8"), "only a proxy names its client")
		assert.Equal(t, http.StatusTooManyRequests, guess("a@example.com", proxy, "192.0.2.8, "+client))
		assert.Equal(t, http.StatusForbidden, guess("a@example.com", proxy, "192.0.2.8"), "another client of the proxy")

		require.Equal(t, http.StatusSeeOther, known.setPassword(password, "another password"))
		known.post("/logout", nil)
		require.False(t, known.signedIn())
		known.tryPassword(officetest.Member, "another password")
		assert.True(t, known.signedIn(), "at the stranger's own address")

		known.post("/logout", nil)
		for range 5 {
			known.tryPassword(officetest.Member, "a wrong guess")
		}
		status, _ := known.tryPassword(officetest.Member, "another password")
		assert.Equal(t, http.StatusTooManyRequests, status)
	})
}
