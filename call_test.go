package officed_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/human"
)

func TestACallInProcessHasOnePersonsRights(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	chat := map[string]string{"slug": "ext", "message": "Hello"}

	var sent human.ChatSent
	require.NoError(t, o.Call(t.Context(), officetest.Member, "human", "agent_chat", chat, &sent))
	assert.NotEmpty(t, sent.ChatID)
	require.NoError(t, o.Call(t.Context(), officetest.Viewer, "human", "agents_list", nil, nil))

	for email, want := range map[string]tools.Code{
		officetest.Viewer: tools.Forbidden, "stranger@example.com": tools.NotFound, "ada": tools.Invalid, "": tools.Invalid,
	} {
		refusal, ok := errors.AsType[*tools.Error](o.Call(t.Context(), email, "human", "agent_chat", chat, nil))
		require.True(t, ok, email)
		assert.Equal(t, want, refusal.Code, email)
	}
	entries := o.Entries("cli.human.agent_chat")
	require.Len(t, entries, 2)
	for _, e := range entries {
		assert.Equal(t, "system:cli", e.Actor)
	}
}
