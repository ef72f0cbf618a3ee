package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/policy"
)

func TestSMTPUsesTLSExceptOnLoopback(t *testing.T) {
	type way struct {
		port int
		tls  policy.TLS
	}
	for keys, want := range map[string]way{
		"host: SMTP.example.com":                {587, policy.StartTLS},
		"host: smtp.example.com, port: 25":      {25, policy.StartTLS},
		"host: smtp.example.com, port: 465":     {465, policy.ImplicitTLS},
		"host: smtp.example.com, tls: implicit": {465, policy.ImplicitTLS},
		"host: localhost, port: 25":             {25, policy.NoTLS},
		`host: "::1", tls: STARTTLS`:            {587, policy.StartTLS},
	} {
		p, err := policy.Parse(files(policy.OfficeFile, "name: Acme\nsmtp: {from: Desk <desk@example.com>, "+keys+"}\n"), policy.Options{})
		require.NoError(t, err, keys)
		assert.Equal(t, want, way{p.Office.SMTP.Port, p.Office.SMTP.TLS}, keys)
		assert.Equal(t, `"Desk" <desk@example.com>`, p.Office.SMTP.From.String())
	}
}

func TestBadMailSettingsSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		"smtp: {host: smtp.example.com, from: a@example.com, tls: none}":   "only for a host on loopback",
		"smtp: {host: smtp.example.com, from: a@example.com, password: x}": "password",
		"smtp: {host: smtp.example.com, from: a@example.com, port: 70000}": "at most 65535",
		`smtp: {host: "smtp.example.com:587", from: a@example.com}`:        "no scheme or port",
		"smtp: {host: smtp.example.com, from: desk}":                       "one email address",
		"smtp: {host: smtp.example.com}":                                   "from",
		"mail: {outbound_per_day: -1}":                                     "negative",
		"mail: {trash_days: 0}":                                            "at least 1",
	} {
		_, err := policy.Parse(files(policy.OfficeFile, "name: Acme\n"+text+"\n"), policy.Options{})
		assert.ErrorContains(t, err, want, text)
	}
}
