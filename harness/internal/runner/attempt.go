package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
)

// readRecording returns the recording to replay. The name of journaled work includes the digest of its
// input. If the input has changed, the recording with the same key is returned instead, so that the replay
// can report what differs.
func (r *Runner) readRecording(name string) ([]recording.Entry, error) {
	entries, err := recording.Read(r.Replay, name+recording.Extension)
	if key, _, journaled := strings.Cut(name, "."); journaled && errors.Is(err, fs.ErrNotExist) {
		if others, _ := fs.Glob(r.Replay, key+".????????????????"+recording.Extension); len(others) > 0 {
			return recording.Read(r.Replay, others[0])
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: it holds nothing for %s", recording.ErrMiss, path.Base(name))
	}
	return entries, err
}

// An Attempt is one try at an episode or a journaled call. It writes the recording and the transcript, and
// adds up what the model calls cost.
type Attempt struct {
	runner   *Runner
	name     string
	recorder *recording.Recorder

	mu         sync.Mutex
	transcript *jsonl.Writer // made on first use
	roles      map[string]results.Spend
}

// Begin starts an attempt, which the caller must close. regrade, if not nil, is the recording of an earlier
// attempt that only needs grading.
func (r *Runner) Begin(name string, regrade []recording.Entry) (a *Attempt, err error) {
	mode, recorded := recording.Live, regrade
	if r.Replay != nil {
		mode = recording.Replay
		if recorded, err = r.readRecording(name); err != nil {
			return nil, err
		}
	} else if regrade != nil {
		mode = recording.Regrade
	}
	a = &Attempt{runner: r, name: name, roles: map[string]results.Spend{}}
	a.recorder, err = recording.New(r.Folder.Path(name+recording.Extension), mode, recorded)
	return a, err
}

// Write appends a line to the transcript.
func (a *Attempt) Write(record results.Record) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.transcript == nil {
		if a.transcript, err = jsonl.Append(a.runner.Folder.Path(a.name + runfolder.TranscriptExtension)); err != nil {
			return err
		}
	}
	if watch := a.runner.Watch; watch != nil {
		watch(a.name+runfolder.TranscriptExtension, record)
	}
	return a.transcript.Write(record)
}

// Close syncs the attempt's files to disk and closes them.
func (a *Attempt) Close() error {
	err := errors.Join(a.recorder.Sync(), a.recorder.Close())
	if a.transcript != nil {
		err = errors.Join(err, a.transcript.Sync(), a.transcript.Close())
	}
	return err
}

// Models returns the models that the attempt's work must use. Their calls are recorded, metered and
// retried.
func (a *Attempt) Models(byRole map[string]clients.Model) memory.Models {
	models := memory.Models{Roles: map[string]agent.Model{}}
	for role, m := range byRole {
		switch {
		case role == memory.RoleEmbed:
			models.Embedder = attemptEmbedder{a, m}
		case clients.IsModel(m.Name):
			live := a.runner.Clients.Model(m, a.runner.Account, a.name, role)
			models.Roles[role] = agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
				reply, err := a.recorder.Complete(ctx, role, live, req)
				if err == nil {
					a.count(role, results.Spend{Usage: reply.Usage, Cost: reply.Cost})
				}
				reply.Message = reply.Message.SplitThinking() // the runtime's Connect may give any Model
				return reply, err
			})
		}
	}
	models.Agent, models.Aux = models.Roles[memory.RoleAgent], models.Roles[memory.RoleAux]
	return models
}

// recordShell wraps the tool bash or read so that its results are recorded.
func (a *Attempt) recordShell(tool agent.Tool) agent.Tool {
	return a.recorder.Shell(tool, func(live agent.Result) error {
		m := agent.Message{Role: agent.RoleTool, Text: live.Text, IsError: live.IsError}
		return a.Write(results.Record{Event: agent.Event{Kind: results.KindDrift, Tool: tool.Name, Message: &m}})
	})
}

func (a *Attempt) count(role string, spend results.Spend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	sum, ok := a.roles[role]
	if !ok {
		sum = ledger.NothingSpent()
	}
	a.roles[role] = ledger.Plus(sum, spend)
}

// Spent returns the tokens and cost of the attempt's answered calls. It also returns them by role, if any
// role other than the agent made a call.
func (a *Attempt) Spent() (total results.Spend, roles map[string]results.Spend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	total = ledger.NothingSpent()
	for role, spend := range a.roles {
		total = ledger.Plus(total, spend)
		if role != memory.RoleAgent {
			roles = a.roles
		}
	}
	return total, roles
}

// Stage returns what an env needs to open a world for this attempt, with the shell's results recorded.
func (a *Attempt) Stage(models memory.Models, limits results.Limits, set prompts.Set) envs.Opener {
	return envs.Opener{
		Host:           envs.Host{Backend: a.runner.Backend, User: models.Roles[memory.RoleUser], Judge: models.Roles[memory.RoleJudge], Prompts: set, Steps: limits.Steps},
		CommandTimeout: seconds(limits.CommandSeconds),
		WrapShell:      a.recordShell,
	}
}
