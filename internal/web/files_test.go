package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
)

func TestAFileIsUploadedRevisedMovedAndTrashed(t *testing.T) {
	v := visitAs(t, officetest.New(t, officetest.Options{}), officetest.Member)
	assert.Contains(t, v.reads("/files"), "No shared files yet")
	folder := v.does("/files", "/files/folders", "name", "Reports")
	assert.Equal(t, folder, v.led(v.upload(folder, "/files/upload", "März.txt", "<i>first</i>")))
	file := v.link(folder, "März.txt")
	assert.Contains(t, v.reads(file), "<i>first</i>")

	v.led(v.upload(file, file+"/upload", "other.bin", "\xff\xfe"))
	assert.Contains(t, v.reads(file), "No preview")
	assert.Equal(t, "<i>first</i>", v.get(v.link(file, "Version 1")).Body.String())
	assert.Contains(t, v.reads(v.does(file, file+"/revert")), "from version 1")
	got := v.get(file + "/download")
	assert.Equal(t, "<i>first</i>", got.Body.String())
	assert.True(t, strings.HasPrefix(got.Header().Get("Content-Disposition"), "attachment;"))

	v.does(file, file+"/organize", "name", "April notes.txt", "_to", "shared")
	assert.Equal(t, file, v.link("/files", "April notes.txt"))
	v.does(file, file+"/organize", "name", "April notes.txt", "_to", strings.TrimPrefix(folder, "/files/"))
	assert.Equal(t, file, v.link("/files?q=not", "April notes.txt"))

	assert.Equal(t, folder, v.does(file, file+"/trash"))
	assert.Contains(t, v.reads(file), "This is in the trash")
	assert.Equal(t, file, v.does("/files?show=trash", file+"/restore"))
	v.does(file, file+"/trash")
	v.does("/files?show=trash", file+"/delete")
	assert.Equal(t, http.StatusNotFound, v.get(file).Code)
}

func TestAVaultIsForThoseWhoOverseeItsAgent(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	lead, member := visitAs(t, o, officetest.EngineeringLead), visitAs(t, o, officetest.Member)
	file := "/files/" + o.As("ext").Must("files_text", officetest.Args{"target": officetest.Args{"name": "notes.md"}, "text": "# Private"}).Text("fileId")
	require.Equal(t, file, lead.link("/agents/ext/vault", "notes.md"))
	assert.Contains(t, lead.reads(file), "Private")
	assert.NotContains(t, member.reads("/files?q=notes"), "notes.md")
	assert.Equal(t, http.StatusNotFound, member.get(file).Code)
	assert.Equal(t, http.StatusNotFound, member.get(file+"/download").Code)
	assert.Equal(t, http.StatusForbidden, member.get("/agents/ext/vault").Code)
	assert.Equal(t, http.StatusNotFound, lead.get("/agents/far/vault").Code)
}
