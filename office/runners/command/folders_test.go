//go:build linux

package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func TestOnlyRunsForTheSamePeopleShareFolders(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		const owner, admin, member = officetest.Owner, officetest.Admin, officetest.Member
		// It keeps the last word of each message in both folders, and replies with all that it has kept.
		o := shell(t, mode, `. scripts/keep.sh`)
		o.As(owner).Must("write_agent_file", args{"agentId": "ada", "path": "scripts/keep.sh", "content": `
			tail -n 1 | sed 's/.* //' | tee -a kept >>~/kept; cmp kept ~/kept && xargs <kept`})
		replyOf := func(run string) string {
			ended := o.Wait(run)
			require.Equal(t, "succeeded", ended.Text("status"), timeline(ended))
			return ended.Text("reply")
		}
		tell := func(person, word string) string {
			return replyOf(o.As(person).Must("agent_chat", args{"slug": "ada", "message": word, "new_thread": true}).Text("run_id"))
		}
		assert.Equal(t, "payroll", tell(owner, "payroll"))
		assert.Equal(t, "lunch", tell(member, "lunch"))
		assert.Equal(t, "payroll audit", tell(admin, "audit"))

		group := o.As(member).Must("chat_create", args{"title": "Trip", "members": []string{owner, "ada"}}).Text("id")
		post := func(person, word string) string {
			o.As(person).Must("chat_post", args{"id": group, "text": "@ada " + word})
			return replyOf(o.As(owner).Must("runs_list", nil).Text("runs.0.id"))
		}
		assert.Equal(t, "lunch train", post(member, "train"))
		assert.Equal(t, "lunch train hotel", post(owner, "hotel"), "an overseer goes on with the thread's work")

		assert.EqualValues(t, 1, o.As(owner).Must("person_erase", args{"email": member}).At("folders"))
		assert.Equal(t, "anew", tell(member, "anew"))

		chat := o.As(admin).Must("chat_create", args{"title": "Books", "members": []string{owner, member, "ada"}})
		group = chat.Text("id")
		assert.Equal(t, "payroll audit tax", post(admin, "tax"))
		assert.Equal(t, "anew me", post(member, "me"))
		o.WritePolicy(policy.AccessFile, strings.Replace(officetest.DefaultFiles[policy.AccessFile], admin, "someone@example.com", 1))
		assert.Equal(t, "payroll audit tax on", post(owner, "on"), "the work of an overseer who left stays at hand")
	})
}
