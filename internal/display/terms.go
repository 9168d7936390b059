package display

import (
	"regexp"
	"slices"
)

// A Term is the heading of a column, with its meaning.
type Term struct{ Name, Meaning string }

// meanings holds the headings that do not explain themselves. docs/reference/statistics.md defines them exactly.
var meanings = map[string]string{
	"Success":    "The share of episodes that passed, in percent, ± a standard error over trials (* over tasks).",
	"Paired":     "The arm's and the baseline's success on the tasks that both finished.",
	"Difference": "The arm's success minus the baseline's, in points, with its 95% interval.",
	"Score":      "The mean score out of 100. Unlike Success, it counts the partial credit that some envs give.",
	"Gain":       "How often the arm passes the tasks that the baseline fails, in percent.",
	"Regression": "How often the arm fails the tasks that the baseline passes, in percent. " +
		"The baseline passes a task if most of its first three trials do.",
	"Scenarios":   "The share of groups of related tasks in which every task passed.",
	"pass^k":      "The chance that all of k trials of a task pass. It measures reliability, and falls as k grows.",
	"pass@k":      "The chance that at least one of k trials of a task passes.",
	"Steps":       "Actions in the env.",
	"Turns":       "Replies of the model.",
	"Cached":      "The share of input tokens that the provider read from its cache.",
	"Descent":     "The share of episodes in which the agent read the memory's files, to follow a lesson to its evidence.",
	"Ratio":       "The arm's cost per task divided by the baseline's, without the build. Below 1 is cheaper.",
	"Cost ratio":  "The arm's cost per task divided by the baseline's, without the build. Below 1 is cheaper.",
	"Build cost":  "What making the memory cost, once.",
	"p":           "How often chance alone would give a difference at least this large.",
	"Corrected p": "p after Holm's correction for comparing several arms with one baseline. The verdict uses it.",
	"Detectable":  "About the smallest true difference, in points, that a run of this size would find four times in five.",
}

var numberOfTrials = regexp.MustCompile(`^(pass[@^])\d+$`)

// terms returns the meanings of those headings that have one, each once.
func terms(headings ...string) (found []Term) {
	for _, heading := range headings {
		name := numberOfTrials.ReplaceAllString(heading, "${1}k")
		if term := (Term{name, meanings[name]}); term.Meaning != "" && !slices.Contains(found, term) {
			found = append(found, term)
		}
	}
	return found
}
