package pgstore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADatabaseBeyondLoopbackIsVerifiedUnlessTheURLSaysOtherwise(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for url, verified := range map[string]bool{
		"postgres://a@db.example.com/a":                 true,
		"postgres://a@db.example.com/a?search_path=b":   true,
		"postgres://a@localhost,db.example.com/a":       true,
		"postgres:///a?host=db.example.com":             true,
		"postgres://a@db.example.com/a?sslmode=disable": false,
		"postgres://a@127.0.0.1/a":                      false,
		"postgres:///a?host=/run/postgresql":            false,
	} {
		cfg, err := parseURL(url)
		require.NoError(t, err, url)
		tls := cfg.ConnConfig.TLSConfig
		assert.Equal(t, verified, tls != nil && !tls.InsecureSkipVerify, url)
	}
}
