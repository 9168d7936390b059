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
	"github.com/chromedp/chromedp/kb"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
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
			}
			t.Errorf("the console has: %s", m)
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

// look checks that the page fits the window and has its pictures, in light and dark.
func (b browser) look(name string) {
	b.Helper()
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.Fatal(err)
		}
		backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err == nil {
				err = os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o644)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	if len(backgrounds) != 2 {
		b.Errorf("%s looks the same in light and dark", name)
	}
	b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
	b.expect("[...document.images].every((image) => image.naturalWidth > 0)", "true")
}

func TestInChromium(t *testing.T) {
	dir := fixture(t)
	h := open(t, dir)
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	b := newBrowser(t)
	const heading = "document.querySelector('h1').textContent"

	// From the verdict to the raw turn behind a lesson, by keyboard where there is a key.
	b.do(chromedp.Navigate(server.URL))
	b.expect("document.body.innerText", "wikitrace is better than no-memory")
	b.expect("document.images.length", "5")
	b.look("overview")
	b.follow(chromedp.KeyEvent("j" + kb.Enter))
	b.look("grid")
	b.follow(chromedp.Click(`.tabs a[href*="show=gains"]`))
	b.follow(chromedp.KeyEvent("jjjk" + kb.Enter))
	b.expect(heading, "task-001")
	b.follow(chromedp.KeyEvent("p"))
	b.expect(heading, "task-000")
	b.look("compare")
	b.do(chromedp.KeyEvent("d"))
	b.expect("document.activeElement.innerText", "clean mug 1 with sinkbasin 1")
	b.do(chromedp.Click("#right-advice summary"), chromedp.Click(".fold summary"), chromedp.Click("#left-arms summary"), chromedp.KeyEvent("?"))
	b.look("compare-opened")
	b.follow(chromedp.Click("#right-advice li a"))
	b.look("lesson")
	b.follow(chromedp.KeyEvent("j" + kb.Enter))
	b.look("episode")
	b.follow(chromedp.KeyEvent("u"))
	b.look("memory")
	b.follow(chromedp.KeyEvent("/" + kb.Backspace + "knife crockery" + kb.Enter)) // the driver types the slash even when the page takes the key
	b.look("search")
	b.follow(chromedp.KeyEvent("jj" + kb.Enter))
	b.expect("document.querySelector(':target').innerText", "a knife 2")

	practice := server.URL + linkTo(t, get(t, h, "/"), "daedalus")
	b.do(chromedp.Navigate(practice + "?show=tasks"))
	b.look("practice")
	b.follow(chromedp.KeyEvent("j" + kb.Enter))
	b.look("attempts")
	b.do(chromedp.Navigate(server.URL + "/compare?task=task-013&show=errors"))
	b.look("error")

	// A live page shows a new result by itself.
	b.do(chromedp.Navigate(server.URL+"/tasks?q=task-023"), chromedp.WaitVisible("a.mark.waiting"), chromedp.KeyEvent("j"))
	trials, err := results.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range trials {
		if trial.Arm == "daedalus" && trial.Trial == 2 {
			testruns.Append(t, filepath.Join(trial.Dir, "results.jsonl"), results.Row{Task: "task-023", Result: results.Result{Status: results.StatusOK, Success: true}})
		}
	}
	b.do(chromedp.WaitVisible("a.mark.passed"))
	b.expect("document.activeElement.innerText", "task-023")

	// The report works as a file, and asks for nothing else.
	report := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(report, []byte(get(t, h, "/report.html")), 0o644); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + report))
	b.expect("document.images.length + ' ' + performance.getEntriesByType('resource').length", "5 0")
	b.look("report")

	b.do(chromedp.EmulateViewport(420, 800))
	for _, name := range []string{"", "tasks", "example"} {
		b.do(chromedp.Navigate(server.URL + "/" + name))
		b.look("narrow-" + name)
	}
}
