package model_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
)

func data(t testing.TB, e ledger.Entry) (fields map[string]any) {
	require.NoError(t, json.Unmarshal(e.Data, &fields))
	return fields
}

// stalling holds each reply back at the word "three" until open is closed.
type stalling struct {
	next http.RoundTripper
	open chan struct{}
}

func (s *stalling) RoundTrip(req *http.Request) (*http.Response, error) {
	req.Close = true
	resp, err := s.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	at := bytes.Index(body, []byte("three"))
	stalled := *resp
	stalled.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body[:at]), s, bytes.NewReader(body[at:])))
	return &stalled, err
}

func (s *stalling) Read([]byte) (int, error) {
	<-s.open
	return 0, io.EOF
}
