package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/e2e/daemon"
)

// patience bounds each step. Only a failure waits for it, so it suits the slowest machine.
const patience = 90 * time.Second

// browser is one Chromium with its own cookies, pointed at one office.
type browser struct {
	t   *testing.T
	ctx context.Context
	url string
	// home is the folder that holds node_modules.
	home string
}

// launch starts a browser that can reach only loopback. The test fails if a
// page's script throws, or breaks the content security policy.
func launch(t *testing.T, url string) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	require.NoError(t, chromedp.Do(ctx))
	console, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range console {
			if err == nil && (m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleException) && !strings.HasPrefix(m.Text, "Failed to load resource") {
				t.Errorf("the console at %s says: %s", m.URL, m.Text)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		<-heard
	})
	b := &browser{t, ctx, url, daemon.Home(t)}
	b.look(wide, "light")
	return b
}

// in returns the browser for a subtest.
func (b *browser) in(t *testing.T) *browser { return &browser{t, b.ctx, b.url, b.home} }

func run[T any](b *browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[T any](b *browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	out, err := run(b, action)
	if err != nil {
		shown, _ := run(b, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText"))
		require.NoError(b.t, err, "%s, at %s", what, shown)
	}
	return out
}

func eval[T any](b *browser, script string) T {
	b.t.Helper()
	return must(b, "a script", chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

// open goes to a path of the office, and returns the status of the answer.
func (b *browser) open(path string) int {
	b.t.Helper()
	return int(must(b, "opening "+path, chromedp.NavigateResponse(b.url+path)).Status)
}

// source returns the status and the HTML of a path, without showing it.
func (b *browser) source(path string) (int, string) {
	b.t.Helper()
	got := eval[struct {
		Status int    `json:"status"`
		HTML   string `json:"html"`
	}](b, `fetch(`+quote(b.url+path)+`, {headers: {Accept: "text/html"}}).then(async r => ({status: r.status, html: await r.text()}))`)
	return got.Status, got.HTML
}

// follow signs in by a link.
func (b *browser) follow(link string) {
	b.t.Helper()
	must(b, "opening a link", chromedp.Navigate(link))
	b.press("Sign in")
	b.until(`document.getElementById("sidebar")`)
}

// until waits for a script to be true, in this document or one that replaces it.
func (b *browser) until(script string) {
	b.t.Helper()
	poll := chromedp.Poll[bool]("document.readyState === 'complete' && !!("+script+")", chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(patience))
	for range 3 {
		if _, err := run(b, poll); err == nil {
			return
		} else if strings.Contains(err.Error(), "deadline") || strings.Contains(err.Error(), "timeout") {
			break
		}
	}
	require.FailNow(b.t, "waited in vain for "+script, b.text("body"))
}

// see waits for the page to show a text.
func (b *browser) see(text string) {
	b.t.Helper()
	b.until("document.body.innerText.includes(" + quote(text) + ")")
}

// live waits for the page's stream of updates to open.
func (b *browser) live() {
	b.t.Helper()
	b.until(`"connected" in document.body.dataset`)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return eval[string](b, "document.querySelector("+quote(selector)+").innerText")
}

// path returns where the browser is, below the office's URL.
func (b *browser) path() string { return strings.TrimPrefix(eval[string](b, "location.href"), b.url) }

// press clicks, with the mouse, the first button, link, label or fold with a
// text. An open dialog comes first, then the page, then the sidebar.
func (b *browser) press(text string) {
	b.t.Helper()
	find := `["dialog[open]", "main", "body"].flatMap(within => [...document.querySelectorAll(within + " :is(button, a, summary, label)")])
		.find(el => el.checkVisibility() && (el.getAttribute("aria-label") ?? el.innerText).trim().split("\n")[0] === ` + quote(text) + `)`
	b.until(find)
	at := eval[[2]float64](b, `(el => { document.querySelector(".toast")?.remove(); el.scrollIntoView({block: "center"}); const r = el.getClientRects()[0]; return [r.x + r.width/2, r.y + r.height/2] })(`+find+`)`)
	must(b, "pressing "+text, chromedp.MouseClickXY(at[0], at[1]))
}

// fill types into the field with a name, in place of what it holds. "\r" is Enter.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	field := `[...document.getElementsByName(` + quote(name) + `)].find(el => el.checkVisibility())`
	b.until(field)
	eval[bool](b, `(el => { el.focus(); el.value = ""; return true })(`+field+`)`)
	must(b, "typing in "+name, chromedp.KeyEvent(text))
}

// value returns what the field with a name holds.
func (b *browser) value(name string) string {
	return eval[string](b, `[...document.getElementsByName(`+quote(name)+`)].find(el => el.checkVisibility()).value`)
}

// screen is the size of a window.
type screen struct {
	name          string
	width, height int64
}

var wide, narrow = screen{"wide", 1280, 860}, screen{"narrow", 390, 800}

func (b *browser) look(s screen, scheme string) {
	b.t.Helper()
	must(b, "resizing", chromedp.EmulateViewport(s.width, s.height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	require.NoError(b.t, err)
}

// violations runs axe-core's rules, or only some.
func (b *browser) violations(only ...string) []string {
	b.t.Helper()
	return eval[[]string](b, `(only => axe.run({resultTypes: ["violations"], selectors: false, preload: false, ...only && {runOnly: only.split(",")}}))(`+quote(strings.Join(only, ","))+`)
	.then(r => r.violations.filter(v => ["serious", "critical"].includes(v.impact)).flatMap(v => v.nodes.map(n => v.id + ": " + n.html.slice(0, 200) + " " + n.failureSummary)))`)
}

// inspect holds the page to axe-core and to the window's width: narrow and dark
// for the rules that those bear on, then wide and light for all. It saves the
// page under a name if screenshots are wanted.
func (b *browser) inspect(name string) {
	b.t.Helper()
	axe, err := os.ReadFile(filepath.Join(b.home, "node_modules", "axe-core", "axe.min.js"))
	require.NoError(b.t, err)
	eval[bool](b, string(axe)+";true")
	check := func(s screen, scheme string, rules ...string) {
		b.t.Helper()
		b.look(s, scheme)
		assert.Empty(b.t, b.violations(rules...), "%s, %s", name, s.name)
		assert.LessOrEqual(b.t, eval[int64](b, "document.documentElement.scrollWidth"), s.width, "%s scrolls sideways", name)
	}
	check(narrow, "dark", "color-contrast", "link-in-text-block", "scrollable-region-focusable", "button-name", "link-name")
	check(wide, "light")
	if folder := os.Getenv("OFFICED_SCREENSHOTS"); folder != "" {
		for _, s := range []screen{narrow, wide} {
			for _, scheme := range []string{"dark", "light"} {
				b.look(s, scheme)
				image := must(b, "a screenshot", chromedp.FullScreenshot(100))
				require.NoError(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s.%s.%s.png", name, s.name, scheme)), image, 0o600))
			}
		}
	}
}
