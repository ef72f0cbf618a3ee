// Package smtptest runs a real SMTP server on loopback, for tests.
package smtptest

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// Options describes a server. The zero value takes any mail from anyone.
type Options struct {
	// Username and Password, if set, are required of each client.
	Username, Password string
	// TLS is offered by STARTTLS, or from the first byte if Implicit is set.
	TLS      *tls.Config
	Implicit bool
	// OnRcpt may refuse a recipient. OnData runs once a message is kept, and
	// gives the answer to it.
	OnRcpt func(to string) error
	OnData func(conn net.Conn) error
}

// Server keeps the mail that it is sent.
type Server struct {
	Port int

	t     testing.TB
	opts  Options
	inbox chan Mail
}

// Mail is a message as it arrived.
type Mail struct {
	// From and To are the envelope.
	From, To string
	Header   *mail.Header
	// Subject and Text are decoded, and Text's lines end in "\n".
	Subject, Text string
	// Files holds the attachments by name.
	Files map[string][]byte
}

// New starts a server that lasts until the test ends.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &Server{Port: listener.Addr().(*net.TCPAddr).Port, t: t, opts: opts, inbox: make(chan Mail, 1000)}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		if c.Hostname() == "localhost" { // as Google's relay does
			return nil, &smtp.SMTPError{Code: 421, Message: "Try again later"}
		}
		return &session{Server: s, conn: c}, nil
	}))
	server.TLSConfig, server.AllowInsecureAuth, server.EnableSMTPUTF8 = opts.TLS, opts.TLS == nil, true
	server.ErrorLog = log.New(io.Discard, "", 0)
	if opts.Implicit {
		listener = tls.NewListener(listener, opts.TLS)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		listener.Close()
		server.Close()
	})
	return s
}

// Policy returns the key "smtp" of an office.yaml that uses the server. More of
// its keys can be appended, indented by two spaces.
func (s *Server) Policy() string {
	text := fmt.Sprintf("smtp:\n  host: 127.0.0.1\n  port: %d\n  from: office@example.com\n", s.Port)
	if s.opts.Username != "" {
		text += "  username: " + s.opts.Username + "\n"
	}
	return text
}

// Next waits for the next message.
func (s *Server) Next() Mail {
	s.t.Helper()
	select {
	case m := <-s.inbox:
		return m
	case <-time.After(30 * time.Second):
		require.FailNow(s.t, "no mail arrived")
		return Mail{}
	}
}

// Waiting returns how many messages [Server.Next] has not given yet.
func (s *Server) Waiting() int { return len(s.inbox) }

type session struct {
	*Server
	conn     *smtp.Conn
	signedIn bool
	from, to string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, username, password string) error {
		if s.signedIn = username == s.opts.Username && password == s.opts.Password; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if s.opts.Username != "" && !s.signedIn {
		return smtp.ErrAuthRequired
	}
	s.from = from
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.to = to; s.opts.OnRcpt != nil {
		return s.opts.OnRcpt(to)
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	m := Mail{From: s.from, To: s.to, Files: map[string][]byte{}}
	if err := m.parse(raw); err != nil {
		return err
	}
	if s.inbox <- m; s.opts.OnData != nil {
		return s.opts.OnData(s.conn.Conn())
	}
	return nil
}

func (*session) Reset()        {}
func (*session) Logout() error { return nil }

func (m *Mail) parse(raw []byte) error {
	r, err := mail.CreateReader(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	m.Header = &r.Header
	if m.Subject, err = r.Header.Subject(); err != nil {
		return err
	}
	for {
		part, err := r.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(part.Body)
		if err != nil {
			return err
		}
		if file, ok := part.Header.(*mail.AttachmentHeader); ok {
			name, _ := file.Filename() // a missing name shows in the test
			m.Files[name] = content
		} else {
			m.Text = strings.ReplaceAll(string(content), "\r\n", "\n")
		}
	}
}
