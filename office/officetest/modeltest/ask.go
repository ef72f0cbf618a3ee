package modeltest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
)

// Ask sends an agent a message in a new thread, waits for its run to succeed,
// and returns the last request that the server got.
func (s *Server) Ask(t testing.TB, o *officetest.Office, slug string) *Request {
	t.Helper()
	sent := o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": slug, "message": "Hello", "new_thread": true})
	run := o.Wait(sent.Text("run_id"))
	require.Equal(t, "succeeded", run.Text("status"), "%s", run.JSON)
	requests := s.Requests()
	require.NotEmpty(t, requests)
	return requests[len(requests)-1]
}
