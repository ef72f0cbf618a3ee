package web_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
)

// listener holds the events of a page's stream.
type listener struct {
	*httptest.ResponseRecorder
	mu sync.Mutex
}

func (l *listener) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ResponseRecorder.Write(b)
}

// heard returns what has come since the last call, once all is quiet.
func (l *listener) heard() string {
	time.Sleep(3 * time.Second)
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.Body.Reset()
	return strings.TrimPrefix(l.Body.String(), "retry: 2000\n\n")
}

var liveAddress = regexp.MustCompile(`data-live="([^"]+)"`)

func (v *visitor) liveAddress(path string) string {
	return html.UnescapeString(liveAddress.FindStringSubmatch(v.get(path).Body.String())[1])
}

func (v *visitor) listen(address string) *listener {
	l := &listener{ResponseRecorder: httptest.NewRecorder()}
	go v.office.ServeHTTP(l, v.request(http.MethodGet, address, nil))
	return l
}

func TestAStreamSaysNothingOfWhatIsHidden(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		owner, lead := o.As(officetest.Owner), visitAs(t, o, officetest.EngineeringLead)
		o.Wait(owner.Must("agent_chat", officetest.Args{"slug": "ada", "message": "Hello"}).Text("run_id"))
		var pages []*listener
		for _, path := range []string{"/", "/runs", "/approvals", "/agents/ada"} {
			pages = append(pages, lead.listen(lead.liveAddress(path)))
		}
		time.Sleep(10 * time.Minute) // so that relative times would differ
		for _, l := range pages {
			assert.Empty(t, strings.ReplaceAll(l.heard(), ":\n\n", ""))
		}

		o.Wait(owner.Must("agent_chat", officetest.Args{"slug": "bo", "message": "Deploy"}).Text("run_id"))
		owner.Must("agent_pause", officetest.Args{"slug": "bo"})
		for _, l := range pages {
			assert.NotContains(t, l.heard(), "event:")
		}

		o.Wait(owner.Must("agent_chat", officetest.Args{"slug": "ada", "message": "Deploy"}).Text("run_id"))
		head := o.Office.Ledger.Head()
		for _, l := range pages {
			assert.Contains(t, l.heard(), "event: patch")
		}
		assert.Equal(t, head, o.Office.Ledger.Head())
	})
}

func TestAStreamEndsWithItsAccess(t *testing.T) {
	for name, lose := range map[string]func(*officetest.Office, *visitor){
		"a sign-out": func(_ *officetest.Office, v *visitor) { v.post("/logout", nil) },
		"a suspension": func(o *officetest.Office, _ *visitor) {
			o.As(officetest.Owner).Must("person_suspend", officetest.Args{"email": officetest.EngineeringLead})
		},
		"a transfer": func(o *officetest.Office, _ *visitor) {
			o.WritePolicy("agents/ada.yaml", officetest.Agent("Ada", "sales", "demo"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := officetest.New(t, officetest.Options{})
				v := visitAs(t, o, officetest.EngineeringLead)
				l := v.listen(v.liveAddress("/agents/ada"))
				require.Empty(t, l.heard())
				lose(o, v)
				assert.Equal(t, "event: end\ndata:\n\n", l.heard())
			})
		})
	}
}

func TestOnlyARecordedViewHasAStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		v := visitAs(t, o, officetest.Owner)
		address := v.liveAddress("/agents/ada")
		assert.Contains(t, v.listen(strings.Replace(address, "%2Fada", "%2Fbo", 1)).heard(), "event: end")
		assert.Contains(t, visitAs(t, o, officetest.Admin).listen(address).heard(), "event: end")
	})
}
