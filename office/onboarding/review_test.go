package onboarding_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/tools"
)

func TestNoEditOfItsTaskChangesAStartedJobsScope(t *testing.T) {
	w, _ := newWorld(t, "")
	w.prepared()
	task := w.follow("start_onboarding_first_job").TaskID
	w.settled()
	for field, value := range map[string]any{"title": "Other", "description": "Other work", "acceptanceCriteria": []string{}} {
		assert.Contains(t, w.owner.Refused(tools.Conflict, "update_task", args{"taskId": task, field: value}).Message, field)
	}
	same := w.owner.Must("read_task", args{"taskId": task}).Text("description.text")
	assert.Equal(t, "high", w.owner.Must("update_task", args{"taskId": task, "priority": "high", "description": same}).Text("priority"))
}
