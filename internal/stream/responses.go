package stream

import (
	"strings"

	"github.com/tidwall/gjson"
)

// responses follows the events of the Responses API, whose last event holds the whole reply.
type responses struct {
	out   *Assembler
	calls map[int64]Piece // by their place in the output
	items *object         // the finished items, for servers that leave them out of the last event
	final string

	text, reasoning paragraphs
}

// paragraphs puts an empty line between the parts of a text, as the readers of whole replies do.
type paragraphs struct {
	begun bool
	part  [2]int64
}

func (p *paragraphs) next(text string, item, part int64) string {
	if text == "" {
		return ""
	}
	if p.begun && p.part != [2]int64{item, part} {
		text = "\n\n" + text
	}
	p.begun, p.part = true, [2]int64{item, part}
	return text
}

func (r *responses) event(e gjson.Result) (bool, error) {
	index, delta := e.Get("output_index").Int(), e.Get("delta").Str
	switch strings.TrimPrefix(e.Get("type").Str, "response.") {
	case "output_text.delta", "refusal.delta":
		r.out.send(Piece{Kind: Text, Text: r.text.next(delta, index, 0)})
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		r.out.send(Piece{Kind: Reasoning, Text: r.reasoning.next(delta, index, e.Get("summary_index").Int()+e.Get("content_index").Int())})
	case "output_item.added":
		if _, known := r.calls[index]; !known && e.Get("item.type").Str == "function_call" {
			call := Piece{Kind: Call, Call: len(r.calls), Name: strings.Clone(e.Get("item.name").Str)}
			r.calls[index] = call
			r.out.size += overhead + len(call.Name)
			r.out.send(call)
		}
	case "function_call_arguments.delta":
		if call, known := r.calls[index]; known {
			call.Text = delta
			r.out.send(call)
		}
	case "output_item.done":
		if r.items == nil {
			r.items = r.out.newObject()
		}
		r.items.push("output", e.Get("item").Raw)
	case "completed", "incomplete", "failed":
		r.finish(e.Get("response"))
		return true, nil
	}
	r.out.size += len(delta)
	return false, nil
}

func (r *responses) finish(response gjson.Result) {
	if !response.IsObject() {
		return
	}
	if r.final = response.Raw; r.items != nil && len(elements(response.Get("output"))) == 0 {
		each(response, func(key string, value gjson.Result) {
			if key != "output" {
				r.items.set(key, value.Raw)
			}
		})
		r.final = r.items.json()
	}
}

func (r *responses) body(bool) string { return r.final }
