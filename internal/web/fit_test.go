package web_test

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

var nextPage = regexp.MustCompile(`rel="next" href="([^"]+)"`)

// leaf returns a page and each after it, and holds each to 150 KB.
func (v *visitor) leaf(path string) (all string) {
	for {
		w := v.get(path)
		require.Equal(v.t, http.StatusOK, w.Code)
		assert.Less(v.t, w.Body.Len(), 150_000, path)
		all += w.Body.String()
		next := nextPage.FindStringSubmatch(w.Body.String())
		if next == nil {
			return all
		}
		path = html.UnescapeString(next[1])
	}
}

// wordy replies once it is told what.
type wordy chan string

func (w wordy) Run(context.Context, *runs.Job) (string, error) { return <-w, nil }

func TestLongTextsAreCutUntilTheyAreAskedFor(t *testing.T) {
	reply := make(wordy, 1)
	o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{policy.RuntimeDemo: reply}}})
	v := visitAs(t, o, officetest.Owner)
	id := o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": "ada", "message": strings.Repeat(`"`, 8000)}).Text("run_id")
	assert.NoError(t, o.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) (err error) {
		tx.Record("test.noted", "run:"+id, nil)
		for i := 0; i < 200 && err == nil; i++ {
			err = runs.Note(tx, runs.ID(id), runs.Event{Kind: runs.EventToolResult, Summary: "files_get", Content: strings.Repeat("<", 500)})
		}
		return err
	}))
	reply <- strings.Repeat("a & b\n", 20_000) + "The end."
	o.Wait(id)

	assert.Equal(t, 200, strings.Count(v.leaf("/runs/"+id), "files_get"))
	for _, path := range []string{"/runs/" + id, "/agents/ada/chat"} {
		assert.Contains(t, v.leaf(path), `href="`+path+`?whole=1"`)
		assert.Contains(t, v.get(path+"?whole=1").Body.String(), "The end.")
	}
	assert.NotContains(t, v.leaf("/agents/ada"), "whole=1")
}

func TestEveryTokenAndThreadIsOnSomePage(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v, owner := visitAs(t, o, officetest.Owner), o.As(officetest.Owner)
	for i := range 98 {
		owner.Must("token_create", officetest.Args{"kind": "human", "name": fmt.Sprintf("%c%063d", "aZ"[i%2], i)})
	}
	assert.Equal(t, 99, strings.Count(v.leaf("/account"), `<li id="token-`))
	for range 30 {
		owner.Must("agent_chat", officetest.Args{"slug": "ext", "message": "Hello", "new_thread": true})
	}
	assert.Equal(t, 30, strings.Count(v.leaf("/agents/ext/chat"), `<li id="thread-`))
}
