package console_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/evalloop/evalloop/internal/testkit"
)

// browserTimeout only terminates a test that hangs.
const browserTimeout = 10 * time.Minute

type browserAction = chromedp.Action[chromedp.Void]

// browser is one tab of headless Chromium, which can resolve only 127.0.0.1.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findExecutable(t, "EVALLOOP_CHROMIUM", "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.WindowSize(1280, 800),
	})
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}

	ctx, cancel := context.WithTimeout(context.Background(), browserTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t: t, ctx: ctx}
}

func (b browser) runAction(action browserAction) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, action); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) evaluateScript[T any](script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatalf("evaluating %s: %v", script, err)
	}
	return value
}

func (b browser) getPageText() string { return b.evaluateScript[string]("document.body.innerText") }

func (b browser) getPageURL() string { return b.evaluateScript[string]("location.href") }

func (b browser) waitForText(text string) {
	b.t.Helper()
	testkit.WaitUntil(b.t, fmt.Sprintf("the page contains %q", text), func() bool {
		return strings.Contains(b.getPageText(), text)
	})
}

// loadPage runs an action that triggers a navigation, and asserts that the new page contains expectedTexts.
func (b browser) loadPage(action browserAction, expectedTexts ...string) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, action); err != nil {
		b.t.Fatal(err)
	}

	pageText := b.getPageText()
	// A backend can time out if the test machine is overloaded.
	if strings.Contains(pageText, "timed out after") {
		b.loadPage(chromedp.Reload(), expectedTexts...)
		return
	}
	for _, text := range expectedTexts {
		if !strings.Contains(pageText, text) {
			b.t.Fatalf("page %s does not contain %q:\n%s", b.getPageURL(), text, pageText)
		}
	}
}

// followLink presses Enter on the first link whose text starts with prefix.
func (b browser) followLink(prefix string, expectedTexts ...string) {
	b.t.Helper()
	script := fmt.Sprintf(`(link => (link?.focus(), !!link))([...document.links].find(a => a.textContent.trim().startsWith(%q)))`, prefix)
	if !b.evaluateScript[bool](script) {
		b.t.Fatalf("page %s has no link that starts with %q", b.getPageURL(), prefix)
	}
	b.loadPage(chromedp.KeyEvent(kb.Enter), expectedTexts...)
}

// typeText replaces the value of the input that matches selector.
func (b browser) typeText(selector, text string) {
	b.t.Helper()
	b.runAction(chromedp.Focus(chromedp.CSS(selector)))
	b.evaluateScript[bool]("(document.activeElement.select(), true)")
	b.runAction(chromedp.KeyEvent(text))
}

const listLayoutViolationsScript = `[
	document.documentElement.scrollWidth > innerWidth && "the page overflows horizontally",
	getComputedStyle(document.body).margin != "0px" && "the style sheet is not applied",
	document.querySelectorAll("h1").length != 1 && "the number of h1 elements is not 1",
	document.querySelector("[style], script:not([src]), style") && "an inline style or script violates the Content-Security-Policy",
	performance.getEntriesByType("resource").some(r => !r.name.startsWith(location.origin)) && "a resource is cross-origin",
	[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].some(f => !f.labels.length && !f.ariaLabel) &&
		"a form field has no label",
].filter(Boolean)`

// assertLayout validates the page at a mobile and a desktop width. If EVALLOOP_SCREENSHOTS is set to a directory, it
// saves screenshots there.
func (b browser) assertLayout(pageName string) {
	b.t.Helper()
	for _, width := range []int64{375, 1280} {
		b.runAction(chromedp.EmulateViewport(width, 800))
		if violations := b.evaluateScript[[]string](listLayoutViolationsScript); len(violations) > 0 {
			b.t.Errorf("page %s at width %d: %s", pageName, width, strings.Join(violations, "; "))
		}
		if dir := os.Getenv("EVALLOOP_SCREENSHOTS"); dir != "" {
			b.saveScreenshots(filepath.Join(dir, fmt.Sprintf("%s-%d", pageName, width)))
		}
	}
}

func (b browser) saveScreenshots(pathPrefix string) {
	for _, scheme := range []string{"dark", "light"} {
		b.setColorScheme(scheme)
		b.evaluateScript[bool]("(document.activeElement.blur(), true)")
		image := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
		if err := os.WriteFile(pathPrefix+"-"+scheme+".png", image, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}

func (b browser) setColorScheme(scheme string) {
	b.t.Helper()
	params := emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}
	b.runAction(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, emulation.SetEmulatedMedia, params)
		return err
	}))
}
