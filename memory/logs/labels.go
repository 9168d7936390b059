package logs

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
)

// succeeded reads an outcome as people and programs write one. A partial reward is no success.
func succeeded(outcome string) (bool, error) {
	switch word := strings.ToLower(strings.TrimSpace(outcome)); word {
	case "true", "yes", "success", "pass", "passed":
		return true, nil
	case "false", "no", "failure", "fail", "failed":
		return false, nil
	default:
		if n, err := strconv.ParseFloat(strings.Replace(word, ",", ".", 1), 64); err == nil && n >= 0 && n <= 1 {
			return n >= 1-1e-6, nil
		}
	}
	return false, fmt.Errorf("the outcome %.40q is none of true, false, success, failure or a number from 0 to 1", outcome)
}

// Labels are outcomes, by the names of records.
type Labels map[string]bool

var (
	idColumns      = []string{"id", "task_id", "task", "file"}
	outcomeColumns = []string{"success", "outcome", "reward", "score"}
)

// ReadLabels reads a CSV file with the columns id and success, JSON objects with those keys, or one
// JSON object of outcomes by id. A row with no outcome labels nothing.
func ReadLabels(path string) (Labels, error) {
	text, err := input.ReadText(path, 64<<20)
	if err != nil {
		return nil, err
	}
	labels := Labels{}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		err = labels.readJSON(path)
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

func (l Labels) readJSON(path string) error {
	all, err := items(path)
	for _, it := range all {
		failure := it.err
		if id := field(it.Result, idColumns...); id.Exists() {
			failure = l.add(id.String(), field(it.Result, outcomeColumns...).String())
		} else {
			for id, outcome := range it.Map() {
				failure = errors.Join(failure, l.add(id, outcome.String()))
			}
		}
		if failure != nil {
			return fmt.Errorf("%s: %w", filepath.Base(it.place), failure)
		}
	}
	return err
}

// readCSV finds the header, and the separator by which it has both columns.
func (l Labels) readCSV(text string) error {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for _, separator := range ",;\t|" {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.LazyQuotes = separator, -1, true
		id, outcome := -1, -1
		for {
			row, err := r.Read()
			found := id >= 0 && outcome >= 0
			if errors.Is(err, io.EOF) && found {
				return nil
			} else if err != nil && found {
				return err
			} else if err != nil {
				break
			}
			if !found {
				id, outcome = column(row, idColumns), column(row, outcomeColumns)
			} else if len(row) > max(id, outcome) {
				if err := l.add(row[id], row[outcome]); err != nil {
					line, _ := r.FieldPos(0)
					return fmt.Errorf("line %d: %w", line, err)
				}
			}
		}
	}
	return errors.New("it needs a header with the columns id and success")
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
		r := &records[i]
		for _, name := range r.aliases() {
			if success, ok := l[name]; ok {
				if success != r.Success {
					r.Analysis, r.Lessons = nil, nil // the lessons were compiled for the opposite outcome
				}
				r.Success, r.Graded, r.GradedBy = success, true, "labels file"
				delete(left, name)
				break
			}
		}
	}
	return slices.Sorted(maps.Keys(left))
}

func (r Record) aliases() []string {
	names := slices.Clone(r.Names)
	if len(names) == 0 {
		return nil
	}
	for rest, ok := filepath.ToSlash(names[0]), true; ok; {
		names = append(names, rest, rest+":1") // a file of one line is read as a whole
		_, rest, ok = strings.Cut(rest, "/")
	}
	return names
}
