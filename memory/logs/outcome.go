package logs

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/memory/judge"
)

// An outcome is what a log says of a conversation's result, and under which key.
type outcome struct {
	gjson.Result
	key     string
	byModel bool
}

func outcomeOf(value gjson.Result) outcome {
	for _, prefix := range fieldPrefixes {
		for _, key := range outcomeColumns {
			if found := value.Get(prefix + key); found.Type != gjson.Null {
				return outcome{Result: found, key: key}
			}
		}
	}
	return outcome{}
}

func number(text string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
}

// succeeded reads an outcome as people and programs write one. A partial reward is no success.
func succeeded(outcome string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(outcome)) {
	case "true", "yes", "success", "pass", "passed":
		return true, nil
	case "false", "no", "failure", "fail", "failed":
		return false, nil
	}
	n, err := number(outcome)
	if err == nil && n >= 0 && n <= 1 {
		return n >= 1-1e-6, nil
	} else if err == nil && n > 1 {
		return false, fmt.Errorf("the outcome %.40q is on a scale that goes beyond 1, where success is yours to define: label each conversation true or false", outcome)
	}
	return false, fmt.Errorf("the outcome %.40q is none of true, false, success, failure or a number from 0 to 1", outcome)
}

// grade gives r its label or, if it has none, the outcome that its log states.
func (f *Found) grade(r *Record) (err error) {
	o := r.outcome
	n, notNumber := number(o.String())
	if r.outcome = (outcome{}); f.looking && notNumber == nil && n > 1 {
		f.beyondOne[o.key] = true
	}
	if name, labelled := f.scanner.Labels.apply(r); labelled || o.Type == gjson.Null {
		delete(f.unused, name)
		return nil
	}
	// A 1 is the best of 0 to 1 and the worst of 1 to 5, and only the other records can tell which.
	if notNumber == nil && n == 1 && o.key != "" {
		if f.beyondOne == nil {
			f.lookAhead()
		}
		if f.beyondOne[o.key] && !f.looking {
			return fmt.Errorf("its %s is 1, but others are higher, so that is no success: label each conversation true or false, with --labels", o.key)
		}
	}
	r.Success, err = succeeded(o.String())
	if r.Graded, r.GradedBy = true, "log"; o.byModel {
		r.GradedBy = judge.GradedBy
	}
	if f.looking { // its names still count
		return nil
	}
	return err
}
