package daedalus

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// The limits of a bank file. The paper's banks have under a hundred items.
const (
	maxBankBytes = 16 << 20
	maxBankItems = 20_000
)

// A bankItem has exactly the keys that the authors' loader accepts.
type bankItem struct {
	ID        string                     `json:"memory_id"`
	Type      string                     `json:"type"`
	Text      string                     `json:"text"`
	Source    string                     `json:"source_task_id"`
	Success   bool                       `json:"source_trajectory_success"`
	Timestamp string                     `json:"extraction_timestamp"`
	Tags      map[string]json.RawMessage `json:"tags"`
}

// ReadBank reads a bank in the format of the authors' code, {"items": [...]}, and keeps its order and
// its texts exactly. An item's other fields go in its lesson's Meta, where [WriteBank] finds them.
func ReadBank(path string) (*memory.Draft, error) {
	text, err := input.ReadText(path, maxBankBytes)
	if err != nil {
		return nil, err
	}
	draft, err := parseBank(text)
	if err != nil {
		return nil, input.Errorf("%s: %w", path, err)
	}
	return draft, nil
}

func parseBank(text string) (*memory.Draft, error) {
	items, err := bankItems(text)
	if err != nil {
		return nil, err
	}
	draft := &memory.Draft{Origin: memory.Origin{Builder: "daedalus-bank-file"}}
	for i, data := range items {
		it := bankItem{Success: true}
		if data[0] != '{' {
			return nil, fmt.Errorf(`item %d is not an object; write it as {"text": "the lesson"}`, i+1)
		}
		if err := input.Settings(data, &it); err != nil {
			return nil, fmt.Errorf("item %d: %s", i+1, strings.Replace(err.Error(), "setting", "key", 1))
		}
		if blank(it.Text) {
			return nil, fmt.Errorf(`item %d has no "text": write its lesson there, or remove it`, i+1)
		}
		lesson := memory.Lesson{Text: it.Text, Meta: map[string]string{
			"memory_id": it.ID, "type": it.Type, "source_task_id": it.Source,
			"source_trajectory_success": strconv.FormatBool(it.Success), "extraction_timestamp": it.Timestamp,
		}}
		if len(it.Tags) > 0 {
			tags, _ := json.Marshal(it.Tags) // they have just been decoded
			lesson.Meta["tags"] = string(tags)
			_ = json.Unmarshal(it.Tags["topic"], &lesson.Topic) // a topic that is no string stays in the tags
		}
		// A generated task is named after the training task whose world it was set in.
		if source := strings.TrimPrefix(it.Source, "gen:"); source != "" && !strings.HasPrefix(source, "consolidate:") {
			draft.Sources = append(draft.Sources, source)
		}
		draft.Lessons = append(draft.Lessons, lesson)
	}
	slices.Sort(draft.Sources)
	draft.Sources = slices.Compact(draft.Sources)
	return draft, nil
}

// bankItems splits a bank into its items, and says in which line and item it is broken.
func bankItems(text string) ([]json.RawMessage, error) {
	const form = `a bank is {"items": [{"text": "the lesson"}, ...]}`
	line := func(offset int) int {
		before := text[:min(offset, len(text))]
		return 1 + max(strings.Count(before, "\n"), strings.Count(before, "\r"))
	}
	if err := input.CheckJSON([]byte(text)); err != nil {
		return nil, err
	}
	for at, r := range text {
		if _, size := utf8.DecodeRuneInString(text[at:]); r == 0 || r == utf8.RuneError && size == 1 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", line(at))
		}
	}
	if blank(text) {
		return nil, errors.New("the file is empty; " + form)
	}
	whole, items := json.NewDecoder(strings.NewReader(text)), []json.RawMessage(nil)
	inItem, err := scanItems(whole, &items)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		place := fmt.Sprintf("line %d", line(int(syntax.Offset)-1))
		if inItem {
			place += fmt.Sprintf(", item %d", len(items)+1)
		}
		return nil, fmt.Errorf("%s: this is not valid JSON (%w); %s", place, syntax, form)
	}
	if err == nil && len(items) == 0 {
		err = errors.New("it has no items")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, form)
	}
	return items, nil
}

// scanItems appends the members of the list "items", and reports whether an error lies inside it.
func scanItems(d *json.Decoder, items *[]json.RawMessage) (inside bool, err error) {
	if open, _ := d.Token(); open != json.Delim('{') {
		return false, errors.New("it is not a JSON object")
	}
	for found := false; d.More(); {
		if key, _ := d.Token(); key != "items" {
			if err := d.Decode(new(json.RawMessage)); err != nil {
				return false, err
			}
			continue
		}
		if open, _ := d.Token(); found || open != json.Delim('[') {
			return false, errors.New(`"items" must be one list`)
		}
		for found = true; d.More(); {
			var item json.RawMessage
			if err := d.Decode(&item); err != nil {
				return true, err
			}
			if *items = append(*items, item); len(*items) > maxBankItems {
				return false, fmt.Errorf("it has more than the limit of %d items", maxBankItems)
			}
		}
		if _, err := d.Token(); err != nil {
			return true, err
		}
	}
	return false, nil
}

// WriteBank writes any memory's lessons, in order, as a bank that the authors' code loads. What
// their format has no key for goes in an item's tags.
func WriteBank(w io.Writer, m *memory.Memory) error {
	if len(m.Lessons) == 0 {
		return input.Errorf("%s has no lessons, and a bank may not be empty", m.Dir)
	}
	items := make([]bankItem, len(m.Lessons))
	for i, l := range m.Lessons {
		it := bankItem{
			ID:   cmp.Or(l.Meta["memory_id"], fmt.Sprintf("m_%.4x", sha256.Sum256([]byte(l.ID+l.Text)))),
			Type: cmp.Or(l.Meta["type"], "reflection"), Text: l.Text, Source: l.Meta["source_task_id"],
			Success: l.Meta["source_trajectory_success"] != "false", Timestamp: l.Meta["extraction_timestamp"],
		}
		if json.Unmarshal([]byte(l.Meta["tags"]), &it.Tags) != nil || it.Tags == nil {
			it.Tags = map[string]json.RawMessage{}
		}
		var tasks []string
		passed := false
		for _, id := range l.Evidence {
			e, _ := m.Episode(id) // Open checked the links
			tasks, passed = append(tasks, e.Task), passed || e.Success
		}
		if tasks = slices.Compact(tasks); len(tasks) == 1 {
			it.Source, it.Success = tasks[0], passed
		} else if len(tasks) > 1 {
			it.Source, it.Success = fmt.Sprintf("consolidate:%.12s", m.Digest), passed
		}
		for key, value := range map[string]string{"topic": l.Topic, "title": l.Title, "applicability": l.When, "evidence": strings.Join(l.Evidence, " ")} {
			if value != "" {
				it.Tags[key], _ = json.Marshal(value) // a string always marshals
			}
		}
		items[i] = it
	}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(map[string]any{"items": items}); err != nil {
		return err
	}
	_, err := out.WriteTo(w)
	return err
}
