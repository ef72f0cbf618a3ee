package signin

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	// TripLifetime is how long a person may spend at the provider.
	TripLifetime = 15 * time.Minute
	// providerLifetime is short, so that whom the provider drops is soon signed out.
	providerLifetime = 24 * time.Hour
)

// Trip is one visit to the provider. The browser alone keeps it, so strangers
// store nothing.
type Trip struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Issuer   string `json:"issuer"`
}

// Return is a browser that comes back from the provider.
type Return struct {
	Trip Trip
	// Query is what the provider sent along.
	Query url.Values
	// Address is the network that it came from, and Label names the browser.
	Address, Label string
}

var (
	errNoProvider = fault.New(fault.NotFound, "this office has no sign-in provider")
	errTrip       = fault.New(fault.Unauthenticated, "this sign-in was not started in this browser, or took too long").Advise("Start again.")
	errDeclined   = fault.New(fault.Unauthenticated, "the provider did not sign you in").Advise("Try again, or ask who manages it.")
	errProvider   = fault.New(fault.Unavailable, "the sign-in provider could not be reached, or its answer was not valid").
			Advise("Try again. If it lasts, an owner can find the cause in the office's log.")
	errStranger = fault.New(fault.Unauthenticated, "that account of the provider's does not open this office").
			Advise("Ask an admin to add your email. If they have, sign in with a link, and connect the provider on your account's page.")
)

// client is the office as its provider knows it.
type client struct {
	oauth2.Config
	issuer    string
	endpoints *oidc.Provider
}

func (d *Door) client(ctx context.Context, address string) (*client, error) {
	if wait := d.trips.Take(address); wait > 0 {
		return nil, fault.New(fault.Limit, "there have been too many sign-ins from your network").Advise("Try again in a moment.")
	}
	c := &client{Config: oauth2.Config{RedirectURL: d.RedirectURL, Scopes: []string{oidc.ScopeOpenID, "email"}}}
	err := d.store.View(ctx, func(v *session.View) (err error) {
		p := ProviderOf(v)
		if p == nil {
			return errNoProvider
		}
		c.issuer, c.ClientID = p.Issuer, p.ClientID
		if c.ClientSecret, err = d.box.Get(v, clientSecret); errors.Is(err, secrets.ErrNotFound) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if c.endpoints, err = d.endpoints(ctx, c.issuer); err != nil {
		return nil, d.providerFailed(err)
	}
	c.Endpoint = c.endpoints.Endpoint()
	return c, nil
}

// providerFailed keeps the provider's own words from the visitor.
func (d *Door) providerFailed(err error) error {
	d.store.Log.Warn("a sign-in through the provider failed", "error", fmt.Sprintf("%.500s", err))
	return errProvider
}

// ProviderName returns what the office's provider is called, or "" if it has none.
func (d *Door) ProviderName(ctx context.Context) (name string, err error) {
	err = d.store.View(ctx, func(v *session.View) error {
		if p := ProviderOf(v); p != nil {
			name = p.Name
		}
		return nil
	})
	return name, err
}

// Depart returns where to send a browser from some network, and what it must bring back.
func (d *Door) Depart(ctx context.Context, address string) (to string, t Trip, err error) {
	c, err := d.client(ctx, address)
	if err != nil {
		return "", t, err
	}
	t = Trip{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), c.issuer}
	return c.AuthCodeURL(t.State, oidc.Nonce(t.Nonce), oauth2.S256ChallengeOption(t.Verifier)), t, nil
}

// vouched redeems a browser's code, and returns who the provider says it is.
func (d *Door) vouched(ctx context.Context, r Return) (claim, error) {
	if r.Trip.State == "" || subtle.ConstantTimeCompare([]byte(r.Trip.State), []byte(r.Query.Get("state"))) != 1 {
		return claim{}, errTrip
	}
	c, err := d.client(ctx, r.Address)
	switch {
	case err != nil:
		return claim{}, err
	case r.Trip.Issuer != c.issuer || r.Query.Has("iss") && r.Query.Get("iss") != c.issuer:
		return claim{}, errTrip
	case r.Query.Has("error") || r.Query.Get("code") == "":
		return claim{}, errDeclined
	}
	who, err := c.redeem(d.providerContext(ctx), r.Query.Get("code"), r.Trip)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return claim{}, errTrip
	} else if err != nil {
		return claim{}, d.providerFailed(err)
	}
	return who, nil
}

func (c *client) redeem(ctx context.Context, code string, t Trip) (claim, error) {
	granted, err := c.Exchange(ctx, code, oauth2.VerifierOption(t.Verifier))
	if err != nil {
		return claim{}, err
	}
	raw, _ := granted.Extra("id_token").(string)
	id, err := c.endpoints.Verifier(&oidc.Config{ClientID: c.ClientID}).Verify(ctx, raw)
	if err != nil {
		return claim{}, err
	}
	var said struct {
		Email    string `json:"email"`
		Verified any    `json:"email_verified"` // some providers quote it
		// Owned is Microsoft Entra's word for it, which an app's registration must ask for.
		Owned any    `json:"xms_edov"`
		Party string `json:"azp"`
	}
	if err := id.Claims(&said); err != nil {
		return claim{}, err
	}
	if id.Nonce != t.Nonce || id.Subject == "" || said.Party != "" && said.Party != c.ClientID {
		return claim{}, errors.New("the ID token is for another sign-in, or names nobody")
	}
	if said.Verified == nil {
		said.Verified = said.Owned
	}
	// A provider may keep the email, or only whether it is verified, for its userinfo endpoint.
	if (said.Email == "" || said.Verified == nil) && c.endpoints.UserInfoEndpoint() != "" {
		if info, err := c.endpoints.UserInfo(ctx, oauth2.StaticTokenSource(granted)); err == nil && info.Subject == id.Subject {
			said.Email, said.Verified = info.Email, info.EmailVerified
		}
	}
	who := claim{issuer: c.issuer, subject: id.Subject}
	if said.Verified == true || said.Verified == "true" {
		who.email = said.Email
	}
	return who, nil
}

// current reports whether a claim's issuer is still the office's provider.
func (c claim) current(v *session.View) bool {
	p := ProviderOf(v)
	return p != nil && p.Issuer == c.issuer
}

// ByProvider returns the secret of a browser. An identity that is new to the
// office is bound to the person with its verified email, unless they have one.
func (d *Door) ByProvider(ctx context.Context, r Return) (secret string, err error) {
	who, err := d.vouched(ctx, r)
	if err != nil {
		return "", err
	}
	err = d.store.Update(ctx, "signin", func(tx *session.Tx) (err error) {
		person, opens, known := claimant(tx.View, who)
		if !known || !who.current(tx.View) {
			return errStranger
		} else if !opens {
			tx.Record("signin.refused", person.Actor(), nil)
			return nil
		}
		tx = as(tx, person)
		if err := bind(tx, who); err != nil {
			return err
		}
		secret, _, err = browser.mint(tx, person, r.Label, providerLifetime, string(ByProvider))
		return err
	})
	if err == nil && secret == "" {
		err = errStranger
	}
	return secret, err
}

// Connect binds the person of a signed-in browser to the identity that it
// comes back with, whatever its email.
func (d *Door) Connect(ctx context.Context, r Return, secret string) error {
	who, err := d.vouched(ctx, r)
	if err != nil {
		return err
	}
	return d.store.Update(ctx, "signin", func(tx *session.Tx) error {
		_, person, ok := browser.lookup(tx.View, secret)
		if !ok || !who.current(tx.View) {
			return errSignedOut
		}
		return bind(as(tx, person), who)
	})
}
