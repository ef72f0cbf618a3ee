package browser

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/e2e/tsclient"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/tools/oauth"
)

// twoOffices is one daemon with two empty offices, Acme and Birch, and an owner of both.
type twoOffices struct {
	*daemon.Command
	// root is the daemon's URL, and acme and birch are the folders.
	root, acme, birch string
}

func initTwoOffices(t *testing.T) *twoOffices {
	d := &twoOffices{Command: daemon.Build(t), birch: filepath.Join(t.TempDir(), "birch")}
	d.acme = d.Dir
	d.Run("init", "--dir", d.acme, "--owner", owner, "--name", "Acme")
	d.Run("init", "--dir", d.birch, "--owner", owner, "--name", "Birch")
	return d
}

func (d *twoOffices) serve(flags ...string) {
	d.Serve(append(flags, "--dir", d.acme, "--dir", d.birch)...)
	d.root, _, _ = strings.Cut(d.URL, "/w/")
}

func (d *twoOffices) link(dir string) string {
	return d.Run("login-link", "--dir", dir, "--for", owner)
}

// connect takes the official client through OAuth, in a browser that starts
// signed out and signs in to both offices from the consent page. Acme is active.
func (d *twoOffices) connect(b *browser, era tsclient.Era) *tsclient.Client {
	return tsclient.Authorize(b.t, era, d.root+"/mcp/platform", func(address string) {
		must(b, "opening the consent page", chromedp.Navigate(address))
		assert.NotRegexp(b.t, "Acme|Birch", b.text("body"))
		b.inspect("consent-signed-out")
		b.fill("address", d.link(d.acme)+"\r")
		b.see("This link signs you in once")
		b.press("Sign in")
		b.see("Connect Operator's assistant?")
		assert.NotContains(b.t, b.text("body"), "Birch")
		b.press("Add another workspace")
		b.fill("address", d.link(d.birch)+"\r")
		b.see("This link signs you in once")
		b.press("Sign in")
		b.see("Start in")
		b.inspect("consent")
		b.press("Allow")
		b.see("The app is connected.")
	})
}

func TestTheOfficialClientsConnectByOAuthAndSwitchWorkspace(t *testing.T) {
	d := initTwoOffices(t)
	d.serve()
	for _, era := range []tsclient.Era{tsclient.Legacy, tsclient.Modern} {
		t.Run(string(era), func(t *testing.T) {
			b := launch(t, d.root)
			client := d.connect(b, era)
			assert.Equal(t, "Acme", client.Call("get_workspace", nil).Get("name").Str)
			ids := client.Call("list_workspaces", nil).Get("items.#.workspaceId").Array()
			require.Len(t, ids, 2)
			client.Call("set_active_workspace", tsclient.Args{"workspaceId": ids[1].Str})
			assert.Equal(t, "Birch", client.Call("get_workspace", nil).Get("name").Str)

			b.open("/w/" + ids[1].Str + "/account")
			b.inspect("account-with-app")
			b.press("Revoke")
			b.until(`document.querySelector("dialog[open]")`)
			b.press("Revoke")
			b.see("That app can no longer reach this workspace.")
			assert.Equal(t, "forbidden", client.Refused("get_workspace", nil).Get("code").Str)
			client.Call("set_active_workspace", tsclient.Args{"workspaceId": ids[0].Str})
			assert.Equal(t, "Acme", client.Call("get_workspace", nil).Get("name").Str)
		})
	}
}

func TestAClientFindsOAuthUnderAPathThatIsAllTheOfficeHas(t *testing.T) {
	o := newOffice(t, false)
	target, err := url.Parse(strings.TrimSuffix(o.URL, "/team/office"))
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/team/office/", httpx.Proxy(func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}))
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	o.URL = front.URL + "/team/office"
	o.Restart(func(c *officed.Config) { c.URL, c.OAuth = o.URL, oauth.Config{} })
	b := o.signIn(owner)
	for _, era := range []tsclient.Era{tsclient.Legacy, tsclient.Modern} {
		client := tsclient.Authorize(t, era, o.URL+"/mcp/platform", func(address string) {
			must(b, "opening the consent page", chromedp.Navigate(address))
			b.press("Allow")
			b.see("The app is connected.")
		})
		assert.Equal(t, owner, client.Call("get_workspace", nil).Get("member").Str)
	}
}

// The suite has two scenarios for an authorization server. Its others are for clients.
func TestTheConformanceSuitesAuthorizationScenariosPass(t *testing.T) {
	d := daemon.Build(t)
	d.Run("init", "--owner", owner)
	d.Serve()
	response, err := http.Post(d.URL+"/oauth/register", "application/json", strings.NewReader(`{"redirect_uris":["http://127.0.0.1/callback"]}`))
	require.NoError(t, err)
	defer response.Body.Close()
	registration, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	b := launch(t, d.URL)

	suite := exec.CommandContext(t.Context(), filepath.Join(b.home, "node_modules", ".bin", "conformance"), "authorization", "--url", d.URL+"/oauth",
		"--resource", d.URL+"/mcp/platform", "--client-id", gjson.GetBytes(registration, "client_id").Str, "--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	suite.Dir, suite.Stderr = t.TempDir(), t.Output()
	suite.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + suite.Dir, "NO_COLOR=1"}
	output, err := suite.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, suite.Start())
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &said)); lines.Scan(); {
		if address := lines.Text(); strings.HasPrefix(address, d.URL+"/oauth/authorize?") {
			b.follow(d.Run("login-link", "--for", owner))
			must(b, "opening the consent page", chromedp.Navigate(address))
			b.press("Allow")
			b.see("You can close this page.")
		}
	}
	require.NoError(t, suite.Wait(), said.String())
	assert.Regexp(t, `authorization-server-metadata-endpoint: [1-9]\d* passed, 0 failed`, said.String())
	assert.Regexp(t, `authorization-code-grant: [1-9]\d* passed, 0 failed`, said.String())
	t.Log(said.String())
}
