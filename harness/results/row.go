package results

import "encoding/json"

// The statuses of an episode.
const (
	StatusOK    = "ok"    // graded, even if it ended at a limit
	StatusError = "error" // a fault of ours or the provider's; it has no score
)

// A Row is one line of results.jsonl. A task has at most one ok row in a trial, which supersedes
// its error rows.
type Row struct {
	Key
	Task   string            `json:"task"`
	Labels map[string]string `json:"labels,omitempty"`
	// Position is the task's place in the order of an online trial, from 0. It is nil in a frozen trial.
	Position *int `json:"position,omitempty"`
	Result
	Memory     string            `json:"memory"` // its digest; "" if there is none, or it is still learning
	EnvVersion map[string]string `json:"env_version,omitempty"`
	// SeenInBuild says that the memory was built from this very task, which the user allowed with
	// --allow-seen.
	SeenInBuild bool `json:"seen_in_build,omitempty"`
	// Episode is the transcript's path, relative to the trial's folder.
	Episode string `json:"episode"`
}

// A Result is how an episode ended.
type Result struct {
	Status  string  `json:"status"`
	Success bool    `json:"success"`
	Score   float64 `json:"score"`
	EndedBy string  `json:"ended_by"`
	Steps   int     `json:"steps"`
	Turns   int     `json:"turns"`
	// Calls counts the agent's tool calls, and TextCalls those of them that it wrote as text.
	Calls     int `json:"calls,omitempty"`
	TextCalls int `json:"calls_as_text,omitempty"`
	// Spend covers every role: the agent, the advisor's calls, the simulated user and the grader.
	Spend
	// Roles splits Spend by role. It is set only if a role other than the agent made a call.
	Roles map[string]Spend `json:"roles,omitempty"`
	// Descended says that the agent read the memory's files.
	Descended bool `json:"descended"`
	// Shown is the number of lessons in the prompt. The transcript has their ids.
	Shown    int            `json:"lessons_shown,omitempty"`
	GradedBy string         `json:"graded_by,omitempty"` // empty for the env's own verifier
	Info     map[string]any `json:"info,omitempty"`      // the grader's detail
	Error    string         `json:"error,omitempty"`
}

// MarshalJSON writes null for the success and score of an episode in error, so that no script can
// take a fault for a zero.
func (r Row) MarshalJSON() ([]byte, error) {
	type plain Row
	if r.Status != StatusError {
		return json.Marshal(plain(r))
	}
	return json.Marshal(struct {
		plain
		Success *bool    `json:"success"`
		Score   *float64 `json:"score"`
	}{plain: plain(r)})
}
