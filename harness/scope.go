package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/tape"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

const transcriptExtension = ".jsonl"

// A desk is where episodes and journaled calls are carried out and written down. Each has a name,
// a slash-separated path below dir to which the extensions of its files are added.
type desk struct {
	rt      *Runtime
	dir     string
	models  *switchboard
	account ledger.Account
	replay  fs.FS // nil unless replaying

	embeddings *embeddingStore
	embedded   *sync.Map // if not nil, it gets the name of each stored batch that is used
}

func (d *desk) path(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

// setAside renames the files of an attempt that did not finish, so that nothing is overwritten, and
// returns their new name.
func (d *desk) setAside(name string) (aside string, err error) {
	for n := 1; ; n++ {
		aside = fmt.Sprintf("%s.failed-%d", name, n)
		if !exists(d.path(aside+tape.Extension)) && !exists(d.path(aside+transcriptExtension)) {
			break
		}
	}
	for _, extension := range []string{tape.Extension, transcriptExtension} {
		if err := os.Rename(d.path(name+extension), d.path(aside+extension)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ungraded returns the tape of the latest attempt that the agent finished, or nil.
func (d *desk) ungraded(name string) (latest []tape.Entry) {
	for n := 1; exists(d.path(fmt.Sprintf("%s.failed-%d", name, n) + tape.Extension)); n++ {
		entries, err := tape.Read(os.DirFS(d.dir), fmt.Sprintf("%s.failed-%d", name, n)+tape.Extension)
		if err == nil && slices.ContainsFunc(entries, func(e tape.Entry) bool { return e.Grading }) {
			latest = entries
		}
	}
	return latest
}

// recording returns the tape to replay. Journaled work has its input's digest in its name; if the
// input has changed, the tape of the same key is the one that can show how.
func (d *desk) recording(name string) ([]tape.Entry, error) {
	entries, err := tape.Read(d.replay, name+tape.Extension)
	if key, _, journaled := strings.Cut(name, "."); journaled && errors.Is(err, fs.ErrNotExist) {
		if others, _ := fs.Glob(d.replay, key+".????????????????"+tape.Extension); len(others) > 0 {
			return tape.Read(d.replay, others[0])
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: it holds nothing for %s", tape.ErrMiss, path.Base(name))
	}
	return entries, err
}

// A scope is one attempt at an episode or a journaled call: its tape, its transcript and its spending.
type scope struct {
	desk *desk
	name string
	tape *tape.Tape

	mu         sync.Mutex
	transcript *jsonl.Writer // made on first use
	roles      map[string]results.Spend
}

// open begins an attempt. regrade, if not nil, is the tape of one that needs only grading.
func (d *desk) open(name string, regrade []tape.Entry) (s *scope, err error) {
	mode, recorded := tape.Live, regrade
	if d.replay != nil {
		mode = tape.Replay
		if recorded, err = d.recording(name); err != nil {
			return nil, err
		}
	} else if regrade != nil {
		mode = tape.Regrade
	}
	s = &scope{desk: d, name: name, roles: map[string]results.Spend{}}
	s.tape, err = tape.New(d.path(name+tape.Extension), mode, recorded)
	return s, err
}

func (s *scope) write(record results.Record) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transcript == nil {
		if s.transcript, err = jsonl.Append(s.desk.path(s.name + transcriptExtension)); err != nil {
			return err
		}
	}
	if watch := s.desk.rt.Watch; watch != nil {
		watch(s.name+transcriptExtension, record)
	}
	return s.transcript.Write(record)
}

// close makes the attempt's files survive a loss of power, and closes them.
func (s *scope) close() error {
	err := errors.Join(s.tape.Sync(), s.tape.Close())
	if s.transcript != nil {
		err = errors.Join(err, s.transcript.Sync(), s.transcript.Close())
	}
	return err
}

// models returns the models as this scope's work sees them: recorded, metered and retried.
func (s *scope) models(byRole map[string]Model) memory.Models {
	models := memory.Models{Roles: map[string]agent.Model{}}
	for role, m := range byRole {
		switch {
		case role == memory.RoleEmbed:
			models.Embedder = scopeEmbedder{s, m}
		case isModel(m.Name):
			live := s.desk.models.model(m, s.desk.account, s.name, role)
			models.Roles[role] = agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
				reply, err := s.tape.Complete(ctx, role, live, req)
				if err == nil {
					s.count(role, results.Spend{Usage: reply.Usage, Cost: reply.Cost})
				}
				reply.Message = reply.Message.SplitThinking() // the runtime's Connect may give any Model
				return reply, err
			})
		}
	}
	models.Agent, models.Aux = models.Roles[memory.RoleAgent], models.Roles[memory.RoleAux]
	return models
}

// recordShell puts the tools bash and read on the tape.
func (s *scope) recordShell(tool agent.Tool) agent.Tool {
	return s.tape.Shell(tool, func(live agent.Result) error {
		m := agent.Message{Role: agent.RoleTool, Text: live.Text, IsError: live.IsError}
		return s.write(results.Record{Event: agent.Event{Kind: results.KindDrift, Tool: tool.Name, Message: &m}})
	})
}

func (s *scope) count(role string, spend results.Spend) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum, ok := s.roles[role]
	if !ok {
		sum = nothingSpent()
	}
	s.roles[role] = plus(sum, spend)
}

// spent returns what the scope's answered calls took, and its parts if the agent's is not the only one.
func (s *scope) spent() (total results.Spend, roles map[string]results.Spend) {
	s.mu.Lock()
	defer s.mu.Unlock()
	total = nothingSpent()
	for role, spend := range s.roles {
		total = plus(total, spend)
		if role != memory.RoleAgent {
			roles = s.roles
		}
	}
	return total, roles
}

func nothingSpent() results.Spend { return results.Spend{Cost: new(0.0)} }

func plus(a, b results.Spend) results.Spend {
	sum := results.Spend{Usage: a.Usage.Plus(b.Usage)}
	if a.Cost != nil && b.Cost != nil {
		sum.Cost = new(ledger.Add(*a.Cost, *b.Cost))
	}
	return sum
}

func dollars(cost *float64) float64 { return *cmp.Or(cost, new(0.0)) }
