package viewer

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
)

// An episodeIndex finds a memory's episodes and, after them, its distinct system prompts. Many episodes share
// a system prompt, and it is not what the agent did, so it is a result of its own.
type episodeIndex struct {
	*bm25.Search
	prompts []*systemPrompt
}

type systemPrompt struct {
	text     string
	first    string // the id of the first episode that has it
	turn     int
	episodes int
}

// indexEpisodes opens the memory again, which verifies it, so that a damaged file is never indexed.
func indexEpisodes(dir string) (*episodeIndex, error) {
	m, err := memory.Open(dir)
	if err != nil {
		return nil, err
	}
	var texts []string
	x, prompts := &episodeIndex{}, map[string]*systemPrompt{}
	for _, e := range m.Episodes {
		turns, err := m.Turns(e.ID)
		if err != nil {
			return nil, err
		}
		parts := []string{e.ID, e.Task, e.Goal}
		for _, p := range passagesAbout(e) {
			parts = append(parts, p.Text)
		}
		for _, t := range turns {
			if t.Role != agent.RoleSystem {
				for _, p := range passagesOf(t) {
					parts = append(parts, p.Text)
				}
				continue
			}
			if prompts[t.Content] == nil {
				prompts[t.Content] = &systemPrompt{text: t.Content, first: e.ID, turn: t.Turn}
				x.prompts = append(x.prompts, prompts[t.Content])
			}
			prompts[t.Content].episodes++
		}
		texts = append(texts, strings.Join(parts, "\n"))
	}
	for _, p := range x.prompts {
		texts = append(texts, p.text)
	}
	x.Search = bm25.NewSearch(texts)
	return x, nil
}

// A match is a passage that a search found, and whose it is.
type match struct{ Where, URL, Text string }

// passagesAbout returns what an episode's page shows above its turns.
func passagesAbout(e memory.Episode) []match {
	passages := []match{{"Advice for this attempt", "#advice", e.Advice}}
	if a := e.Analysis; a != nil {
		parts := []string{a.Description}
		for _, p := range a.Points {
			parts = append(parts, p.Decision, p.Support)
		}
		passages = append(passages, match{"Compilation", "#compilation", strings.Join(append(parts, a.Title), "\n")})
	}
	return passages
}

func passagesOf(t memory.Turn) []match {
	passage := func(whose, text string) match {
		return match{fmt.Sprintf("Turn %d, %s", t.Turn, whose), turnURL("", t.Turn), text}
	}
	reasoning := passage("agent's reasoning", t.Reasoning)
	switch {
	case t.IsCall():
		return []match{passage("agent's action", t.Name+" "+t.Action()), passage("result", t.Result), reasoning}
	case t.Role == agent.RoleAssistant:
		return []match{passage("agent's reply", t.Content), reasoning}
	}
	return []match{passage(strings.ToLower(speaker(t.Role)), t.Content)}
}

// A result of a search is described only when it is shown, because that reads an episode's turns.
type result func() entry

func describe(r result) entry { return r() }

// search returns the lessons that match the query, best first and without copies, and then such episodes
// and system prompts.
func (b openedMemory) search(query string) (found []result, err error) {
	x, err := b.listed.index.get(func() (*episodeIndex, error) { return indexEpisodes(b.Dir) })
	if err != nil {
		return nil, err
	}
	parsed := bm25.Parse(query)
	hits, _ := search.Lessons(context.Background(), b.Memory, nil, query, len(b.Lessons)) // only an embedder can fail
	for _, hit := range hits {
		found = append(found, func() entry {
			e := b.lessonEntry(hit.Lesson)
			e.URL = address(e.URL, "q", query)
			e.Matches = matching(parsed, e.URL, []match{{Where: "Applies", Text: hit.When}})
			return e
		})
	}
	var prompts []result
	for _, i := range bm25.Best(x.Scores(parsed), len(b.Episodes)+len(x.prompts)) {
		if i < len(b.Episodes) {
			found = append(found, func() entry { return b.episodeResult(b.Episodes[i], query) })
			continue
		}
		prompts = append(prompts, func() entry {
			p := x.prompts[i-len(b.Episodes)]
			url := turnURL(address(b.episodeURL(p.first), "q", query), p.turn)
			return entry{URL: url, Title: "System prompt", Text: p.text, Label: "given to " + display.Count(p.episodes, "episode")}
		})
	}
	return append(found, prompts...), nil
}

// matching returns the passage that matches best, if any does, with its address on that page.
func matching(q bm25.Query, page string, passages []match) (best []match) {
	most, analyzer := 0, new(bm25.Analyzer)
	for _, p := range passages {
		if n := q.Matches(analyzer, p.Text); n > most {
			most, best = n, []match{{p.Where, page + p.URL, p.Text}}
		}
	}
	return best
}

// episodeResult lists each turn that matches, in order, and links to the one that matches best.
func (b openedMemory) episodeResult(episode memory.Episode, query string) entry {
	e, parsed := b.episodeEntry(episode), bm25.Parse(query)
	e.URL = address(e.URL, "q", query)
	turns, _ := b.Turns(episode.ID) // its own page shows the error
	for _, t := range turns {
		if t.Role != agent.RoleSystem {
			e.Matches = append(e.Matches, matching(parsed, e.URL, passagesOf(t))...)
		}
	}
	e.Matches = append(e.Matches, matching(parsed, e.URL, passagesAbout(episode))...)
	if best := matching(parsed, "", e.Matches); best != nil {
		e.URL = best[0].URL
	}
	return e
}

// phrase returns a query for the start of a quotation, short enough for an address.
func phrase(quote string) string {
	words := strings.Fields(strings.ReplaceAll(quote, `"`, " "))
	return `"` + strings.Join(words[:min(len(words), 60)], " ") + `"`
}

// A resultGroup is the first results in one comparison or memory.
type resultGroup struct {
	Title, URL, Problem string
	Total               int
	Capped              bool // there may be more than Total
	Entries             []entry
}

// searchAll looks in the ids and types of every comparison's tasks, in every memory, and in stores' lessons.
func (v *viewer) searchAll(s *snapshot, r *http.Request) (page, error) {
	const shown = 5
	var groups []resultGroup
	query := strings.TrimSpace(r.FormValue("q"))
	if query == "" {
		return page{Template: "search.html", Title: "Search", Content: map[string]any{"Query": query}}, nil
	}
	f := filter{Query: query}
	for _, c := range s.comparisons {
		tasks := c.filtered(f)
		g := resultGroup{Title: "Tasks of " + comparisonTitle(c.key), URL: c.url("/tasks", f.and()...), Total: len(tasks)}
		for _, task := range tasks[:min(len(tasks), shown)] {
			g.Entries = append(g.Entries, entry{URL: c.url("/compare", f.and("task", task)...), Title: task, Label: c.kind(task)})
		}
		groups = append(groups, g)
	}
	for _, m := range s.memories {
		g := resultGroup{Title: "Memory " + m.Name, URL: address(m.URL, "q", query)}
		var found []result
		b, err := m.open()
		if err == nil {
			found, err = b.search(query)
		}
		if g.Total = len(found); err != nil {
			g.Problem = err.Error()
		}
		for _, result := range found[:min(len(found), shown)] {
			g.Entries = append(g.Entries, result())
		}
		groups = append(groups, g)
	}
	stored := v.searchStores(r, query, shown)
	live := slices.ContainsFunc(stored, func(g resultGroup) bool { return g.Total > 0 }) // so that an erasure reaches the page
	groups = append(groups, stored...)
	groups = slices.DeleteFunc(groups, func(g resultGroup) bool { return g.Total == 0 && g.Problem == "" })
	return page{Template: "search.html", Title: "Search", Find: query, Live: live, Content: map[string]any{"Query": query, "Groups": groups}}, nil
}
