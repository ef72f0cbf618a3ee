package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

func TestSearchFindsTheWordsOfNames(t *testing.T) {
	ext := open(t, "").As("ext")
	names := []string{"Q3Report_final.md", "report-reporting repo.txt", "Résumé.PDF", "会議の議事録.txt", "Straße", strings.Repeat("ж", 120)}
	for i, name := range names {
		create(ext, args{"name": name, "space": []string{"vault", "shared"}[i%2]}, "")
	}
	for query, want := range map[string][]int{
		"rep": {0, 1}, "REPORT fin": {0}, "q3": {0}, "q3report_final.md": {0}, "resume": {2}, ".pdf": {2},
		"議事録": {3}, "txt": {1, 3}, "strasse": {4}, names[5]: {5}, "port": {}, "report pdf": {},
	} {
		var wanted []any
		for _, i := range want {
			wanted = append(wanted, "/"+names[i])
		}
		assert.ElementsMatch(t, wanted, ext.All("files_search", args{"query": query, "limit": 1}, "path"), query)
	}
	ext.Refused(tools.Invalid, "files_search", args{"query": "*"})

	id := ext.Must("files_search", args{"query": "resume"}).Text("items.0.fileId")
	ext.Must("files_organize", args{"fileId": id, "name": "cv"})
	assert.Empty(t, paths(ext, "files_search", args{"query": "resume"}))
	assert.Equal(t, []any{"/cv"}, paths(ext, "files_search", args{"query": "cv"}))
}

func TestSearchFindsTheWordsOfTextsBehindThoseOfNames(t *testing.T) {
	o := open(t, "")
	ext := o.As("ext")
	find := func(c officetest.Client, query string) []any {
		return c.All("files_search", args{"query": query, "limit": 1}, "path")
	}
	create(ext, args{"name": "budget.md"}, "The budget is tight.")
	notes := create(ext, args{"name": "notes", "space": "shared"}, strings.Repeat("So. ", 5000)+"Café BUDGET")
	for name, content := range map[string]string{"text": "\uFEFFbudgets,\r\n" + strings.Repeat("ж", 200_000), "binary": "budget\x00", "latin": "budget\xe9"} {
		_, err := upload(t, o, named(name), strings.NewReader(content), -1)
		require.NoError(t, err)
	}
	assert.Equal(t, []any{"/budget.md", "/text", "/notes"}, find(ext, "budget"))
	assert.Equal(t, []any{"/notes"}, find(ext, "notes cafe"))
	assert.Empty(t, find(ext, "tight cafe"))
	assert.Empty(t, find(ext, "udget"))
	assert.Equal(t, []any{"/notes"}, find(o.As("far"), "budget"))

	ext.Must("files_text", update(notes, 1, "Nothing"))
	assert.Empty(t, find(ext, "cafe"))
	ext.Must("files_restore", args{"fileId": notes, "version": 1, "expectedVersion": 2})
	assert.Equal(t, []any{"/notes"}, find(ext, "cafe"))
	ext.Must("files_trash", args{"fileId": notes})
	assert.Empty(t, find(ext, "cafe"))

	require.NoError(t, as(t, o, "ext", func(tx *session.Tx) (err error) {
		for i := 0; i < 1000 && err == nil; i++ {
			_, err = files.WriteText(tx, files.Destination{Name: fmt.Sprint(i), Place: files.Place{Space: files.Shared}}, "filler")
		}
		return err
	}))
	assert.Empty(t, paths(ext, "files_search", args{"query": "tight"}), "one call looks at 1,000 texts")
	assert.Equal(t, []any{"/budget.md"}, find(ext, "tight"))
}

func TestLargeFoldersBoundTheWorkOfOneCall(t *testing.T) {
	o := open(t, "")
	ext := o.As("ext")
	folder := mkdir(ext, "all", "")
	require.NoError(t, as(t, o, "ext", func(tx *session.Tx) (err error) {
		for i := 0; i < files.MaxTree && err == nil; i++ {
			name := fmt.Sprint([]string{"red ", "blue "}[i%2], i)
			_, err = files.CreateFolder(tx, name, files.Place{Folder: files.ID(folder)})
		}
		return err
	}))
	create(ext, args{"name": "red and blue", "folderId": folder}, "")

	first := ext.Must("files_search", args{"query": "red blue"})
	assert.Empty(t, first.At("items"))
	assert.NotNil(t, first.At("nextCursor"))
	assert.Equal(t, []any{"/all/red and blue"}, ext.All("files_search", args{"query": "red blue"}, "path"))
	assert.Equal(t, []any{"/all/red 9998"}, paths(ext, "files_search", args{"query": "red 9998"}), "the rarer word leads")

	ext.Refused(tools.Limit, "files_trash", args{"folderId": folder})
	ext.Refused(tools.Limit, "files_organize", args{"folderId": folder, "space": "shared"})
	ext.Must("files_organize", args{"folderId": folder, "name": "renamed"})
}
