package ask

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// JSON is [Until] for a JSON object that decodes into a T and passes check, which may be nil.
//
// The object may have prose or a code fence around it. An object that the prose only quotes is never
// the answer: one in the middle of a sentence, or one that is part of a sentence and lacks a key of
// T. So T should have every key that the prompt asks for, with omitempty on the optional ones. If
// two objects could each be the answer and they differ, the model is asked again.
func JSON[T any](ctx context.Context, q Question, check func(*T) error) (T, error) {
	if q.Again == nil {
		q.Again = askingFor("the JSON object, in the form that was asked for")
	}
	return Until(ctx, q, func(reply agent.Response) (T, error) {
		value, err := answerIn[T](reply.Message.Text)
		if start := strings.TrimSpace(fence.ReplaceAllString(reply.Message.Text, "")); reply.Truncated && !strings.HasPrefix(start, "{") {
			return value, errCutOff // the answer may have been still to come
		}
		if err == nil && check != nil {
			err = check(&value)
		}
		return value, err
	})
}

// An object is a JSON object in a reply, or a broken attempt at one.
type object struct {
	text string
	// related says that it has a key of the answer, and complete that it has all the required ones.
	related, complete bool
	// inSentence says that words lead up to it on its line, and introduced that they end with a colon.
	inSentence, introduced bool
	// continued says that a sentence goes on after it, and comma that it does so with a new clause.
	continued, comma bool
}

func (o object) quoted() bool {
	if !o.complete {
		return o.inSentence || o.introduced || o.continued
	}
	return o.comma || o.inSentence && o.continued
}

// outweighs reports whether o is so plainly the answer that other, which differs, can be ignored.
func (o object) outweighs(other object) bool {
	return other.quoted() && !o.inSentence && (o.complete || !other.complete)
}

func answerIn[T any](text string) (value T, _ error) {
	var keys answerKeys
	_ = json.Unmarshal(agent.SchemaOf[T](), &keys) // a schema is valid JSON
	objects := objectsIn(text, keys)
	if slices.ContainsFunc(objects, func(o object) bool { return o.related }) {
		objects = slices.DeleteFunc(objects, func(o object) bool { return !o.related })
	}
	at := slices.IndexFunc(objects, func(o object) bool { return !o.quoted() })
	if len(objects) == 0 {
		return value, errors.New("it holds no JSON object")
	} else if at < 0 {
		return value, errors.New("its only JSON is quoted inside a sentence")
	}
	if err := json.Unmarshal([]byte(objects[at].text), &value); err != nil {
		return value, err
	}
	for i, other := range objects {
		var rival T
		if i != at && !objects[at].outweighs(other) && (json.Unmarshal([]byte(other.text), &rival) != nil || !reflect.DeepEqual(value, rival)) {
			return value, errors.New("it holds several JSON objects that differ, so the answer is unclear")
		}
	}
	return value, nil
}

// answerKeys is the top of the answer's schema. A map has no properties, and any object fits it.
type answerKeys struct {
	Properties map[string]json.RawMessage
	Required   []string
}

// match ignores letter case, as decoding does.
func (k answerKeys) match(text string) (related, complete bool) {
	var fields map[string]json.RawMessage
	broken := json.Unmarshal([]byte(text), &fields) != nil
	has := func(name string) bool {
		for key := range fields {
			if strings.EqualFold(key, name) {
				return true
			}
		}
		return broken && strings.Contains(strings.ToLower(text), strings.ToLower(name))
	}
	for name := range k.Properties {
		related = related || has(name)
	}
	return related, !slices.ContainsFunc(k.Required, func(name string) bool { return !has(name) })
}

var (
	objectStart = regexp.MustCompile(`\{\s*(?:["'}]|\w+\s*:)`)
	fence       = regexp.MustCompile("```\\w*")
	sentenceEnd = regexp.MustCompile(`(?:^|[.!?>。])$`)
	// A sentence goes on with a comma or a semicolon and a word, or with a word in lower case.
	sentenceRest = regexp.MustCompile("^[\\s`\"'*)]*(?:([,;，]\\s*\\pL)|\\p{Ll})")
)

// objectsIn returns the outermost objects in text. The parts of a broken one are not among them.
func objectsIn(text string, keys answerKeys) (objects []object) {
	for start := objectStart.FindStringIndex(text); start != nil; {
		before, end := text[:start[0]], start[0]+objectLength(text[start[0]:])
		o := object{text: text[start[0]:end]}
		o.related, o.complete = keys.match(o.text)

		lead := strings.Trim(fence.ReplaceAllString(before[strings.LastIndexByte(before, '\n')+1:], ""), " \t\r`*")
		o.introduced = strings.HasSuffix(lead, ":") || strings.HasSuffix(lead, "：")
		o.inSentence = !o.introduced && !sentenceEnd.MatchString(lead)

		text = text[end:]
		after := text
		if start = objectStart.FindStringIndex(text); start != nil {
			after = text[:start[0]]
		}
		if rest := sentenceRest.FindStringSubmatch(fence.ReplaceAllString(after, "")); rest != nil {
			o.continued, o.comma = true, rest[1] != ""
		}
		objects = append(objects, o)
	}
	return objects
}

// objectLength returns the length of the object that text starts with, or of text if it never closes.
func objectLength(text string) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && c == '{':
			depth++
		case !inString && c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
