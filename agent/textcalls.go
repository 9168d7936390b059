package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// This file reads the calls that a model wrote into its text, because its server has no parser for
// its format or because the model missed the format.

// The forms in which a call is written as text.
const (
	formTagged = "tagged" // between the tags of a chat template, such as <tool_call>
	formFenced = "fenced" // JSON in a code fence
	formBare   = "bare"   // JSON alone
)

// callTag matches the tags with which chat templates open a call.
const callTag = `<(?:tool|function)_calls?>|<\|(?:tool_call|python_tag)\|>|\[TOOL_CALLS\]|<function=`

var (
	// callStart matches where a call may begin: a template's tag, a code fence or JSON.
	callStart = regexp.MustCompile(callTag + "|```[a-z_]*|(?:\\[\\s*)?\\{")
	tagStart  = regexp.MustCompile(callTag)
	callEnd   = regexp.MustCompile(`^\s*(?:</(?:tool|function)_calls?>|<\|/tool_call\|>|<\|eo[mt]_id\|>)`)

	namedFunction = regexp.MustCompile(`^\s*<function=([^<>\s]+)>`)
	parameter     = regexp.MustCompile(`(?s)<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>`)
	nameFirst     = regexp.MustCompile(`^\s*([\w.-]+)\s*(?:\[ARGS\])?\s*\{`)
	brokenCall    = regexp.MustCompile(`^\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"`)

	// quoting matches the words with which a sentence shows a call and does not make it.
	quoting = regexp.MustCompile(`(?i)\b(example|e\.g|for instance|such as|would|could|might|looks? like|like this|format|syntax|` +
		`don't|do not|won't|will not|not going to|never|earlier|previous(ly)?|already|i (have )?(ran|called|sent|used|tried|made)|` +
		`was|says?|said|reads|contains?|contained|quot\w+)\b`)
)

// A textCall is one stretch of a reply that holds calls.
type textCall struct {
	start, end int
	form       string
	calls      []Call // none if they cannot be read
}

// textCalls is what a reply's text holds.
type textCalls struct {
	calls  []Call // those that it makes
	form   string // of the first of them
	rest   string // the text without them
	quoted bool   // it shows a call that it does not make
	broken bool   // it makes a call that cannot be read
}

// readTextCalls finds the calls in a reply's text. native says that the model has made calls through
// its server before, so that untagged JSON among prose is a quotation.
func readTextCalls(text string, tools []ToolSpec, native bool) (read textCalls) {
	found := findTextCalls(text, tools)
	var prose []string
	at := 0
	for _, f := range found {
		prose, at = append(prose, text[at:f.start]), f.end
	}
	prose = append(prose, text[at:])
	blank := func(text string) bool { return strings.Trim(text, " \t\r\n,;") == "" }
	alone := !slices.ContainsFunc(prose, func(p string) bool { return !blank(p) })

	kept := prose[:1:1]
	fencesBefore, fences := 0, strings.Count(strings.Join(prose, " "), "```")
	made := false
	for i, f := range found {
		// One fence may quote several calls, with other text between them.
		fencesBefore += strings.Count(prose[i], "```")
		inFence := fencesBefore%2 == 1 && (fences-fencesBefore)%2 == 1
		// A run of calls with nothing between them shares the prose around it.
		first, last := i, i+1
		for first > 0 && blank(prose[first]) {
			first--
		}
		for last < len(found) && blank(prose[last]) {
			last++
		}
		before, after := prose[first], prose[last]
		// A sentence that quotes one call quotes the others in it too.
		inQuotation := i > 0 && !made && !sentenceEnd.MatchString(prose[i])
		made = alone || !inFence && !inQuotation && makes(f.form, before, after) && (f.form == formTagged || !native)
		if made && f.calls != nil {
			read.calls, read.form = append(read.calls, f.calls...), cmp.Or(read.form, f.form)
		} else {
			read.broken, read.quoted = read.broken || made, read.quoted || !made
			kept = append(kept, text[f.start:f.end])
		}
		if !blank(prose[i+1]) {
			kept = append(kept, prose[i+1])
		}
	}
	read.rest = paragraphs(kept)
	return read
}

// makes tells a call that a reply makes from one that it quotes, by the prose on either side. Tags
// are a model's way to call, so they count unless they are set off as a quotation. Other JSON must
// also open or close the reply, on lines of its own.
func makes(form, before, after string) bool {
	lineBefore := strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
	lineAfter, _, _ := strings.Cut(after, "\n")
	lead, next := lastSentence(before), firstSentence(after)
	switch {
	case quoted(before, after), strings.HasPrefix(lineBefore, ">"):
		return false
	case form == formTagged:
		introduced := strings.HasSuffix(lead, ":") || inSentence(before)
		return !introduced || !quoting.MatchString(lead)
	case strings.TrimSpace(lineAfter) != "", lineBefore != "" && !strings.ContainsAny(lineBefore[len(lineBefore)-1:], ":.!"):
		return false
	}
	return (lead == "" || next == "") && !quoting.MatchString(lead) && !quoting.MatchString(next)
}

var sentenceEnd = regexp.MustCompile(`[^.\s]{2}[.!?]\s+|\n\s*`)

// longestSentence bounds the bytes of prose that are read on either side of a call.
const longestSentence = 1000

func lastSentence(text string) string {
	text = strings.TrimSpace(text)
	sentences := sentenceEnd.Split(text[max(len(text)-longestSentence, 0):], -1)
	return sentences[len(sentences)-1]
}

func firstSentence(text string) string {
	text = strings.TrimSpace(text)
	return sentenceEnd.Split(text[:min(len(text), longestSentence)], 2)[0]
}

func findTextCalls(text string, tools []ToolSpec) (found []textCall) {
	for at, n := 0, 0; n < 2*mostMarks; n++ {
		marks := callStart
		if n >= mostMarks { // a tagged call may follow any amount of code
			marks = tagStart
		}
		mark := marks.FindStringIndex(text[at:])
		if mark == nil {
			break
		}
		start, body := at+mark[0], at+mark[1]
		var f textCall
		var isCall bool
		switch opener := text[start:body]; {
		case strings.HasSuffix(opener, "{"):
			f, isCall = untagged(text, start, start, tools)
		case strings.HasPrefix(opener, "```"):
			if f, isCall = untagged(text, start, body, tools); isCall {
				if gap, _, closed := strings.Cut(text[f.end:], "```"); closed && strings.TrimSpace(gap) == "" {
					f.end += len(gap) + len("```")
				}
				f.form = formFenced
			}
		case opener == "<function=":
			f, isCall = tagged(text, start, start, tools)
		default:
			f, isCall = tagged(text, start, body, tools)
		}
		if isCall {
			found = append(found, f)
		}
		at = max(f.end, body)
	}
	return found
}

// untagged reads JSON at text[body:], which counts as a call only if it names offered tools.
func untagged(text string, start, body int, tools []ToolSpec) (f textCall, isCall bool) {
	offered := func(name string) bool {
		return slices.ContainsFunc(tools, func(t ToolSpec) bool { return t.Name == name })
	}
	f = textCall{start: start, end: body, form: formBare}
	for {
		value, size := jsonAt(text[f.end:])
		calls := decodeCalls(value, true, 0)
		if len(calls) == 0 || slices.ContainsFunc(calls, func(c Call) bool { return !offered(c.Name) }) {
			if f.calls != nil {
				return f, true
			}
			if name := brokenCall.FindStringSubmatch(strings.TrimSpace(text[body:])); value == nil && name != nil && offered(name[1]) {
				f.end = len(text) // where a broken call ends cannot be told
				return f, true
			}
			f.end += size // what lies inside other JSON is data
			return f, false
		}
		f.calls, f.end = append(f.calls, calls...), f.end+size
	}
}

// tagged reads what follows a template's tag. It may name any tool, so that a wrong name is answered.
func tagged(text string, start, body int, tools []ToolSpec) (f textCall, isCall bool) {
	f = textCall{start: start, end: body, form: formTagged}
	if m := namedFunction.FindStringSubmatch(text[body:]); m != nil {
		if inside, rest, closed := strings.Cut(text[body+len(m[0]):], "</function>"); closed {
			f.calls, f.end = []Call{{Name: m[1], Arguments: namedArguments(m[1], inside, tools)}}, len(text)-len(rest)
		}
	} else if m := nameFirst.FindStringSubmatch(text[body:]); m != nil {
		if value, size := jsonAt(text[body+len(m[0])-1:]); value != nil {
			f.calls, f.end = []Call{{Name: m[1], Arguments: string(value)}}, body+len(m[0])-1+size
		}
	} else {
		for value, size := jsonAt(text[f.end:]); decodeCalls(value, false, 0) != nil; value, size = jsonAt(text[f.end:]) {
			f.calls, f.end = append(f.calls, decodeCalls(value, false, 0)...), f.end+size
		}
	}
	f.end += len(callEnd.FindString(text[f.end:]))
	// A tag with nothing readable after it is a broken call, unless a sentence is about the tag.
	return f, f.calls != nil || !inSentence(text[:start]) && !quoted(text[:start], text[body:])
}

// jsonAt returns the JSON object or list with which text begins, and how many bytes it takes.
func jsonAt(text string) (value json.RawMessage, size int) {
	if rest := strings.TrimLeft(text, " \t\r\n"); rest == "" || rest[0] != '{' && rest[0] != '[' {
		return nil, 0
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&value) != nil {
		return nil, 0
	}
	return value, int(decoder.InputOffset())
}

// mostWrappers bounds the lists and objects around a call, each of which has the whole call parsed again.
const mostWrappers = 6

// decodeCalls returns the calls in an object or a list of them, or nil if it is anything else. With
// strict, a call must have arguments and no foreign keys, as data or a tool's definition would.
func decodeCalls(value json.RawMessage, strict bool, depth int) (calls []Call) {
	if depth > mostWrappers {
		return nil
	}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil {
		for _, item := range list {
			inner := decodeCalls(item, strict, depth+1)
			if inner == nil {
				return nil
			}
			calls = append(calls, inner...)
		}
		return calls
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil
	}
	for _, wrapper := range []string{"tool_calls", "tool_call", "function"} {
		if inner := fields[wrapper]; inner != nil && inner[0] != '"' {
			return decodeCalls(inner, strict, depth+1)
		}
	}
	var call Call
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch field := fields[key]; key {
		case "function", "name", "tool", "tool_name":
			_ = json.Unmarshal(field, &call.Name) // anything but a string leaves it empty
		case "arguments", "parameters", "args", "input":
			if json.Unmarshal(field, &call.Arguments) != nil { // some models write the object as a string
				call.Arguments = string(field)
			}
		case "id", "type":
		default:
			if strict {
				return nil
			}
		}
	}
	if call.Name == "" || strict && call.Arguments == "" {
		return nil
	}
	call.Arguments = cmp.Or(call.Arguments, "{}")
	return []Call{call}
}

// namedArguments reads the inside of a <function=NAME> tag: JSON, or <parameter=KEY> tags, whose
// values are text unless the tool's schema gives them another type.
func namedArguments(name, inside string, tools []ToolSpec) string {
	parameters := parameter.FindAllStringSubmatch(inside, -1)
	if parameters == nil {
		return cmp.Or(strings.TrimSpace(inside), "{}")
	}
	var declared struct{ Properties map[string]struct{ Type any } }
	if i := slices.IndexFunc(tools, func(t ToolSpec) bool { return t.Name == name }); i >= 0 {
		_ = json.Unmarshal(tools[i].Parameters, &declared) // without a schema, all is text
	}
	arguments := map[string]any{}
	for _, p := range parameters {
		arguments[p[1]] = p[2]
		if kind := declared.Properties[p[1]].Type; kind != nil && kind != "string" && json.Valid([]byte(p[2])) {
			arguments[p[1]] = json.RawMessage(p[2])
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(arguments) // it holds only text and valid JSON
	return strings.TrimSpace(out.String())
}
