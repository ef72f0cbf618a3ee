package clients_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pb33f/libopenapi"
	validator "github.com/pb33f/libopenapi-validator"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/e2e/daemon"
)

func TestTheOpenAPIDocumentIsValidAndRepliesKeepToIt(t *testing.T) {
	officed := daemon.Build(t)
	token := officed.Demo()
	api := officed.URL + "/api/v1"
	served, err := http.Get(api + "/openapi.json")
	require.NoError(t, err)
	defer served.Body.Close()
	raw, err := io.ReadAll(served.Body)
	require.NoError(t, err)
	validatorOf := func(text string) validator.Validator {
		document, err := libopenapi.NewDocument([]byte(text))
		require.NoError(t, err)
		v, errs := validator.NewValidator(document)
		require.Empty(t, errs)
		return v
	}
	v := validatorOf(string(raw))
	_, problems := v.ValidateDocument()
	require.Empty(t, problems)
	_, problems = validatorOf(strings.Replace(string(raw), `"in": "header"`, `"in": "body"`, 1)).ValidateDocument()
	require.NotEmpty(t, problems, "the validator sees a fault")

	for tool, status := range map[string]int{"office_overview": 200, "runs_list": 200, "approvals_list": 200, "ledger_query": 200, "ledger_verify": 200, "agent_get": 400} {
		req, err := http.NewRequest(http.MethodPost, api+"/human/"+tool, strings.NewReader("{}"))
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		assert.Equal(t, status, resp.StatusCode, tool)
		req.URL.Path = "/human/" + tool // the document's paths are relative to its own folder
		_, problems := v.ValidateHttpResponse(req, resp)
		assert.Empty(t, problems, tool)
		require.NoError(t, resp.Body.Close())
	}
}
