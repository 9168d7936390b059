package harbor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	verifierDir = "/logs/verifier"
	maxReward   = 1 << 20
)

func (w *world) Grade(ctx context.Context, run agent.Run) (envs.Outcome, error) {
	outcome := envs.Outcome{Info: w.info}
	for _, m := range run.Messages {
		outcome.Steps += len(m.Calls)
	}
	if w.practice {
		return outcome, nil
	}
	if err := w.handOver(ctx); errors.Is(err, sandbox.ErrExhausted) {
		w.info["not_verified"] = "the agent's commands ended the sandbox"
		return outcome, nil
	} else if err != nil {
		return outcome, fmt.Errorf("preparing the tests of %s: %w", w.task.id, err)
	}
	rewards, err := w.verify(ctx)
	if err == nil {
		outcome.Score, err = score(rewards, w.options.RewardKey)
	}
	if err != nil {
		return outcome, fmt.Errorf("the verifier of %s gave no grade: %w; its output ends %q (%s)", w.task.id, err, w.info["verifier_output"], w.conditions())
	}
	w.info["rewards"], w.info["conditions"] = rewards, w.conditions()
	outcome.Success = outcome.Score == 1
	return outcome, nil
}

func (w *world) keepsProcesses() bool { return matches(w.options.KeepProcesses, w.task.id) }

// conditions names the two ways in which grading may differ from Harbor's, since either can fail a right answer.
func (w *world) conditions() string {
	network, processes := "verifier_network is off", "keep_processes is off"
	if w.options.VerifierNetwork {
		network = "verifier_network is on"
	}
	if w.keepsProcesses() {
		processes = "keep_processes is on"
	}
	return network + ", " + processes
}

// handOver prepares the machine for grading. It first kills the agent's processes, because one left running
// could write a reward, read the tests, or use the verifier's network.
func (w *world) handOver(ctx context.Context) error {
	if !w.keepsProcesses() {
		if err := w.shell.KillAll(ctx); err != nil {
			return err
		}
	}
	err := w.asRoot(func(admin *sandbox.Shell) error {
		if _, err := must(ctx, admin, fmt.Sprintf("rm -rf %[1]s && mkdir -p -m 777 %[1]s", verifierDir)); err != nil {
			return err
		}
		return w.upload(ctx, admin, testScript)
	})
	if err == nil && w.options.VerifierNetwork {
		err = w.shell.OpenNetwork(ctx)
	}
	return err
}

func (w *world) verify(ctx context.Context) (map[string]float64, error) {
	w.info["verifier_output"] = ""
	env, err := expand(w.task.config.Verifier.Env, w.options.HostEnv)
	if err != nil {
		return nil, err
	}
	shell := w.shell
	if w.machine.verifier != "" {
		shell = shell.As(w.machine.verifier)
	}
	timeout := seconds(w.task.config.Verifier.Timeout)
	result, err := runLogged(ctx, shell, testScript, verifierDir+"/test-stdout.txt", env, timeout)
	if err != nil {
		return nil, err
	}
	if w.info["verifier_output"] = result.Stdout; result.TimedOut {
		return nil, fmt.Errorf("it timed out after %s", timeout)
	}
	for _, name := range []string{"reward.json", "reward.txt"} {
		data, err := shell.ReadFile(ctx, verifierDir+"/"+name, maxReward)
		if err == nil {
			return parseRewards(name, data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it wrote neither reward.json nor reward.txt in %s", verifierDir)
}

// parseRewards reads one number from reward.txt, or an object of numbers from reward.json.
// Harbor takes true and false there for 1 and 0.
func parseRewards(name string, data []byte) (map[string]float64, error) {
	if name == "reward.txt" {
		n, err := strconv.ParseFloat(strings.TrimSpace(string(data)), 64)
		if err != nil {
			return nil, fmt.Errorf("reward.txt holds %.60q, not a number", data)
		}
		return map[string]float64{"reward": n}, nil
	}
	var values map[string]any
	if err := json.Unmarshal(data, &values); err != nil || len(values) == 0 {
		return nil, fmt.Errorf("reward.json holds %.60q, not an object of numbers", data)
	}
	rewards := map[string]float64{}
	for key, value := range values {
		switch value := value.(type) {
		case float64:
			rewards[key] = value
		case bool:
			rewards[key] = map[bool]float64{true: 1}[value]
		default:
			return nil, fmt.Errorf("%.60q in reward.json is not a number", key)
		}
	}
	return rewards, nil
}

// score picks the reward that the user named, else "reward", else the only one.
func score(rewards map[string]float64, key string) (float64, error) {
	keys := slices.Sorted(maps.Keys(rewards))
	if key == "" && len(keys) == 1 {
		return inRange(rewards[keys[0]])
	}
	key = cmp.Or(key, "reward")
	if n, ok := rewards[key]; ok {
		return inRange(n)
	}
	return 0, fmt.Errorf("it has no reward named %q; set the option reward_key to one of %.200q", key, strings.Join(keys, ", "))
}

func inRange(n float64) (float64, error) {
	if n >= 0 && n <= 1 {
		return n, nil
	}
	return 0, fmt.Errorf("the reward %v is not between 0 and 1", n)
}
