package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/internal/test/testtext"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

const (
	played, copies = 1000, 100
	pageLessons    = 100_000
	pageRounds     = 9
)

// timePages times the viewer's pages on SQLite, and on PostgreSQL if AGENTRT_TEST_POSTGRES names a server.
func timePages(ctx context.Context, dir string) error {
	sources := [][2]string{{"sqlite", filepath.Join(dir, "pages.db")}}
	if server := os.Getenv("AGENTRT_TEST_POSTGRES"); server != "" {
		schema := "bench_" + strings.ToLower(rand.Text())
		sources = append(sources, [2]string{"pgx", server + "?search_path=" + schema})
		defer func() { _ = execute("pgx", server, `DROP SCHEMA IF EXISTS `+schema+` CASCADE`) }() // It is only tidying.
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "PAGE, AT %d CONVERSATIONS AND %d LESSONS\tDRIVER\tCLOCK\tPROCESSOR\tFIRST, CLOCK\tFIRST, PROCESSOR\tSIZE\n", played*copies, pageLessons)
	for _, source := range sources {
		oldest, err := fillForPages(ctx, source[0], source[1])
		if err == nil {
			err = browse(ctx, w, source[0], source[1], oldest)
		}
		if err != nil {
			return err
		}
	}
	return w.Flush()
}

func execute(driver, source string, statements ...string) error {
	pool, err := sql.Open(driver, source)
	if err != nil {
		return err
	}
	defer pool.Close()
	for _, statement := range statements {
		if _, err := pool.Exec(statement); err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}

// fillForPages plays some conversations, which all teach one lesson, and then copies their rows, since playing
// every one would take many minutes. The copies are not in the verdict, whose size hardly grows. It returns
// the id of an early conversation.
func fillForPages(ctx context.Context, driver, source string) (early string, err error) {
	s, err := store.Open(ctx, source, store.Options{Compare: 0.1, Seed: 1})
	if err != nil {
		return "", err
	}
	defer s.Close()
	const lesson = "Check the date of the order."
	for i, goal := range testtext.Sentences(4, played, 12) {
		c, err := s.Begin(ctx, store.Start{Subject: fmt.Sprint("customer-", i), Goal: goal})
		if err != nil {
			return "", err
		} else if i == 200 {
			early = c.ID
		}
		messages := []agent.Message{agent.System(strings.Repeat("Follow the policy. ", 50)), agent.User(goal), {Role: agent.RoleAssistant, Text: lesson}}
		if err := errors.Join(s.Finish(ctx, c.ID, messages), s.Outcome(ctx, c.ID, i%3 > 0), s.Learn(ctx, model(lesson))); err != nil {
			return "", err
		}
	}
	seed := &memory.Memory{}
	for _, text := range testtext.Sentences(1, pageLessons-1, 40) {
		seed.Lessons = append(seed.Lessons, memory.Lesson{Text: text})
	}
	if _, err := s.Seed(ctx, "", seed); err != nil {
		return "", err
	}
	// A copy's root is the id of its original.
	const same = `tenant, root, arm, share, degraded, began, finished, reported, judged, learnt, messages, bytes, advice_tokens, requests, advice, details`
	var statements []string
	for n := 1; n < copies; n++ {
		statements = append(statements, fmt.Sprintf(`INSERT INTO conversations (id, subject, episode, %s)
			SELECT substr(id, 1, 28) || '-%03d', subject || '-%[2]d', episode + %[3]d * %[2]d, %[1]s FROM conversations WHERE seq <= %[3]d`, same, n, played))
	}
	const ofCopies = ` JOIN conversations o ON o.seq = conversation JOIN conversations c ON c.root = o.id AND c.id <> o.id`
	return early, execute(driver, source, append(statements,
		`INSERT INTO messages SELECT c.seq, position, m.bytes, body FROM messages m`+ofCopies,
		`INSERT INTO evidence SELECT e.tenant, lesson, c.seq, c.subject, c.episode, retracted, turn, quote, wording FROM evidence e`+ofCopies,
		fmt.Sprintf(`UPDATE lessons SET evidence = evidence * %d WHERE number = 1`, copies),
		map[string]string{"pgx": `VACUUM ANALYZE conversations, messages, evidence, lessons`, "sqlite": `PRAGMA wal_checkpoint(TRUNCATE)`}[driver], // as each does by itself in time
	)...)
}

// browse runs "agentrt view" in this process, and asks for each page several times.
func browse(ctx context.Context, w io.Writer, driver, source, early string) error {
	ctx, stop := context.WithCancel(ctx)
	printed, stdout := io.Pipe()
	go func() {
		defer stdout.Close()
		cli.Program{Stdout: stdout, Stderr: os.Stderr}.Run(ctx, []string{"view", "--port", "0", source})
	}()
	defer func() { stop(); _, _ = io.Copy(io.Discard, printed) }() // until the viewer has closed the store
	address, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the viewer did not start: %w", err)
	}
	for _, page := range []struct{ name, path, query, want string }{
		{"report", "", "", fmt.Sprint(pageLessons, " active")},
		{"conversations", "/conversations", "", "Older"},
		{"the oldest of them", "/conversations", "before=" + early, "Older"},
		{"a filter that none match", "/conversations", "arm=memory&outcome=judged-failure", "No conversation matches"},
		{"one subject's", "/conversations", "subject=customer-7-50", "subject customer-7-50"},
		{"one lesson's", "/conversations", "lesson=insight-0001&arm=no-memory", "Older"},
		{"a conversation", "/conversation/step-90001", "", "Follow the policy."},
		{"lessons", "/lessons", "", "Older"},
		{"a lesson that all support", "/lesson/insight-0001", "", "See all"},
		{"a search of the lessons", "/lessons", "q=" + strings.ReplaceAll(testtext.Sentences(5, 1, 4)[0], " ", "+"), "<mark>"},
	} {
		var times timings
		var body []byte
		for range pageRounds + 1 {
			start := clocks()
			if body, err = fetch(strings.TrimSpace(address) + "store/1" + page.path + "?tenant=default&" + page.query); err != nil {
				return err
			} else if !strings.Contains(string(body), page.want) {
				return fmt.Errorf("%s lacks %q:\n%.3000s", page.name, page.want, body)
			}
			times.add(start)
		}
		later := times[1:].typical()
		fmt.Fprintf(w, "%s\t%s\t%.0f ms\t%.0f ms\t%.0f ms\t%.0f ms\t%d kB\n", page.name, driver, later[0]*1e3, later[1]*1e3, times[0][0]*1e3, times[0][1]*1e3, len(body)/1000)
	}
	return nil
}

func fetch(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
