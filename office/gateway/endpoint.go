package gateway

import (
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/http/httpguts"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/keyring"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	maxHeaders     = 20
	maxHeaderBytes = 8 << 10
	// minWordBytes is the shortest word of a header that is redacted alone. It is
	// above the length of "Bearer".
	minWordBytes = 8
	// A part of a path is redacted alone from minPathBytes on, or from minWordsBytes if it reads as words.
	minPathBytes, minWordsBytes = 10, 24
)

var (
	reference = regexp.MustCompile(`\$\{secret:([A-Za-z_]\w{0,127})\}`)
	// commonPart matches the parts of a path that many servers have.
	commonPart = regexp.MustCompile(`^(|s|mcp|sse|api|rpc|http|stream|messages?|servers?|tools|v\d{1,2})$`)
	wordsPart  = regexp.MustCompile(`^[a-z]{1,15}([._-][a-z]{1,15})*$`)
	// ownHeaders are those that HTTP and MCP set themselves.
	ownHeaders = regexp.MustCompile(`(?i)^(host|connection|upgrade|te|trailer|keep-alive|expect|transfer-encoding|accept|accept-encoding|last-event-id|(content|proxy|mcp)-.*)$`)
)

// endpoint is where a server is, and what it is sent. It is stored sealed, since
// a URL can hold a credential too.
type endpoint struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	// Via is the key that chose these, unless a person did.
	Via credentials.Connection `json:"via,omitzero"`
}

func newEndpoint(address string, headers map[string]string) (endpoint, error) {
	e := endpoint{URL: strings.TrimSpace(address), Headers: map[string]string{}}
	switch u, err := url.Parse(e.URL); {
	case err != nil || u.Scheme != "https" || u.Hostname() == "":
		return e, fault.New(fault.Invalid, "url: must start with https:// and a host")
	case u.User != nil || u.Fragment != "" || strings.Contains(e.URL, "${"):
		return e, fault.New(fault.Invalid, "url: cannot hold a user, a password, a fragment or ${...}").Advise("Put a credential in headers.")
	case len(headers) > maxHeaders:
		return e, fault.New(fault.Invalid, "headers: at most %d", maxHeaders)
	}
	for name, value := range headers {
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		_, twice := e.Headers[name]
		switch {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > 128:
			return e, fault.New(fault.Invalid, "headers: a name must be one word such as Authorization, of at most 128 characters")
		case twice || ownHeaders.MatchString(name):
			return e, fault.New(fault.Invalid, "headers: %s is given twice, or is the protocol's own", name)
		case !httpguts.ValidHeaderFieldValue(value) || len(value) > maxHeaderBytes:
			return e, fault.New(fault.Invalid, "headers: the value of %s must be one line of at most %d bytes", name, maxHeaderBytes)
		case strings.Contains(reference.ReplaceAllString(value, ""), "${"):
			return e, fault.New(fault.Invalid, "headers: in %s, a secret is named as ${secret:NAME}", name)
		}
		e.Headers[name] = value
	}
	return e, nil
}

// shown returns the URL without its query, or any part of its path that could
// be a credential.
func (e endpoint) shown() string {
	address, _, _ := strings.Cut(e.URL, "?")
	parts := strings.Split(address, "/")
	for i, part := range parts {
		if i > 2 && !commonPart.MatchString(part) {
			parts[i] = secrets.Mask
		}
	}
	return strings.Join(parts, "/")
}

// secretNames returns the secrets that the headers name, in order.
func (e endpoint) secretNames() (names []string) {
	for _, value := range e.Headers {
		for _, match := range reference.FindAllStringSubmatch(value, -1) {
			name, _ := keyring.CleanName(match[1])
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func sealedName(id ID) string { return "gateway/" + string(id) }

func (g *Gateway) endpointOf(r ledger.Reader, s *Server) (e endpoint, err error) {
	sealed, err := g.box.Get(r, sealedName(s.ID))
	if errors.Is(err, secrets.ErrUnreadable) {
		return e, fault.New(fault.Unavailable, "the address and headers of %s do not open with %s", s.Name, secrets.KeyFile).
			Advise("An admin restores that file, or registers the server again.")
	} else if err != nil {
		return e, err
	}
	return e, json.Unmarshal([]byte(sealed), &e)
}

// route is all that it takes to reach a server for one agent: an endpoint with
// its secrets filled in, and the office's rules.
type route struct {
	endpoint
	policy.Gateway
	network *egress.Network
	// hidden lists what must not come back from the server.
	hidden []string
}

// routeTo fills in an agent's secrets, or for [session.Everyone] the workspace's.
func (g *Gateway) routeTo(v *session.View, e endpoint, agent people.ID) (route, error) {
	r := route{endpoint: endpoint{URL: e.URL, Headers: map[string]string{}}, Gateway: v.Policy.Office.Gateway, network: v.Network(), hidden: urlCredentials(e.URL)}
	values := map[string]string{}
	for _, name := range e.secretNames() {
		value, err := g.keyring.Value(v, agent, name, e.Via)
		if err != nil {
			return r, err
		}
		if values[name] = strings.TrimSpace(value); !httpguts.ValidHeaderFieldValue(values[name]) {
			return r, fault.New(fault.Conflict, "the secret %s is not one line, so a header cannot hold it", name)
		}
		r.hidden = append(r.hidden, values[name])
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		r.Headers[name] = reference.ReplaceAllStringFunc(e.Headers[name], func(mark string) string {
			secret, _ := keyring.CleanName(reference.FindStringSubmatch(mark)[1])
			return values[secret]
		})
		r.hidden = append(r.hidden, headerCredentials(r.Headers[name])...)
	}
	return r, nil
}

// urlCredentials returns what a server may echo of an address, and may be a key. A
// short part of the path could be any text, so it counts only beside its neighbour.
func urlCredentials(address string) (found []string) {
	u, _ := url.Parse(address) // newEndpoint has parsed it
	parts := strings.Split(u.Host+u.EscapedPath(), "/")
	for i, part := range parts {
		switch {
		case i == 0 || commonPart.MatchString(part):
		case len(part) >= minWordsBytes || len(part) >= minPathBytes && !wordsPart.MatchString(part):
			found = append(found, part)
		default:
			if i == 1 || !bothWords(parts[i-1], part) {
				found = append(found, parts[i-1]+"/"+part)
			}
			if i+1 < len(parts) && parts[i+1] != "" && !bothWords(part, parts[i+1]) {
				found = append(found, part+"/"+parts[i+1])
			}
		}
	}
	for _, values := range u.Query() {
		found = append(found, slices.DeleteFunc(values, func(value string) bool { return len(value) < minWordBytes })...)
	}
	return found
}

// bothWords reports whether two parts of a path read as a name that results may well hold, such as a repository's.
func bothWords(a, b string) bool {
	return wordsPart.MatchString(a) && wordsPart.MatchString(b) && !commonPart.MatchString(a) && !commonPart.MatchString(b)
}

// headerCredentials returns a header's value, and the parts that a server may
// echo alone: a token without its scheme, a cookie's value, a Basic password.
func headerCredentials(value string) []string {
	found := []string{value}
	if scheme, rest, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
		found = append(found, rest)
	} else if pair, err := base64.StdEncoding.DecodeString(rest); strings.EqualFold(scheme, "Basic") && err == nil {
		user, password, _ := strings.Cut(string(pair), ":")
		if password == "" { // the user's name is then a key
			password = user
		}
		found = append(found, password)
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t;,=\"", r) }) {
		if len(word) >= minWordBytes {
			found = append(found, word)
		}
	}
	return found
}
