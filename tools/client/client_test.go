package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools/client"
)

func connect(t *testing.T, url, token string) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{URL: url, Token: token})
	require.NoError(t, err)
	return c
}

func failure(t *testing.T, err error) *client.Error {
	t.Helper()
	e, ok := errors.AsType[*client.Error](err)
	require.True(t, ok, "%v", err)
	return e
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAProgramThatImportsItLinksNoOffice(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(deps), "net/http")
	assert.NotRegexp(t, `(?m)bbolt|go-git|go-sdk|officed/(office|ledger|perms)|officed(/tools)?$`, string(deps))
}

func TestAFileGoesUpAndComesDown(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true})
	agent := connect(t, o.URL+"/", o.Token(credentials.Agent, "ext")+"\r\n").Agent()
	content := bytes.Repeat([]byte{0, 0xff, '\n'}, 400_000)
	in := client.AgentFilesUploadInput{Target: client.AgentFileTargetArg{Name: "größe 📎.bin"}}
	file, err := agent.FilesUpload(t.Context(), in, bytes.NewReader(content))
	require.NoError(t, err)
	assert.EqualValues(t, len(content), file.Size)

	got, stream, err := agent.FilesDownload(t.Context(), client.AgentFilesDownloadInput{FileID: file.FileID})
	require.NoError(t, err)
	defer stream.Close()
	back, err := io.ReadAll(stream)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, back))
	assert.Equal(t, in.Target.Name, got.Name)

	unspent := bytes.NewReader(content)
	_, err = agent.FilesUpload(t.Context(), client.AgentFilesUploadInput{Target: client.AgentFileTargetArg{FileID: file.FileID, ExpectedVersion: 7}}, unspent)
	e := failure(t, err)
	assert.Equal(t, []any{client.Conflict, client.NotApplied, http.StatusConflict}, []any{e.Code, e.Outcome, e.Status})
	assert.Equal(t, len(content), unspent.Len())
	entries := o.Entries("api.agent.files_upload")
	assert.Contains(t, string(entries[len(entries)-1].Data), `"`+e.RequestID+`"`)

	_, err = agent.FilesUpload(t.Context(), in, nil)
	assert.True(t, client.Is(err, client.Invalid))
}

func TestAnAbsentInputDiffersFromAnEmptyOne(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true})
	agent := connect(t, o.URL, o.Token(credentials.Agent, "ext")).Agent()
	_, err := agent.ProfileUpdate(t.Context(), client.AgentProfileUpdateInput{Status: new("Busy"), About: new("Tests")})
	require.NoError(t, err)
	profile, err := agent.ProfileUpdate(t.Context(), client.AgentProfileUpdateInput{Status: new("")})
	require.NoError(t, err)
	assert.Equal(t, []string{"", "Tests"}, []string{profile.Status, profile.About})
}

func TestATokenTellsItsTableWithoutAnEntry(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true})
	holders := map[credentials.Kind]string{credentials.Agent: "ext", credentials.Human: officetest.Owner, credentials.Platform: officetest.Owner, credentials.Admin: officetest.Owner}
	for kind, holder := range holders {
		table, err := connect(t, o.URL, o.Token(kind, holder)).Table(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, kind, table)
	}
	_, err := connect(t, o.URL, "ofd_unknown").Table(t.Context())
	assert.True(t, client.Is(err, client.Unauthenticated))

	o.Restart() // which records any refusals that were counted
	for _, entry := range o.Entries("") {
		assert.NotRegexp(t, `^api\.|refus`, entry.Action)
	}
}

func TestARateLimitSaysHowLongToWait(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true, Config: officed.Config{RateLimit: 0.01}})
	agent := connect(t, o.URL, o.Token(credentials.Agent, "ext")).Agent()
	var err error
	for i := 0; i < 100 && err == nil; i++ {
		_, err = agent.AccountStatus(t.Context(), client.AgentAccountStatusInput{})
	}
	e := failure(t, err)
	assert.Equal(t, client.Limit, e.Code)
	assert.GreaterOrEqual(t, e.RetryAfter, time.Second)
}

func TestAWriteWithoutAnAnswerIsSentOnceAndStaysUncertain(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for name, answer := range map[string]http.HandlerFunc{
		"dropped":         func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"redirect":        reply(http.StatusTemporaryRedirect, ""),
		"see other":       reply(http.StatusSeeOther, ""),
		"proxy's page":    reply(http.StatusBadGateway, "<html>"),
		"proxy's JSON":    reply(http.StatusGatewayTimeout, `{"error":{"code":"timeout","message":"upstream"}}`),
		"no result":       reply(http.StatusOK, `{}`),
		"cut short":       reply(http.StatusOK, `{"result":{"chat_id":`),
		"another result":  reply(http.StatusOK, `{"result":[]}`),
		"office's doubts": reply(http.StatusServiceUnavailable, `{"error":{"code":"unavailable","message":"m","outcome":"uncertain","recovery":"r"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			var writes atomic.Int32
			human := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasSuffix(r.URL.Path, "/agent_chat") {
					reply(http.StatusOK, `{"result":{}}`)(w, r)
					return
				}
				writes.Add(1)
				body, _ := io.ReadAll(r.Body)
				assert.JSONEq(t, `{"slug":"ada","message":"Hello"}`, string(body))
				answer(w, r)
			}), "token").Human()
			// net/http repeats some requests that fail on a connection that it has used before.
			_, err := human.AgentsList(t.Context(), client.HumanAgentsListInput{})
			require.NoError(t, err)
			_, err = human.AgentChat(t.Context(), client.HumanAgentChatInput{Slug: "ada", Message: "Hello"})
			e := failure(t, err)
			assert.Equal(t, []any{client.Unavailable, client.Uncertain}, []any{e.Code, e.Outcome})
			assert.EqualValues(t, 1, writes.Load())
		})
	}
}

func TestWhatCannotHaveChangedAnythingIsNotApplied(t *testing.T) {
	dropping := connect(t, serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "token").Human()
	_, err := dropping.AgentsList(t.Context(), client.HumanAgentsListInput{})
	assert.Equal(t, client.NotApplied, failure(t, err).Outcome)

	_, err = dropping.AgentChat(t.Context(), client.HumanAgentChatInput{Message: "\xff"})
	assert.True(t, client.Is(err, client.Invalid))

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = dropping.AgentChat(ended, client.HumanAgentChatInput{})
	assert.Equal(t, client.NotApplied, failure(t, err).Outcome)
	assert.ErrorIs(t, err, context.Canceled)

	stopped := httptest.NewServer(nil)
	stopped.Close()
	_, err = connect(t, stopped.URL, "token").Human().AgentChat(t.Context(), client.HumanAgentChatInput{})
	assert.Equal(t, client.NotApplied, failure(t, err).Outcome)
}

func TestABadConfigurationIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, cfg := range []client.Config{
		{}, {URL: "office.example.com"}, {URL: "ftp://office.example.com"}, {URL: "https://me:secret@office.example.com"},
		{URL: "https://office.example.com?token=secret"}, {URL: "https://office.example.com", Token: "Bearer secret"},
	} {
		_, err := client.New(cfg)
		require.Error(t, err, cfg)
		assert.NotContains(t, err.Error(), "secret")
	}
}
