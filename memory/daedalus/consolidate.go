package daedalus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// An item is a lesson on its way into the bank. Its Sources are positions among the accepted tasks,
// except in the Consolidator's reply, where they are the numbers that it was shown.
type item struct {
	Topic   string `json:"topic"`
	Text    string `json:"text"`
	Sources []int  `json:"sources"`
}

func (it item) cites(source int) bool { return slices.Contains(it.Sources, source) }

func union(a, b []int) []int {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}

func texts(items []item) []string {
	list := make([]string, len(items))
	for i, it := range items {
		list[i] = it.Text
	}
	return list
}

func (c *curriculum) consolidate(ctx context.Context, raw []item) ([]item, error) {
	switch c.Consolidation {
	case mergeNone:
		return raw, nil
	case mergeDedup:
		return c.dedup(ctx, raw)
	case mergeByPools:
		return c.mergePools(ctx, raw)
	}
	m, err := c.mergeItems(ctx, "consolidate/all", raw)
	c.notes = append(c.notes, m.notes...)
	return m.items, err
}

type merged struct {
	items []item
	notes []string
}

// mergeItems makes one request of the Consolidator. A reply with a lesson that cites no valid source
// is sent back; in the last reply, such lessons are left out.
func (l learner) mergeItems(ctx context.Context, key string, items []item) (merged, error) {
	type reply struct {
		Lessons []item `json:"heuristics"`
	}
	req, err := l.request("consolidator", "notes", texts(items))
	if err != nil {
		return merged{}, err
	}
	asked, journaled := 0, l.lab.Model(key, "consolidator")
	model := agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		asked++
		return journaled.Complete(ctx, req)
	})
	var m merged
	_, err = memory.AskJSON(ctx, model, req, askAttempts, func(r *reply) error {
		m = merged{}
		for _, lesson := range r.Lessons {
			it := item{Topic: oneLine(lesson.Topic), Text: strings.TrimSpace(lesson.Text)}
			for _, n := range lesson.Sources {
				if n >= 1 && n <= len(items) {
					it.Sources = union(it.Sources, items[n-1].Sources)
				}
			}
			switch {
			case it.Text == "":
			case len(it.Sources) > 0:
				m.items = append(m.items, it)
			case asked < askAttempts:
				return fmt.Errorf(`the "sources" of %.80q hold no number from 1 to %d`, it.Text, len(items))
			default:
				m.notes = append(m.notes, "A consolidated lesson cited no valid source, and was rejected: "+agent.Clip(oneLine(it.Text), 500))
			}
		}
		if len(m.items) == 0 {
			return errors.New(`"heuristics" holds no item with a "text" and "sources"`)
		}
		return nil
	})
	return m, err
}

// mergePools deals the shuffled lessons into pools, and merges pools in pairs until one is left.
func (c *curriculum) mergePools(ctx context.Context, raw []item) ([]item, error) {
	pools := make([][]item, min(c.Pools, len(raw)))
	for i, at := range rand.New(rand.NewPCG(uint64(c.lab.Seed), 0)).Perm(len(raw)) {
		pools[i%len(pools)] = append(pools[i%len(pools)], raw[at])
	}
	for round := 1; round == 1 || len(pools) > 1; round++ {
		pairs := slices.Collect(slices.Chunk(pools, 2))
		results, err := memory.Wave(len(pairs), func(i int) (merged, error) {
			if len(pairs[i]) == 1 && len(pairs) > 1 { // the odd one waits for the next round
				return merged{items: pairs[i][0]}, nil
			}
			return c.mergeItems(ctx, fmt.Sprintf("consolidate/round-%d/%d", round, i+1), slices.Concat(pairs[i]...))
		})
		if err != nil {
			return nil, err
		}
		pools = nil
		for _, m := range results {
			pools, c.notes = append(pools, m.items), append(c.notes, m.notes...)
		}
	}
	return pools[0], nil
}

// dedup splits lessons into their lines and deletes duplicates. The model only names numbers, so no
// text can change, and a line that stays takes over the sources of those that it stands for.
func (c *curriculum) dedup(ctx context.Context, raw []item) ([]item, error) {
	const shortest = 26 // characters; less is a fragment
	var lines []item
	for _, it := range raw {
		for _, text := range listItems(it.Text) {
			if utf8.RuneCountInString(text) >= shortest {
				lines = append(lines, item{Text: text, Sources: it.Sources})
			}
		}
	}
	if len(lines) == 0 {
		return raw, nil
	}
	type reply struct {
		Groups []struct {
			Keep   int   `json:"keep"`
			Delete []int `json:"delete"`
		} `json:"duplicates"`
	}
	req, err := c.request("dedup", "notes", texts(lines))
	if err != nil {
		return nil, err
	}
	r, err := memory.AskJSON(ctx, c.lab.Model("consolidate/dedup", "consolidator"), req, askAttempts, func(r *reply) error {
		if r.Groups == nil {
			return errors.New(`"duplicates" must be a list`)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	kept := slices.Clone(lines)
	present := func(n int) bool { return n >= 1 && n <= len(kept) && kept[n-1].Text != "" }
	for _, group := range r.Groups {
		for _, n := range group.Delete {
			if n != group.Keep && present(n) && present(group.Keep) {
				kept[group.Keep-1].Sources = union(kept[group.Keep-1].Sources, kept[n-1].Sources)
				kept[n-1] = item{}
			}
		}
	}
	if kept = slices.DeleteFunc(kept, func(it item) bool { return it.Text == "" }); len(kept)*10 < len(lines) {
		c.notes = append(c.notes, fmt.Sprintf("Deduplication would have kept only %d of %d lines, so all were kept.", len(kept), len(lines)))
		return lines, nil
	}
	return kept, nil
}
