package viewer

import (
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/bm25"
)

// maxText bounds one text on a page, unless the address has "whole".
const maxText = 60_000

// A textWriter writes the texts of one page as HTML. All of a text is escaped, and only its own marks and
// links are added.
type textWriter struct {
	query    bm25.Query // its matches are highlighted
	analyzer bm25.Analyzer
	wholeURL string // of this page with no text cut; empty if this is that page
	long     int    // how many texts over the bound have been written
}

func newTextWriter(r *http.Request, find string) *textWriter {
	w := &textWriter{query: bm25.Parse(find)}
	if query := r.URL.Query(); !query.Has("whole") {
		query.Set("whole", "1")
		w.wholeURL = r.URL.EscapedPath() + "?" + query.Encode()
	}
	return w
}

func (w *textWriter) funcs() template.FuncMap {
	return template.FuncMap{"clip": w.clip, "excerpt": w.excerpt, "cited": w.cited}
}

func (w *textWriter) highlight(text string) template.HTML {
	var out strings.Builder
	end := 0
	for _, s := range w.query.Spans(&w.analyzer, text) {
		fmt.Fprintf(&out, "%s<mark>%s</mark>", template.HTMLEscapeString(text[end:s.Start]), template.HTMLEscapeString(text[s.Start:s.End]))
		end = s.End
	}
	return template.HTML(out.String() + template.HTMLEscapeString(text[end:]))
}

// clip writes a text. Of a very long one it writes the start and the end, after a link to all of it, unless
// the text has a match, which might otherwise be hidden.
func (w *textWriter) clip(text string) template.HTML {
	if text = strings.Trim(text, "\r\n"); len(text) <= maxText {
		return w.highlight(text)
	}
	w.long++
	if w.wholeURL == "" || w.query.Matches(&w.analyzer, text) > 0 {
		return template.HTML(fmt.Sprintf(`<span id="long-%d"></span>`, w.long)) + w.highlight(text)
	}
	return template.HTML(fmt.Sprintf(`<a class="cut" href="%s#long-%d">The middle of this text is left out. Show all %d bytes</a>`,
		template.HTMLEscapeString(w.wholeURL), w.long, len(text))) + w.highlight(agent.Clip(text, maxText))
}

// excerpt writes about limit characters of a text: its start, or the stretch with the most different matches.
func (w *textWriter) excerpt(limit int, text string) template.HTML {
	spans, from, most := w.query.Spans(&w.analyzer, text), 0, 0
	for i, first := range spans {
		words := map[string]bool{}
		for _, s := range spans[i:] {
			if s.Start > first.Start+limit/2 {
				break
			}
			words[strings.ToLower(text[s.Start:s.End])] = true
		}
		if len(words) > most {
			most, from = len(words), first.Start
		}
	}
	if from < limit/2 || utf8.RuneCountInString(text) <= limit {
		return w.highlight(brief(limit, text))
	}
	start := from - limit/4
	if space := strings.IndexAny(text[start:from], " \n"); space >= 0 {
		start += space + 1
	}
	return "…" + w.highlight(brief(limit, strings.ToValidUTF8(text[start:], "")))
}

var (
	// citation matches the ways in which models cite turns: "Turn 3", "turns 2, 4 and 6", "turns 2-5" and "[3]".
	citation = regexp.MustCompile(`(?i)\bturns [#\[]?\d+(?:\]?(?:,? (?:and|or|to|through|&) |, ?| ?[-–] ?|\.\.)[#\[]?\d+)*|\bturn[ -][#\[]?\d+(?:[-–]\d+)?\]?|\B\[\d+\]`)
	// citedTurn matches one number of a citation, with any words and brackets that its link should cover.
	citedTurn = regexp.MustCompile(`(?i)(?:turns?[ -]#?)?\[?(\d+)\]?`)
)

// cited writes a text in which each citation of a turn that exists links to it.
func (w *textWriter) cited(turns turnLinks, text string) (html template.HTML) {
	if text = strings.Trim(text, "\r\n"); len(text) > maxText {
		return w.clip(text)
	}
	end := 0
	for _, c := range citation.FindAllStringIndex(text, -1) {
		for _, m := range citedTurn.FindAllStringSubmatchIndex(text[c[0]:c[1]], -1) {
			n, _ := strconv.Atoi(text[c[0]+m[2] : c[0]+m[3]]) // a number that is too large names no turn
			if url := turns[n]; url != "" {
				html += w.highlight(text[end:c[0]+m[0]]) + template.HTML(`<a href="`+template.HTMLEscapeString(url)+`">`) + w.highlight(text[c[0]+m[0]:c[0]+m[1]]) + "</a>"
				end = c[0] + m[1]
			}
		}
	}
	return html + w.highlight(text[end:])
}

// brief shortens a text for a list or a heading.
func brief(limit int, text string) string {
	if short := fmt.Sprintf("%.*s", limit, text); short != text {
		return strings.TrimSpace(short) + "…"
	}
	return text
}
