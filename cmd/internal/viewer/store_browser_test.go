package viewer

import (
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/agentrt-go/agentrt/memory/store"
)

func TestALearningStoreInChromium(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	source := filepath.Join(t.TempDir(), "support.db")
	d := openDesk(t, source, store.Options{})
	server := httptest.NewServer(d.viewer)
	t.Cleanup(server.Close)
	const text = "document.querySelector('main').innerText"
	// Each page is looked at in a wide window and in a phone's.
	look := func(name string) {
		b.do(chromedp.EmulateViewport(390, 800))
		b.look("store-" + name + "-narrow")
		b.do(chromedp.EmulateViewport(1280, 800))
		b.look("store-" + name)
	}

	// The open report follows the queue, the lessons and the verdict, once a process starts to learn.
	d.check(d.Outcome(t.Context(), d.talk("acme", "ann", "Refund the kettle that I bought last week.", "A refund needs the receipt.").ID, true))
	b.do(chromedp.Navigate(server.URL))
	b.expect(text, "Queued\n1 ")
	look("report-new")
	d.open(source, store.Options{Model: deskLearner})
	b.do(chromedp.WaitVisible(`//a[.="1 active"]`))
	b.expect(text, "Queued\n0 ")
	d.teach("acme", "bo", "Refund my toaster. "+markup, "Never refund without the receipt or the card. "+markup)
	d.teach("acme", "cy", "Where is my parcel?", "A parcel takes a week, so look up the date first.")
	d.serve("acme", 130)
	b.do(chromedp.WaitVisible("#verdict .verdicts .good"), chromedp.WaitVisible("#verdict polyline"))
	b.expect(text, "memory is better than no-memory")
	look("report")

	// From a search to the turn that a lesson cites.
	b.follow(chromedp.KeyEvent("/" + kb.Backspace + "receipt" + kb.Enter)) // the driver types the slash even when the page takes the key
	b.expect("document.querySelector('.entries mark').textContent", "receipt")
	look("search")
	b.follow(chromedp.Click(".entries a"))
	b.expect(text, "learnt in place of insight-0001")
	look("lesson")
	b.follow(chromedp.Click("#evidence .entries a"))
	b.expect("document.querySelector(':target').innerText", "The policy says")
	look("conversation")

	// An erasure reaches the page that is open.
	_, err := d.Erase(t.Context(), "acme", "bo")
	d.check(err)
	b.do(chromedp.WaitVisible(`//h1[.="Erased"]`))
	b.expect("/toaster|receipt/.test(document.documentElement.outerHTML)", "false")
	b.follow(chromedp.Click(".card a"))
	look("conversations")

	d.teach("globex", "", "Where is my parcel?", "A parcel takes a day.")
	b.follow(chromedp.Click(".brand"))
	b.expect(text, "Tenant globex")
	look("tenants")
}
