package notify

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	hookSecret  = "notify/webhook"
	postTimeout = 10 * time.Second
	keyBytes    = 32
	// The id of the latest post is kept under this space and key.
	lastSpace, lastKey = "notify.last", "webhook"
)

// hook is where posts go. Its URL is a secret too, as Slack's are.
type hook struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

var errNoHook = fault.New(fault.Conflict, "the office has no webhook").Advise("Set one with webhook_set.")

func (n *Notifier) hook(r ledger.Reader) (h hook, err error) {
	data, err := n.cfg.Secrets.Get(r, hookSecret)
	if errors.Is(err, secrets.ErrNotFound) {
		return h, errNoHook
	} else if err != nil {
		return h, fault.New(fault.Unavailable, "the webhook cannot be used: %v", err)
	}
	err = json.Unmarshal([]byte(data), &h)
	return h, err
}

// Webhook is what may be shown of the webhook.
type Webhook struct {
	// Host is empty if the office has no webhook that it can use.
	Host string
	// Last is the latest post to it, or nil.
	Last *outbox.Delivery
}

// Webhook describes the office's webhook.
func (n *Notifier) Webhook(r ledger.Reader) (w Webhook) {
	if h, err := n.hook(r); err == nil {
		if u, err := url.Parse(h.URL); err == nil {
			w.Host = u.Host
		}
		w.Last, _ = outbox.Get(r, outbox.ID(r.Get(lastSpace, lastKey)))
	}
	return w
}

// SetWebhook replaces the webhook, and returns its new signing secret.
func (n *Notifier) SetWebhook(tx *session.Tx, target string) (secret string, err error) {
	u, err := url.Parse(strings.TrimSpace(target))
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return "", fault.New(fault.Invalid, "url: it must be an address that starts with https://")
	case u.Scheme == "http" && !address.Loopback(u.Hostname()):
		return "", fault.New(fault.Invalid, "url: it must start with https://, unless its host is on loopback")
	}
	key := make([]byte, keyBytes)
	if _, err := rand.Read(key); err != nil {
		return "", err
	}
	h := hook{u.String(), "whsec_" + base64.StdEncoding.EncodeToString(key)}
	data, err := json.Marshal(h)
	if err != nil {
		return "", err
	}
	n.cfg.Secrets.Put(tx.Store, hookSecret, string(data))
	tx.Store.Delete(lastSpace, lastKey)
	tx.Record("webhook.set", "office:"+tx.WorkplaceID(), nil)
	return h.Secret, nil
}

// RemoveWebhook forgets the webhook, if there is one.
func (n *Notifier) RemoveWebhook(tx *session.Tx) {
	if n.cfg.Secrets.Has(tx, hookSecret) {
		n.cfg.Secrets.Delete(tx.Store, hookSecret)
		tx.Record("webhook.removed", "office:"+tx.WorkplaceID(), nil)
	}
}

// TestWebhook queues a sample notice for the webhook.
func (n *Notifier) TestWebhook(tx *session.Tx) (outbox.ID, error) {
	if _, err := n.hook(tx); err != nil {
		return "", err
	}
	return n.post(tx, n.sample(tx.View))
}

func (n *Notifier) post(tx *session.Tx, r report) (outbox.ID, error) {
	body, err := json.Marshal(r.payload())
	if err != nil {
		return "", err
	}
	id := n.hooks.Add(tx, body, struct {
		Events int `json:"events"`
	}{len(r.notices)})
	tx.Store.Put(lastSpace, lastKey, []byte(id))
	return id, nil
}

func (n *Notifier) preparePost(v *session.View, d *outbox.Delivery, body []byte) (outbox.Attempt, error) {
	h, err := n.hook(v)
	if err != nil {
		return nil, err
	}
	signer, err := webhooks.NewWebhook(h.Secret)
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(string(d.ID), v.Now(), body)
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"officed"}}
	header.Set(webhooks.HeaderWebhookID, string(d.ID))
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(v.Now().Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return func(ctx context.Context) outbox.Outcome { return n.deliver(ctx, h.URL, header, body) }, err
}

// deliver makes one request. It goes to the transport itself, which follows no
// redirect and keeps the URL out of its errors.
func (n *Notifier) deliver(ctx context.Context, target string, header http.Header, body []byte) outbox.Outcome {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return outbox.Outcome{Status: outbox.Failed, Reason: "The webhook's URL cannot be used."}
	}
	req.Header = header
	if user := req.URL.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	transport := n.cfg.Store.Network.NewTransport()
	transport.DisableKeepAlives = true
	resp, err := transport.RoundTrip(req)
	switch {
	case err != nil && connected.Load():
		return outbox.Outcome{Status: outbox.Uncertain, Reason: "The webhook gave no answer: " + err.Error()}
	case err != nil:
		return outbox.Outcome{Status: outbox.Queued, Reason: "The webhook could not be reached: " + err.Error()}
	}
	resp.Body.Close()
	return outcomeOf(resp.StatusCode)
}

func outcomeOf(code int) outbox.Outcome {
	reason := fmt.Sprintf("The webhook answered with status %d.", code)
	switch class := code / 100; {
	case class == 2:
		return outbox.Outcome{Status: outbox.Accepted}
	case class == 3:
		reason += " Redirects are not followed: set the final URL."
	case class == 5, code == http.StatusTooManyRequests:
		return outbox.Outcome{Status: outbox.Queued, Reason: reason}
	}
	return outbox.Outcome{Status: outbox.Failed, Reason: reason}
}
