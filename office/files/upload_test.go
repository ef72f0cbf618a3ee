package files_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/agent"
)

// noise returns n bytes that are not text, the same ones each time.
func noise(n int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), n) }

func digest(t testing.TB, r io.Reader) string {
	h := sha256.New()
	_, err := io.Copy(h, r)
	require.NoError(t, err)
	return fmt.Sprintf("%x", h.Sum(nil))
}

// upload streams content as the agent ext.
func upload(t testing.TB, o *officetest.Office, in args, content io.Reader, length int64) (agent.File, error) {
	caller, err := admission.Authority{Office: o.Office}.Authenticate(t.Context(), agent.Name, o.Token(credentials.Agent, "ext"))
	require.NoError(t, err)
	raw, err := json.Marshal(in)
	require.NoError(t, err)
	result, err := o.Gate.Upload(t.Context(), caller, tools.ViaAPI, agent.Name, "files_upload", raw, content, length)
	file, _ := result.Value.(agent.File)
	return file, err
}

func named(name string) args { return args{"target": args{"name": name}} }

// during is an empty reader that calls a function when it is reached.
type during func()

func (fn during) Read([]byte) (int, error) {
	fn()
	return 0, io.EOF
}

func post(t testing.TB, o *officetest.Office, kind credentials.Kind, who, tool, arguments string, body io.Reader) *http.Response {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, o.URL+"/api/v1/"+string(kind)+"/"+tool, body)
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+o.Token(kind, who))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(tools.HeaderArguments, arguments)
	reply, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, reply.StatusCode)
	return reply
}

func TestStreamsCrossTheAPIUnchanged(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true})
	const size = 5<<20 + 1
	require.NoError(t, post(t, o, credentials.Admin, officetest.Member, "files_upload", `{"name":"data.bin"}`, noise(size)).Body.Close())
	ext := o.As("ext")
	id := ext.Must("files_list", nil).Text("items.0.fileId")
	ext.Refused(tools.Limit, "files_get", args{"fileId": id})
	require.NoError(t, post(t, o, credentials.Agent, "ext", "files_upload", `{"target":{"fileId":"`+id+`","expectedVersion":1}}`, noise(100)).Body.Close())
	assert.Contains(t, ext.Refused(tools.Invalid, "files_get", args{"fileId": id}).Message, "not UTF-8")

	first := post(t, o, credentials.Agent, "ext", "files_download", "", strings.NewReader(`{"fileId":"`+id+`","version":1}`))
	defer first.Body.Close()
	assert.Equal(t, digest(t, noise(size)), digest(t, first.Body))
	assert.Equal(t, "attachment; filename=data.bin", first.Header.Get("Content-Disposition"))
	second := post(t, o, credentials.Admin, officetest.Member, "files_download", "", strings.NewReader(`{"id":"`+id+`"}`))
	defer second.Body.Close()
	assert.Equal(t, digest(t, noise(100)), digest(t, second.Body))
	assert.EqualValues(t, size+100, used(o))

	for _, tool := range o.Gate.Tools(agent.Name) {
		switch tool.Name {
		case "files_upload", "files_download", "files_restore", "files_delete":
			assert.ElementsMatch(t, []tools.Via{tools.ViaAPI, tools.ViaCLI}, tool.Interfaces, tool.Name)
		}
	}
}

func TestAFailedUploadLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "storage: 1 MB")
		ext := o.As("ext")
		id := create(ext, args{"name": "a"}, "")
		unread := during(func() { t.Error("the stream was read") })
		after := func(fn func()) io.Reader { return io.MultiReader(noise(50_000), during(fn)) }
		for _, c := range []struct {
			in      args
			content io.Reader
			length  int64
			says    string
		}{
			{named("b"), unread, 1_000_001, "storage allowance of 1.0 MB"},
			{named("b"), unread, files.MaxSize + 1, "at most"},
			{named("a"), unread, 1, "already has this name"},
			{named("b"), io.MultiReader(noise(1_100_000), unread), -1, "storage allowance"},
			{named("b"), io.MultiReader(noise(50_000), iotest.ErrReader(errors.New("reset"))), -1, "broke off"},
			{named("b"), noise(9), 10, "declared"},
			{named("b"), noise(11), 10, "declared"},
			{args{"target": args{"name": "b"}, "sha256": digest(t, noise(9))}, noise(10), 10, "not that of the content"},
			{named("b"), after(func() { create(ext, args{"name": "b"}, "") }), -1, "already has this name"},
			{args{"target": args{"fileId": id, "expectedVersion": 1}}, after(func() { ext.Must("files_text", update(id, 1, "")) }), -1, "version 2, not 1"},
			{named("c"), after(func() { time.Sleep(time.Hour) }), -1, "stalled"},
			{named("c"), after(func() {
				o.WritePolicy("roles/engineer.yaml", "charter: Build.\ncapabilities: []\n")
			}), -1, "files.write"},
		} {
			_, err := upload(t, o, c.in, c.content, c.length)
			require.ErrorContains(t, err, c.says)
			refusal, _ := errors.AsType[*fault.Error](err)
			assert.Equal(t, fault.NotApplied, refusal.Outcome, c.says)
			synctest.Wait()
			assert.EqualValues(t, 0, used(o), c.says)
			assert.Zero(t, blobs(t, o), c.says)
		}
	})
}

func TestTheAllowanceHoldsToTheByte(t *testing.T) {
	o := open(t, "storage: 1 MB")
	ext := o.As("ext")
	_, err := upload(t, o, named("declared"), io.MultiReader(during(func() {
		_, err := upload(t, o, named("beside"), noise(400_001), 400_001)
		assert.ErrorContains(t, err, "400,000 bytes left")
	}), noise(600_000)), 600_000)
	require.NoError(t, err)
	_, err = upload(t, o, named("undeclared"), noise(399_999), -1)
	require.NoError(t, err)
	ext.Refused(tools.Limit, "files_text", args{"target": args{"name": "a"}, "text": "12"})
	id := create(ext, args{"name": "a"}, "1")

	o.WritePolicy(policy.OfficeFile, "name: Test\nfiles: {storage: 1 kB}\n")
	ext.Must("files_trash", args{"fileId": id})
	ext.Must("files_delete", args{"fileId": id})
	assert.EqualValues(t, 999_999, used(o))
}

func TestASlowUploadKeepsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "")
		var parts []io.Reader
		for range 60 {
			parts = append(parts, during(func() { time.Sleep(25 * time.Second) }), noise(10))
		}
		file, err := upload(t, o, named("slow"), io.MultiReader(parts...), 600)
		require.NoError(t, err)
		time.Sleep(time.Hour)
		assert.Equal(t, []any{600.0, int64(600), 1}, []any{used(o), file.Size, blobs(t, o)})
	})
}

func TestAnUploadThatNeverCommitsIsCollectedAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "")
		var u *files.Upload
		require.NoError(t, as(t, o, "ext", func(tx *session.Tx) (err error) {
			u, err = o.Office.Files.Begin(tx, files.Destination{Name: "a", Place: files.Place{Space: files.Shared}}, files.Stream{Content: noise(10), Length: 10})
			return err
		}))
		require.NoError(t, u.Receive(t.Context()))
		o.Restart()
		assert.Equal(t, 1, blobs(t, o))
		time.Sleep(6 * time.Minute)
		assert.Zero(t, blobs(t, o))
		assert.EqualValues(t, 0, used(o))
	})
}

func TestAnUploadThatIsSentAgainAppliesOnce(t *testing.T) {
	o := open(t, "")
	in := args{"target": args{"name": "a"}, "operationId": "x", "sha256": strings.ToUpper(digest(t, noise(10)))}
	_, err := upload(t, o, in, noise(5), 10)
	require.Error(t, err)
	first, err := upload(t, o, in, noise(10), 10)
	require.NoError(t, err)
	again, err := upload(t, o, in, noise(10), 10)
	require.NoError(t, err)
	assert.Equal(t, first, again)
	in["sha256"] = digest(t, noise(11))
	_, err = upload(t, o, in, noise(11), 11)
	assert.True(t, fault.Is(err, fault.Conflict), err)
	assert.Len(t, o.Entries("file"), 1)
}

func TestAnUploadThatIsSentAgainWithOtherContentIsAConflict(t *testing.T) {
	o := open(t, "")
	for table, c := range map[string]struct {
		kind           credentials.Kind
		who, arguments string
	}{
		"agent": {credentials.Agent, "ext", `{"target": {"name": "a"}, "operationId": "x"}`},
		"admin": {credentials.Admin, officetest.Member, `{"name": "a", "operation_id": "x"}`},
	} {
		caller, err := admission.Authority{Office: o.Office}.Authenticate(t.Context(), table, o.Token(c.kind, c.who))
		require.NoError(t, err)
		send := func(content string) (tools.Result, error) {
			return o.Gate.Upload(t.Context(), caller, tools.ViaAPI, table, "files_upload", []byte(c.arguments), strings.NewReader(content), -1)
		}
		first, err := send("abc")
		require.NoError(t, err)
		for _, other := range []string{"abd", "ab", "abcd", ""} {
			_, err := send(other)
			assert.True(t, fault.Is(err, fault.Conflict), "%s %q: %v", table, other, err)
		}
		again, err := send("abc")
		require.NoError(t, err)
		assert.JSONEq(t, string(first.JSON), string(again.JSON))
	}
	assert.Len(t, o.Entries("file"), 2)
}

func TestDeletingContentNeverHarmsAnUploadOfTheSameBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, "")
		ext, content := o.As("ext"), bytes.Repeat([]byte("same"), 2000)
		var workers sync.WaitGroup
		for worker := range 4 {
			workers.Go(func() {
				for range 10 {
					file, err := upload(t, o, named(fmt.Sprint(worker)), bytes.NewReader(content), -1)
					if !assert.NoError(t, err) {
						return
					}
					id := string(file.FileID)
					assert.Equal(t, string(content), ext.Must("files_get", args{"fileId": id}).Text("text"))
					ext.Must("files_text", update(id, 1, string(content)))
					assert.Equal(t, string(content), ext.Must("files_get", args{"fileId": id}).Text("text"))
					ext.Must("files_trash", args{"fileId": id})
					ext.Must("files_delete", args{"fileId": id})
				}
			})
		}
		workers.Wait()
		synctest.Wait()
		assert.Zero(t, blobs(t, o))
		assert.EqualValues(t, 0, used(o))
	})
}
