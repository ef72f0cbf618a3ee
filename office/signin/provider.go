package signin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/session"
)

const (
	// BoxPrefix starts the name under which the client's secret is sealed.
	BoxPrefix    = "signin/"
	clientSecret = BoxPrefix + "client"

	providerKey = "provider"
	// providerWait and maxProviderReply bound one request to the provider.
	providerWait     = 10 * time.Second
	maxProviderReply = 1 << 20
	// discoveryLife is how long the provider's endpoints are taken as known.
	discoveryLife = 10 * time.Minute
)

// Provider is the OpenID Connect provider through which people may sign in.
type Provider struct {
	Name     string `json:"name" max:"40" doc:"What the sign-in button calls it. The default is the issuer's host."`
	Issuer   string `json:"issuer" required:"true" max:"500" record:"true" doc:"The issuer's URL, with or without a slash at its end."`
	ClientID string `json:"client_id" required:"true" max:"500" record:"true" doc:"The id that the provider gave this office."`
}

var providers = table.New("signin.providers", func(*Provider) string { return providerKey })

// ProviderOf returns the office's provider, or nil.
func ProviderOf(r ledger.Reader) *Provider {
	p, _ := providers.Get(r, providerKey)
	return p
}

// SetProvider returns the slow part of choosing a provider, which asks it for
// its endpoints. That returns the step that stores it. With no secret, the same
// client of the same issuer keeps its own, and any other is a public client.
func (d *Door) SetProvider(p Provider, secret string) (func(context.Context) (func(*session.Tx) *Provider, error), error) {
	p.Issuer, p.ClientID, secret = strings.TrimSpace(p.Issuer), strings.TrimSpace(p.ClientID), strings.TrimSpace(secret)
	issuer, ok := private(p.Issuer)
	if !ok || issuer.RawQuery != "" || issuer.Fragment != "" {
		return nil, fault.New(fault.Invalid, "issuer: must be an https URL with no query, such as https://login.example.com")
	}
	if p.Name = strings.TrimSpace(p.Name); p.Name == "" {
		p.Name = issuer.Hostname()
	}
	return func(ctx context.Context) (func(*session.Tx) *Provider, error) {
		_, err := d.discover(ctx, p.Issuer)
		// Providers differ on the slash at the end, and people cannot be asked to know.
		if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok && strings.TrimSuffix(mismatch.Discovered, "/") == strings.TrimSuffix(p.Issuer, "/") {
			p.Issuer = mismatch.Discovered
			_, err = d.discover(ctx, p.Issuer)
		}
		if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
			return nil, fault.New(fault.Invalid, "issuer: the provider there calls itself %.200q", mismatch.Discovered)
		} else if errors.Is(err, egress.ErrNotOffered) {
			return nil, fault.New(fault.Invalid, "issuer: %v", egress.ErrNotOffered)
		} else if err != nil {
			d.store.Log.Warn("the sign-in provider could not be read", "error", err)
			return nil, fault.New(fault.Invalid, "issuer: no OpenID provider with https endpoints answers at its /.well-known/openid-configuration")
		}
		return func(tx *session.Tx) *Provider {
			if was := ProviderOf(tx); secret != "" {
				d.box.Put(tx.Store, clientSecret, secret)
			} else if was == nil || was.Issuer != p.Issuer || was.ClientID != p.ClientID {
				d.box.Delete(tx.Store, clientSecret)
			}
			providers.Put(tx.Store, &p)
			tx.Record("signin.provider_set", "office:"+tx.WorkplaceID(), p)
			return &p
		}, nil
	}, nil
}

// RemoveProvider ends sign-in through a provider. People's identities stay, for
// if the same issuer returns.
func (d *Door) RemoveProvider(tx *session.Tx) error {
	if ProviderOf(tx) == nil {
		return fault.New(fault.Conflict, "the office has no sign-in provider")
	}
	providers.Delete(tx.Store, providerKey)
	d.box.Delete(tx.Store, clientSecret)
	tx.Record("signin.provider_removed", "office:"+tx.WorkplaceID(), nil)
	return nil
}

// private parses a URL, and reports whether what is sent there cannot be overheard.
func private(raw string) (*url.URL, bool) {
	u, ok := address.Web(raw)
	return u, ok && (u.Scheme == "https" || address.Loopback(u.Hostname()))
}

var errPlainEndpoint = errors.New("an endpoint of the provider is not https")

// guarded carries requests to a provider.
type guarded struct{ network *egress.Network }

func (g guarded) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, ok := private(r.URL.String()); !ok {
		return nil, errPlainEndpoint
	}
	resp, err := g.network.RoundTrip(r)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxProviderReply)
	}
	return resp, err
}

func (d *Door) providerContext(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Transport: guarded{d.store.Network}, Timeout: providerWait})
}

func (d *Door) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	p, err := oidc.NewProvider(d.providerContext(ctx), issuer)
	if err != nil {
		return nil, err
	}
	for _, endpoint := range []string{p.Endpoint().AuthURL, p.Endpoint().TokenURL} {
		if _, ok := private(endpoint); !ok {
			return nil, errPlainEndpoint
		}
	}
	return p, nil
}

// discovery is what an issuer said of itself.
type discovery struct {
	*oidc.Provider
	issuer string
	until  time.Time
}

// endpoints spares the provider a request for each visitor.
func (d *Door) endpoints(ctx context.Context, issuer string) (*oidc.Provider, error) {
	if known := d.discovered.Load(); known != nil && known.issuer == issuer && time.Now().Before(known.until) {
		return known.Provider, nil
	}
	p, err := d.discover(ctx, issuer)
	if err == nil {
		d.discovered.Store(&discovery{p, issuer, time.Now().Add(discoveryLife)})
	}
	return p, err
}
