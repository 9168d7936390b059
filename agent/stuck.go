package agent

import (
	"encoding/json"
	"regexp"
)

// How often the same failure may recur, with no success in between, before the run ends. The model
// is warned at half of that. A call that ran and failed gets more room than one that could not run,
// because it may be a check for something that is not ready yet.
const (
	mostRefusals = 6
	mostFailures = 20
)

const stuckWarning = "\nYou have now tried this several times, and it has failed in the same way each time. " +
	"Do something else, or the episode will be ended."

// waits matches a call that lets time pass, which an agent may rightly repeat with any result.
var waits = regexp.MustCompile(`(?i)(^|[^a-z])(wait|sleep|poll)`)

// repeats counts each failure since the model's last success.
type repeats map[string]int

// call notes a call's result. It adds a warning to the result, or stops the run, if the model is
// stuck. A call that succeeds is never counted, so that waiting and polling can go on.
func (r repeats) call(call Call, ran bool, result Result) Result {
	switch {
	case result.Stop != "":
		return result
	case !result.IsError:
		clear(r)
		return result
	case !ran:
		return r.count(call.Name, mostRefusals, result)
	case waits.MatchString(call.Name + " " + call.Arguments):
		return result
	}
	var arguments any
	_ = json.Unmarshal([]byte(call.Arguments), &arguments) // they have been repaired
	key, _ := json.Marshal([]any{call.Name, arguments, result.Text})
	return r.count(string(key), mostFailures, result)
}

func (r repeats) count(key string, most int, result Result) Result {
	if r == nil {
		return result
	}
	if r[key]++; r[key] >= most {
		result.Stop = EndedByStuck
	} else if r[key] >= most/2 {
		result.Text += stuckWarning
	}
	return result
}
