package outbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/go-json-experiment/json"

	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

const (
	// openTimeout bounds the way to a signed-in session, and sendTimeout a whole attempt.
	openTimeout = 30 * time.Second
	sendTimeout = 5 * time.Minute
)

// attempt is one try at an email.
type attempt struct {
	*Delivery
	account account
	message Message
}

func (o *Outbox) prepare(v *session.View, d *Delivery, message []byte) (_ Attempt, err error) {
	a := &attempt{Delivery: d}
	if a.account, err = o.account(v); err != nil {
		return nil, err
	}
	return func(ctx context.Context) Outcome { return o.send(ctx, a) }, json.Unmarshal(message, &a.message)
}

func (o *Outbox) send(ctx context.Context, a *attempt) Outcome {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	slow := time.AfterFunc(openTimeout, cancel)
	client, err := o.open(ctx, a.account)
	slow.Stop()
	if err != nil {
		return notTaken(err)
	}
	data, err := a.begin(client)
	if err == nil {
		err = o.write(ctx, data, a)
	}
	if err != nil {
		return notTaken(err) // without its final dot, the server drops a message
	}
	err = data.Close()
	if _, answered := errors.AsType[*smtp.SMTPError](err); answered {
		return notTaken(err)
	} else if err != nil {
		return Outcome{Uncertain, "The server was sent the message, and did not say whether it took it: " + err.Error()}
	}
	client.CommandTimeout = time.Second
	_ = client.Quit() // the message is accepted, whatever comes of this
	return Outcome{Status: Accepted}
}

// notTaken is the outcome of a message that the server certainly does not have.
func notTaken(err error) Outcome {
	if reply, ok := errors.AsType[*smtp.SMTPError](err); ok && !reply.Temporary() {
		return Outcome{Failed, err.Error()}
	}
	return Outcome{Queued, err.Error()}
}

// open returns a session that is signed in, and is closed when ctx ends.
func (o *Outbox) open(ctx context.Context, a account) (client *smtp.Client, err error) {
	conn, err := o.network.Dial(ctx, net.JoinHostPort(a.Host, strconv.Itoa(a.Port)))
	if err != nil {
		return nil, fmt.Errorf("connect to the smtp server: %w", err)
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	secure := &tls.Config{ServerName: a.Host, RootCAs: o.roots, MinVersion: tls.VersionTLS12}
	switch a.TLS {
	case policy.NoTLS:
		client = smtp.NewClient(conn)
	case policy.ImplicitTLS:
		client = smtp.NewClient(tls.Client(conn, secure))
	default:
		if client, err = smtp.NewClientStartTLS(named{conn, a.domain()}, secure); err != nil {
			return nil, fmt.Errorf("start TLS with the smtp server: %w", err)
		}
	}
	if err := client.Hello(a.domain()); err != nil {
		return nil, fmt.Errorf("greet the smtp server: %w", err)
	}
	if a.Username == "" {
		return client, nil
	}
	login := sasl.NewPlainClient("", a.Username, a.password)
	if !client.SupportsAuth(sasl.Plain) && client.SupportsAuth(sasl.Login) {
		login = sasl.NewLoginClient(a.Username, a.password)
	}
	if err := client.Auth(login); err != nil {
		return nil, fmt.Errorf("sign in to the smtp server: %w", err)
	}
	return client, nil
}

// named gives the greeting before STARTTLS a name. The library has no way to, and
// says localhost, at which some relays hang up.
type named struct {
	net.Conn
	name string
}

func (c named) Write(p []byte) (int, error) {
	if string(p) != "EHLO localhost\r\n" {
		return c.Conn.Write(p)
	}
	_, err := fmt.Fprintf(c.Conn, "EHLO %s\r\n", c.name)
	return len(p), err
}

func (a account) domain() string {
	_, domain, _ := strings.Cut(a.From.Address, "@")
	return domain
}

// begin gives the server the envelope.
func (a *attempt) begin(client *smtp.Client) (*smtp.DataCommand, error) {
	from, to := a.account.From.Address, a.message.To
	wide := strings.ContainsFunc(from+to+strings.Join(a.message.Shown, ""), func(r rune) bool { return r > unicode.MaxASCII })
	if err := client.Mail(from, &smtp.MailOptions{UTF8: wide}); err != nil {
		return nil, fmt.Errorf("name the sender: %w", err)
	}
	if err := client.Rcpt(to, nil); err != nil {
		return nil, fmt.Errorf("name the recipient: %w", err)
	}
	return client.Data()
}
