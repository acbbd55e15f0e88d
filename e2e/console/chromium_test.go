package console

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/remit-pdp/remit/internal/testkit/nodetest"
)

// chromium is the one browser that all tests share, each with tabs and cookies of its own. TestMain stops it.
var chromium struct {
	sync.Mutex
	browser context.Context
	stop    func()
}

func stopChromium() {
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(t *testing.T) context.Context {
	chromium.Lock()
	defer chromium.Unlock()
	if chromium.browser != nil {
		return chromium.browser
	}
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("this test needs Chromium: %v", err)
	}
	if err != nil {
		t.Skipf("this test needs Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	browser, stopBrowser := chromedp.NewContext(allocator)
	chromium.stop = func() {
		stopBrowser()
		stopAllocator()
	}
	ok(t, chromedp.Do(browser))
	chromium.browser = browser
	return browser
}

// startDeskWithProvider starts npm's oidc-provider, and a server that maps its groups.
func startDeskWithProvider(t *testing.T, args ...string) *desk {
	node := nodetest.Script(t, string(must(os.ReadFile("testdata/provider.mjs"))))
	var complaints strings.Builder
	node.Stderr = &complaints
	input := must(node.StdinPipe())
	output := bufio.NewScanner(must(node.StdoutPipe()))
	ok(t, node.Start())
	t.Cleanup(func() {
		_ = node.Wait()
		if t.Failed() {
			t.Logf("the provider wrote:\n%s", &complaints)
		}
	})
	output.Scan()
	config := deskConfig(t, "", "--oidc-issuer", output.Text(), "--oidc-client-id", "console", "--oidc-scope", "groups",
		"--oidc-roles-claim", "groups", "--oidc-role", "sre=operator;sre=auditor",
		"--oidc-tenants-claim", "groups", "--oidc-tenant", "acme-staff=acme;globex-staff=globex")
	config.Env = []string{"REMIT_OIDC_CLIENT_SECRET=the console's secret"}
	config.Args = append(config.Args, args...)
	d := startDesk(t, config)
	public := d.HTTP
	if at := slices.Index(args, "--public-url"); at >= 0 {
		public = args[at+1]
	}
	fmt.Fprintln(input, public+"/console/callback")
	for output.Scan() && output.Text() != "ready" {
	}
	return d
}

// tab is one person's browser, with cookies of its own.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab fails its test if a page throws or breaks the Content-Security-Policy.
func newTab(t *testing.T, browser context.Context) *tab {
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	ok(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err == nil && (message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy")) {
				t.Errorf("the browser says: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-heard
	})
	return &tab{t, ctx}
}

// in is the same tab for a subtest.
func (b tab) in(t *testing.T) *tab {
	b.t = t
	return &b
}

func get[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	ok(b.t, err)
	return value
}

func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	return get(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

func (b *tab) open(url string) {
	b.t.Helper()
	get(b, chromedp.Navigate(url))
}

func (b *tab) has(selector string) bool {
	b.t.Helper()
	return eval[bool](b, `document.querySelector(%q) !== null`, selector)
}

// text is what a reader sees in an element.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, `document.querySelector(%q)?.innerText ?? "no such element in: " + document.body.innerText`, selector)
}

func (b *tab) fill(selector, value string) {
	b.t.Helper()
	eval[string](b, `document.querySelector(%q).value = %q`, selector, value)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	if !b.has(selector) {
		b.t.Fatalf("no %s in:\n%s", selector, b.text("body"))
	}
	get(b, chromedp.Click(chromedp.CSS(selector)))
}

// leave waits for the page that an act leads to, past any that only send the browser on.
func (b *tab) leave(act func()) {
	b.t.Helper()
	eval[bool](b, `window.left = true`)
	act()
	const arrived = `!window.left && document.readyState === "complete" &&
		!document.title.startsWith("Confirm that") && !document.querySelector("noscript")`
	eventually(b.t, "the next page", func() bool {
		there, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](arrived)) // It fails between pages.
		return there
	})
}

func (b *tab) follow(selector string) {
	b.t.Helper()
	b.leave(func() { b.click(selector) })
}

// prove answers the provider's form. An empty code is no second factor.
func (b *tab) prove(login, code string) {
	b.t.Helper()
	b.fill("#provider [name=login]", login)
	b.fill("#provider [name=code]", code)
	b.follow("#provider button")
}

func (b *tab) signIn(url, login string) *tab {
	b.t.Helper()
	b.open(url)
	b.follow(".gate a.button")
	b.prove(login, "")
	holds(b.t, b.text(".me"), login)
	return b
}
