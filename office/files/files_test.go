package files_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

// open returns an office whose office.yaml has the given key files.
func open(t testing.TB, limits string) *officetest.Office {
	return officetest.New(t, officetest.Options{Files: map[string]string{policy.OfficeFile: "name: Test\nfiles: {" + limits + "}\n"}})
}

func create(c officetest.Client, target args, text string) string {
	return c.Must("files_text", args{"target": target, "text": text}).Text("fileId")
}

func update(id string, version int, text string) args {
	return args{"target": args{"fileId": id, "expectedVersion": version}, "text": text}
}

func mkdir(c officetest.Client, name, parent string) string {
	return c.Must("files_folders_create", args{"name": name, "parentId": parent}).Text("folderId")
}

func paths(c officetest.Client, tool string, in args) []any {
	return c.Must(tool, in).Each("items", "path")
}

// as runs fn in a transaction with an agent's rights.
func as(t testing.TB, o *officetest.Office, slug string, fn func(*session.Tx) error) error {
	return o.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
		tx.Store.Bookkeeping()
		me, _ := tx.Account(slug)
		return fn(tx.As(session.Identity{Actor: me.Actor(), Me: me}))
	})
}

func used(o *officetest.Office) any {
	return o.As(officetest.Owner).Must("files_storage", nil).At("used_bytes")
}

func blobs(t *testing.T, o *officetest.Office) (n int) {
	for _, err := range o.Office.Ledger.Blobs().List(t.Context()) {
		require.NoError(t, err)
		n++
	}
	return n
}

func TestTwoAgentsEditThroughAConflict(t *testing.T) {
	o := open(t, "")
	ext, far := o.As("ext"), o.As("far")
	first := ext.Must("files_text", args{"target": args{"name": "secret plan.md", "space": "shared"}, "text": "one", "contentType": "Text/Markdown"})
	id := first.Text("fileId")
	far.Must("files_text", update(id, 1, "two"))
	assert.Contains(t, ext.Refused(tools.Conflict, "files_text", update(id, 1, "lost")).Message, "version 2, not 1")
	ext.Must("files_text", update(id, 2, "three"))

	got := far.Must("files_get", args{"fileId": id})
	assert.Equal(t, []any{"three", 3.0, "text/markdown"}, []any{got.At("text"), got.At("version"), got.At("contentType")})
	assert.Equal(t, "two", far.Must("files_get", args{"fileId": id, "version": 2}).Text("text"))
	far.Refused(tools.NotFound, "files_get", args{"fileId": id, "version": 4})
	assert.Equal(t, []any{3.0, 2.0, 1.0}, far.Must("files_history", args{"fileId": id}).Each("items", "version"))
	status := ext.Must("files_status", args{"uploadId": first.Text("uploadId")})
	assert.Equal(t, []any{"done", id, 1.0, 3.0}, []any{status.At("status"), status.At("fileId"), status.At("version"), status.At("currentVersion")})

	assert.Len(t, o.Entries("file.created"), 1)
	assert.Len(t, o.Entries("file.updated"), 2)
	for _, e := range o.Entries("") {
		assert.NotRegexp(t, "secret plan|three", string(e.Data))
	}
}

func TestOperationsApplyOnceAndCanBeLookedUp(t *testing.T) {
	o := open(t, "")
	ext := o.As("ext")
	write := args{"operationId": "write", "target": args{"name": "a"}, "text": "one", "expiresAt": time.Now().Add(time.Hour)}
	first := ext.Must("files_text", write)
	o.Restart()
	assert.JSONEq(t, string(first.JSON), string(ext.Must("files_text", write).JSON))
	write["text"] = "other"
	ext.Refused(tools.Conflict, "files_text", write)
	ext.Refused(tools.Invalid, "files_text", args{"target": args{"name": "b"}, "text": "", "expiresAt": time.Now().Add(-time.Hour)})

	id := first.Text("fileId")
	ext.Must("files_text", update(id, 1, "two"))
	ext.Must("files_restore", args{"operationId": "revert", "fileId": id, "version": 1, "expectedVersion": 2})
	assert.Equal(t, "one", ext.Must("files_get", args{"fileId": id}).Text("text"))
	assert.EqualValues(t, 6, used(o), "a restored version shares its content")
	ext.Must("files_trash", args{"operationId": "trash", "fileId": id})
	ext.Must("files_restore_trash", args{"operationId": "back", "fileId": id})

	assert.EqualValues(t, 1, ext.Must("files_restore_status", args{"operationId": "revert"}).At("item.restoredFrom"))
	assert.NotNil(t, ext.Must("files_trash_status", args{"operationId": "trash"}).At("item.purgeAt"))
	assert.Equal(t, "done", ext.Must("files_trash_status", args{"operationId": "back"}).Text("status"))
	ext.Refused(tools.NotFound, "files_trash_status", args{"operationId": "write"})
	ext.Refused(tools.NotFound, "files_restore_status", args{"operationId": "back"})
	o.As("far").Refused(tools.NotFound, "files_trash_status", args{"operationId": "trash"})
}

func TestAVaultIsIndistinguishableFromNothingToOthers(t *testing.T) {
	o := open(t, "")
	far, ext := o.As("far"), o.As("ext")
	folder := mkdir(far, "private", "")
	made := far.Must("files_text", args{"target": args{"name": "private note", "folderId": folder}, "text": "x"})
	mine := create(ext, args{"name": "mine"}, "")
	probe := func(file, folder, upload string) (refusals []string) {
		for _, call := range []struct {
			who, tool string
			in        args
		}{
			{"ext", "files_get", args{"fileId": file}},
			{"ext", "files_download", args{"fileId": file}},
			{"ext", "files_history", args{"fileId": file}},
			{"ext", "files_status", args{"uploadId": upload}},
			{"ext", "files_tree", args{"folderId": folder}},
			{"ext", "files_text", update(file, 1, "")},
			{"ext", "files_text", args{"target": args{"name": "private note", "folderId": folder}, "text": ""}},
			{"ext", "files_organize", args{"fileId": file, "space": "vault"}},
			{"ext", "files_organize", args{"fileId": mine, "parentId": folder}},
			{"ext", "files_trash", args{"folderId": folder}},
			{"ext", "files_delete", args{"fileId": file}},
			{officetest.Member, "files_get", args{"id": file}},
			{officetest.EngineeringLead, "files_show", args{"id": file}},
			{officetest.EngineeringLead, "files_tree", args{"folder_id": folder}},
		} {
			refusals = append(refusals, o.As(call.who).Refused(tools.NotFound, call.tool, call.in).Message)
		}
		return refusals
	}
	assert.Equal(t, probe("none", "none", "none"), probe(made.Text("fileId"), folder, made.Text("uploadId")))
	assert.Equal(t, []any{"/mine"}, paths(ext, "files_list", nil))
	assert.Empty(t, paths(ext, "files_search", args{"query": "private"}))

	lead := o.As(officetest.EngineeringLead)
	assert.Equal(t, []any{"/mine"}, paths(lead, "files_list", args{"agent": "Ext"}))
	assert.Equal(t, lead.Refused(tools.NotFound, "files_list", args{"agent": "none"}), lead.Refused(tools.NotFound, "files_list", args{"agent": "far"}))
	assert.Contains(t, o.As(officetest.Member).Refused(tools.Forbidden, "files_tree", args{"agent": "far"}).Message, "run.transcript.read")
	o.As(officetest.Viewer).Refused(tools.Forbidden, "files_list", nil)

	shared := create(far, args{"name": "open", "space": "shared"}, "")
	assert.Nil(t, lead.Must("files_show", args{"id": shared}).At("author"), "an agent of another department")
	assert.Equal(t, "far", o.As(officetest.Member).Must("files_show", args{"id": shared}).Text("author"))

	o.WritePolicy("agents/far.yaml", "")
	assert.Equal(t, []any{"/private/private note"}, paths(o.As(officetest.Admin), "files_list", args{"agent": "far"}))
	lead.Refused(tools.NotFound, "files_list", args{"agent": "far"})
}

func TestSharedFoldersTakeTheirOwnCapability(t *testing.T) {
	o := open(t, "")
	o.WritePolicy("agents/far.yaml", strings.Replace(officetest.Agent("Far", "sales", policy.RuntimeExternal), "engineer", "assistant", 1))
	far := o.As("far")
	shared, own := create(o.As("ext"), args{"name": "a", "space": "shared"}, "x"), create(far, args{"name": "b"}, "")
	assert.Equal(t, "x", far.Must("files_get", args{"fileId": shared}).Text("text"))
	for _, refusal := range []*tools.Error{
		far.Refused(tools.ApprovalRequired, "files_text", update(shared, 1, "")),
		far.Refused(tools.ApprovalRequired, "files_trash", args{"fileId": shared}),
		far.Refused(tools.ApprovalRequired, "files_organize", args{"fileId": shared, "space": "vault"}),
		far.Refused(tools.ApprovalRequired, "files_organize", args{"fileId": own, "space": "shared"}),
		far.Refused(tools.ApprovalRequired, "files_folders_create", args{"name": "c", "space": "shared"}),
	} {
		assert.NotEmpty(t, refusal.ApprovalID)
	}
	assert.ErrorContains(t, as(t, o, "far", func(tx *session.Tx) error {
		_, err := files.Trash(tx, files.ID(shared), 0)
		return err
	}), "files.share")
	assert.Len(t, o.Entries("file"), 2)
	assert.Empty(t, o.Entries("folder"))
}

func TestBadInputChangesNothing(t *testing.T) {
	o := open(t, "")
	ext := o.As("ext")
	id := create(ext, args{"name": "Café.txt"}, "")
	for _, name := range []string{"a/b", `a\b`, "a\x00b", "a\nb", ".", "..", " a", "a\u202eb", strings.Repeat("é", 128)} {
		assert.Contains(t, ext.Refused(tools.Invalid, "files_text", args{"target": args{"name": name}, "text": ""}).Message, "name")
		ext.Refused(tools.Invalid, "files_folders_create", args{"name": name})
		ext.Refused(tools.Invalid, "files_organize", args{"fileId": id, "name": name})
	}
	assert.ErrorContains(t, as(t, o, "ext", func(tx *session.Tx) error {
		_, err := files.Organize(tx, files.ID(id), "a\xff", files.Place{})
		return err
	}), "UTF-8")
	for _, target := range []args{{}, {"fileId": id}, {"name": "b", "expectedVersion": 1}, {"fileId": id, "expectedVersion": 1, "name": "b"}} {
		ext.Refused(tools.Invalid, "files_text", args{"target": target, "text": ""})
	}
	for _, contentType := range []string{"text", "text/plain\r\nX: y"} {
		ext.Refused(tools.Invalid, "files_text", args{"target": args{"name": "b"}, "text": "", "contentType": contentType})
	}
	ext.Refused(tools.Invalid, "files_trash", nil)
	ext.Refused(tools.Invalid, "files_organize", args{"fileId": id})
	ext.Refused(tools.Invalid, "files_tree", args{"folderId": id})
	assert.Contains(t, ext.Refused(tools.Conflict, "files_folders_create", args{"name": "CAFE\u0301.TXT"}).Message, id)

	full := strings.Repeat("😀", files.MaxText/4)
	ext.Refused(tools.Invalid, "files_text", update(id, 1, full+"x"))
	assert.Len(t, o.Entries("file"), 1)
	ext.Must("files_text", update(id, 1, full))
	assert.Equal(t, full, ext.Must("files_get", args{"fileId": id}).Text("text"))
	assert.Equal(t, "/café.txt", ext.Must("files_organize", args{"fileId": id, "name": "café.txt"}).Text("path"))
}

func TestFoldersMoveWholeAndNeverIntoThemselves(t *testing.T) {
	o := open(t, "")
	ext := o.As("ext")
	chain := []string{""}
	for i := range files.MaxDepth {
		chain = append(chain, mkdir(ext, "d", chain[i]))
	}
	ext.Refused(tools.Limit, "files_folders_create", args{"name": "d", "parentId": chain[files.MaxDepth]})
	for _, into := range []string{chain[1], chain[5]} {
		assert.Contains(t, ext.Refused(tools.Invalid, "files_organize", args{"folderId": chain[1], "parentId": into}).Message, "into itself")
	}
	top := mkdir(ext, "top", "")
	file := create(ext, args{"name": "note", "folderId": mkdir(ext, "inner", top)}, "x")
	ext.Refused(tools.Limit, "files_organize", args{"folderId": top, "parentId": chain[files.MaxDepth-1]})
	ext.Must("files_organize", args{"folderId": top, "parentId": chain[files.MaxDepth-2]})

	ext.Must("files_organize", args{"folderId": top, "space": "shared", "name": "team"})
	assert.Equal(t, []any{"/team/inner/note"}, paths(o.As("far"), "files_search", args{"query": "note"}))
	assert.Empty(t, paths(ext, "files_list", args{"space": "vault"}))
	ext.Must("files_organize", args{"folderId": top, "space": "vault"})
	o.As("far").Refused(tools.NotFound, "files_get", args{"fileId": file})
}

func TestAFolderBesideAFileIsWhereItGoes(t *testing.T) {
	ext := open(t, "").As("ext")
	both := args{"fileId": create(ext, args{"name": "a"}, "x"), "folderId": mkdir(ext, "plans", "")}
	assert.Equal(t, "/plans/a", ext.Must("files_organize", both).Text("path"))
	ext.Refused(tools.Invalid, "files_trash", both)
	both["parentId"] = both["folderId"]
	ext.Refused(tools.Invalid, "files_organize", both)
}

func TestPagesFollowTheirOrderAndTheirOwnCursors(t *testing.T) {
	o := open(t, "")
	ext := o.As("ext")
	create(ext, args{"name": "B"}, "")
	create(ext, args{"name": "s", "space": "shared"}, "")
	create(ext, args{"name": "deep", "folderId": mkdir(ext, "z", "")}, "")
	create(ext, args{"name": "a"}, "")
	assert.Equal(t, []any{"/z", "/a", "/B"}, ext.All("files_tree", args{"limit": 1}, "path"))
	assert.Equal(t, []any{"/a", "/z/deep", "/s", "/B"}, ext.All("files_list", args{"limit": 1}, "path"))
	cursor := ext.Must("files_list", args{"limit": 1}).Text("nextCursor")
	ext.Refused(tools.Invalid, "files_list", args{"cursor": cursor, "space": "vault"})
	o.As("far").Refused(tools.Invalid, "files_list", args{"cursor": cursor})
}

func TestTheTrashRestoresAndEmptiesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "trash_days: 2")
		ext := o.As("ext")
		folder := mkdir(ext, "old", "")
		kept := create(ext, args{"name": "kept", "folderId": folder}, strings.Repeat("k", 10_000))
		early := create(ext, args{"name": "early", "folderId": folder}, "e")
		ext.Refused(tools.Conflict, "files_trash", args{"fileId": early, "expectedVersion": 2})
		ext.Refused(tools.Conflict, "files_delete", args{"fileId": early})
		ext.Must("files_trash", args{"fileId": early})
		time.Sleep(time.Second)
		ext.Must("files_trash", args{"folderId": folder})

		assert.Empty(t, paths(ext, "files_list", nil))
		assert.Empty(t, paths(ext, "files_search", args{"query": "kept"}))
		assert.Equal(t, []any{"/old", "/old/early"}, paths(ext, "files_list", args{"trashed": true}))
		ext.Refused(tools.Conflict, "files_text", update(kept, 1, ""))
		ext.Refused(tools.Conflict, "files_restore_trash", args{"fileId": kept})
		ext.Refused(tools.Conflict, "files_folders_create", args{"name": "x", "parentId": folder})
		assert.Equal(t, "/early", ext.Must("files_restore_trash", args{"fileId": early}).Text("path"))

		mkdir(ext, "old", "")
		ext.Refused(tools.Conflict, "files_restore_trash", args{"folderId": folder})
		ext.Must("files_restore_trash", args{"folderId": folder, "name": "older"})
		time.Sleep(72 * time.Hour)
		assert.Equal(t, []any{"/older/kept"}, paths(ext, "files_search", args{"query": "kept"}))

		ext.Must("files_trash", args{"folderId": folder})
		time.Sleep(47 * time.Hour)
		assert.Equal(t, 1, blobs(t, o))
		assert.Len(t, ext.Must("files_get", args{"fileId": kept}).Text("text"), 10_000)
		time.Sleep(2 * time.Hour)
		ext.Refused(tools.NotFound, "files_get", args{"fileId": kept})
		assert.Zero(t, blobs(t, o))
		assert.EqualValues(t, 1, used(o))
		assert.Len(t, o.Entries("folder.deleted"), 1)
	})
}

func TestALongHistoryIsReleasedInFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "")
		ext := o.As("ext")
		id := create(ext, args{"name": "log"}, "x")
		require.NoError(t, as(t, o, "ext", func(tx *session.Tx) (err error) {
			for v := 1; v < 2*files.MaxTree+250 && err == nil; v++ {
				_, err = files.Revert(tx, files.ID(id), 1, v)
			}
			return err
		}))
		ext.Must("files_trash", args{"fileId": id})
		ext.Must("files_delete", args{"fileId": id})
		synctest.Wait()
		assert.EqualValues(t, 0, used(o))
	})
}

func TestPeopleWorkInSharedFoldersAndVaults(t *testing.T) {
	o := open(t, "")
	member, lead := o.As(officetest.Member), o.As(officetest.EngineeringLead)
	folder := member.Must("files_folders_create", args{"name": "docs"}).Text("id")
	id := member.Must("files_text", args{"name": "guide", "folder_id": folder, "text": "one"}).Text("id")
	lead.Must("files_text", args{"id": id, "expected_version": 1, "text": "two"})
	member.Must("files_restore", args{"id": id, "version": 1, "expected_version": 2})
	assert.Equal(t, "one", lead.Must("files_get", args{"id": id}).Text("text"))
	assert.Equal(t, []any{officetest.Member, officetest.EngineeringLead, officetest.Member}, lead.Must("files_history", args{"id": id}).Each("items", "author"))
	page := member.Must("files_tree", args{"folder_id": folder})
	assert.Equal(t, []any{"docs", "guide", true}, []any{page.At("trail.0.name"), page.At("items.0.name"), page.At("can_write")})

	member.Refused(tools.Forbidden, "files_organize", args{"id": id, "agent": "ext"})
	lead.Must("files_organize", args{"id": id, "agent": "ext"})
	assert.Equal(t, []any{"/guide"}, paths(o.As("ext"), "files_tree", nil))
	assert.Empty(t, paths(member, "files_search", args{"query": "guide"}))
	lead.Must("files_organize", args{"id": id, "shared": true})

	lead.Must("files_trash", args{"id": id})
	lead.Refused(tools.Forbidden, "files_delete", args{"id": id})
	o.As("ext").Refused(tools.Forbidden, "files_delete", args{"fileId": id})
	lead.Must("files_restore_trash", args{"id": id, "folder_id": folder})
	lead.Must("files_trash", args{"id": folder})
	o.As(officetest.Admin).Must("files_delete", args{"id": folder})
	assert.EqualValues(t, 0, used(o))
}

func TestAnApprovedCallMeetsOnlyTheVersionThatItsAgentSaw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "")
		o.WritePolicy("agents/far.yaml", officetest.Agent("Far", "sales", policy.RuntimeExternal)+"autonomy: supervised\n")
		ext, far := o.As("ext"), o.As("far")
		id := create(ext, args{"name": "plan", "space": "shared"}, "one")
		approve := func(waiting *tools.Error) {
			o.As(officetest.Owner).Must("approval_decide", args{"id": waiting.ApprovalID, "approve": true})
			synctest.Wait()
		}
		write := far.Refused(tools.ApprovalRequired, "files_text", update(id, 1, "stale"))
		trash := far.Refused(tools.ApprovalRequired, "files_trash", args{"fileId": id, "operationId": "trash"})
		assert.Equal(t, "awaiting_approval", far.Must("files_trash_status", args{"operationId": "trash"}).Text("status"))
		ext.Must("files_text", update(id, 1, "two"))
		approve(write)
		approve(trash)
		assert.Equal(t, "failed", far.Must("files_trash_status", args{"operationId": "trash"}).Text("status"))
		assert.Equal(t, "two", ext.Must("files_get", args{"fileId": id}).Text("text"))

		long := strings.Repeat("x", files.MaxText)
		approve(far.Refused(tools.ApprovalRequired, "files_text", update(id, 2, long)))
		assert.Equal(t, long, ext.Must("files_get", args{"fileId": id}).Text("text"))
	})
}

func TestAnAttachmentOutlivesItsFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "")
		ext, text := o.As("ext"), strings.Repeat("a", 5000)
		id := create(ext, args{"name": "a.txt"}, text)
		var a files.Attachment
		attach := func(tx *session.Tx) (err error) {
			if a, err = files.Attach(tx, files.ID(id)); err != nil {
				return err
			}
			return files.Pin(tx, a)
		}
		require.ErrorContains(t, as(t, o, "far", attach), "no such file")
		require.NoError(t, as(t, o, "ext", attach))
		ext.Must("files_text", update(id, 1, "changed"))
		ext.Must("files_trash", args{"fileId": id})
		ext.Must("files_delete", args{"fileId": id})

		var source files.Source
		for range 2 {
			synctest.Wait()
			assert.EqualValues(t, 5000, used(o))
			require.NoError(t, as(t, o, "far", func(tx *session.Tx) error {
				source = o.Office.Files.Source(tx.View, a.Content)
				return nil
			}))
			got, err := source.Text(t.Context())
			require.NoError(t, err)
			assert.Equal(t, text, got)
			require.NoError(t, as(t, o, "far", func(tx *session.Tx) error {
				files.Release(tx, a)
				return nil
			}))
		}
		synctest.Wait()
		assert.Zero(t, blobs(t, o))
		assert.EqualValues(t, 0, used(o))
		_, err := source.Text(t.Context())
		assert.ErrorContains(t, err, "has been deleted")
		assert.ErrorContains(t, as(t, o, "far", func(tx *session.Tx) error { return files.Pin(tx, a) }), "has been deleted")
	})
}

func TestTheAllowanceIsReadAsPeopleWriteIt(t *testing.T) {
	o := open(t, "")
	for text, want := range map[string]float64{"1.5 GB": 1.5e9, "500mb": 5e8, "2 GiB": 2 << 30, "0": 0} {
		o.WritePolicy(policy.OfficeFile, fmt.Sprintf("name: Test\nfiles: {storage: %q}\n", text))
		assert.Equal(t, want, o.As(officetest.Member).Must("files_storage", nil).At("limit_bytes"), text)
	}
	for _, text := range []string{"20", "1,5 GB", "-1 GB", "lots", "9 EB"} {
		_, err := policy.Parse(policy.Files{policy.OfficeFile: fmt.Appendf(nil, "name: Test\nfiles: {storage: %q}\n", text)}, policy.Options{})
		assert.ErrorContains(t, err, "is not a size", text)
	}
}
