package viewer

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/memory"
)

// browseByKeys goes from the verdict to the raw turn behind a lesson, by keyboard where there is a key.
func browseByKeys(b browser, dir string) {
	url := b.serve(dir)
	b.do(chromedp.Navigate(url))
	b.expect(pageText, "wikitrace is better than no-memory")
	b.expect("document.images.length", "5")
	b.prefer("dark")
	b.expect("getComputedStyle(document.body).backgroundColor", "rgb(15, 18, 23)")
	b.prefer("light")
	b.eval("document.querySelectorAll('.terms').forEach((terms) => terms.open = true)")
	for _, term := range []string{"Score", "pass^k", "pass@k", "Descent", "Ratio", "Detectable"} {
		b.expect("[...document.querySelectorAll('.terms dt')].map((term) => term.innerText)", term)
	}
	b.look("overview-explained")
	b.follow(chromedp.KeyEvent("j" + kb.Enter))
	b.do(chromedp.Click("#counts summary"))
	b.expect(pageText, "not started")
	b.look("grid")
	b.click("Gains")
	b.follow(chromedp.KeyEvent("jjjk" + kb.Enter))
	b.expect(heading, "task-001")
	b.follow(chromedp.KeyEvent("p"))
	b.expect(heading, "task-000")
	b.do(chromedp.KeyEvent("d"))
	b.expect("document.activeElement.innerText", "clean mug 1 with sinkbasin 1")
	b.do(chromedp.Click("#right-advice summary"), chromedp.Click(".fold summary"), chromedp.Click("#left-arms summary"), chromedp.KeyEvent("?"))
	b.look("compare-opened")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.expect("document.querySelector('.menu[open], :popover-open')", "null")
	b.follow(chromedp.Click("#right-advice li a"))
	b.follow(chromedp.KeyEvent("j" + kb.Enter))
	b.expect(heading, "step-0000")
	b.follow(chromedp.KeyEvent("u"))
	b.expect(heading, "Memory wikitrace")

	for _, page := range []string{"/", "/tasks", "/compare?task=task-013&show=errors", "/search"} {
		b.do(chromedp.Navigate(url+page), chromedp.KeyEvent("/"))
		b.expect("document.activeElement.type + document.activeElement.checkVisibility()", "searchtrue")
		b.do(chromedp.KeyEvent(kb.Escape))
		b.expect("document.activeElement.tagName", "BODY")
	}
}

// useFilters checks that the grid's fields agree with its rows.
func useFilters(b browser, dir string) {
	const state = "[document.querySelector('select').value, document.querySelector('main input[type=search]').value, document.querySelectorAll('tbody tr').length] + ';'"
	b.do(chromedp.Navigate(b.serve(dir) + "/tasks"))
	b.do(chromedp.Focus("select"))
	b.follow(chromedp.KeyEvent("d"))
	b.click("Gains")
	b.expect(state, "daedalus,,3;")
	b.follow(chromedp.SendKeys("main input[type=search]", "001"+kb.Enter))
	b.expect(state, "daedalus,001,1;")
	b.back()
	b.await(state, "daedalus,,3;")
	b.eval("document.querySelector('main input[type=search]').value = 'task-02'")
	b.click("All")
	b.expect(state, "daedalus,task-02,4;")
}

// keepThePlace checks a reload, going back, and the j key after scrolling.
func keepThePlace(b browser, dir string) {
	const place = "[scrollY, document.querySelector('#right-advice').open, document.querySelectorAll('.expanded').length] + ';'"
	b.do(chromedp.Navigate(b.serve(dir) + demoDescent))
	b.do(chromedp.Click("#right-advice summary"), chromedp.Click(".descent .expand"))
	b.expect("document.querySelector('.goal + .expand')", "null") // it is short
	b.eval("scrollTo(0, 1500)")
	b.expect(place, "1500,true,1;")
	b.follow(chromedp.Reload())
	b.await(place, "1500,true,1;")
	b.click("step-0002, turns 1 to 4")
	b.back()
	b.await(place, "1500,true,1;")

	b.eval("document.querySelectorAll('.pair pre:not(.expanded) + .expand').forEach((button) => button.click())")
	b.eval("document.getElementById('row-1').focus(), document.getElementById('difference').scrollIntoView(), scrollBy(0, 40)")
	b.do(chromedp.KeyEvent("j"))
	b.expect("document.activeElement.id", "difference")
}

func saveAReport(b browser, dir string) {
	b.do(chromedp.Navigate(b.serve(dir)))
	b.look("overview")
	saved, today := request(open(b.T, dir), "/report.html"), time.Now().UTC().Format("2006-")
	if name := saved.Header().Get("Content-Disposition"); !strings.Contains(name, "filename=house-"+today) {
		b.Errorf("the report is saved as %q", name)
	}
	file := filepath.Join(b.TempDir(), "report.html")
	if err := os.WriteFile(file, saved.Body.Bytes(), 0o644); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + file))
	b.expect("document.title + "+pageText, "house: Did the memory help?")
	b.expect(pageText, "Run house · latest result "+today)
	b.expect("(document.images.length > 0) + ' ' + performance.getEntriesByType('resource').length", "true 0")
	b.look("report")
}

// watchARunStop keeps a page open while a run goes, reaches its budget, and then while the viewer is restarted.
func watchARunStop(b browser, dir string) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		b.Fatal(err)
	}
	// The first episode ends at once. The second waits for the test, and then spends until it is stopped.
	proceed, ended := make(chan struct{}), make(chan error, 1)
	calls := 0
	model := agent.ModelFunc(func(ctx context.Context, _ agent.Request) (agent.Response, error) {
		reply := agenttest.Call("list", map[string]string{"records": "purchases"})
		if calls++; calls == 1 {
			reply = agenttest.Call("done", nil)
		} else if calls == 3 {
			select {
			case <-proceed:
			case <-ctx.Done():
			}
		}
		reply.Cost = new(0.1)
		return reply, ctx.Err()
	})
	rt := houseRuntime(b.T, harness.Connection{Model: model, Hosted: true, Billed: true})
	go func() {
		_, err := rt.Run(b.Context(), harness.Experiment{Out: dir, Budget: new(0.65), Concurrency: 1, Comparisons: []harness.Comparison{{
			Env: "ops", Suite: "house-test", Limit: 3, Models: map[string]harness.Model{"agent": harness.NewModel("scripted", "")}, Arms: []harness.Arm{{Method: "no-memory"}},
		}}})
		ended <- err
	}()
	start := func(address string) (*http.Server, string) {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			b.Fatal(err)
		}
		server := &http.Server{Handler: open(b.T, dir)}
		go func() { _ = server.Serve(listener) }() // it ends when it is closed
		b.Cleanup(func() { server.Close() })
		return server, listener.Addr().String()
	}
	server, address := start("127.0.0.1:0")
	const marks = "[...document.querySelectorAll('a.mark')].map((mark) => mark.classList[1])"
	b.do(chromedp.Navigate("http://" + address))
	b.await(pageText, "is going, with 1 of 3 episodes finished")
	b.await(pageText, "See each task")
	b.click("See each task")
	b.await(marks, "failed,running,waiting")
	b.look("going")
	b.do(chromedp.KeyEvent("jj"))
	close(proceed)
	if err := <-ended; !errors.Is(err, memory.ErrBudget) {
		b.Fatalf("the run ended with %v", err)
	}
	const why = "Run trial-run stopped at its budget, with 1 of 3 episodes finished. To resume it, repeat the agentrt run command with a larger --budget."
	b.await(marks, "failed,stopped,waiting")
	b.expect(pageText, why)
	b.follow(chromedp.KeyEvent(kb.Enter)) // the second task is still focused
	b.expect(pageText, why)
	b.expect(pageText, "cut short")
	b.look("stopped-episode")
	b.do(chromedp.Navigate("http://" + address))
	b.expect(pageText, why)
	b.expect(pageText+".includes('still going')", "false")

	server.Close()
	b.await(pageText, "The viewer does not answer")
	b.look("stopped")
	saveMemory(b.T, dir, "wikitrace")
	start(address)
	b.await(pageText, "Memories")
	b.await(pageText+".includes('does not answer')", "false")
	b.do(chromedp.Navigate("about:blank"))
}
