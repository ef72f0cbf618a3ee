package files_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func supervised(t *testing.T) *officetest.Office {
	return officetest.New(t, officetest.Options{Files: map[string]string{
		policy.OfficeFile: "name: Test\nfiles: {storage: 1 MB}\n",
		"agents/ext.yaml": officetest.Agent("Ext", "engineering", policy.RuntimeExternal) + "autonomy: supervised\n",
	}})
}

// refusedUpload streams text, which must be answered with a code, and returns the approval that this names.
func refusedUpload(t *testing.T, o *officetest.Office, code fault.Code, in args, text string) string {
	t.Helper()
	_, err := upload(t, o, in, strings.NewReader(text), -1)
	refusal, ok := errors.AsType[*fault.Error](err)
	require.True(t, ok, "%v", err)
	require.Equal(t, code, refusal.Code, refusal.Message)
	assert.Equal(t, fault.NotApplied, refusal.Outcome)
	synctest.Wait()
	return refusal.ApprovalID
}

func decide(o *officetest.Office, id string, approve bool) {
	o.As(officetest.Approver).Must("approval_decide", args{"id": id, "approve": approve})
	synctest.Wait()
}

func TestAnUploadWaitsForApprovalAndIsWrittenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := supervised(t)
		ext := o.As("ext")
		text := "quarterly figures\n" + strings.Repeat("x", 400_000)
		in := args{"target": args{"name": "report"}, "operationId": "one"}
		id := refusedUpload(t, o, fault.ApprovalRequired, in, text)
		assert.Equal(t, id, refusedUpload(t, o, fault.ApprovalRequired, in, text))
		assert.Equal(t, id, refusedUpload(t, o, fault.ApprovalRequired, named("report"), text))
		refusedUpload(t, o, fault.Conflict, in, "other content")
		assert.Empty(t, ext.Must("files_list", nil).At("items"))
		details := o.As(officetest.Approver).Must("approvals_list", nil).Text("approvals.0.details")
		assert.Contains(t, details, "400,018 bytes, with the SHA-256 "+digest(t, strings.NewReader(text)))
		assert.Contains(t, details, "\n> quarterly figures\n")
		assert.Less(t, len(details), 9000)

		// No room is left for a copy, and the lease of the upload is long over.
		o.WritePolicy(policy.OfficeFile, "name: Test\nfiles: {storage: 500 kB}\n")
		time.Sleep(time.Hour)
		decide(o, id, true)
		assert.Equal(t, "report", ext.Must("approval_status", args{"approvalId": id}).At("result.name"))
		file, err := upload(t, o, in, strings.NewReader(text), -1)
		require.NoError(t, err)
		assert.Equal(t, 1, file.Version)
		refusedUpload(t, o, fault.Conflict, in, "other content")
		assert.Equal(t, []any{string(file.FileID)}, ext.Must("files_search", args{"query": "quarterly"}).Each("items", "fileId"))
		assert.Len(t, o.Entries("file.created"), 1)
		assert.EqualValues(t, len(text), used(o))
		assert.Equal(t, 1, blobs(t, o))
	})
}

func TestAnUploadThatBecomesNoFileLeavesNothing(t *testing.T) {
	for name, end := range map[string]func(o *officetest.Office, id string){
		"denied":    func(o *officetest.Office, id string) { decide(o, id, false) },
		"cancelled": func(o *officetest.Office, id string) { o.As("ext").Must("approval_cancel", args{"approvalId": id}) },
		"expired":   func(*officetest.Office, string) { time.Sleep(25 * time.Hour) },
		"failed": func(o *officetest.Office, id string) {
			o.As(officetest.Owner).Must("agent_pause", args{"slug": "ext"})
			decide(o, id, true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := supervised(t)
				id := refusedUpload(t, o, fault.ApprovalRequired, named("a"), "content")
				assert.Equal(t, 1, blobs(t, o))
				end(o, id)
				synctest.Wait()
				assert.EqualValues(t, 0, used(o))
				assert.Zero(t, blobs(t, o))
			})
		})
	}
}

func TestAnUploadThatCannotWaitKeepsNothingOfItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := supervised(t)
		in := args{"target": args{"name": "a"}, "operationId": "one", "sha256": digest(t, strings.NewReader("right"))}
		refusedUpload(t, o, fault.Invalid, in, "wrong")
		assert.Empty(t, o.Entries("approval"))
		decide(o, refusedUpload(t, o, fault.ApprovalRequired, in, "right"), false)
		in["operationId"] = "two"
		refusedUpload(t, o, fault.Conflict, in, "right")
		assert.EqualValues(t, 0, used(o))
		assert.Zero(t, blobs(t, o))
	})
}

func TestAnApprovedUploadHasTheContentThatWaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := supervised(t)
		first := refusedUpload(t, o, fault.ApprovalRequired, named("a"), "first")
		second := refusedUpload(t, o, fault.ApprovalRequired, named("a"), "second")
		decide(o, first, true)
		decide(o, second, true)
		ext := o.As("ext")
		assert.Contains(t, ext.Must("approval_status", args{"approvalId": second}).Text("outcome"), "already has this name")
		assert.Equal(t, "first", ext.Must("files_get", args{"fileId": ext.Must("files_list", nil).Text("items.0.fileId")}).Text("text"))
		assert.EqualValues(t, len("first"), used(o))
	})
}
