package gateway

import (
	"bytes"
	"io"
	"regexp"
	"strings"
)

// An echoFilter takes the advice out of a reply of the Responses API, which repeats the request's system
// text. It holds back only a string that is the value of key, until that string is complete.
type echoFilter struct {
	io.ReadCloser
	key   string // with its quotes
	empty string // the value in place of one that was only advice

	matched int // bytes of key, and one more for its colon
	held    []byte
	escaped bool
	out     bytes.Buffer
	err     error
}

func (f *echoFilter) Read(p []byte) (int, error) {
	for f.out.Len() == 0 && f.err == nil && len(p) > 0 {
		var n int
		n, f.err = f.ReadCloser.Read(p)
		if f.write(p[:n]); f.err != nil || len(f.held) > maxBody {
			f.out.Write(f.held)
			f.held = nil
		}
	}
	if f.out.Len() == 0 {
		return 0, f.err
	}
	n, _ := f.out.Read(p) // it is not empty
	if f.out.Len() == 0 && f.out.Cap() > 16<<10 {
		f.out = bytes.Buffer{} // or each open stream would keep room for its system text
	}
	return n, nil
}

// write needs no parser, because a quote inside a string is escaped, so key cannot match within one.
func (f *echoFilter) write(p []byte) {
	for _, c := range p {
		switch {
		case f.held != nil:
			if f.held = append(f.held, c); c == '"' && !f.escaped || c == '\n' {
				f.out.WriteString(f.withoutAdvice(string(f.held)))
				f.held = nil
			}
			f.escaped = c == '\\' && !f.escaped
			continue
		case f.matched > len(f.key) && c == '"':
			f.held, f.matched = []byte{c}, 0
			continue
		case f.matched < len(f.key) && c == f.key[f.matched], f.matched == len(f.key) && c == ':':
			f.matched++
		case f.matched >= len(f.key) && (c == ' ' || c == '\n' || c == '\t' || c == '\r'):
		case c == '"':
			f.matched = 1
		default:
			f.matched = 0
		}
		f.out.WriteByte(c)
	}
}

// The store's tags around advice, however a provider escapes them.
var (
	adviceOpens  = regexp.MustCompile(`(?:^"|\\n\\n)(?:<|\\u003[cC])agentrt_memory(?:>|\\u003[eE])\\n$`)
	adviceCloses = regexp.MustCompile(`/agentrt_memory(?:>|\\u003[eE])"$`)
)

func (f *echoFilter) withoutAdvice(literal string) string {
	const tag, around = "agentrt_memory", 16
	if !adviceCloses.MatchString(literal[max(len(literal)-2*around, 0):]) {
		return literal
	}
	// The last opening is ours, as the client's own text may hold advice too.
	for rest := literal; strings.Contains(rest, tag); {
		at := strings.LastIndex(rest, tag)
		rest = rest[:at]
		from, end := max(at-around, 0), at+strings.Index(literal[at:], `\n`)+len(`\n`)
		if end-at > 2*around {
			continue
		} else if found := adviceOpens.FindStringIndex(literal[from:end]); found != nil && from+found[0] == 0 {
			return f.empty
		} else if found != nil {
			return literal[:from+found[0]] + `"`
		}
	}
	return literal
}
