package game

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs/alfworld/internal/pddl"
)

// A grammar holds the compiled text of one game.
type grammar struct {
	intro, task phrase
	actions     []wording // as the problem's actions
}

type wording struct {
	template       string
	command, reply phrase
}

// A document is a grammar as it is written. Only what a game can reach is compiled, since
// upstream's grammars hold unused rules with mistakes in them.
type document struct {
	text, rest string
	symbols    symbols
	actions    map[string]map[string]string // by lowercased name, the template and the feedback
}

type symbols map[string][]rule

type rule struct{ condition, rhs string }

func parseGrammar(text string, problem *pddl.Problem) (*grammar, error) {
	d := &document{text: text, rest: text, symbols: symbols{}, actions: map[string]map[string]string{}}
	if err := d.read(); err != nil {
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:len(text)-len(d.rest)], "\n"), err)
	}
	c := &compiler{problem: problem, symbols: d.symbols}
	g := &grammar{}
	var err error
	if g.intro, err = c.phrase("#intro#", nil); err != nil {
		return nil, err
	}
	if g.task, err = c.phrase("#task#", nil); err != nil {
		return nil, err
	}
	for _, a := range problem.Actions {
		fields := d.actions[a.Name]
		if fields["template"] == "" || fields["feedback"] == "" {
			return nil, fmt.Errorf("the action %.40q needs a template and feedback", a.Name)
		}
		w := wording{template: fields["template"]}
		if w.command, err = c.phrase(w.template, a.Params); err == nil {
			w.reply, err = c.phrase(fields["feedback"], a.Params)
		}
		if err != nil {
			return nil, fmt.Errorf("action %.40s: %w", a.Name, err)
		}
		g.actions = append(g.actions, w)
	}
	return g, nil
}

func (d *document) read() error {
	var fields map[string]string // of the open action
	for {
		switch word := d.word(); {
		case word == "grammar":
			block, err := d.value(`"""`)
			if err == nil {
				err = d.define(block)
			}
			if err != nil {
				return err
			}
		case word == "action" && fields == nil:
			fields = map[string]string{}
			if d.actions[strings.ToLower(d.word())] = fields; !d.take("{") {
				return errors.New("expected { after the action's name")
			}
		case (word == "template" || word == "feedback") && fields != nil:
			var err error
			if fields[word], err = d.value(`"`); err != nil {
				return err
			}
		case word == "" && fields != nil && d.take("}"):
			fields = nil
		case word == "" && fields == nil && d.rest == "":
			return nil
		default:
			return fmt.Errorf("%.30q is not supported here", word+d.rest[:min(len(d.rest), 30)])
		}
	}
}

// skip passes over space and comments.
func (d *document) skip() {
	for d.rest = strings.TrimLeft(d.rest, " \t\r\n"); strings.HasPrefix(d.rest, "#"); d.rest = strings.TrimLeft(d.rest, " \t\r\n") {
		_, d.rest, _ = strings.Cut(d.rest, "\n")
	}
}

func (d *document) take(token string) (found bool) {
	d.skip()
	d.rest, found = strings.CutPrefix(d.rest, token)
	return found
}

func (d *document) word() string {
	d.skip()
	start := d.rest
	d.rest = strings.TrimLeftFunc(start, func(r rune) bool { return isNameRune(r) || r == '/' || r == '-' })
	return start[:len(start)-len(d.rest)]
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// value reads `:: "text";`, which has no escapes.
func (d *document) value(quote string) (string, error) {
	if d.take("::") && d.take(quote) {
		if text, rest, closed := strings.Cut(d.rest, quote); closed {
			if d.rest = rest; d.take(";") {
				return text, nil
			}
		}
	}
	return "", fmt.Errorf("expected :: %stext%[1]s;", quote)
}

// define adds a block's symbols, in place of earlier ones of the same names.
func (d *document) define(block string) error {
	symbols := gjson.Parse(block)
	if !validJSON(block) || !symbols.IsObject() {
		return errors.New("the grammar block that ends here is not a JSON object")
	}
	for name, alternatives := range symbols.ForEach {
		d.symbols[name.Str] = nil
		for _, a := range alternatives.ForEach {
			rhs, condition := a.Get("rhs"), a.Get("condition")
			if rhs.Type != gjson.String || condition.Exists() && condition.Type != gjson.String {
				return fmt.Errorf("#%.40s# must be a list of alternatives, each with the text of an rhs", name.Str)
			}
			d.symbols[name.Str] = append(d.symbols[name.Str], rule{condition.Str, rhs.Str})
		}
	}
	return nil
}
