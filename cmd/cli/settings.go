package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
)

// settings are what one preset, config file or command line says. What it leaves unset is decided
// by the layer below.
type settings struct {
	// Description is for people.
	Description string `json:"description,omitempty"`
	Preset      string `json:"preset,omitempty"`

	Out         string `json:"out,omitempty"`
	Budget      word   `json:"budget,omitempty"`
	Concurrency *int   `json:"concurrency,omitempty"`
	Attempts    *int   `json:"attempts,omitempty"`
	Sandbox     string `json:"sandbox,omitempty"`
	Image       string `json:"image,omitempty"`

	Env    string `json:"env,omitempty"`
	Data   string `json:"data,omitempty"`
	Option pairs  `json:"option,omitempty"`

	Suite      string `json:"suite,omitempty"`
	Task       words  `json:"task,omitempty" input:"text"`
	Limit      *int   `json:"limit,omitempty"`
	TrainSuite string `json:"train_suite,omitempty"`
	TrainLimit *int   `json:"train_limit,omitempty"`
	Seed       *int64 `json:"seed,omitempty"`

	Arms           []harness.Arm `json:"arms,omitempty"`
	Method         words         `json:"method,omitempty" input:"text"`
	Memory         words         `json:"memory,omitempty" input:"text"`
	Build          pairs         `json:"build,omitempty"`
	Advise         pairs         `json:"advise,omitempty"`
	Trials         *int          `json:"trials,omitempty"`
	Trial          *int          `json:"trial,omitempty"`
	MemoryPerTrial *bool         `json:"memory_per_trial,omitempty"`
	MemoryTokens   *int          `json:"memory_tokens,omitempty"`
	AllowSeen      *bool         `json:"allow_seen,omitempty"`
	PracticeTasks  *int          `json:"practice_tasks,omitempty"`
	Online         *bool         `json:"online,omitempty"`
	OnlineBatch    *int          `json:"online_batch,omitempty"`
	Feedback       string        `json:"feedback,omitempty"`
	Sweep          words         `json:"sweep,omitempty"`
	Control        *bool         `json:"control,omitempty"`
	Judges         *int          `json:"judges,omitempty"`
	Holdout        *bool         `json:"holdout,omitempty"`

	Models      map[string]harness.Model `json:"models,omitempty"`
	Model       string                   `json:"model,omitempty"`
	BaseURL     string                   `json:"base_url,omitempty"`
	AuxModel    string                   `json:"aux_model,omitempty"`
	UserModel   string                   `json:"user_model,omitempty"`
	JudgeModel  words                    `json:"judge_model,omitempty"`
	EmbedModel  string                   `json:"embed_model,omitempty"`
	Effort      words                    `json:"effort,omitempty"`
	MaxOutput   words                    `json:"max_output,omitempty"`
	Temperature words                    `json:"temperature,omitempty"`
	Hosts       words                    `json:"hosts,omitempty"`
	Price       words                    `json:"price,omitempty"`
	Prompts     string                   `json:"prompts,omitempty"`

	CommandTimeout word  `json:"command_timeout,omitempty"`
	MaxTurns       *int  `json:"max_turns,omitempty"`
	MaxSteps       *int  `json:"max_steps,omitempty"`
	MaxTime        word  `json:"max_time,omitempty"`
	MaxToolOutput  *int  `json:"max_tool_output,omitempty"`
	Nudges         *int  `json:"nudges,omitempty"`
	AllowRepeats   *bool `json:"allow_repeats,omitempty"`

	// Comparisons, if any, each start from the settings around them.
	Comparisons []settings `json:"comparisons,omitempty"`
}

// A word is text that YAML may have taken for a number.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[:1], "[{") {
		return fmt.Errorf("%.60s should be a single value", data)
	}
	if json.Unmarshal(data, (*string)(w)) != nil {
		*w = word(data)
	}
	return nil
}

// words are a list, or a single word.
type words []word

func (w *words) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]word)(w))
}

// split returns the words, each split at commas.
func (w words) split() (items []string) {
	for _, text := range w {
		for item := range strings.SplitSeq(string(text), ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// pairs are a map, or a list of KEY=VALUE whose values are read as YAML.
type pairs map[string]json.RawMessage

func (p *pairs) UnmarshalJSON(data []byte) error {
	var list words
	if list.UnmarshalJSON(data) != nil || list == nil {
		return json.Unmarshal(data, (*map[string]json.RawMessage)(p))
	}
	*p = pairs{}
	for _, item := range list {
		key, value, ok := strings.Cut(string(item), "=")
		parsed, err := input.YAMLToJSON(value)
		if !ok {
			return fmt.Errorf("%.200q should be KEY=VALUE", item)
		} else if err != nil {
			return fmt.Errorf("%.200q should be KEY=VALUE, with a value in YAML: %w", item, err)
		}
		(*p)[strings.ReplaceAll(key, "-", "_")] = parsed
	}
	return nil
}

// onto returns a JSON object with the pairs added.
func (p pairs) onto(object json.RawMessage) (json.RawMessage, error) {
	merged := map[string]json.RawMessage{}
	if len(p) == 0 {
		return object, nil
	}
	if len(object) > 0 && string(object) != "null" && json.Unmarshal(object, &merged) != nil {
		return nil, input.Errorf("%.60s should be a map of settings", object)
	}
	for key, value := range p {
		merged[key] = value
	}
	return json.Marshal(merged)
}

// seconds reads a duration such as 90s, or a number of seconds.
func (w word) seconds(name string, into *float64) error {
	if w == "" {
		return nil
	}
	d, err := time.ParseDuration(string(w))
	if err != nil {
		d, err = time.ParseDuration(string(w) + "s")
	}
	if err != nil || d <= 0 {
		return input.Errorf("%s must be a duration such as 90s or 10m, and is %q", name, w)
	}
	*into = d.Seconds()
	return nil
}

func (w word) budget() (*float64, error) {
	if w == "" {
		return nil, nil
	}
	if strings.EqualFold(string(w), "none") {
		return new(math.Inf(1)), nil
	}
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(string(w), "$"), 64)
	if err != nil || !(dollars >= 0) {
		return nil, input.Errorf("the budget must be a number of dollars such as 2.50, or none, and is %q", w)
	}
	return &dollars, nil
}
