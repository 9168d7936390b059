package py

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The limits on nesting and digits are Python's own. The others keep an expression such as 9**9**9 from using
// up the machine's time and memory.
const (
	maxExpression = 10_000 // bytes
	maxBits       = 1 << 17
	maxNesting    = 200
	maxDigits     = 4300
)

var tokenPattern = regexp.MustCompile(`\d+\.\d*|\.\d+|\d+|\.\.\.|\*\*|//|[^ ]`)

// Calculate is str(round(float(eval(expression)), 2)), for an expression of digits, spaces and
// +-*/(). alone. An error is worded as Python 3.12's where that is the usual one.
func Calculate(expression string) (string, error) {
	if len(expression) > maxExpression {
		return "", fmt.Errorf("the expression is longer than the limit of %d characters", maxExpression)
	}
	p := parser{tokens: tokenPattern.FindAllString(expression, -1)}
	if len(p.tokens) == 0 {
		return "", errors.New("invalid syntax (<string>, line 0)")
	}
	complaint := checkTokens(p.tokens)
	if complaint != "" {
		return "", errors.New(complaint + " (<string>, line 1)")
	}
	result := p.sum()
	if p.malformed || len(p.tokens) > 0 {
		return "", errors.New("invalid syntax (<string>, line 1)")
	}
	x, err := result.float()
	if err != nil {
		return "", err
	}
	return Float(Round(x)), nil
}

func checkTokens(tokens []string) string {
	depth := 0
	for _, token := range tokens {
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case strings.Contains(token, "."):
		case token[0] == '0' && strings.Trim(token, "0") != "":
			return "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers"
		case token[0] != '0' && len(token) > maxDigits:
			return fmt.Sprintf("Exceeds the limit (%d digits) for integer string conversion", maxDigits)
		}
		if depth < 0 {
			return "unmatched ')'"
		} else if depth > maxNesting {
			return "too many nested parentheses"
		}
	}
	if depth > 0 {
		return "'(' was never closed"
	}
	return ""
}

// A parser evaluates as it reads. A failed operation is a value, so that a later fault of syntax
// comes first, as in Python.
type parser struct {
	tokens    []string
	malformed bool
}

// take consumes and returns the next token if it is one of those given.
func (p *parser) take(wanted ...string) (token string) {
	if len(p.tokens) > 0 && slices.Contains(wanted, p.tokens[0]) {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *parser) sum() value  { return p.chain(p.term, "+", "-") }
func (p *parser) term() value { return p.chain(p.factor, "*", "/", "//") }

func (p *parser) chain(operand func() value, operators ...string) value {
	v := operand()
	for op := p.take(operators...); op != ""; op = p.take(operators...) {
		v = apply(v, op, operand())
	}
	return v
}

func (p *parser) factor() value {
	if sign := p.take("+", "-"); sign != "" {
		return p.factor().signed(sign)
	}
	v := p.atom()
	for p.take("(") != "" {
		if inside := p.group(); v.err == nil && inside.err != nil {
			v = inside
		} else if v.err == nil {
			v = failure("'%s' object is not callable", v.kind)
		}
	}
	if p.take("**") != "" {
		return apply(v, "**", p.factor())
	}
	return v
}

// group reads what follows an opening parenthesis.
func (p *parser) group() value {
	if p.take(")") != "" {
		return value{kind: "tuple"}
	}
	v := p.sum()
	p.malformed = p.take(")") == "" || p.malformed
	return v
}

func (p *parser) atom() value {
	switch {
	case p.take("(") != "":
		return p.group()
	case p.take("...") != "":
		return value{kind: "ellipsis"}
	case len(p.tokens) == 0 || !strings.ContainsAny(p.tokens[0], "0123456789"):
		p.malformed = true
		return failure("invalid syntax")
	}
	token := p.take(p.tokens[0])
	if n, ok := new(big.Int).SetString(token, 10); ok {
		return integer(n)
	}
	x, _ := strconv.ParseFloat(token, 64) // too large a literal is infinite in Python too
	return floating(x)
}
