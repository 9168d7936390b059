package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/memory/store/internal/index"
)

// Tools returns memory_search and the tools of [memory.Memory.Tools], for an agent that serves one
// subject. They show the tenant's active lessons, and only episodes that have that subject or none.
// They do not look at the subject's arm, so give them to no conversation that is in [ArmNoMemory].
func (s *Store) Tools(tenant, subject string) []agent.Tool {
	return reader{Store: s, tenant: tenant, subject: subject}.tools()
}

// A reader is what one agent may see. Each call is answered by the tools of a frozen memory that holds
// just what the call needs, so nothing else can be in the answer.
type reader struct {
	*Store
	tenant, subject string
	leftOut         []int
}

// recent is how many episodes and lessons an index page or a grep covers.
const recent = 100

var descentTools = sync.OnceValue(new(memory.Memory).Tools)

type searchArguments struct {
	Query string `json:"query" desc:"A few words on what you are doing, or what went wrong."`
}

func (r reader) tools() []agent.Tool {
	tools := []agent.Tool{agent.NewTool("memory_search", "Search all lessons in the memory.", r.search)}
	for i, tool := range descentTools() {
		tool.Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
			m, partial, err := r.view(ctx, tool.Name, arguments)
			if err != nil {
				return agent.Result{}, err
			}
			result, err := m.Tools()[i].Run(ctx, arguments)
			if partial {
				result.Text += fmt.Sprintf("\nOnly the newest %d episodes and some lessons were read. memory_search covers every lesson.", recent)
			}
			return result, err
		}
		tools = append(tools, tool)
	}
	return tools
}

func (r reader) search(ctx context.Context, a searchArguments) (agent.Result, error) {
	const results = 8
	found, err := r.Search(ctx, r.tenant, a.Query, results+len(r.leftOut))
	if err != nil {
		return agent.Result{}, err
	}
	found = slices.DeleteFunc(found, func(l memory.Lesson) bool { return slices.Contains(r.leftOut, numberOf("insight", l.ID)) })
	found = found[:min(len(found), results)]
	err = r.read(ctx, &r.tenant, func(tx *db.Tx) error {
		for i, l := range found {
			found[i].Text = agent.Clip(l.Text, 2000)
			for _, episode := range r.evidence(tx, numberOf("insight", l.ID)) {
				found[i].Evidence = append(found[i].Evidence, episodeID(episode))
			}
		}
		return nil
	})
	text, errText := r.opts.Prompts.Render("search/results", found)
	return agent.Result{Text: text}, cmp.Or(err, errText)
}

// subjects are those whose episodes r may see.
func (r reader) subjects() []string { return slices.Compact([]string{r.subject, ""}) }

// evidence returns the newest few of a lesson's episodes that r may see.
func (r reader) evidence(tx *db.Tx, lesson int) (episodes []int) {
	for _, subject := range r.subjects() {
		episodes = append(episodes, db.Column[int](tx.Query(`SELECT episode FROM evidence
			WHERE tenant = $1 AND lesson = $2 AND subject = $3 AND episode > 0 AND retracted = 0 ORDER BY episode DESC LIMIT 3`, r.tenant, lesson, subject))...)
	}
	return episodes
}

var (
	namedLesson  = regexp.MustCompile(`insight-\d+`)
	namedEpisode = regexp.MustCompile(`step-\d+`)
)

// view returns a memory of what a call names or, if it names nothing, of what is recent. partial says
// that r may see more.
func (r reader) view(ctx context.Context, tool string, arguments json.RawMessage) (m *memory.Memory, partial bool, err error) {
	if err := errors.Join(checkTenant(&r.tenant), checkName("subject", r.subject)); err != nil {
		return nil, false, err
	}
	catalog, err := r.catalog(ctx, r.tenant)
	if err != nil {
		return nil, false, err
	}
	var a struct{ Path, Step, Text string }
	_ = json.Unmarshal(arguments, &a) // the tool itself says what is wrong with them
	lesson, episode := numberOf("insight", namedLesson.FindString(a.Path)), numberOf("step", namedEpisode.FindString(a.Path+" "+a.Step))
	var draft memory.Draft
	err = r.db.Read(ctx, func(tx *db.Tx) error {
		lessons, episodes := []int{lesson}, []int{episode}
		switch {
		case lesson != 0:
			episodes = r.evidence(tx, lesson)
		case episode == 0 && (tool == "memory_read" || tool == "memory_grep"):
			for _, subject := range r.subjects() {
				episodes = append(episodes, db.Column[int](tx.Query(`SELECT episode FROM conversations
					WHERE tenant = $1 AND subject = $2 AND episode > 0 ORDER BY episode DESC LIMIT $3`, r.tenant, subject, recent))...)
			}
			lessons = db.Column[int](tx.Query(`SELECT number FROM lessons WHERE tenant = $1 AND state = 'active' AND withheld = 0 ORDER BY number DESC LIMIT $2`, r.tenant, recent))
			partial = len(episodes) > recent || len(lessons) == recent
			lessons = append(lessons, catalog.search(index.Query{Text: agent.Clip(a.Text, longestQuery), K: recent})...)
		}
		cited := map[int][]string{}
		for _, n := range lessons {
			cited[n] = nil
		}
		slices.Sort(episodes)
		for _, n := range slices.Compact(episodes) {
			found := findRow(tx, `WHERE tenant = $1 AND episode = $2 AND episode > 0 AND subject IN ('', $3)`, r.tenant, n, r.subject)
			if found == nil {
				continue
			}
			draft.Episodes = append(draft.Episodes, found.load(tx))
			for _, l := range db.Column[int](tx.Query(`SELECT lesson FROM evidence WHERE conversation = $1 AND retracted = 0`, found.seq)) {
				cited[l] = append(cited[l], episodeID(n))
			}
		}
		for _, n := range slices.Sorted(maps.Keys(cited)) {
			if known := catalog.lesson(n); known.active && !slices.Contains(r.leftOut, n) {
				l := known.lesson(n)
				l.Evidence = cited[n]
				draft.Lessons = append(draft.Lessons, l)
			}
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	m, err = draft.Memory()
	return m, partial, err
}
