package viewer

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder to save a picture of every view in")

// A browser fails its test at the first action that fails.
type browser struct {
	*testing.T
	ctx context.Context
}

// newBrowser starts Chromium, and fails the test in the end if any page wrote to the console.
func newBrowser(t *testing.T) browser {
	testenv.Full(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	console := chromedp.Console(ctx)
	t.Cleanup(func() {
		const last = "the end"
		b.eval(fmt.Sprintf("console.log(%q), ''", last))
		for m, err := range console {
			if err != nil {
				t.Fatal(err)
			} else if m.Text == last {
				return
			} else if !strings.Contains(m.Text, "ERR_CONNECTION_REFUSED") { // a test has stopped its viewer
				t.Errorf("the console has: %s", m)
			}
		}
	})
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
}

// follow does something that loads a page, and waits until its script has run.
func (b browser) follow(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	if _, err := chromedp.RunResponse(b.ctx, action); err != nil {
		b.Fatal(err)
	}
}

func (b browser) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String(("+expression+"))"))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b browser) expect(expression, want string) {
	b.Helper()
	if got := b.eval(expression); !strings.Contains(got, want) {
		b.Fatalf("at %s, %s is %q, want %q", b.eval("location"), expression, got, want)
	}
}

// await waits until an expression has the wanted text, across any loads of the page.
func (b browser) await(expression, want string) {
	b.Helper()
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		if got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String(("+expression+"))")); err == nil && strings.Contains(got, want) {
			return
		}
	}
	b.expect(expression, want)
}

// click follows the first link of the page that has a text.
func (b browser) click(text string) {
	b.Helper()
	b.follow(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("[...document.links].find((a) => a.innerText.includes(%q)).click()", text)))
}

// back returns to the last page, and waits until it is shown. The driver's selectors do not work on that page.
func (b browser) back() {
	b.Helper()
	here := b.eval("location")
	b.eval("setTimeout(() => history.back())")
	b.await(fmt.Sprintf("location != %q && document.readyState", here), "complete")
}

// inView is an expression that tells whether the reader can see the start of an element.
func inView(selector string) string {
	return fmt.Sprintf(`((e) => { const r = e.getClientRects()[0]; return e.contains(document.elementFromPoint(r.left + 4, r.top + 8)) })(document.querySelector(%q))`, selector)
}

// look checks that the page has its pictures, and fits the window and a phone's. Drawing is most of these
// tests' cost, so it tries the dark scheme only when it takes screenshots.
func (b browser) look(name string) {
	b.Helper()
	fits := func(view string) {
		b.Helper()
		if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
			b.Errorf("%s is wider than a window of %s pixels", name, b.eval("innerWidth"))
		}
		if *screenshots == "" {
			return
		}
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshots, name+"-"+view+".png"), picture, 0o644)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	fits("light")
	if *screenshots != "" {
		b.prefer("dark")
		fits("dark")
		b.prefer("light")
	}
	b.do(chromedp.EmulateViewport(390, 800))
	fits("narrow")
	b.do(chromedp.EmulateViewport(1280, 800))
	b.expect("[...document.images].every((image) => image.naturalWidth > 0)", "true")
}

// prefer sets the system's colour scheme.
func (b browser) prefer(scheme string) {
	b.Helper()
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.Fatal(err)
	}
}

// serve returns the address of a viewer of some folders.
func (b browser) serve(dirs ...string) string {
	server := httptest.NewServer(open(b.T, dirs...))
	b.Cleanup(server.Close)
	b.Cleanup(func() { b.do(chromedp.Navigate("about:blank")) })
	return server.URL
}

const (
	heading  = "document.querySelector('h1').textContent"
	pageText = "document.body.innerText"
)

// The tests share one browser and one replay of the demo, which are most of their cost.
func TestInChromium(t *testing.T) {
	t.Parallel()
	shared := newBrowser(t)
	demo, made := replayDemo(t), fixture(t)
	for _, test := range []struct {
		name string
		run  func(browser, string)
		dir  string
	}{
		{"keys", browseByKeys, made},
		{"filters", useFilters, made},
		{"place", keepThePlace, demo},
		{"lesson", followALesson, demo},
		{"practice", readAPracticeTask, demo},
		{"search", searchTheDemo, demo},
		{"report", saveAReport, demo},
		{"store", watchAStoreLearn, demo},
		{"long text", readALongText, t.TempDir()},
		{"budget", watchARunStop, filepath.Join(t.TempDir(), "trial-run")},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(shared.ctx, 90*time.Second)
			t.Cleanup(cancel)
			test.run(browser{t, ctx}, test.dir)
		})
	}
}
