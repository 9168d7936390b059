package game

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs/alfworld/internal/pddl"
)

// Limits on a grammar, far above what real games need.
const (
	maxNesting = 32     // of symbols, which also stops one that contains itself
	maxPieces  = 20_000 // of the compiled grammar
	maxScope   = 64     // variables bound at once
)

// A phrase is compiled text. Its variables are positions in a stack of bound entities, which starts
// with the action's arguments and grows by what each query binds.
type phrase []piece

// A piece is one of the types below.
type piece any

type (
	literal string
	nameOf  int
	idOf    int
	// A choice is a symbol: the first alternative whose condition can be met.
	choice []alternative
	// A repeat says its item for each solution of its query.
	repeat struct {
		item  phrase
		query query
		list  *punctuation // nil joins the items with nothing
	}
)

type alternative struct {
	condition query
	phrase    phrase
}

type punctuation struct{ empty, separator, last phrase }

type query []atom

type atom struct {
	relation int
	args     []argument
}

type argument struct {
	slot  int
	kind  pddl.Type
	binds bool
}

type scope = []pddl.Param

// A compiler compiles each use of a symbol in its own scope, so that every unknown symbol, predicate
// or variable is found when a game is loaded and not when an agent stumbles on it.
type compiler struct {
	problem       *pddl.Problem
	symbols       symbols
	depth, pieces int
}

func (c *compiler) phrase(text string, in scope) (p phrase, err error) {
	// TextWorld's parser takes blank lines at the start for a comment.
	if blank := len(text) - len(strings.TrimLeft(text, " \t\n")); blank > 0 {
		text = text[strings.LastIndexByte(text[:blank], '\n')+1:]
	}
	for text != "" {
		if c.pieces++; c.pieces > maxPieces {
			return nil, fmt.Errorf("it expands to more than %d pieces", maxPieces)
		}
		var next piece
		var inner string
		closed := true
		switch i := strings.IndexAny(text, `;|"<>[]#{}`); {
		case i != 0:
			if i < 0 {
				i = len(text)
			}
			next, text = literal(strings.Clone(text[:i])), text[i:]
		case text[0] == '#':
			if inner, text, closed = strings.Cut(text[1:], "#"); closed {
				next, err = c.symbol(inner, in)
			}
		case text[0] == '{':
			if inner, text, closed = strings.Cut(text[1:], "}"); closed {
				next, err = c.repeat(inner, in, false)
			}
		case strings.HasPrefix(text, "[{"):
			if inner, text, closed = strings.Cut(text[2:], "}]"); closed {
				next, err = c.repeat(inner, in, true)
			}
		default:
			err = fmt.Errorf("%q is not supported in text, at %.30q", text[0], text)
		}
		if !closed {
			err = fmt.Errorf("%.30q is never closed", inner)
		}
		if err != nil {
			return nil, err
		}
		p = append(p, next)
	}
	return p, nil
}

var errNesting = fmt.Errorf("symbols nest more than %d deep, or one contains itself", maxNesting)

func (c *compiler) symbol(name string, in scope) (choice, error) {
	if c.depth++; c.depth > maxNesting {
		return nil, errNesting
	}
	defer func() { c.depth-- }()
	var result choice
	for _, written := range c.symbols[name] {
		var a alternative
		var err error
		c.pieces++
		if a.condition, _, err = c.query(written.condition, in); err == nil {
			a.phrase, err = c.phrase(written.rhs, in)
		}
		if errors.Is(err, errNesting) && c.depth > 1 {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("#%.40s#: %w", name, err)
		}
		if result = append(result, a); a.condition == nil {
			return result, nil
		}
	}
	return nil, fmt.Errorf("#%.40s# is not defined, or has no alternative without a condition", name)
}

// repeat compiles "item" or "item | query".
func (c *compiler) repeat(text string, in scope, list bool) (r repeat, err error) {
	item, given, _ := strings.Cut(text, "|")
	var inner scope
	if r.query, inner, err = c.query(given, in); err != nil {
		return r, err
	}
	if item = strings.TrimSpace(item); strings.HasPrefix(item, "#") {
		r.item, err = c.phrase(item, inner)
	} else {
		r.item, err = c.expression(item, inner)
	}
	if err != nil || !list {
		return r, err
	}
	var errs [3]error
	r.list = &punctuation{}
	r.list.empty, errs[0] = c.phrase("#list_empty#", in)
	r.list.separator, errs[1] = c.phrase("#list_separator#", in)
	r.list.last, errs[2] = c.phrase("#list_last_separator#", in)
	return r, cmp.Or(errs[:]...)
}

// expression compiles the few forms of Python that games use: o, o.name, o.id, o.indefinite,
// o.definite and 'text', joined by +, and "o.name or o.id".
func (c *compiler) expression(text string, in scope) (p phrase, err error) {
	if name, id, ok := strings.Cut(text, ".name or "); ok && id == name+".id" {
		text = name
	}
	for operand := range strings.SplitSeq(text, "+") {
		c.pieces++
		operand = strings.TrimSpace(operand)
		if n := len(operand); n >= 2 && operand[0] == '\'' && strings.IndexAny(operand[1:], `'\`) == n-2 && operand[n-1] == '\'' {
			p = append(p, literal(strings.Clone(operand[1:n-1])))
			continue
		}
		variable, field, dotted := strings.Cut(operand, ".")
		slot := slotOf(variable, in)
		switch {
		case slot >= 0 && (!dotted || field == "name"):
			p = append(p, nameOf(slot))
		case slot >= 0 && field == "id":
			p = append(p, idOf(slot))
		case slot >= 0 && field == "indefinite":
			p = append(p, literal("a"))
		case slot >= 0 && field == "definite":
			p = append(p, literal("the"))
		default:
			return nil, fmt.Errorf("the expression {%.60s} is not supported, or its variable is not bound", text)
		}
	}
	return p, nil
}

func slotOf(name string, in scope) int {
	return slices.IndexFunc(in, func(p pddl.Param) bool { return p.Name == name })
}

// query compiles "p(a:type, b:type) & q(b:type)", and returns the scope of its solutions.
func (c *compiler) query(text string, in scope) (query, scope, error) {
	if strings.TrimSpace(text) == "" {
		return nil, in, nil
	}
	var q query
	in = slices.Clip(in)
	for written := range strings.SplitSeq(text, "&") {
		name, list, _ := strings.Cut(written, "(")
		list, closed := strings.CutSuffix(strings.TrimSpace(list), ")")
		relation, arity, known := c.problem.Relation(strings.TrimSpace(name))
		if c.pieces++; !closed || !known || strings.Count(list, ",")+1 != arity || c.pieces > maxPieces {
			return nil, nil, fmt.Errorf("%.60q does not fit a predicate of the domain", strings.TrimSpace(written))
		}
		a := atom{relation: relation}
		for placeholder := range strings.SplitSeq(list, ",") {
			variable, kind, _ := strings.Cut(placeholder, ":")
			p := pddl.Param{Name: strings.TrimSpace(variable), Type: c.problem.Type(strings.TrimSpace(kind))}
			arg := argument{slot: slotOf(p.Name, in), kind: p.Type}
			if arg.slot < 0 {
				arg.slot, arg.binds, in = len(in), true, append(in, p)
			}
			if p.Type == 0 || in[arg.slot] != p || len(in) > maxScope {
				return nil, nil, fmt.Errorf("%.40q needs a declared type, the same wherever it is used", strings.TrimSpace(placeholder))
			}
			a.args = append(a.args, arg)
		}
		q = append(q, a)
	}
	return q, in, nil
}
