package logs

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/input"
)

// Labels are outcomes, by the names of records.
type Labels map[string]bool

var (
	idColumns      = []string{"id", "task_id", "task", "file"}
	outcomeColumns = []string{"success", "outcome", "reward", "score"}
)

// ReadLabels reads a CSV file with the columns id and success, JSON objects with those keys, or one
// JSON object of outcomes by id. A row whose outcome is blank or null labels nothing, and any other row
// that cannot be read is an error that names its line.
func ReadLabels(path string) (Labels, error) {
	text, err := readText(path, 64<<20)
	if err != nil {
		return nil, err
	}
	labels := Labels{}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		err = labels.readJSON(text)
	} else {
		err = labels.readCSV(text)
	}
	if err == nil && len(labels) == 0 {
		err = errors.New("it labels nothing")
	}
	if err != nil {
		return nil, input.Errorf("the labels in %s: %w", path, err)
	}
	return labels, nil
}

func (l Labels) add(id, outcome string) error {
	if id = strings.TrimSpace(id); strings.TrimSpace(outcome) == "" {
		return nil
	} else if id == "" {
		return errors.New("an outcome has no id")
	}
	success, err := succeeded(outcome)
	if earlier, ok := l[id]; err == nil && ok && earlier != success {
		err = fmt.Errorf("%.80q is labelled both a success and a failure", id)
	}
	l[id] = success
	return err
}

func (l Labels) readJSON(text string) error {
	var failure error
	empty := 0
	err := source{strings.NewReader(text), ""}.each(func(it item) bool {
		if len(it.Raw) <= len("{ }") {
			empty++
		}
		if empty == mostUseless {
			it.err = fmt.Errorf("%d objects up to here are empty", empty)
		}
		if failure = cmp.Or(it.err, l.addJSON(it)); failure != nil && it.unit != "" {
			failure = fmt.Errorf("%s %d: %w", it.unit, it.number, failure)
		}
		return failure == nil
	})
	return cmp.Or(failure, err)
}

// addJSON reads an object with an id and an outcome, or one of outcomes by id.
func (l Labels) addJSON(it item) (err error) {
	if !it.IsObject() {
		return errors.New("it is not an object")
	}
	var keys []string
	var values []gjson.Result
	it.ForEach(func(key, value gjson.Result) bool {
		keys, values = append(keys, key.Str), append(values, value)
		return true
	})
	id, outcome := column(keys, idColumns), column(keys, outcomeColumns)
	switch nested := outcomeOf(it.Result); {
	case id >= 0 && outcome >= 0:
		return l.add(values[id].String(), values[outcome].String())
	case field(it.Result, idColumns...).Exists() && nested.Exists():
		return l.add(field(it.Result, idColumns...).String(), nested.String())
	case id >= 0:
		return fmt.Errorf(`it has an id but no "success"; its keys are %.200q`, keys)
	case outcome >= 0:
		return fmt.Errorf(`it has an outcome but no "id"; its keys are %.200q`, keys)
	}
	for i, key := range keys {
		if err := l.add(key, values[i].String()); err != nil {
			return fmt.Errorf("%.80q: %w", key, err)
		}
	}
	return nil
}

func (l Labels) readCSV(text string) error {
	table, err := input.NewTable(strings.NewReader(text), func(_ int, cells []string) bool {
		return column(cells, idColumns) >= 0 && column(cells, outcomeColumns) >= 0
	})
	if errors.Is(err, input.ErrNoHeader) {
		return fmt.Errorf("it needs a header with the columns id and success, among its first %d lines, or JSON with nothing above it", input.MaxTitles)
	} else if err != nil {
		return err
	}
	header := table.Header
	id, outcome := column(header, idColumns), column(header, outcomeColumns)
	for {
		row, line, err := table.Read()
		// A quote inside a cell is only text. One that opens a cell and is not closed would swallow later rows.
		if bad, ok := errors.AsType[*csv.ParseError](err); ok && (!errors.Is(bad.Err, csv.ErrBareQuote) || len(row) <= max(id, outcome)) {
			return fmt.Errorf(`line %d: a quote is out of place; put the whole cell in quotes and double those inside it, as in """Hello"" was all"`, line)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !ok {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if len(row) <= max(id, outcome) {
			err = fmt.Errorf("it is too short to have both %s and %s", header[id], header[outcome])
		} else {
			err = l.add(row[id], row[outcome])
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func column(header, names []string) int {
	for _, name := range names {
		if i := slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) }); i >= 0 {
			return i
		}
	}
	return -1
}

// Apply gives records their labels, which override what a log says, and returns the ids that match no record.
// A file may be named by any ending of its path.
func (l Labels) Apply(records []Record) (unused []string) {
	left := maps.Clone(l)
	for i := range records {
		if name, ok := l.apply(&records[i]); ok {
			delete(left, name)
		}
	}
	return slices.Sorted(maps.Keys(left))
}

func (l Labels) apply(r *Record) (name string, ok bool) {
	if len(l) == 0 {
		return "", false
	}
	for _, name := range r.aliases() {
		if success, ok := l[name]; ok {
			if success != r.Success {
				r.Analysis, r.Lessons = nil, nil // the lessons were compiled for the opposite outcome
			}
			r.Success, r.Graded, r.GradedBy = success, true, "labels file"
			return name, true
		}
	}
	return "", false
}

func (r Record) aliases() []string {
	names := slices.Clone(r.Names)
	if len(names) == 0 {
		return nil
	}
	paths := names[:1:1]
	if len(names) > 1 && strings.HasPrefix(names[0], names[1]+":") { // a session's file names all of its tasks
		paths = append(paths, names[1])
	}
	for i, path := range paths {
		for rest, ok := filepath.ToSlash(path), true; ok; {
			if names = append(names, rest); i == 0 {
				names = append(names, rest+":1") // a file of one line is read as a whole
			}
			_, rest, ok = strings.Cut(rest, "/")
		}
	}
	return names
}
