package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/internal/input"
)

// Each flag here is the setting of the same name in a config file, with _ for -.

func text(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases}
}

func number(name, usage, unset string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, DefaultText: unset}
}

func list(name, usage string, aliases ...string) cli.Flag {
	return listFlag{&cli.StringSliceFlag{Name: name, Usage: usage, Aliases: aliases}}
}

// A listFlag may be repeated. Its help says so in a word, where the library would print the flag twice.
type listFlag struct{ *cli.StringSliceFlag }

func (f listFlag) String() string {
	return text(f.Name, f.Usage+" (repeatable)", f.Aliases...).String()
}

func toggle(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// category groups flags in the help.
func category(name string, flags ...cli.Flag) []cli.Flag {
	for _, flag := range flags {
		switch f := flag.(type) {
		case *cli.StringFlag:
			f.Category = name
		case *cli.IntFlag:
			f.Category = name
		case *cli.Float64Flag:
			f.Category = name
		case listFlag:
			f.Category = name
		case *cli.BoolFlag:
			f.Category = name
		}
	}
	return flags
}

func envFlags() []cli.Flag {
	return category("Env",
		text("env", "the env's `NAME`, harbor:DIR, mcp:FILE or python:FILE (default: ops)", "benchmark"),
		text("data", "the `DIR` of the env's data, in upstream's layout (default: what envs install fetched)"),
		list("option", "one of the env's own settings, as `KEY=VALUE`"),
	)
}

func testFlags() []cli.Flag {
	return category("Tasks",
		text("suite", "the `SUITE` to test on, or a .json file of generated tasks"),
		list("task", "test only on the task with this `ID`, from any suite"),
		number("limit", "test on `N` tasks, spread over their types", "all"),
	)
}

func trainFlags() []cli.Flag {
	return category("Tasks",
		text("train-suite", "the `SUITE` to build from"),
		number("train-limit", "build from `N` tasks, spread over their types", "all"),
		number("seed", "the `SEED` of samples and builders", "0"),
	)
}

func methodFlags() []cli.Flag {
	return category("Methods",
		list("method", "the `METHODS` or arms, with commas, and python:FILE for your own; by default no-memory,wikitrace"),
		list("memory", "use this memory folder or bank file and build none: `[METHOD=]PATH`", "corpus"),
		list("build", "a builder's setting, as `KEY=VALUE`"),
		list("advise", "an advisor's setting, as `KEY=VALUE`"),
		number("trials", "run trials 0 to `N`-1", "1"),
		number("trial", "run only trial `K`", "all"),
		toggle("memory-per-trial", "build a memory for each trial"),
		memoryTokensFlag(),
		toggle("online", "let each arm learn from each test task once it is graded; a trial is one order of the tasks"),
		number("online-batch", "online: learn after every `N` tasks, which run at once", "1"),
		text("feedback", "online: `WHAT` a learner is told of each outcome, grade or none (default: grade)"),
		list("sweep", "make an arm for each value of a build or advise setting, train-limit or memory-tokens: `KEY=A,B,C`"),
		toggle("allow-seen", "test on tasks that a memory was built from; the results say so"),
		number("practice-tasks", "daedalus: set `N` practice tasks", "90"),
		toggle("control", "daedalus: bank a lesson only if it beats attempts without it"),
		number("judges", "have `N` judges vote on a generated task", "1"),
		toggle("holdout", "daedalus: undo a merge of lessons that loses practice tasks"),
	)
}

func memoryTokensFlag() cli.Flag {
	return number("memory-tokens", "put at most `N` tokens of memory in the prompt: the lessons that suit the task, and a tool to search the rest", "no bound")
}

func modelFlags() []cli.Flag {
	return category("Models",
		text("model", "the agent's `MODEL`, such as openai/gpt-5.4-mini; or oracle, or nop"),
		text("base-url", "the `URL` of an OpenAI-compatible server, for --model and every model named with no provider"),
		text("aux-model", "the `MODEL` that builds memories and judges (default: --model)"),
		text("user-model", "the simulated user's `MODEL` (default: --model)"),
		list("judge-model", "the grader's `MODEL`, by default --aux-model; several vote"),
		text("embed-model", "the embedding `MODEL` for similarity (default: none, so BM25)"),
		list("effort", "reasoning effort, as `[ROLE=]LEVEL`; the role defaults to agent"),
		list("max-output", "the cap on a reply, as `[ROLE=]TOKENS`"),
		list("temperature", "sampling temperature, as `[ROLE=]NUMBER`"),
		list("hosts", "pin an OpenRouter model, as `[ROLE=]HOST,HOST`"),
		list("price", "dollars per million tokens, as `[MODEL=]INPUT,OUTPUT[,CACHED]`"),
		number("attempts", "try a failing call `N` times", "9"),
		text("prompts", "a `DIR` of prompts that replace the built-in ones; see `agentrt prompts`"),
	)
}

func sandboxFlags() []cli.Flag {
	return category("Sandbox",
		text("sandbox", "the back end's `NAME`: auto, docker, bwrap, or none for an agent with no shell (default: auto, which prefers Docker)"),
		text("image", "Docker's `IMAGE` for the agent's shell (default: AGENTRT_IMAGE, or a stock Debian)"),
		text("command-timeout", "the `DURATION` after which a shell command is killed (default: 90s)"),
	)
}

func limitFlags() []cli.Flag {
	return category("Limits",
		number("max-turns", "end an episode after `N` replies", "the env's"),
		number("max-steps", "end an episode after `N` actions", "the env's"),
		text("max-time", "end an episode after this `DURATION` of the model's and the tools' time (default: none)"),
		number("nudges", "prompt a model that calls no tool `N` times before the episode ends", "1"),
		toggle("allow-repeats", "do not end an episode in which the agent keeps repeating a failing call"),
	)
}

// spendFlags are those of every command that pays for model calls.
func spendFlags() []cli.Flag {
	return category("Run",
		text("out", "the run folder `DIR`; repeating a command resumes it (default: runs)"),
		text("budget", "the most that the run folder may spend, in `USD`, or none (default: 10)"),
		number("concurrency", "run `N` episodes and calls at once", "4"),
		text("config", "a YAML `FILE` of settings; flags beat it"),
		jsonFlag(),
	)
}

func experimentFlags() []cli.Flag {
	return slices.Concat(envFlags(), testFlags(), trainFlags(), methodFlags(), modelFlags(), sandboxFlags(), limitFlags(), spendFlags(), category("Run",
		text("preset", "the `NAME` of a built-in config; the config and flags beat it"),
		toggle("dry-run", "print the plan, its cost and what would keep it from starting, and spend nothing"),
		text("replay", "take every model reply from the run in `DIR`, with no key and no cost"),
	))
}

// flagSettings returns the settings that the given flags make. Flags that are no setting are left out.
func flagSettings(c *cli.Context) (s settings, err error) {
	values := map[string]any{}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		key := strings.ReplaceAll(name, "-", "_")
		if !c.IsSet(name) || input.Settings([]byte(`{"`+key+`":null}`), &settings{}) != nil {
			continue
		}
		if values[key] = c.Value(name); isList(flag) {
			values[key] = c.StringSlice(name)
		}
	}
	data, err := json.Marshal(values)
	if err == nil {
		err = input.Settings(data, &s)
	}
	return s, err
}

func isList(flag cli.Flag) bool {
	_, ok := flag.(listFlag)
	return ok
}
