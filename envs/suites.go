package envs

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/internal/input"
)

// Suite returns the suite of that name, or an error that lists the known ones.
func (i Info) Suite(name string) (Suite, error) {
	var known []string
	for _, s := range i.Suites {
		if s.Name == name {
			return s, nil
		}
		known = append(known, s.Name)
	}
	return Suite{}, input.Unknown(i.Name+" suite", name, known)
}

// Sample picks n tasks, spread evenly over their types, and returns them in their original order.
// The choice depends only on the seed and the ids, and a larger sample contains a smaller one.
// If n is not positive, or is too large, it returns every task.
func Sample(tasks []Task, n int, seed int64) []Task {
	if n <= 0 || n >= len(tasks) {
		return tasks
	}
	type ticket struct {
		index, round int
		kind, task   [sha256.Size]byte
	}
	draw := func(text string) [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, text)) }
	tickets := make([]ticket, len(tasks))
	for i, t := range tasks {
		tickets[i] = ticket{index: i, kind: draw(t.Labels[LabelType]), task: draw(t.ID)}
	}
	slices.SortFunc(tickets, func(a, b ticket) int { return bytes.Compare(a.task[:], b.task[:]) })
	rounds := map[[sha256.Size]byte]int{}
	for i, t := range tickets {
		tickets[i].round = rounds[t.kind]
		rounds[t.kind]++
	}
	slices.SortFunc(tickets, func(a, b ticket) int {
		return cmp.Or(a.round-b.round, bytes.Compare(a.kind[:], b.kind[:]))
	})
	tickets = tickets[:n]
	slices.SortFunc(tickets, func(a, b ticket) int { return a.index - b.index })
	picked := make([]Task, n)
	for i, t := range tickets {
		picked[i] = tasks[t.index]
	}
	return picked
}
