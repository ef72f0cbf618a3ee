package policy

import (
	"cmp"
	"net/mail"
	"net/netip"
	"regexp"
	"strings"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/yamlfile"
)

// Mail is the key "mail" of office.yaml.
type Mail struct {
	// OutboundPerDay is how many outside addresses the office may write to in a day.
	OutboundPerDay int
	// TrashDays is how long a mailbox keeps its trash.
	TrashDays int
}

var defaultMail = Mail{OutboundPerDay: 100, TrashDays: 30}

const maxTrashDays = 3650

var mailMapping = newMapping(keys[Mail]{
	"outbound_per_day": func(m *Mail, v value) {
		if m.OutboundPerDay = v.Int(); m.OutboundPerDay < 0 {
			v.Errorf("outbound_per_day cannot be negative; 0 allows no outside mail")
		}
	},
	"trash_days": func(m *Mail, v value) {
		if m.TrashDays = readCount(v); m.TrashDays > maxTrashDays {
			v.Errorf("trash_days can be at most %d", maxTrashDays)
		}
	},
})

// TLS says how a connection to a mail server is protected.
type TLS string

// The ways to reach a mail server. NoTLS is for loopback alone.
const (
	StartTLS    TLS = "starttls"
	ImplicitTLS TLS = "implicit"
	NoTLS       TLS = "none"
)

// SMTP is the server that takes the office's email. Its password is a secret,
// and no part of the policy.
type SMTP struct {
	Host     string
	Port     int
	TLS      TLS
	From     mail.Address
	Username string
}

const (
	submissionPort  = 587
	implicitTLSPort = 465
	maxPort         = 65535
)

var hostName = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9.])?$`)

var smtpMapping = newMapping(keys[SMTP]{
	"host": func(s *SMTP, v value) {
		s.Host = strings.ToLower(v.Word())
		if _, err := netip.ParseAddr(s.Host); err != nil && s.Host != "" && !hostName.MatchString(s.Host) {
			v.Errorf("host must be a name such as smtp.example.com, or an IP address, with no scheme or port")
		}
	},
	"port": func(s *SMTP, v value) {
		if s.Port = readCount(v); s.Port > maxPort {
			v.Errorf("port can be at most %d", maxPort)
		}
	},
	"tls":      func(s *SMTP, v value) { s.TLS = TLS(v.OneOf(string(StartTLS), string(ImplicitTLS), string(NoTLS))) },
	"username": func(s *SMTP, v value) { s.Username = v.Word() },
	"from": func(s *SMTP, v value) {
		text := v.Word()
		bare, ok := address.Email(text)
		if parsed, err := mail.ParseAddress(text); ok && err == nil {
			s.From = mail.Address{Name: parsed.Name, Address: bare}
		} else if text != "" {
			v.Errorf("from must be one email address, not %s", yamlfile.Quote(text))
		}
	},
}, "host", "from")

func readSMTP(v value) *SMTP {
	s := &SMTP{}
	fields := smtpMapping.read(s, v)
	local := address.Loopback(s.Host)
	switch {
	case s.TLS == NoTLS && !local:
		fields.Get("tls").Errorf("tls can be none only for a host on loopback")
	case s.TLS == ImplicitTLS, s.TLS == "" && s.Port == implicitTLSPort:
		s.TLS, s.Port = ImplicitTLS, cmp.Or(s.Port, implicitTLSPort)
	case s.TLS == "" && local:
		s.TLS = NoTLS
	}
	s.TLS, s.Port = cmp.Or(s.TLS, StartTLS), cmp.Or(s.Port, submissionPort)
	return s
}
