package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
)

const (
	// registeredPrefix starts the id of a client that registered itself.
	registeredPrefix = "ofd_client_"
	maxIDBytes       = 2048
	maxRedirectBytes = 1024
	maxNameBytes     = 100
	documentTimeout  = 5 * time.Second
)

// client is a public client. All are treated as native, so that the port of a
// redirect to loopback may vary, whatever type they say they are.
type client struct {
	id        string
	Name      string   `json:"n,omitzero"`
	Redirects []string `json:"r"`
	// Salt keeps apart the registrations that are otherwise alike.
	Salt string `json:"s"`
}

// clientMetadata is what is read of a registration or a metadata document.
type clientMetadata struct {
	ID          string            `json:"client_id"`
	Name        string            `json:"client_name,omitzero"`
	Redirects   []string          `json:"redirect_uris"`
	AuthMethod  oidc.AuthMethod   `json:"token_endpoint_auth_method"`
	AuthMethods []oidc.AuthMethod `json:"token_endpoint_auth_methods_supported,omitzero"`
	GrantTypes  []oidc.GrantType  `json:"grant_types"`
}

var (
	editorSchemes = []string{"cursor", "vscode", "vscode-insiders", "windsurf"}
	schemeForm    = regexp.MustCompile(`^[a-z][a-z0-9+.-]*$`)
	// browserSchemes are handled by the browser itself, and lead to no app.
	browserSchemes = []string{"http", "https", "ws", "wss", "ftp", "file", "data", "blob", "about", "javascript", "vbscript"}
)

func privateSchemes(more []string) ([]string, error) {
	all := slices.Clone(editorSchemes)
	for _, scheme := range more {
		if scheme = strings.TrimRight(strings.ToLower(scheme), ":/"); !schemeForm.MatchString(scheme) || slices.Contains(browserSchemes, scheme) {
			return nil, fault.New(fault.Invalid, "%q is not an app's own URL scheme, as cursor is", scheme)
		}
		all = append(all, scheme)
	}
	return all, nil
}

// destination says in a few words where a redirect leads, and whether that is
// the person's own computer. It fails for a redirect that no client may use.
func (s *server) destination(redirect string) (words string, local bool, err error) {
	u, err := url.Parse(redirect)
	_, loopback := op.HTTPLoopbackOrLocalhost(redirect)
	// Beyond ASCII, one host can be made to look like another.
	unplain := func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '\\' }
	switch {
	case err != nil || len(redirect) > maxRedirectBytes || u.User != nil || strings.ContainsFunc(redirect+u.Host, unplain):
		return "", false, fmt.Errorf("a redirect is a URL of at most %d ASCII characters, with no user or fragment", maxRedirectBytes)
	case loopback:
		return "A program on this computer", true, nil
	case u.Scheme == "https" && u.Hostname() != "":
		return u.Hostname(), false, nil
	case slices.Contains(s.Schemes, u.Scheme) || strings.Contains(u.Scheme, "."):
		return "The app that opens " + u.Scheme + ": links", true, nil
	}
	return "", false, fmt.Errorf("a redirect uses https, http on loopback, a reversed domain name as its scheme, or one of %s", strings.Join(s.Schemes, ", "))
}

// name returns the client's name as one short line with nothing hidden in it.
func (c *client) name() string {
	visible := strings.Join(strings.FieldsFunc(c.Name, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }), " ")
	return cmp.Or(text.Cut(visible, maxNameBytes), "an app with no name")
}

// registration is the reply of RFC 7591.
type registration struct {
	ID            string              `json:"client_id"`
	IssuedAt      int64               `json:"client_id_issued_at"`
	Name          string              `json:"client_name"`
	Redirects     []string            `json:"redirect_uris"`
	AuthMethod    oidc.AuthMethod     `json:"token_endpoint_auth_method"`
	GrantTypes    []oidc.GrantType    `json:"grant_types"`
	ResponseTypes []oidc.ResponseType `json:"response_types"`
}

// register stores nothing: the id that it gives is the registration. That needs no
// signature, since anyone may register anything, and all is checked again on use.
func (s *server) register(r *http.Request) (any, error) {
	var m clientMetadata
	if json.UnmarshalRead(r.Body, &m) != nil {
		return nil, &oidc.Error{ErrorType: errorMetadata, Description: fmt.Sprintf("the body must be a JSON object of client metadata, of at most %d KiB", maxRequestBytes>>10)}
	} else if len(m.GrantTypes) > 0 && !slices.Contains(m.GrantTypes, oidc.GrantTypeCode) {
		return nil, &oidc.Error{ErrorType: errorMetadata, Description: "grant_types must include authorization_code"}
	} else if len(m.Redirects) == 0 {
		return nil, &oidc.Error{ErrorType: errorRedirectURI, Description: "redirect_uris must hold at least one URL"}
	}
	for _, redirect := range m.Redirects {
		if _, _, err := s.destination(redirect); err != nil {
			return nil, &oidc.Error{ErrorType: errorRedirectURI, Description: err.Error()}
		}
	}
	c := client{Name: text.Cut(m.Name, maxNameBytes), Redirects: m.Redirects, Salt: rand.Text()[:12]}
	encoded, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	if c.id = registeredPrefix + base64.RawURLEncoding.EncodeToString(encoded); len(c.id) > maxIDBytes {
		return nil, &oidc.Error{ErrorType: errorRedirectURI, Description: "redirect_uris are too many or too long: keep them to about 1,400 characters in all"}
	}
	return registration{
		ID: c.id, IssuedAt: time.Now().Unix(), Name: c.name(), Redirects: c.Redirects,
		AuthMethod: oidc.AuthMethodNone, GrantTypes: grantTypes, ResponseTypes: responseTypes,
	}, nil
}

var errUnknownClient = fault.New(fault.Invalid, "client_id is neither one that this server gave out, nor the https URL of a metadata document that it fetches").
	Advise("Remove the server from the app, and add it again.")

func registeredClient(id string) (*client, error) {
	encoded, ok := strings.CutPrefix(id, registeredPrefix)
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	c := &client{id: id}
	if !ok || len(id) > maxIDBytes || err != nil || json.Unmarshal(raw, c) != nil {
		return nil, errUnknownClient
	}
	return c, nil
}

// publisher returns the host of a client id that names a metadata document, or "".
func publisher(id string) string {
	u, err := url.Parse(id)
	if err != nil || len(id) > maxIDBytes || u.Scheme != "https" || u.User != nil || strings.Contains(id, "#") ||
		len(u.Path) < 2 || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") ||
		strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return ""
	}
	return u.Hostname()
}

// errDocument gives no cause, which would let a person map the server's network.
var errDocument = fault.New(fault.Invalid, "the app's metadata document could not be fetched").
	Advise("It must be at a public address with a trusted certificate, answer 200 within %v with no redirect, and hold at most %d KiB. "+
		"A server with no way out to the internet needs --oauth-no-documents.",
		documentTimeout, maxRequestBytes>>10)

// publishedClient fetches the metadata document at an id that has a [publisher].
func (s *server) publishedClient(ctx context.Context, id string) (*client, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id, nil)
	if err != nil {
		return nil, errUnknownClient
	}
	request.Header.Set("Accept", "application/json")
	request.Close = true // a stranger's host is asked once
	response, err := s.documents.Do(request)
	if err != nil {
		s.log.Warn("a client's metadata document was not fetched", "error", err)
		return nil, errDocument
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxRequestBytes))
	var m clientMetadata
	switch {
	case err != nil || response.StatusCode != http.StatusOK:
		return nil, errDocument
	case json.Unmarshal(body, &m) != nil || m.ID != id:
		return nil, fault.New(fault.Invalid, "the app's metadata document must be JSON whose client_id is its own URL")
	case cmp.Or(m.AuthMethod, oidc.AuthMethodNone) != oidc.AuthMethodNone && !slices.Contains(m.AuthMethods, oidc.AuthMethodNone):
		return nil, fault.New(fault.Invalid, "the app's metadata document must allow the token_endpoint_auth_method none")
	}
	return &client{id: id, Name: cmp.Or(m.Name, publisher(id)), Redirects: m.Redirects}, nil
}

// These make a client an [op.Client].

func (c *client) GetID() string                                              { return c.id }
func (c *client) RedirectURIs() []string                                     { return c.Redirects }
func (*client) ApplicationType() op.ApplicationType                          { return op.ApplicationTypeNative }
func (*client) AuthMethod() oidc.AuthMethod                                  { return oidc.AuthMethodNone }
func (*client) ResponseTypes() []oidc.ResponseType                           { return responseTypes }
func (*client) GrantTypes() []oidc.GrantType                                 { return grantTypes }
func (*client) AccessTokenType() op.AccessTokenType                          { return op.AccessTokenTypeBearer }
func (*client) IsScopeAllowed(scope string) bool                             { return slices.Contains(scopes, scope) }
func (*client) DevMode() bool                                                { return false }
func (*client) PostLogoutRedirectURIs() []string                             { return nil }
func (*client) LoginURL(string) string                                       { return "" }
func (*client) IDTokenLifetime() time.Duration                               { return 0 }
func (*client) ClockSkew() time.Duration                                     { return 0 }
func (*client) IDTokenUserinfoClaimsAssertion() bool                         { return false }
func (*client) RestrictAdditionalIdTokenScopes() func([]string) []string     { return slices.Clone } //nolint:revive // the interface's spelling
func (*client) RestrictAdditionalAccessTokenScopes() func([]string) []string { return slices.Clone }
