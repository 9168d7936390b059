package runfolder

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/internal/input"
)

// This file words a refusal to resume in the user's terms: flags and config keys, and not the paths of run.json.

// Mismatch returns the error for work that cannot be resumed because of these changes. It leaves out those that may
// only follow from another, such as the training tasks from --train-limit.
func (f Folder) Mismatch(what string, changes []Change) error {
	if causes := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.follows(changes) }); len(causes) > 0 {
		changes = causes
	}
	var lines []string
	for _, c := range changes {
		line := fmt.Sprintf("%s was %s, and is now %s", cmp.Or(SettingName(c.Name), c.Name), c.typed(c.Was, c.Now), c.typed(c.Now, c.Was))
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	const most = 12
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return input.Errorf("%s in %s was begun with other settings:\n  %s\nRestore them to resume, or choose another --out", what, f, strings.Join(lines, "\n  "))
}

// follows reports whether c may be only a result of another of the changes.
func (c Change) follows(changes []Change) bool {
	changed := func(name string) bool {
		return slices.ContainsFunc(changes, func(other Change) bool { return other.group() == name })
	}
	switch c.group() {
	case "train_tasks", "similarity":
		return true
	case "env_version":
		return changed("env_options")
	case "image":
		return changed("sandbox")
	case "prompts": // other settings decide which folders are used
		return c.Was == notSet || c.Now == notSet
	case "advise":
		return changed("method")
	case "build", "train_suite", "train_limit", "memory_per_trial":
		return changed("method") || changed("builder") || changed("given_memory")
	case "build_models":
		return c.inherited || changed("given_memory")
	}
	return c.inherited
}

func (c Change) group() string {
	group, _, _ := strings.Cut(c.Name, ".")
	return group
}

// typed returns one of a change's two values as a user would write it. Of a long value it gives the part in which it
// differs from the other.
func (c Change) typed(value, other string) string {
	switch {
	case value == notSet && other == "true":
		return "false"
	case value == "0" && (c.Name == "limits.steps" || c.Name == "limits.seconds"):
		return notSet
	case c.Name == "limits.seconds" || c.Name == "limits.command_seconds":
		if d, err := time.ParseDuration(value + "s"); err == nil && d%time.Minute == 0 {
			return fmt.Sprintf("%dm", d/time.Minute)
		} else if err == nil {
			return value + "s"
		}
	}
	const longest = 100
	same := 0
	for same < min(len(value), len(other)) && value[same] == other[same] {
		same++
	}
	if same > longest/2 && len(value) > longest {
		value = "…" + strings.ToValidUTF8(value[same-longest/2:], "")
	}
	if runes := []rune(value); len(runes) > longest {
		value = string(runes[:longest]) + "…"
	}
	return value
}

// flags holds the flag of each stored setting that has one of its own.
var flags = map[string]string{
	"method": "method", "builder": "method", "seed": "seed", "sandbox": "sandbox", "image": "image", "given_memory": "memory",
	"limit": "limit", "trials": "trials", "trial": "trial", "train_suite": "train-suite", "train_limit": "train-limit",
	"memory_per_trial": "memory-per-trial", "memory_tokens": "memory-tokens", "similarity": "embed-model",
	"online.batch": "online-batch", "online.feedback": "feedback",
	"limits.turns": "max-turns", "limits.steps": "max-steps", "limits.seconds": "max-time", "limits.command_seconds": "command-timeout",
	"limits.nudges": "nudges", "limits.judges": "judges", "limits.allow_repeats": "allow-repeats",
	"build.practice_tasks": "practice-tasks", "build.control": "control", "build.holdout": "holdout", "build.judges": "judges",
}

// described holds the words for the stored settings that no one flag sets.
var described = map[string]string{
	"limits.output":      "max_tool_output in a config",
	"no_sandbox":         "--sandbox none (sandbox: none in a config)",
	"replay":             "the use of --replay",
	"train_tasks":        "the list of training tasks, which --train-suite, --train-limit and --seed choose,",
	"online.tasks":       "the set of test tasks, which --suite, --task and --limit choose,",
	"revision":           "the revision of agentrt's built-in prompts",
	"memory":             "the digest of its memory in memories/",
	"build.file_sha256":  "the digest of the file that --method names",
	"advise.file_sha256": "the digest of the file that --method names",
}

var (
	modelSetting  = regexp.MustCompile(`^((?:build_|advise_)?models\.)(.+)\.([a-z_]+)$`)
	modelFlags    = map[string]string{"agent": "model", "aux": "aux-model", "user": "user-model", "judge": "judge-model", "embed": "embed-model"}
	modelDefaults = map[string]string{"aux": "; by default --model", "user": "; by default --model", "judge": "; by default --aux-model, or else --model"}
)

// SettingName returns the flag and the config key that set a stored setting, given its dotted path. It returns ""
// for a path that it does not know.
func SettingName(path string) string {
	group, key, _ := strings.Cut(path, ".")
	model := modelSetting.FindStringSubmatch(path)
	switch {
	case flags[path] != "":
		return fmt.Sprintf("--%s (%s in a config)", flags[path], configKey(flags[path]))
	case described[path] != "":
		return described[path]
	case model != nil:
		return modelSettingName(model[2], model[3])
	case group == "build" || group == "advise":
		key = strings.TrimPrefix(key, "settings.") // where a method in Python keeps them
		return fmt.Sprintf("--%s %s (%[1]s.%[2]s in a config)", group, key)
	case group == "env_options":
		return fmt.Sprintf("--option %s (option.%[1]s in a config)", key)
	case group == "env_version":
		return fmt.Sprintf("the version of the env's %s, which comes from --env, --data or `agentrt envs install`,", key)
	case group == "prompts":
		return fmt.Sprintf("the digest of the folder %s in --prompts (prompts in a config)", key)
	}
	return ""
}

func configKey(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

func modelSettingName(role, field string) string {
	family, _, _ := strings.Cut(role, "-")
	key, flag := "models."+role+"."+field, modelFlags[family]
	switch field {
	case "name":
		if flag == "" {
			return key + " in a config"
		}
		return fmt.Sprintf("--%s (%s or %s in a config%s)", flag, configKey(flag), key, modelDefaults[family])
	case "effort", "max_output", "temperature", "hosts":
		return fmt.Sprintf("--%s of the role %s (%s or %s in a config)", strings.ReplaceAll(field, "_", "-"), role, field, key)
	}
	return ""
}
