package console_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/evalloop/evalloop/internal/demo"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
)

// startDemo returns the console URL that the demo prints.
func startDemo(t *testing.T) string {
	reader, writer := io.Pipe()
	done := make(chan error)
	go func() {
		err := demo.Run(t.Context(), demo.Options{Out: writer, Log: testkit.NewLogger(t), EphemeralPorts: true})
		writer.Close()
		done <- err
	}()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})

	for scanner := bufio.NewScanner(reader); scanner.Scan(); {
		if url, found := strings.CutPrefix(strings.TrimSpace(scanner.Text()), "Open "); found {
			go func() { _, _ = io.Copy(io.Discard, reader) }()
			return url
		}
	}
	t.Fatal("the demo's output has no console URL")
	return ""
}

func TestBrowser_DemoPagesAreNavigableByKeyboard(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	b.loadPage(chromedp.Navigate(startDemo(t)), "Live models", "simulated/swift", "simulated/sage")

	// Each step starts on the page where the previous step ended.
	verifyLivePage(b)
	verifyRoutersPage(b)
	verifyScorecardPages(b)
	verifyGatePages(b)
	verifyRunPages(b)
	verifySQLPage(b)
}

func verifyLivePage(b browser) {
	const countLongLines = `[...document.querySelectorAll(".line")].filter(path => path.getTotalLength() > 90).length`
	if lineCount := b.evaluateScript[int](countLongLines); lineCount < 8 {
		b.t.Errorf("%d lines span the charts, expected at least 8: four models in two charts", lineCount)
	}

	b.runAction(chromedp.KeyEvent(kb.Tab + kb.Enter + kb.Tab))
	if focused := b.evaluateScript[string]("document.activeElement.textContent"); focused != "1h" {
		b.t.Errorf("focused element after the skip link = %q, expected %q", focused, "1h")
	}

	const getBackground = "getComputedStyle(document.body).backgroundColor"
	b.setColorScheme("dark")
	darkBackground := b.evaluateScript[string](getBackground)
	b.setColorScheme("light")
	if b.evaluateScript[string](getBackground) == darkBackground {
		b.t.Errorf("the light and dark colour schemes have the same background, %s", darkBackground)
	}

	b.assertLayout("live")
	b.followLink("24h", "Live models")
	b.followLink("simulated/scribe", "Only simulated/scribe")
	b.followLink("Pin", "up to", "Only simulated/scribe")
}

func verifyRoutersPage(b browser) {
	b.followLink("Routers", "Breakers", "Spend today", "of $2.00")
	b.followLink("reliable", "Ordered by availability success_rate", "probes")
	b.followLink("support", "Ordered by support pass_rate", "simulated-support@5")
	b.assertLayout("routers")
}

func verifyScorecardPages(b browser) {
	b.followLink("Scorecards", "lodestone-live")
	b.assertLayout("scorecards")
	b.followLink("simulated-support", "Bars are 95% confidence intervals", "Quality against cost")
	b.followLink("History", "v1", "v6")
	b.followLink("v5", "production")
	b.assertLayout("leaderboard")
	b.followLink("History")
	b.followLink("v6")
	b.followLink("History")
	b.assertLayout("history")
	b.followLink("Cases", "1–50 of 480")
	b.assertLayout("cases")
	b.followLink("Next", "51–100 of 480")
}

func verifyGatePages(b browser) {
	b.followLink("Compare with", "Regressed", "refund-01")
	b.assertLayout("diff")
	b.typeText("input[name=q]", "REFUND-02")
	b.loadPage(chromedp.KeyEvent(kb.Enter), "Regressed", "refund-02")
	if rowCount := b.evaluateScript[int](`document.querySelectorAll("#cases tbody tr").length`); rowCount != 1 {
		b.t.Errorf("the search matched %d cases, expected 1", rowCount)
	}

	b.followLink("simulated-support@6", "v6")
	b.followLink("Decisions", "regressed")
	b.assertLayout("decisions")
	b.followLink("dc_", "The gate blocked", "refund-01")
	b.assertLayout("decision")
	b.followLink("production", "Every move", "first", "passed")
	b.assertLayout("label")
	b.followLink("Labels", "simulated-support@production")
	b.assertLayout("labels")
	b.followLink("Compare", "Latest change")
	b.assertLayout("compare")
	b.followLink("Unmeasured", "simulated/steady")
	b.assertLayout("unmeasured")
}

func verifyRunPages(b browser) {
	b.followLink("Runs", "succeeded", "18 of 18", "nightly-triage")
	b.assertLayout("runs")
	b.followLink("simulated-triage@2", "tickets@1", "double-charge")
	b.assertLayout("run")
	b.followLink("Schedules", "0 3 * * *", "started")
	b.assertLayout("schedules")
	b.followLink("Releases", "Help desk 2.4", "blocked")
	b.assertLayout("releases")
	b.followLink("Saved views", "task support")
	b.assertLayout("views")
	b.followLink("Support this week", "simulated/sage")
	b.assertLayout("view")

	b.followLink("Claims", "refund queue")
	testkit.WaitUntil(b.t, "the claim's status is regressed", func() bool {
		b.loadPage(chromedp.Reload())
		return strings.Contains(b.getPageText(), "regressed")
	})
	b.assertLayout("claims")
	b.followLink("See what changed", "broken-on-arrival")
	b.followLink("double-charge", "I was charged twice", "invoice")
	b.assertLayout("case")
}

func verifySQLPage(b browser) {
	b.followLink("SQL")
	b.typeText("textarea", "select 6*7 as n")
	b.loadPage(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)), "1 row", "42")
	b.followLink("Today's metrics", "success_rate", "simulated/sage")
	b.assertLayout("sql")
}

func TestBrowser_SignInCreatesSessionAndSignOutEndsIt(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	secrets, withTokens := createTokens(t, "default admin", "default analyst")
	admin := startAllServices(t, withTokens).withToken(secrets["default admin"])
	admin.pushCases("private-eval", newTrial(injectionPayload, injectionPayload, scorecard.Pass))

	b.loadPage(chromedp.Navigate(admin.url+buildPath("cases", "ref", "private-eval")), "Sign in")
	b.assertLayout("sign-in")
	b.typeText("#token", "wrong"+kb.Enter)
	b.waitForText("invalid or revoked")
	b.typeText("#token", secrets["default analyst"])
	b.loadPage(chromedp.KeyEvent(kb.Enter), "private-eval", "the-analyst", injectionPayload)
	scriptVisible := b.evaluateScript[string]("document.cookie + location.href + document.documentElement.outerHTML")
	if strings.Contains(scriptVisible, secrets["default analyst"]) {
		t.Error("the token is readable by scripts, in a cookie, the URL or the DOM")
	}
	b.assertLayout("injection")
	b.followLink("Routers", "lab/only")

	// A cross-site navigation has no session cookie, so it needs a confirmation click.
	b.loadPage(chromedp.Navigate(`data:text/html,<a href="` + admin.url + buildPath("labels") + `">Shared</a>`))
	b.followLink("Shared", "Signed in already?")
	b.followLink("Continue", "No labels yet")
	b.followLink("Live models", "No attempts in this time range")
	b.assertLayout("empty")

	// Auto-refresh displays new data without a navigation.
	admin.postAttempt("lab/new-model")
	b.waitForText("lab/new-model")

	b.runAction(chromedp.Focus("#sign-out"))
	b.loadPage(chromedp.KeyEvent(kb.Enter), "Sign in")
	b.loadPage(chromedp.Navigate(admin.url+buildPath("scorecards")), "Sign in")
}
