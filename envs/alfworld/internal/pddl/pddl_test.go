package pddl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The blocks world shows that nothing here knows about households.
const (
	blocks = `(define (domain blocks) (:types block - thing thing) (:constants table - thing)
  (:predicates (on ?a - block ?b - thing) (lit ?a - block))
  (:action move :parameters (?a - block ?from ?to - thing)
    :precondition (and (on ?a ?from) (not (= ?a ?to)) (not (exists (?x - block) (on ?x ?a)))
                       (or (= ?to table) (not (exists (?x - block) (on ?x ?to)))))
    :effect (and (not (on ?a ?from)) (on ?a ?to)))
  (:action flip :parameters(?a - block) ; a comment (
    :precondition (on?a table)
    :effect (and (when (lit ?a) (not (lit ?a))) (when (not (lit ?a)) (lit ?a)))))`
	sussman = `(define (problem sussman) (:domain blocks) (:objects A B C - block)
  (:init (= (total-cost) 0) (on c a) (on a table) (on b table) (lit a))
  (:goal (and (on a b) (on b c) (lit b) (not (lit a)))) (:metric minimize (total-cost)))`
)

func parse(t *testing.T, domain, problem string) *Problem {
	t.Helper()
	p, err := Parse(domain, problem)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMovesLeaveOutWhatChangesNothing(t *testing.T) {
	p := parse(t, blocks, sussman)
	moves, err := p.Moves(p.Start)
	var got []string
	for _, m := range moves {
		text := p.Actions[m.Action].Name
		for _, e := range m.Args {
			text += " " + p.IDs[e]
		}
		got = append(got, text)
	}
	if want := []string{"move b table c", "move c a b", "move c a table", "flip a", "flip b"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNotFactsRecordDeletions(t *testing.T) {
	p := parse(t, blocks, sussman)
	lit, _, _ := p.Relation("lit")
	unlit, _, _ := p.Relation("not_lit")
	s := p.Start
	for step, want := range [][2]int{{1, 0}, {0, 1}, {1, 0}} {
		if got := [2]int{len(s[lit]), len(s[unlit])}; got != want {
			t.Errorf("after %d flips: %v, want %v", step, got, want)
		}
		s, _ = p.Apply(s, Move{1, []Entity{0}})
	}
}

// wins reports whether each move is possible in turn and the goal then holds.
func wins(p *Problem, plan []Move) bool {
	s := p.Start
	for _, m := range plan {
		moves, _ := p.Moves(s)
		if _, possible := slices.BinarySearchFunc(moves, m, Move.compare); !possible {
			return false
		}
		s, _ = p.Apply(s, m)
	}
	won, _ := p.Won(s)
	return won
}

func TestPlan(t *testing.T) {
	p := parse(t, blocks, sussman)
	if plan, err := p.Plan(t.Context(), p.Start); err != nil || !wins(p, plan) || wins(p, nil) {
		t.Errorf("got %v, %v", plan, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Plan(ctx, p.Start); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	p = parse(t, blocks, strings.Replace(sussman, "(on b c)", "(on b a)", 1))
	if _, err := p.Plan(t.Context(), p.Start); err == nil || !strings.Contains(err.Error(), "cannot be reached") {
		t.Errorf("a circular tower: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"(or (= ?to", "(imply (= ?to", `pddl_domain: line 5: "imply" is neither`},
		{"(when (lit ?a)", "(forall (?x)", `line 9: "forall"`},
		{"(not (lit ?a))) (when", "(when (lit ?a) (lit ?a))) (when", `"when"`},
		{"(on?a table)", "(on ?a)", "takes 2 arguments, not 1"},
		{"(on?a table)", "(on ?z table)", `"?z" is not declared`},
		{"(on?a table)", "(= (height ?a) 1)", "numeric"},
		{"(?a - block)", "(?a - brick)", `"brick" is not declared`},
		{"(?a - block)", "(?a - (either block thing))", "one type"},
		{"(on ?a ?to)))", "(on ?a floor)))", "not declared"},
		{":precondition (on?a", ":duration (on?a", ":duration"},
		{"(:action flip", "((:action flip", "never closed"},
		{"(on c a)", "(on d a)", `pddl_problem: line 2: the object "d"`},
		{"(:goal", "(:wish", ":wish"},
		{"(lit b)", strings.Repeat("(not ", 1e5), "nest more than 64"},
		{"(on?a table)", "(and " + strings.Repeat("(exists (?x) (or (on ?x ?a) (on ?a ?x))) ", 70) + ")", "more than 64 variables"},
	} {
		_, err := Parse(strings.Replace(blocks, c[0], c[1], 1), strings.Replace(sussman, c[0], c[1], 1))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.60s: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestExponentialRulesAreCutShort(t *testing.T) {
	var variables, choices string
	for i := range 30 {
		variables += fmt.Sprintf("?v%d ", i)
		choices += fmt.Sprintf("(or (lit ?v%d) (on ?v%[1]d ?a))", i)
	}
	for _, precondition := range []string{"(and)", "(and " + choices + ")"} {
		domain := strings.NewReplacer("(?a - block)", "("+variables+"?a - block)", "(on?a table)", precondition).Replace(blocks)
		p, err := Parse(domain, sussman)
		if err == nil {
			_, err = p.Moves(p.Start)
		}
		if err == nil || !strings.Contains(err.Error(), "too long") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(blocks, sussman)
	f.Fuzz(func(t *testing.T, domain, problem string) {
		if p, err := Parse(domain, problem); err == nil {
			if plan, err := p.Plan(t.Context(), p.Start); err == nil && !wins(p, plan) {
				t.Errorf("the plan %v does not win", plan)
			}
		}
	})
}
