package viewer

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/cmd/internal/storetext"
	"github.com/agentrt-go/agentrt/internal/test/testpostgres"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

const password = "hunter2"

func onBothDatabases(t *testing.T, test func(*team)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(openTeam(t, filepath.Join(t.TempDir(), "team.db"), store.Options{})) })
	t.Run("postgres", func(t *testing.T) {
		address, err := url.Parse(testpostgres.Schema(t))
		if err != nil {
			t.Fatal(err)
		}
		if _, has := address.User.Password(); !has {
			address.User = url.UserPassword(address.User.Username(), password)
		}
		test(openTeam(t, address.String(), store.Options{}))
	})
}

// crawl returns every page that links lead to from start, by address, without leaving for the overview.
func crawl(t *testing.T, h http.Handler, start string) map[string]string {
	pages, links := map[string]string{}, regexp.MustCompile(`href="(/store/[^"]*)"`)
	var visit func(url string) string
	visit = func(url string) string {
		if pages[url] == "" {
			pages[url] = get(t, h, url)
			for _, m := range links.FindAllStringSubmatch(pages[url], -1) {
				to, place, _ := strings.Cut(html.UnescapeString(m[1]), "#")
				if target := visit(to); place != "" && !strings.Contains(target, `id="`+place+`"`) {
					t.Errorf("%s links to %s, which has no such place", url, m[0])
				}
			}
		}
		return pages[url]
	}
	visit(start)
	return pages
}

func wantNowhere(t *testing.T, pages map[string]string, texts ...string) {
	t.Helper()
	for url, page := range pages {
		for _, text := range texts {
			if strings.Contains(page, text) {
				t.Errorf("%s has %q", url, text)
			}
		}
	}
}

func wantStatus(t *testing.T, h http.Handler, status int, urls ...string) {
	t.Helper()
	for _, url := range urls {
		if w := request(h, url); w.Code != status {
			t.Errorf("%s: status %d, want %d", url, w.Code, status)
		}
	}
}

func TestAStoresTenantsStayApartAndTextStaysText(t *testing.T) {
	onBothDatabases(t, func(d *team) {
		t, h := d.T, d.viewer
		get(t, h, "/", "It is empty")
		acme := d.teach("acme", "ann", "Refund the kettle.", "Refunds need a receipt.")
		if to := request(h, "/").Header().Get("Location"); to != "/store/1?tenant=acme" {
			t.Errorf("with one tenant, the overview leads to %q", to)
		}
		d.teach(oddTenant, "bo"+markup, "Track the parcel. "+markup, "Parcels take a week. "+markup)
		overview := get(t, h, "/", "1 conversation · 1 active lesson")
		first, second := crawl(t, h, linkTo(t, overview, "Tenant acme")), crawl(t, h, linkTo(t, overview, "Tenant ../a b"))
		wantNowhere(t, first, "arcel", password)
		wantNowhere(t, second, "kettle", "receipt", "acme", "<img src=x", password)
		for url, page := range first {
			if !strings.Contains(page, "Tenant <b>acme</b>") {
				t.Errorf("%s does not name its tenant", url)
			}
		}
		other := "?tenant=" + url.QueryEscape(oddTenant)
		get(t, h, "/store/1/lessons"+other+"&q=receipt", "0 results")
		get(t, h, "/store/1/conversation/step-0001"+other, "Track the parcel. &lt;img")
		wantStatus(t, h, http.StatusNotFound, "/store/1/conversation/"+acme.ID+other, "/store/1/conversations"+other+"&before="+acme.ID,
			"/store/1", "/store/1?tenant=none", "/store/2?tenant=acme", "/store/1/lesson/insight-0002?tenant=acme", "/store/1/conversations?tenant=acme&arm=other",
			"/store/1/conversations?tenant=acme&lesson=../../2", "/store/1/conversations?tenant=acme&lesson=insight-0002", "/store/1/lessons?tenant=acme&state=other")

		only := d.view(Store{Store: d.Store, Tenant: "acme"})
		wantStatus(t, only, http.StatusNotFound, "/store/1"+other)
		wantStatus(t, only, http.StatusFound, "/")
		get(t, only, "/search?q=parcels", "Nothing matches")
	})
}

func TestAStoresLessonHasItsEvidenceHistoryAndState(t *testing.T) {
	onBothDatabases(t, func(d *team) {
		t, h := d.T, d.viewer
		first := d.teach("acme", "ann", "Refund the kettle.", "Always refund in cash.")
		d.teach("acme", "bo", "Refund the toaster.", "Never refund in cash.")
		last := d.teach("acme", "cy", "Where is my parcel?", "Parcels take a week. See turn 3, not turn 9.")
		d.check(d.Retire(t.Context(), "acme", "insight-0003"))

		old := get(t, h, "/store/1/lesson/insight-0001?tenant=acme", "superseded", "Always refund in cash.", "learnt", "superseded by", "insight-0002",
			"/conversation/"+first.ID+"?tenant=acme#turn-2", "Refund the kettle.")
		get(t, h, linkTo(t, old, "Refund the kettle."), "step-0001", "The policy settled it", `<a href="#turn-2">Turn 2</a>`, "Lessons drawn from it", "Always refund in", `id="turn-2"`, "The policy says")
		get(t, h, linkTo(t, old, "insight-0002"), "active", "learnt in place of")
		get(t, h, "/store/1/lesson/insight-0003?tenant=acme", "retired", last.ID+`?tenant=acme#turn-3">turn 3</a>, not turn 9.`, "retired by a person")
		lessons := get(t, h, "/store/1/lessons?tenant=acme", "Never refund in cash.")
		wantNowhere(t, map[string]string{"the active lessons": lessons}, "Always", "Parcels")
		get(t, h, linkTo(t, lessons, "Retired"), "Parcels take a week.")
		get(t, h, "/store/1/lessons?tenant=acme&q=refunds", "1 result", "/lesson/insight-0002?q=refunds", "<mark>refund</mark>")
		get(t, h, "/store/1/lesson/insight-0002?tenant=acme&q=refunds", "<mark>refund</mark>")
		get(t, h, "/search?q=refunds", "Tenant acme", "1 result", "<mark>refund</mark>")
		get(t, h, "/store/1/lessons?tenant=acme&q=insight-0003", "1 result", "retired")
		get(t, h, "/store/1/lessons?tenant=acme&q=insight-0009", "0 results")
	})
}

func TestNoPageShowsWhatWasErased(t *testing.T) {
	onBothDatabases(t, func(d *team) {
		t, h := d.T, d.viewer
		c := d.teach("acme", "annabel", "Refund the kettle.", "Kettles need a receipt.")
		d.teach("acme", "annabel", "Track the samovar.", "Ask the courier after a week.")
		d.teach("acme", "bo", "Track the toaster.", "Ask  the  courier  after  a  week") // the same lesson, in text that can be told apart
		d.serve("acme", 4)                                                               // some are shown the lessons
		const search = "/store/1/lessons?tenant=acme&q=receipt+week"
		get(t, h, search, "data-live", "2 results")
		get(t, h, "/search?q=receipt", "data-live", "Kettles need") // or an open page would keep the text
		before := crawl(t, h, "/store/1?tenant=acme")
		_, err := d.Erase(t.Context(), "acme", "annabel")
		d.check(err)

		after := crawl(t, h, "/store/1?tenant=acme")
		for url := range before {
			if !strings.Contains(url, "subject=annabel") { // which repeats what was typed
				after[url] = get(t, h, url)
			}
		}
		wantNowhere(t, after, "annabel", "kettle", "Kettle", "samovar", "receipt", "Ask the courier")
		get(t, h, search, "0 results")
		get(t, h, "/store/1/conversation/"+c.ID+"?tenant=acme", "subject was erased")
		get(t, h, "/store/1/lesson/insight-0002?tenant=acme", "withheld", "Its text was erased.", "Track the toaster.")
		for _, url := range []string{search, "/search?q=receipt", "/"} {
			if cache := request(h, url).Header().Get("Cache-Control"); cache != "no-store" {
				t.Errorf("a browser may keep %s: %q", url, cache)
			}
		}
	})
}

func TestAStoresPageHasTheReportsVerdictAndPagesItsLists(t *testing.T) {
	t.Parallel()
	d := openTeam(t, filepath.Join(t.TempDir(), "team.db"), store.Options{Idle: -1})
	h := d.viewer
	d.teach("acme", "ann", "Refund the kettle.", "A refund needs a receipt.")
	get(t, h, "/store/1?tenant=acme", storetext.NoVerdict, "1 active", "$0.2500")
	d.serve("acme", 130)
	d.talk("acme", "bo", "Refund the toaster.", "A refund takes a week.")
	d.check(d.Outcome(t.Context(), d.talk("acme", "ann", "Refund the iron.", "A refund takes a week.").ID, false))

	r, err := d.Report(t.Context(), "acme")
	d.check(err)
	page := get(t, h, "/store/1?tenant=acme", "<polyline", "unclear</span> after", "better</span> after", "Queued</dt><dd>1 ", "Waiting</dt><dd>1 ")
	if want := "memory is better than no-memory: " + storetext.Effect(r.Effect); !strings.Contains(html.UnescapeString(page), want) {
		t.Errorf("the page lacks %q", want)
	}
	l, err := d.Lesson(t.Context(), "acme", "insight-0001")
	d.check(err)
	if page := get(t, h, "/store/1/lesson/insight-0001?tenant=acme"); !strings.Contains(html.UnescapeString(page), storetext.Effect(l.Effect)) {
		t.Errorf("the lesson's page lacks %q", storetext.Effect(l.Effect))
	}

	listed := func(url string) (n int) {
		page := get(t, h, url)
		if n = strings.Count(page, "/conversation/"); n > pageSize {
			t.Errorf("%s lists %d", url, n)
		} else if strings.Contains(page, "Older") {
			n += strings.Count(get(t, h, linkTo(t, page, "Older")), "/conversation/")
		}
		return n
	}
	counts := regexp.MustCompile(`<td><a href="([^"]*)">(\d+)</a>`).FindAllStringSubmatch(page, -1)
	for _, m := range counts {
		if n := listed(html.UnescapeString(m[1])); fmt.Sprint(n) != m[2] {
			t.Errorf("%s is counted as %s, and lists %d", m[1], m[2], n)
		}
	}
	if n := listed("/store/1/conversations?tenant=acme"); n != d.played || len(counts) != 12 {
		t.Errorf("%d of %d conversations are listed, and %d counts are links", n, d.played, len(counts))
	}

	paused := linkTo(t, get(t, h, "/store/1/conversations?tenant=acme"), "Pause")
	lamp := d.talk("acme", "cy", "Refund the lamp.", "A refund takes a week.")
	if n := listed(paused); n != d.played-1 {
		t.Errorf("a paused list has %d conversations, want %d", n, d.played-1)
	}
	get(t, h, linkTo(t, get(t, h, paused, "Refund the iron."), "Resume"), "Refund the lamp.", "Refund the iron.")
	paused = linkTo(t, get(t, h, "/store/1/conversations?tenant=acme&outcome=missing", "Refund the lamp."), "Pause")
	d.check(d.Outcome(t.Context(), lamp.ID, true))
	wantNowhere(t, map[string]string{"a paused list of those with no outcome": get(t, h, paused, "Refund the toaster.")}, "Refund the lamp.")

	seed := &memory.Memory{}
	for i := range pageSize {
		seed.Lessons = append(seed.Lessons, memory.Lesson{Text: fmt.Sprint("Shelf ", i, " holds the returns.")})
	}
	_, err = d.Seed(t.Context(), "acme", seed)
	d.check(err)
	get(t, h, linkTo(t, get(t, h, "/store/1/lessons?tenant=acme", "Shelf 99 ", "Shelf 0 "), "Older"), "A refund needs a receipt.", "Newest")
	get(t, h, "/store/1/lessons?tenant=acme&q=returns", "The best 50 results")
	get(t, h, "/search?q=returns", "See the best 50 results")
}

func TestJudgedOutcomesAreShownApartAndAStoppedLearnerIsNamed(t *testing.T) {
	t.Parallel()
	d := openTeam(t, filepath.Join(t.TempDir(), "team.db"), store.Options{Idle: time.Nanosecond, Budget: 4.5})
	var first store.Conversation
	for i := range 12 {
		if c := d.talk("acme", "", "Refund the kettle.", "A refund needs a receipt."); i == 0 {
			first = c
		}
	}
	if err := d.Learn(t.Context(), deskLearner); !errors.Is(err, memory.ErrBudget) {
		t.Fatalf("learning ended with %v", err)
	}
	get(t, d.viewer, "/store/1?tenant=acme", "Learning has stopped", "budget", storetext.NoVerdict, "By judged outcomes", "model-labelled", "not distinguishable", "$4.50")
	page := "/store/1/conversation/" + first.ID + "?tenant=acme"
	get(t, d.viewer, page, "judged success")
	d.check(d.Outcome(t.Context(), first.ID, false))
	get(t, d.viewer, page, ">failure<", "A model had judged the opposite")
}

func TestTheChartPlacesEachLook(t *testing.T) {
	look := func(outcomes int, lo, diff, hi float64) store.Look {
		return store.Look{Effect: store.Effect{With: store.Tally{Outcomes: outcomes}, Lo: &lo, Diff: &diff, Hi: &hi}}
	}
	c := chartOf([]store.Look{look(10, -0.9, 0.4, 1), look(100, -0.1, 0.15, 0.4), look(200, 0.05, 0.1, 0.2)})
	const want = "5.00,0.00 50.00,50.00 100.00,60.00 | 5.00,-120.00 50.00,0.00 100.00,40.00 100.00,70.00 50.00,100.00 5.00,260.00 | 80.00 {100.00 -10 } {0.00 +40 } {100.00 200 }"
	got := fmt.Sprint(c.Line, " | ", c.Band, " | ", c.Zero, " ", c.Y[0], c.Y[len(c.Y)-1], c.X[len(c.X)-1])
	if got = strings.ReplaceAll(got, "-0.00", "0.00"); got != want {
		t.Errorf("the chart is\n%s, want\n%s", got, want)
	}
}
