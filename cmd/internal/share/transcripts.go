package share

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/cmd/internal/runlogs"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/tau2"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// eachEpisode calls visit for each row of some trials, with its transcript if it was graded.
func eachEpisode(trials []results.Trial, visit func(results.Trial, results.Row, results.Transcript) error) error {
	for _, trial := range trials {
		rows, err := trial.Rows()
		if err != nil {
			return err
		}
		for _, row := range rows {
			var transcript results.Transcript
			path, err := runlogs.TranscriptPath(trial, row)
			if row.Status != results.StatusOK {
				err = nil
			} else if err == nil {
				transcript, err = results.ReadTranscript(path)
			}
			if err != nil {
				return input.Errorf("%s: %w", path, err)
			} else if err := visit(trial, row, transcript); err != nil {
				return err
			}
		}
	}
	return nil
}

// ATIF writes each graded episode of the trials under root to a file in dir, laid out as they are,
// and counts those written and those left out because they are in error.
func ATIF(root string, trials []results.Trial, dir string) (written, faults int, err error) {
	err = eachEpisode(trials, func(trial results.Trial, row results.Row, transcript results.Transcript) error {
		if row.Status != results.StatusOK {
			faults++
			return nil
		}
		folder, err := filepath.Rel(root, trial.Dir)
		if err != nil {
			return err
		}
		written++
		name := strings.TrimSuffix(filepath.Base(row.Episode), ".jsonl") + ".json"
		return WriteATIF(filepath.Join(dir, strings.TrimPrefix(folder, "trials"+string(filepath.Separator)), name), transcript, trial)
	})
	return written, faults, err
}

// WriteATIF writes one transcript to the file path.
func WriteATIF(path string, transcript results.Transcript, trial results.Trial) error {
	t := trajectoryOf(transcript, trial)
	if len(t.Steps) == 0 {
		return input.Errorf("nothing to write to %s: the transcript has no messages", path)
	}
	data, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, "schema_version", append(data, '\n'))
}

// WriteFile writes a JSON document whole, with its folders. It replaces only a file of the same
// format, which it knows by a key at the top.
func WriteFile(path, key string, data []byte) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if old, _ := input.ReadText(path, 1<<30); !gjson.Get(old, key).Exists() { // a file that cannot be read is treated as one of another format
			return input.Errorf("%s exists, and is not an export of this kind: choose another --out, or delete it", path)
		}
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = writeFile(path, string(data), 0o644)
	}
	if err != nil {
		return input.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Tau2 writes the trials of one arm on tau2 as one of upstream's results files, and counts its
// episodes. data is as in [envs.Source].
func Tau2(trials []results.Trial, data, path string) (written int, err error) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t results.Trial) bool { return t.Env != "tau2" })
	var arms []string
	for _, t := range trials {
		arms = append(arms, fmt.Sprintf("%s (%s on %s)", t.Arm, t.Model, t.Suite))
	}
	slices.Sort(arms)
	if arms = slices.Compact(arms); len(arms) == 0 {
		return 0, input.Errorf("none of these trials is on tau2; --format atif exports any env")
	} else if len(arms) > 1 {
		return 0, input.Errorf("a tau2 results file holds one arm: choose with --arm, or name its folder. There are: %s", strings.Join(arms, ", "))
	}
	c := trials[0].Conditions
	out := tau2.Results{Agent: trials[0].Model, User: c.Models[memory.RoleUser].Name, Judge: c.Models[memory.RoleJudge].Name, Steps: c.Limits.Steps}
	err = eachEpisode(trials, func(trial results.Trial, row results.Row, transcript results.Transcript) error {
		e := tau2.Episode{
			Task: row.Task, Trial: trial.Trial, Messages: runlogs.Plain(transcript), AgentCost: row.Cost,
			Outcome: envs.Outcome{Success: row.Success, Score: row.Score, Steps: row.Steps, Info: row.Info},
		}
		if row.Status != results.StatusOK {
			e.Error = cmp.Or(row.Error, row.Status)
		}
		if row.Roles != nil {
			e.AgentCost, e.UserCost = row.Roles[memory.RoleAgent].Cost, row.Roles[memory.RoleUser].Cost
		}
		// Transcripts have no timestamps, so the file's modification time is used as the episode's.
		if info, err := os.Stat(filepath.Join(trial.Dir, filepath.FromSlash(row.Episode))); err == nil {
			e.Start = info.ModTime()
		}
		out.Episodes = append(out.Episodes, e)
		return nil
	})
	if err == nil && len(out.Episodes) == 0 {
		err = errors.New("these trials have no episodes yet")
	}
	var text strings.Builder
	if err == nil {
		err = tau2.Export(&text, envs.Source{Name: "tau2", Data: data, Options: c.EnvOptions}, out)
	}
	if err != nil {
		return 0, input.Errorf("%w", err)
	}
	return len(out.Episodes), WriteFile(path, "simulations", []byte(text.String()))
}
