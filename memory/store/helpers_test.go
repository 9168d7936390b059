package store

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/test/testpostgres"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

var ctx = context.Background()

// onBoth is the conformance suite: it runs a test on a new store in each database.
func onBoth(t *testing.T, test func(t *testing.T, source string)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newFile(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, testpostgres.Schema(t)) })
}

func newFile(t *testing.T) string { return filepath.Join(t.TempDir(), "team #1?.db") }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func open(t *testing.T, source string, o Options) *Store {
	t.Helper()
	o.Log = slog.New(slog.DiscardHandler)
	s := must(Open(ctx, source, o))
	t.Cleanup(func() { check(s.Close()) })
	return s
}

func run(s *Store, query string, args ...any) {
	check(s.db.Write(ctx, db.Writing{}, func(tx *db.Tx) error { tx.Exec(query, args...); return nil }))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// teaching returns a conversation from which a learner draws these lessons.
func teaching(goal string, lessons ...string) []agent.Message {
	result := "done"
	for _, l := range lessons {
		result += " LESSON(" + l + ")"
	}
	return []agent.Message{
		agent.System("Help the customer."), agent.User(goal),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "1", Name: "look_up", Arguments: string(must(json.Marshal(map[string]string{"query": goal})))}}},
		{Role: agent.RoleTool, CallID: "1", Text: result}, {Role: agent.RoleAssistant, Text: "That is settled."},
	}
}

func play(s *Store, start Start, success bool, lessons ...string) Conversation {
	c := must(s.Begin(ctx, start))
	check(s.Finish(ctx, c.ID, teaching(start.Goal, lessons...)))
	check(s.Outcome(ctx, c.ID, success))
	return c
}

// A learner answers each of the store's prompts. Its zero value finds every lesson new, and judges
// every conversation a success.
type learner struct {
	// relate returns the relation of a new lesson to a known one.
	relate func(fresh, known string) string
	// write returns the lesson that is made of others.
	write func(task string, from []string) string
	// before may hold up a call, or fail it.
	before func(kind, prompt string) error

	mu    sync.Mutex
	calls map[string]int
	seen  strings.Builder
}

var (
	lessonMark = regexp.MustCompile(`LESSON\((.*?)\)`)
	guideline  = regexp.MustCompile(`(?:(insight-\d+): )?\{"title":.*?"guideline":("(?:[^"\\]|\\.)*")`)
)

func guidelines(text string) (ids, texts []string) {
	for _, match := range guideline.FindAllStringSubmatch(text, -1) {
		var text string
		check(json.Unmarshal([]byte(match[2]), &text))
		ids, texts = append(ids, match[1]), append(texts, text)
	}
	return ids, texts
}

func (l *learner) count(kind string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[kind]
}

func (l *learner) Complete(_ context.Context, req agent.Request) (agent.Response, error) {
	system, user, kind := req.Messages[0].Text, req.Messages[1].Text, "combine"
	for mark, name := range map[string]string{"candidate_insights": "compile", "You are the Judge": "judge", `"relations"`: "compare", "details of one person": "anonymise", "second is newer": "narrow"} {
		if strings.Contains(system, mark) {
			kind = name
		}
	}
	if l.before != nil {
		if err := l.before(kind, user); err != nil {
			return agent.Response{}, err
		}
	}
	l.mu.Lock()
	if l.calls == nil {
		l.calls = map[string]int{}
	}
	l.calls[kind]++
	l.seen.WriteString(system + user)
	l.mu.Unlock()
	text := "Here is my answer.\n```json\n" + string(must(json.Marshal(l.answer(kind, user)))) + "\n```"
	return agent.Response{Message: agent.Message{Role: agent.RoleAssistant, Text: text}, Cost: new(0.01)}, nil
}

func (l *learner) answer(kind, user string) any {
	type object = map[string]any
	var list []object
	switch kind {
	case "judge":
		return object{"reason": "it holds", "success": true}
	case "compile":
		for _, match := range lessonMark.FindAllStringSubmatch(user, -1) {
			list = append(list, object{"title": "Take care", "guideline": match[1], "applicability": ""})
		}
		_, goal, _ := strings.Cut(user, "instruction: ")
		goal, _, _ = strings.Cut(goal, "\n")
		points := []object{{"decision": "Looked up " + goal, "support": "Turn 2 shows it."}}
		return object{"title": "About " + goal, "description": goal, "key_decisions": points, "failure_causes": points, "candidate_insights": list}
	case "compare":
		for i, part := range strings.Split(user, "<new_lesson")[1:] {
			ids, texts := guidelines(part)
			entry := object{"lesson": i + 1, "relation": unrelated, "known": ""}
			for k := len(ids) - 1; k > 0 && l.relate != nil; k-- {
				if relation := l.relate(texts[0], texts[k]); relation != unrelated {
					entry["relation"], entry["known"] = relation, ids[k]
				}
			}
			list = append(list, entry)
		}
		return object{"relations": list}
	}
	_, texts := guidelines(user)
	text := strings.Join(texts, " But: ")
	if l.write != nil {
		text = l.write(kind, texts)
	}
	return object{"title": "Take care", "guideline": text, "applicability": ""}
}

func always(relation string) func(string, string) string {
	return func(string, string) string { return relation }
}

// summary lists the default tenant's lessons, oldest first.
func summary(s *Store) (lines []string) {
	for _, l := range must(s.Lessons(ctx, "", "", Page{Limit: 10_000})) {
		lines = append([]string{fmt.Sprintf("%s %d %s", l.State, l.Support, l.Text)}, lines...)
	}
	return lines
}

func wantLessons(t *testing.T, s *Store, want ...string) {
	t.Helper()
	if got := strings.Join(summary(s), "\n"); got != strings.Join(want, "\n") {
		t.Fatalf("the lessons are:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func call(tools []agent.Tool, name, arguments string) string {
	for _, tool := range tools {
		if tool.Name == name {
			return must(tool.Run(ctx, json.RawMessage(arguments))).Text
		}
	}
	panic("there is no tool " + name)
}

// stored returns every byte of SQLite's files, or every row of PostgreSQL's tables.
func stored(s *Store, source string) string {
	var all strings.Builder
	if !s.db.Postgres() {
		// Another process reads them, because closing a file here would drop SQLite's locks on it.
		return string(must(exec.Command("sh", "-c", `cat "$0"/*`, filepath.Dir(source)).Output()))
	}
	check(s.db.Read(ctx, func(tx *db.Tx) error {
		for _, table := range db.Column[string](tx.Query(`SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`)) {
			all.WriteString(strings.Join(db.Column[string](tx.Query(`SELECT t::text FROM `+table+` t`)), "\n"))
		}
		return nil
	}))
	return all.String()
}
