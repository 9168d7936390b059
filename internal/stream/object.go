package stream

import (
	"strings"

	"github.com/tidwall/gjson"
)

// An object is a JSON object that is built from pieces. Its members stay in the order of their arrival.
type object struct {
	size    *int // counts the bytes of all objects of one reply
	keys    []string
	members map[string]*member
}

// A member is a string that grows, a list that grows, or any other value.
type member struct {
	raw  string
	text *strings.Builder
	list []string
}

// overhead is about how many bytes an empty object or member takes, so that a flood of them counts.
const overhead = 100

func (a *Assembler) newObject() *object {
	a.size += overhead
	return &object{size: &a.size, members: map[string]*member{}}
}

func (o *object) member(key string) *member {
	if o.members[key] == nil {
		key = strings.Clone(key)
		o.keys, o.members[key] = append(o.keys, key), &member{raw: "null"}
		*o.size += overhead + len(key)
	}
	return o.members[key]
}

// set gives a member a JSON value. Null and the empty string do not replace an earlier value, as
// streams repeat members that they have nothing to say about.
func (o *object) set(key, raw string) {
	m := o.member(key)
	if raw == "" || raw == "null" || raw == m.raw || raw == `""` && (m.raw != "null" || m.text != nil) {
		return
	}
	*o.size += len(raw) - len(m.raw)
	*m = member{raw: strings.Clone(raw)}
}

// setAll sets every member of from.
func (o *object) setAll(from gjson.Result) {
	each(from, func(key string, value gjson.Result) { o.set(key, value.Raw) })
}

// add appends to a string.
func (o *object) add(key, text string) {
	m := o.member(key)
	if m.text == nil {
		m.text = &strings.Builder{}
		m.text.WriteString(gjson.Parse(m.raw).Str)
	}
	m.text.WriteString(text)
	*o.size += len(text)
}

// push appends a JSON value to a list.
func (o *object) push(key, raw string) {
	if raw != "" {
		m := o.member(key)
		m.list = append(m.list, strings.Clone(raw))
		*o.size += len(raw) + overhead
	}
}

// text returns a member that is a string, or "".
func (o *object) text(key string) string {
	switch m := o.members[key]; {
	case m == nil:
		return ""
	case m.text != nil:
		return m.text.String()
	default:
		return gjson.Parse(m.raw).Str
	}
}

func (o *object) json() string {
	out := []byte{'{'}
	for i, key := range o.keys {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(gjson.AppendJSONString(out, key), ':')
		switch m := o.members[key]; {
		case m.text != nil:
			out = gjson.AppendJSONString(out, m.text.String())
		case m.list != nil:
			out = append(out, "["+strings.Join(m.list, ",")+"]"...)
		default:
			out = append(out, m.raw...)
		}
	}
	return string(append(out, '}'))
}

func list[T any](items []T, json func(T) string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = json(item)
	}
	return "[" + strings.Join(written, ",") + "]"
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// each visits the members of a value that is an object.
func each(value gjson.Result, visit func(key string, value gjson.Result)) {
	if value.IsObject() {
		value.ForEach(func(key, value gjson.Result) bool {
			visit(key.Str, value)
			return true
		})
	}
}

// elements returns the elements of a value that is a list.
func elements(value gjson.Result) []gjson.Result {
	if !value.IsArray() {
		return nil
	}
	return value.Array()
}
