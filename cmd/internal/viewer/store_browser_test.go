package viewer

import (
	"net/http/httptest"
	"path/filepath"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

func watchAStoreLearn(b browser, demo string) {
	t, source := b.T, filepath.Join(b.TempDir(), "support.db")
	d := openTeam(t, source, store.Options{})
	server := httptest.NewServer(d.viewer)
	t.Cleanup(server.Close)
	t.Cleanup(func() { b.do(chromedp.Navigate("about:blank")) })

	// The open report follows the queue, the lessons and the verdict, once a process starts to learn.
	d.check(d.Outcome(t.Context(), d.talk("acme", "ann", "Refund the kettle that I bought last week.", "A refund needs the receipt.").ID, true))
	b.do(chromedp.Navigate(server.URL))
	b.expect(pageText, "Queued\n1 ")
	b.look("store-report-new")
	d.open(source, store.Options{Model: deskLearner})
	b.await(pageText, "1 active")
	b.expect(pageText, "Queued\n0 ")
	d.teach("acme", "bo", "Refund my toaster. "+markup, "Never refund without the receipt or the card. "+markup)
	d.teach("acme", "cy", "Where is my parcel?", "A parcel takes a week, so look up the date first.")
	d.serve("acme", 60)
	b.await(pageText, "memory is better than no-memory")
	b.expect("document.querySelector('#verdict polyline').getBoundingClientRect().width > 600", "true")
	b.look("store-report")

	// From a search to the turn that a lesson cites.
	b.follow(chromedp.KeyEvent("/" + kb.Backspace + "receipt" + kb.Enter)) // the driver types the slash even when the page takes the key
	b.expect("document.querySelector('.entries mark').textContent", "receipt")
	b.look("store-search")
	b.follow(chromedp.Click(".entries a"))
	b.expect(pageText, "learnt in place of insight-0001")
	b.look("store-lesson")
	b.follow(chromedp.Click("#evidence .entries a"))
	b.expect("document.querySelector(':target').innerText", "The policy says")
	b.look("store-conversation")

	// An erasure reaches the page that is open.
	_, err := d.Erase(t.Context(), "acme", "bo")
	d.check(err)
	b.await(heading, "Erased")
	b.expect("/toaster|receipt/.test(document.documentElement.outerHTML)", "false")
	b.follow(chromedp.Click(".card a"))
	b.look("store-conversations")

	// A second tenant has the demo's memory, which a real model wrote.
	memories, err := filepath.Glob(filepath.Join(demo, "memories", "*", "wikitrace*"))
	d.check(err)
	m, err := memory.Open(memories[0])
	d.check(err)
	_, err = d.Seed(t.Context(), "demo", m)
	d.check(err)
	b.follow(chromedp.Click(".brand"))
	b.look("store-tenants")
	b.click("Tenant demo")
	b.click("Lessons")
	b.look("store-lessons")
	b.follow(chromedp.Click(".entries a"))
	b.follow(chromedp.Click("#evidence .entries a"))
	b.expect(inView(":target"), "true")
	b.look("store-demo-conversation")
}
