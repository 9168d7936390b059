package cli

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent/retry"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/sandbox"
)

//go:embed presets
var presets embed.FS

// commandFile, in a run folder, holds the settings of its latest run, so that --replay needs no others.
const commandFile = "command.json"

// A setup is the result of combining a command's flags, config and preset.
type setup struct {
	rt         *harness.Runtime
	experiment harness.Experiment
	layers     []layer
	dryRun     bool

	// The rest is for a dry run, which notes in obstacles what would stop a run, and goes on.
	obstacles []error
	docker    sandbox.Backend // through which envs can be loaded even if the run's sandbox could not play them
	banks     *scratch.Dir    // where it keeps the memories that it makes of bank files
}

// setUp reads the settings of a command that runs episodes or calls models. The caller closes it.
func (a *app) setUp(c *cli.Context) (*setup, error) {
	layers, err := readLayers(c)
	if err != nil {
		return nil, err
	}
	if c.Command.Name == "solve" && slices.ContainsFunc(layers, func(l layer) bool { return isNoSandbox(l.Sandbox) }) {
		return nil, input.Errorf("solve runs commands, so it needs a sandbox: choose auto, docker or bwrap")
	}
	var replay fs.FS
	if dir := c.String("replay"); dir != "" {
		if layers, err = replayLayers(dir, layers); err != nil {
			return nil, err
		}
		replay = os.DirFS(dir)
	}
	return a.setUpLayers(c.Context, layers, replay, c.Bool("dry-run"), slices.ContainsFunc(c.Command.Flags, func(f cli.Flag) bool { return f.Names()[0] == "sandbox" }))
}

func (a *app) setUpLayers(ctx context.Context, layers []layer, replay fs.FS, dryRun, sandboxed bool) (s *setup, err error) {
	s = &setup{rt: a.runtime(), layers: layers, dryRun: dryRun}
	s.experiment = harness.Experiment{Out: "runs", Replay: replay, Retry: retry.Config{OnRetry: a.log.waiting}}
	var top settings
	for _, l := range layers {
		top.Budget, top.Sandbox, top.Image = cmp.Or(l.Budget, top.Budget), cmp.Or(l.Sandbox, top.Sandbox), cmp.Or(l.Image, top.Image)
		s.experiment.Out = cmp.Or(l.Out, s.experiment.Out)
		set(&s.experiment.Concurrency, l.Concurrency)
		set(&s.experiment.Retry.Attempts, l.Attempts)
		if *cmp.Or(l.Concurrency, new(1)) < 1 || *cmp.Or(l.Attempts, new(1)) < 1 {
			return nil, input.Errorf("concurrency and attempts must be at least 1")
		}
	}
	if s.experiment.Budget, err = top.Budget.budget(); err != nil {
		return nil, err
	}
	if _, err := a.dotenv(); err != nil {
		return nil, err
	}
	named := ""
	s.experiment.Comparisons, err = compose(s.rt, layers, func() (string, error) {
		if named = a.defaultModel(); named == "" && dryRun {
			named = "openai/gpt-5.4-mini"
		} else if named == "" {
			return "", input.Errorf("no model is named and no key is set. Set OPENAI_API_KEY or OPENROUTER_API_KEY, or name a local model with " +
				"--model NAME --base-url URL; `agentrt demo` needs neither")
		}
		return named, nil
	})
	if err != nil {
		return nil, err
	}
	if named != "" {
		a.log.say("using the model %s; --model chooses another", named)
		s.layers = append(s.layers, layer{settings: settings{Model: named}})
	}
	if replay != nil {
		s.rt.Connect = func(m harness.Model) (harness.Connection, error) {
			c, _ := a.connect(m) // a replay calls nothing, so the model need not be one that can be reached
			return c, nil
		}
	} else if err := a.checkRetirements(s, time.Now()); err != nil {
		return nil, err
	}
	switch {
	case isNoSandbox(top.Sandbox):
		if err := s.withoutSandbox(top.Image); err != nil {
			return nil, err
		}
	case dryRun && sandboxed:
		s.docker = a.docker(top.Image)
		if s.rt.Backend, err = a.chooseBackend(ctx, top.Sandbox, top.Image, false); err != nil {
			s.rt.Backend, s.obstacles = s.docker, append(s.obstacles, err)
		}
	case sandboxed:
		if s.rt.Backend, err = a.backend(ctx, top.Sandbox, top.Image); err != nil {
			return nil, err
		}
	}
	if err := s.importBanks(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func isNoSandbox(name string) bool { return strings.EqualFold(name, "none") }

// withoutSandbox refuses the built-in envs whose worlds or tasks need a sandbox.
func (s *setup) withoutSandbox(image string) error {
	if image != "" {
		return input.Errorf("--sandbox none runs no image: leave out --image")
	}
	sandboxed := []string{"ops", "appworld", "scienceworld", "plancraft", "automationbench", "harbor", "mcp", "python"}
	for _, c := range s.experiment.Comparisons {
		if kind, _, err := s.rt.Env(c.Env); err == nil && slices.Contains(sandboxed, kind.Info.Name) {
			return input.Errorf("the env %s needs a sandbox: leave out --sandbox none, or choose an env that needs none, such as tau2 or alfworld", kind.Info.Name)
		}
	}
	s.experiment.NoSandbox = true
	return nil
}

func (s *setup) close() { s.banks.Remove() }

const maxComparisons = 1000

// readLayers returns the preset, the config and the flags, where given.
func readLayers(c *cli.Context) ([]layer, error) {
	flags, err := flagSettings(c)
	if err != nil {
		return nil, err
	}
	var config settings
	if path := c.String("config"); path != "" {
		if err := input.ReadSettings(path, &config); err != nil {
			return nil, err
		} else if n := len(config.Comparisons); n > maxComparisons {
			return nil, input.Errorf("%s has %d comparisons, and the limit is %d: split it into several runs", path, n, maxComparisons)
		}
	}
	layers := []layer{{settings: config}, {settings: flags}}
	if name := cmp.Or(flags.Preset, config.Preset); name != "" {
		preset, err := readPreset(name)
		return append([]layer{{preset, true}}, layers...), err
	}
	return layers, nil
}

func presetNames() (names []string) {
	files, _ := fs.Glob(presets, "presets/*.yaml") // the pattern is valid
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".yaml"))
	}
	return names
}

func presetText(name string) (string, error) {
	text, err := presets.ReadFile("presets/" + strings.ToLower(name) + ".yaml")
	if err != nil {
		return "", input.Unknown("preset", name, presetNames())
	}
	return string(text), nil
}

func readPreset(name string) (s settings, err error) {
	text, err := presetText(name)
	if err != nil {
		return s, err
	}
	return parseSettings(text)
}

func parseSettings(text string) (s settings, err error) {
	err = input.YAMLSettings(text, &s)
	return s, err
}

type storedLayer struct {
	settings
	FromPreset bool `json:"from_preset,omitempty"`
}

// storeCommand writes the run's settings, without those that do not shape a result.
func (s *setup) storeCommand() error {
	var strip func(settings) settings
	strip = func(l settings) settings {
		l.Out, l.Budget, l.Image, l.Preset, l.Description = "", "", "", "", ""
		if !s.experiment.NoSandbox || !isNoSandbox(l.Sandbox) { // only having no sandbox changes what a model is sent
			l.Sandbox = ""
		}
		l.BaseURL = withoutSecrets(l.BaseURL)
		l.Models, l.Arms, l.Comparisons = withoutServerSecrets(l.Models), slices.Clone(l.Arms), slices.Clone(l.Comparisons)
		for i := range l.Arms {
			l.Arms[i].Models = withoutServerSecrets(l.Arms[i].Models)
		}
		for i := range l.Comparisons {
			l.Comparisons[i] = strip(l.Comparisons[i])
		}
		return l
	}
	var stored []storedLayer
	for _, l := range s.layers {
		stored = append(stored, storedLayer{strip(l.settings), l.preset})
	}
	data, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	return scratch.WriteFile(filepath.Join(s.experiment.Out, commandFile), append(data, '\n'), 0o644)
}

func withoutServerSecrets(models map[string]harness.Model) map[string]harness.Model {
	clean := map[string]harness.Model{}
	for role, m := range models {
		m.BaseURL = withoutSecrets(m.BaseURL)
		clean[role] = m
	}
	return clean
}

// withoutSecrets drops an address's user, password and query.
func withoutSecrets(address string) string {
	address, _, _ = strings.Cut(address, "?")
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
	}
	return address
}

// replayLayers puts a recorded run's settings under the given ones.
func replayLayers(dir string, given []layer) ([]layer, error) {
	if _, err := os.Stat(filepath.Join(dir, "ledger.jsonl")); err != nil {
		return nil, input.Errorf("--replay needs the folder that a run's --out named, and %s is not one", dir)
	}
	var stored []storedLayer
	if err := input.ReadSettings(filepath.Join(dir, commandFile), &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	was, is := "ops", ""
	for _, l := range stored {
		if was = cmp.Or(l.Env, was); l.Comparisons != nil && l.Env == "" {
			was = "" // several, among which --env picks
		}
	}
	for _, l := range given {
		is = cmp.Or(l.Env, is)
	}
	if was != "" && is != "" && !strings.EqualFold(was, is) {
		stored = nil // this is an earlier command, and the latest one's data and suites are not its own
	}
	layers := []layer{{settings: settings{Out: filepath.Clean(dir) + "-replay"}}}
	for _, l := range stored {
		layers = append(layers, layer{l.settings, l.FromPreset})
	}
	for _, l := range given {
		from, _ := os.Stat(dir) // it was found above
		if to, err := os.Stat(l.Out); err == nil && os.SameFile(from, to) {
			return nil, input.Errorf("a replay needs a folder of its own: give another --out")
		}
	}
	return append(layers, given...), nil
}

// importBanks turns each bank file that an arm names into a memory in the run folder.
func (s *setup) importBanks() error {
	for _, c := range s.experiment.Comparisons {
		for i, arm := range c.Arms {
			if isStore(arm.Memory) {
				return input.Errorf("%s is a store, and a run needs a memory that stays the same: make one with `agentrt memory snapshot`", withoutSecrets(arm.Memory))
			}
			if info, err := os.Stat(arm.Memory); arm.Memory == "" || err != nil || info.IsDir() {
				continue
			}
			draft, err := daedalus.ReadBank(arm.Memory)
			if err != nil {
				return err
			}
			if c.Arms[i].Memory, err = s.keep(draft); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *setup) keep(draft *memory.Draft) (dir string, err error) {
	root := s.experiment.Out
	if s.dryRun {
		if s.banks == nil {
			if s.banks, err = scratch.New("", "banks"); err != nil {
				return "", err
			}
		}
		root = s.banks.Path
	}
	dir = filepath.Join(root, "memories", "banks", "bank-"+shortDigest(draft))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	_, err = draft.Save(dir)
	return dir, err
}
