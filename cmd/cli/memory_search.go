package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
)

func (a *app) searchCommand() *cli.Command {
	return &cli.Command{
		Name: "search", Usage: "find the lessons that best match some words, as an agent does", ArgsUsage: "MEMORY WORDS...",
		Description: "It calls no model, unless you name one for embeddings.\n\nExample:\n  agentrt memory search runs heat an egg",
		Flags: slices.Concat([]cli.Flag{&cli.IntFlag{Name: "top", Usage: "show the best `N`", Value: 10}, tenantFlag()}, category("Models",
			text("embed-model", "an embedding `MODEL`, to rank by meaning as well as by words"),
			text("base-url", "the `URL` of the OpenAI-compatible server that has it"),
			list("price", "dollars per million tokens, as `MODEL=INPUT,OUTPUT`"),
		), spendFlags()),
		Action: a.searchMemory,
	}
}

func (a *app) searchMemory(c *cli.Context) error {
	args, err := arguments(c, 2, c.NArg())
	if err != nil {
		return err
	}
	query, top := strings.Join(args[1:], " "), c.Int("top")
	if top < 1 || strings.TrimSpace(query) == "" {
		return input.Errorf("give some words to search for, and a --top of at least 1")
	}
	var m *memory.Memory
	var findings audit.Findings
	var hits []search.Hit
	if isStore(args[0]) {
		hits, err = a.searchStore(c, args[0], query, top)
	} else if err = checkNoStoreFlags(c); err != nil {
		return err
	} else if m, findings, err = openWithFindings(args[0]); err == nil {
		hits, err = a.find(c, m, query, top)
	}
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return a.printJSON(map[string]any{"lessons": append([]search.Hit{}, hits...)})
	} else if len(hits) == 0 {
		return a.printf("No lesson matches.\n")
	}
	var blocks []string
	remarks := findings.Remarks()
	for _, hit := range hits {
		block := describeLesson(m, hit.Lesson, false) + describeRemarks(remarks[hit.ID])
		if len(hit.Duplicates) > 0 {
			block += fmt.Sprintf("  Nearly the same: %.200s\n", strings.Join(hit.Duplicates, ", "))
		}
		blocks = append(blocks, block)
	}
	return a.printf("%s", strings.Join(blocks, "\n"))
}

// find pays for embeddings through a run folder, which keeps them for the next search.
func (a *app) find(c *cli.Context, m *memory.Memory, query string, top int) (hits []search.Hit, err error) {
	if !c.IsSet("embed-model") && !c.IsSet("config") {
		return search.Lessons(c.Context, m, nil, query, top)
	}
	s, err := a.setUpCalls(c, settings{Model: harness.ModelNop})
	if err != nil {
		return nil, err
	}
	defer s.close()
	done, err := s.rt.Study(c.Context, s.experiment, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) (err error) {
		hits, err = memory.Do(ctx, lab, "search", []any{m.Digest, query, top}, func(ctx context.Context, kit memory.Kit) ([]search.Hit, error) {
			return search.Lessons(ctx, m, kit.Models.Embedder, query, top)
		})
		return err
	})
	a.log.clear()
	return hits, s.explain(err, done.Bill)
}
