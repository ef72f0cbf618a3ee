package oauth

import (
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/officed/officed/internal/web"
	"github.com/officed/officed/office/credentials"
)

const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	serverMetadataPath   = "/.well-known/oauth-authorization-server"
)

var (
	scopes = []string{credentials.ScopeWorkspaceRead, credentials.ScopeWorkspaceWrite, credentials.ScopeSecretsWrite}
	// habitual are the scopes that clients ask of any server. They grant nothing here.
	habitual = []string{oidc.ScopeOfflineAccess, oidc.ScopeOpenID, oidc.ScopeProfile, oidc.ScopeEmail, ""}

	grantTypes    = []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeRefreshToken}
	responseTypes = []oidc.ResponseType{oidc.ResponseTypeCode}
	authMethods   = []oidc.AuthMethod{oidc.AuthMethodNone}
)

// narrow returns those of some scopes that a request asks for, or all of them if it names none.
func narrow(offered, asked []string) ([]string, error) {
	asked = slices.DeleteFunc(slices.Clone(asked), func(scope string) bool { return slices.Contains(habitual, scope) })
	if len(asked) == 0 {
		return offered, nil
	} else if slices.ContainsFunc(asked, func(scope string) bool { return !slices.Contains(offered, scope) }) {
		return nil, oidc.ErrInvalidScope().WithDescription("scope can hold only %s", strings.Join(offered, ", "))
	}
	return slices.DeleteFunc(slices.Clone(offered), func(scope string) bool { return !slices.Contains(asked, scope) }), nil
}

func (s *server) issuer() string { return s.url + web.OAuthPath }

// urlFor returns the server's URL as a request spells it.
func (s *server) urlFor(r *http.Request) string {
	for _, origin := range s.origins {
		if strings.HasSuffix(origin, "://"+r.Host) {
			return origin + strings.TrimPrefix(s.url, s.origins[0])
		}
	}
	return s.url
}

// checkResources refuses any resource but those at some paths of the server. A
// request that names none is for /mcp/platform.
func (s *server) checkResources(resources []string, paths ...string) error {
	if err := op.ValidateResourceIndicators(resources); err != nil {
		return err
	}
	for _, resource := range resources {
		if !slices.ContainsFunc(s.origins, func(origin string) bool {
			n := min(len(origin), len(resource))
			path, below := strings.CutPrefix(strings.TrimSuffix(resource[n:], "/"), strings.TrimPrefix(s.url, s.origins[0]))
			return strings.EqualFold(resource[:n], origin) && below && slices.Contains(paths, path)
		}) {
			return oidc.ErrInvalidTarget().WithDescription("tokens are issued only for the resource %s", s.url+resourcePath)
		}
	}
	return nil
}

func (s *server) resourceMetadata(r *http.Request) (any, error) {
	return oauthex.ProtectedResourceMetadata{
		Resource: s.urlFor(r) + resourcePath, ResourceName: "officed", AuthorizationServers: []string{s.issuer()},
		ScopesSupported: scopes, BearerMethodsSupported: []string{"header"},
	}, nil
}

// metadata is that of RFC 8414.
type metadata struct {
	Issuer                string `json:"issuer"`
	AuthorizationEndpoint string `json:"authorization_endpoint"`
	TokenEndpoint         string `json:"token_endpoint"`
	RevocationEndpoint    string `json:"revocation_endpoint"`
	RegistrationEndpoint  string `json:"registration_endpoint"`

	Scopes           []string                   `json:"scopes_supported"`
	GrantTypes       []oidc.GrantType           `json:"grant_types_supported"`
	ResponseTypes    []oidc.ResponseType        `json:"response_types_supported"`
	ResponseModes    []oidc.ResponseMode        `json:"response_modes_supported"`
	ChallengeMethods []oidc.CodeChallengeMethod `json:"code_challenge_methods_supported"`
	TokenAuth        []oidc.AuthMethod          `json:"token_endpoint_auth_methods_supported"`
	RevocationAuth   []oidc.AuthMethod          `json:"revocation_endpoint_auth_methods_supported"`
	ClientDocuments  bool                       `json:"client_id_metadata_document_supported"`
	IssuerInResponse bool                       `json:"authorization_response_iss_parameter_supported"`

	// Only the OpenID form has these.
	Keys              string   `json:"jwks_uri,omitzero"`
	SubjectTypes      []string `json:"subject_types_supported,omitzero"`
	SigningAlgorithms []string `json:"id_token_signing_alg_values_supported,omitzero"`
}

func (s *server) metadata() metadata {
	return metadata{
		Issuer: s.issuer(), AuthorizationEndpoint: s.url + web.AuthorizePath, TokenEndpoint: s.url + tokenPath,
		RevocationEndpoint: s.url + revocationPath, RegistrationEndpoint: s.url + registrationPath,
		Scopes: scopes, GrantTypes: grantTypes, ResponseTypes: responseTypes,
		ResponseModes:    []oidc.ResponseMode{oidc.ResponseModeQuery},
		ChallengeMethods: []oidc.CodeChallengeMethod{oidc.CodeChallengeMethodS256},
		TokenAuth:        authMethods, RevocationAuth: authMethods,
		ClientDocuments: !s.NoDocuments, IssuerInResponse: !s.HideIssuerSupport,
	}
}

func (s *server) serverMetadata(*http.Request) (any, error) { return s.metadata(), nil }

// openIDMetadata is the only form that clients look for below the issuer's own
// path, so a server that is mounted under a path needs it. No ID token is issued.
func (s *server) openIDMetadata(*http.Request) (any, error) {
	m := s.metadata()
	m.Keys, m.SubjectTypes, m.SigningAlgorithms = s.url+keysPath, []string{"public"}, []string{}
	return m, nil
}

func noKeys(*http.Request) (any, error) { return map[string][]any{"keys": {}}, nil }
