package pddl

import (
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"slices"
)

// maxStates bounds the states that a plan may look at. Real games need a few hundred at most.
const maxStates = 5000

// Plan returns moves that lead from s to the goal, by greedy best-first search in which the moves
// of a relaxed plan go first. The plan is not always the shortest.
func (p *Problem) Plan(ctx context.Context, s State) (plan []Move, err error) {
	defer catch(&err)
	type visit struct {
		parent *visit
		move   Move
		state  State // set once the move has been made
	}
	const unhelpful = 1 << 20
	r := p.relax(s)
	var open queue[*visit]
	open.push(0, &visit{state: s})
	for seen := map[string]bool{}; len(seen) < maxStates && ctx.Err() == nil; {
		_, v, ok := open.pop()
		if !ok {
			return nil, errors.New("the goal cannot be reached")
		}
		if v.parent != nil {
			v.state = p.apply(v.parent.state, v.move)
		}
		key := r.key(v.state)
		if seen[key] {
			continue
		}
		seen[key] = true
		if p.goal.match(&search{state: v.state, effort: maxMatching}) {
			for ; v.parent != nil; v = v.parent {
				plan = append(plan, v.move)
			}
			slices.Reverse(plan)
			return plan, nil
		}
		relaxed, reachable := r.plan(v.state)
		if !reachable {
			continue
		}
		moves, err := p.Moves(v.state)
		if err != nil {
			return nil, err
		}
		r.work.effort.spend(len(moves) * moveCost)
		for _, m := range moves {
			priority := len(relaxed)
			if i, _ := slices.BinarySearchFunc(r.moves, m, Move.compare); !relaxed[i] {
				priority += unhelpful
			}
			open.push(priority, &visit{parent: v, move: m})
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, errors.New("no plan was found within the search's limit")
}

// key identifies a state by the facts that some precondition or the goal depends on.
func (r *relaxation) key(s State) string {
	var key []byte
	for i, f := range r.facts {
		if len(r.users[2*i])+len(r.users[2*i+1]) > 0 && s.has(f.relation, f.tuple) {
			key = binary.AppendUvarint(key, uint64(i))
		}
	}
	return string(key)
}

// A queue gives out its items by ascending priority, and in order of arrival among equals.
type queue[T any] struct {
	items      map[int][]T
	priorities intHeap
}

func (q *queue[T]) push(priority int, item T) {
	if q.items == nil {
		q.items = map[int][]T{}
	}
	if len(q.items[priority]) == 0 {
		heap.Push(&q.priorities, priority)
	}
	q.items[priority] = append(q.items[priority], item)
}

func (q *queue[T]) pop() (priority int, item T, ok bool) {
	if len(q.priorities) == 0 {
		return 0, item, false
	}
	priority = q.priorities[0]
	items := q.items[priority]
	if q.items[priority] = items[1:]; len(items) == 1 {
		heap.Pop(&q.priorities)
	}
	return priority, items[0], true
}

type intHeap []int

func (h intHeap) Len() int           { return len(h) }
func (h intHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h intHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *intHeap) Push(x any)        { *h = append(*h, x.(int)) }
func (h *intHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
