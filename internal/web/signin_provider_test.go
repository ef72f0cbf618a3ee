package web_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
)

const (
	clientID     = "office-client"
	clientSecret = "planted-client-secret-77"
)

type claims = map[string]any

// provider is an OpenID provider that vouches for whatever a test says.
type provider struct {
	url string
	key ed25519.PrivateKey
	// codes holds a grant for each code that is unspent.
	codes    sync.Map
	userInfo atomic.Pointer[claims]
}

type grant struct{ challenge, idToken string }

func newProvider(t *testing.T, o *officetest.Office) *provider {
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	p := &provider{key: key}
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: public, KeyID: "k", Algorithm: oidc.EdDSA}}, Algorithms: []string{oidc.EdDSA}}
	mux := http.NewServeMux()
	mux.Handle("/", keys)
	mux.HandleFunc("POST /token", p.redeem)
	mux.HandleFunc("GET /userinfo", func(w http.ResponseWriter, _ *http.Request) { _ = json.MarshalWrite(w, p.userInfo.Load()) })
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.MarshalWrite(w, claims{
			"issuer": p.url, "authorization_endpoint": p.url + "/auth", "token_endpoint": p.url + "/token", "jwks_uri": p.url + "/keys",
			"userinfo_endpoint": p.url + "/userinfo", "id_token_signing_alg_values_supported": keys.Algorithms,
		})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p.url = server.URL
	keys.SetIssuer(p.url)
	o.As(officetest.Owner).Must("signin_provider_set", officetest.Args{"issuer": p.url, "client_id": clientID, "client_secret": clientSecret, "name": "Acme ID"})
	return p
}

func (p *provider) redeem(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	found, ok := p.codes.LoadAndDelete(r.PostFormValue("code"))
	if _, secret, _ := r.BasicAuth(); !ok || secret != clientSecret || found.(grant).challenge != oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.MarshalWrite(w, claims{"error": "invalid_grant", "error_description": "the provider's own words"})
		return
	}
	_ = json.MarshalWrite(w, claims{"access_token": "a", "token_type": "Bearer", "id_token": found.(grant).idToken})
}

// vouch follows a link to the provider, and returns the path that it sends the browser back to.
func (p *provider) vouch(v *visitor, link string, said claims) string {
	to, err := url.Parse(v.get(link).Header().Get("Location"))
	require.NoError(v.t, err)
	asked := to.Query()
	require.Equal(v.t, v.office.Office.URL+"/login/oidc/callback", asked.Get("redirect_uri"))
	all := claims{"iss": p.url, "aud": clientID, "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix(), "email_verified": true}
	maps.Copy(all, said)
	raw, err := json.Marshal(all)
	require.NoError(v.t, err)
	code := rand.Text()
	p.codes.Store(code, grant{asked.Get("code_challenge"), oidctest.SignIDToken(p.key, "k", oidc.EdDSA, string(raw))})
	return "/login/oidc/callback?" + url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode()
}

// admits reports whether a new browser gets in with some claims, and as whom.
func (p *provider) admits(t *testing.T, o *officetest.Office, said claims, email string) bool {
	v := newVisitor(t, o)
	v.get(p.vouch(v, "/login/oidc", said))
	if v.signedIn() {
		assert.Contains(t, v.get("/account").Body.String(), email)
	}
	return v.signedIn()
}

func TestAProvidersSubjectOpensAnAccountWhateverItsEmailBecomes(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	p, v := newProvider(t, o), newVisitor(t, o)
	assert.Contains(t, v.get("/login").Body.String(), "Continue with Acme ID")
	back := v.get(p.vouch(v, "/login/oidc?next=/agents", claims{"sub": "1", "email": "Member@Example.com"}))
	assert.Equal(t, "/agents", back.Header().Get("Location"))
	assert.Contains(t, v.get("/account").Body.String(), "By provider")

	assert.True(t, p.admits(t, o, claims{"sub": "1", "email": officetest.Owner}, officetest.Member))
	assert.False(t, p.admits(t, o, claims{"sub": "2", "email": officetest.Member}, ""), "the email has passed to someone else")
	assert.Len(t, o.Entries("signin.identity_bound"), 1)
	assert.Len(t, o.Entries("signin.refused"), 1)

	o.As(officetest.Admin).Must("identity_reset", officetest.Args{"email": officetest.Member})
	assert.False(t, v.signedIn())
	assert.True(t, p.admits(t, o, claims{"sub": "2", "email": officetest.Member}, officetest.Member))
	o.As(officetest.Admin).Must("person_suspend", officetest.Args{"email": officetest.Member})
	assert.False(t, p.admits(t, o, claims{"sub": "2"}, ""))

	other := newProvider(t, o)
	o.As(officetest.Admin).Must("person_reinstate", officetest.Args{"email": officetest.Member})
	assert.False(t, other.admits(t, o, claims{"sub": "2"}, ""), "a subject is one issuer's")
}

func TestAnEmailIsVerifiedInEachProvidersWay(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	p := newProvider(t, o)
	thin := claims{"sub": "1", "email": officetest.Member, "email_verified": nil}
	for _, info := range []claims{{"sub": "1", "email": officetest.Member}, {"sub": "2", "email": officetest.Member, "email_verified": true}} {
		p.userInfo.Store(&info)
		assert.False(t, p.admits(t, o, thin, ""), info)
	}
	p.userInfo.Store(&claims{"sub": "1", "email": officetest.Member, "email_verified": true})
	assert.True(t, p.admits(t, o, thin, officetest.Member))

	for _, owned := range []bool{false, true} {
		assert.Equal(t, owned, p.admits(t, o, claims{"sub": "3", "email": officetest.Admin, "email_verified": nil, "xms_edov": owned}, officetest.Admin))
	}
}

func TestAProvidersTokenMustBeForThisSignIn(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	p := newProvider(t, o)
	before := o.Office.Ledger.Head().Seq
	for _, wrong := range []claims{
		{"email_verified": false}, {"email_verified": nil}, {"email": "stranger@example.com"}, {"email": "ada"}, {"sub": ""},
		{"nonce": "old"}, {"aud": "other"}, {"azp": "other"}, {"iss": p.url + "/other"}, {"exp": time.Now().Add(-time.Hour).Unix()},
	} {
		said := claims{"sub": "1", "email": officetest.Owner}
		maps.Copy(said, wrong)
		assert.False(t, p.admits(t, o, said, ""), wrong)
	}
	assert.Equal(t, before, o.Office.Ledger.Head().Seq, "strangers leave no entries")

	v, other := newVisitor(t, o), newVisitor(t, o)
	back := p.vouch(v, "/login/oidc", claims{"sub": "1", "email": officetest.Owner})
	other.get("/login/oidc")
	assert.Contains(t, other.get(back).Body.String(), "not started in this browser")
	other.cookies = maps.Clone(v.cookies)
	assert.Equal(t, http.StatusSeeOther, v.get(back).Code)
	reused := other.get(back).Body.String()
	assert.NotContains(t, reused, "own words")
	assert.Contains(t, reused, "Back to sign-in")
	assert.False(t, other.signedIn())
}

func TestASignedInPersonConnectsAnIdentityWithAnotherEmail(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	p, v := newProvider(t, o), visitAs(t, o, officetest.Member)
	private := claims{"sub": "9", "email": "home@example.org", "email_verified": false}
	lured := v.request(http.MethodGet, "/account/connect", nil)
	lured.Header.Set("Sec-Fetch-Site", "cross-site")
	assert.Equal(t, http.StatusForbidden, v.send(lured).Code)

	assert.Equal(t, http.StatusSeeOther, v.get(p.vouch(v, "/account/connect", private)).Code)
	assert.True(t, p.admits(t, o, private, officetest.Member))
	viewer := visitAs(t, o, officetest.Viewer)
	assert.Contains(t, viewer.get(p.vouch(viewer, "/account/connect", private)).Body.String(), "already signs in someone else")

	v.submit("/account", "/account/disconnect")
	assert.False(t, p.admits(t, o, private, ""))
}

func TestOnlyAnOwnerInPersonChoosesAProviderThatAnswers(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	p, owner := newProvider(t, o), o.As(officetest.Owner)
	set := func(issuer string) officetest.Args { return officetest.Args{"issuer": issuer, "client_id": clientID} }
	o.As(officetest.Admin).Refused(fault.Forbidden, "signin_provider_set", set(p.url))
	assert.Contains(t, owner.Refused(fault.Invalid, "signin_provider_set", set(strings.Replace(p.url, "127.0.0.1", "localhost", 1))).Message, "calls itself")
	assert.Equal(t, p.url, owner.Must("signin_provider_set", set(p.url+"/")).Text("provider.issuer"))
	assert.Contains(t, owner.Refused(fault.Invalid, "signin_provider_set", set(p.url+"/none")).Message, "no OpenID provider")
	assert.Contains(t, owner.Refused(fault.Invalid, "signin_provider_set", set("ftp://127.0.0.1")).Message, "https")

	page := visitAs(t, o, officetest.Owner).get("/settings/sign-in").Body.String()
	assert.Contains(t, page, p.url)
	assert.NotContains(t, page, clientSecret)
	for _, e := range o.Entries("") {
		assert.NotContains(t, string(e.Data), clientSecret)
	}
	owner.Must("signin_provider_remove", nil)
	assert.Equal(t, http.StatusNotFound, newVisitor(t, o).get("/login/oidc").Code)
}

func TestAClientsSecretStaysWithThatClientAlone(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	p, owner := newProvider(t, o), o.As(officetest.Owner)
	said := claims{"sub": "1", "email": officetest.Member}
	owner.Must("signin_provider_set", officetest.Args{"issuer": p.url, "client_id": clientID, "name": "Renamed"})
	assert.True(t, p.admits(t, o, said, officetest.Member))

	other := newProvider(t, o)
	owner.Must("signin_provider_set", officetest.Args{"issuer": p.url, "client_id": clientID})
	assert.False(t, p.admits(t, o, said, ""), "the secret for %s goes to no other issuer", other.url)
}
