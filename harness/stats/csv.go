package stats

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	maxCSV   = 256 << 20 // about three million rows
	maxTrial = 9999
)

// The columns of a CSV. Those from colValue on may be absent.
const (
	colBenchmark = iota
	colSuite
	colMethod
	colTrial
	colSample
	colOutcome
	colValue
	colModel
)

var columns = []string{"benchmark", "suite", "method", "trial", "sample_id", "outcome", "value", "model"}

// appWorldID matches the id of one of a scenario's three tasks, and captures the scenario.
var appWorldID = regexp.MustCompile(`^(.+)_[1-3]$`)

// sheets collects the arms that are read from CSV files.
type sheets struct {
	arms  []*arm
	byKey map[Key]*arm // with labels in lower case
}

func newSheets() *sheets { return &sheets{byKey: map[Key]*arm{}} }

func (s *sheets) read(path string) error {
	text, err := input.Open(path, maxCSV)
	if err != nil {
		return err
	}
	defer text.Close()
	return s.parse(path, text)
}

func (s *sheets) parse(path string, text io.Reader) error {
	h, err := findHeader(text)
	if err != nil {
		return input.Errorf("%s: %w", path, err)
	}
	for rows, headers := 0, 0; ; {
		cells, line, err := h.Read()
		switch bad, misquoted := errors.AsType[*csv.ParseError](err); {
		case misquoted:
			err = fmt.Errorf("%w; quote the whole cell and double the quotes inside it", bad.Err)
		case errors.Is(err, io.EOF) && rows == 0:
			return input.Errorf("%s has a header and no rows", path)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case !h.repeatedBy(cells):
			rows, headers, err = rows+1, 0, s.add(h, cells, episode{file: &path, line: line})
		case headers == maxArms:
			err = fmt.Errorf("the header is repeated more than %d times with no row; check that it is the right file", maxArms)
		default:
			headers++
		}
		if err != nil {
			return input.Errorf("%s, line %d: %w", path, line, err)
		}
	}
}

// A header is a table whose header has been read, and where each column is (-1 if it is absent).
type header struct {
	*input.Table
	at []int
}

func columnName(cell string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool {
		return strings.ContainsRune(" _-\u00a0\ufeff", r)
	}), "_")
}

func findHeader(text io.Reader) (header, error) {
	required := columns[:colValue]
	missing, nearest := required, 0
	table, err := input.NewTable(text, func(line int, names []string) bool {
		for i := range names {
			names[i] = columnName(names[i])
		}
		absent := slices.DeleteFunc(slices.Clone(required), func(c string) bool { return slices.Contains(names, c) })
		if len(absent) < len(missing) {
			missing, nearest = absent, line
		}
		return len(absent) == 0
	})
	h := header{Table: table}
	switch layout := strings.Join(columns[:colModel], ","); {
	case errors.Is(err, input.ErrNoHeader) && len(missing) <= len(required)/2:
		return h, fmt.Errorf("the header on line %d lacks %s; the layout is %s", nearest, strings.Join(missing, " and "), layout)
	case errors.Is(err, input.ErrNoHeader):
		return h, fmt.Errorf("none of the first %d lines is the header %s; name a CSV file in that layout, or a run's folder", input.MaxTitles, layout)
	case err != nil:
		return h, err
	}
	for _, c := range columns {
		i := slices.Index(h.Header, c)
		if i >= 0 && slices.Contains(h.Header[i+1:], c) {
			return h, fmt.Errorf("line %d has two columns named %s: delete one", nearest, c)
		}
		h.at = append(h.at, i)
	}
	return h, nil
}

// cell returns a column's text, without the apostrophe that keeps a spreadsheet from running it.
func (h header) cell(cells []string, column int) string {
	i := h.at[column]
	if i < 0 || i >= len(cells) {
		return ""
	}
	text := norm.NFC.String(strings.TrimSpace(cells[i]))
	if len(text) > 1 && text[0] == '\'' && strings.ContainsRune("=+-@", rune(text[1])) {
		return text[1:]
	}
	return text
}

func (h header) repeatedBy(cells []string) bool {
	return strings.EqualFold(h.cell(cells, colTrial), "trial") && strings.EqualFold(h.cell(cells, colOutcome), "outcome")
}

func (s *sheets) add(h header, cells []string, e episode) (err error) {
	if len(cells) > len(h.Header) && !input.Blank(cells[len(h.Header):]) {
		return fmt.Errorf("it has %d cells and the header has %d; quote any cell that holds %q, a decimal comma too", len(cells), len(h.Header), h.Separator)
	}
	var row [colModel + 1]string
	for c := range row {
		row[c] = h.cell(cells, c)
		if row[c] == "" && c < colValue {
			return fmt.Errorf("%s is empty: fill it in, or delete the line", columns[c])
		} else if !utf8.ValidString(row[c]) {
			return fmt.Errorf("%s %.60q is not UTF-8: save the file as CSV UTF-8", columns[c], row[c])
		} else if strings.ContainsFunc(row[c], unicode.IsControl) {
			return fmt.Errorf("%s %.60q holds a control character: remove it", columns[c], row[c])
		}
	}
	if e.trial, e.success, e.score, err = parseNumbers(row[colTrial], row[colOutcome], row[colValue]); err != nil {
		return err
	}
	method := canonicalMethod(row[colMethod])
	key := Key{canonicalEnv(row[colBenchmark]), strings.ToLower(row[colSuite]), row[colModel], method, method}
	folded := Key{Env: key.Env, Suite: key.Suite, Model: key.Model, Arm: strings.ToLower(method)}
	a := s.byKey[folded]
	if a == nil {
		if len(s.arms) == maxArms {
			return fmt.Errorf("there are more than %d combinations of suite and method; check that the columns are in the header's order", maxArms)
		}
		a = newArm(key, *e.file)
		s.byKey[folded], s.arms = a, append(s.arms, a)
	}
	task := row[colSample]
	earlier := a.tasks[task]
	i, duplicate := slices.BinarySearchFunc(earlier, e.trial, func(e episode, trial int) int { return cmp.Compare(e.trial, trial) })
	if duplicate {
		return fmt.Errorf("duplicate of %s, line %d (suite %.60q, method %.60q, trial %d, sample_id %.200q): delete one",
			*earlier[i].file, earlier[i].line, a.Suite, a.Arm, e.trial, task)
	}
	if earlier == nil && a.Env == "appworld" {
		if m := appWorldID.FindStringSubmatch(task); m != nil {
			a.cluster[task] = m[1]
		}
	}
	a.unscored, a.partial = a.unscored || row[colValue] == "", a.partial || e.score > 0 && e.score < 1
	a.numbers[e.trial], a.tasks[task] = true, slices.Insert(earlier, i, e)
	return nil
}

func parseNumbers(trial, outcome, value string) (number int, success bool, score float64, err error) {
	n := decimal(trial)
	if n != math.Trunc(n) || n < 0 || n > maxTrial {
		return 0, false, 0, fmt.Errorf("trial %.40q is not a whole number from 0 to %d", trial, maxTrial)
	}
	switch score = decimal(outcome); {
	case score == 1, strings.EqualFold(outcome, "true"), strings.EqualFold(outcome, "yes"):
		success, score = true, 1
	case score == 0, strings.EqualFold(outcome, "false"), strings.EqualFold(outcome, "no"):
		score = 0
	default:
		return 0, false, 0, fmt.Errorf("outcome %.40q is neither 0 nor 1; partial credit belongs in value", outcome)
	}
	if value != "" && !strings.EqualFold(value, outcome) {
		if score = decimal(value); math.IsNaN(score) || score < 0 || score > 1 {
			return 0, false, 0, fmt.Errorf("value %.40q is not a number from 0 to 1; leave it empty to use the outcome", value)
		}
	}
	return int(n), success, score, nil
}

// decimal reads a number with a decimal point or comma, or a percentage. Anything else is NaN.
func decimal(text string) float64 {
	text, percent := strings.CutSuffix(text, "%")
	x, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
	if err != nil {
		return math.NaN()
	} else if percent {
		return x / 100
	}
	return x
}

func canonicalEnv(name string) string {
	if name = strings.ToLower(name); name == "tau3" {
		return "tau2"
	}
	return name
}

// canonicalMethod maps aliases and WikiTrace's export labels to agentrt's names. An outside method
// keeps its own.
func canonicalMethod(label string) string {
	const descend = "rci-preload-usermem-descend-sourcecheck"
	switch name := strings.ToLower(label); name {
	case "no_memory", "no memory":
		return "no-memory"
	case "kinj", "00i-inject":
		return "insights-only"
	case "wikitrace-descend", descend, descend + "2", descend + "3":
		return "wikitrace"
	case "daedalus-bank":
		return "daedalus"
	case "no-memory", "insights-only", "insights-labelled", "wikitrace", "daedalus", "daedalus-curated", "daedalus-trace",
		"awm", "expel", "autoguide", "erl", "reasoningbank", "ace", "preping":
		return name
	}
	return label
}
