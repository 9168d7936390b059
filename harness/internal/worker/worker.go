// Package worker plays, on this machine, the episodes that a run on another machine sends. It first
// checks that this machine has the run's version of agentrt, env, sandbox and models. Package dispatch
// is the run's side, and package remote is the protocol.
package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/agentrt-go/agentrt/agent/retry"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Config is what this machine can run. Its fields come from a harness.Runtime.
type Config struct {
	Version    string
	Backend    sandbox.Backend
	Env        func(name string) (envs.Kind, error)
	Method     func(name string) (memory.Method, error)
	Advisor    func(method string, settings json.RawMessage) (memory.Advisor, error)
	Connect    func(clients.Model) (clients.Connection, error)
	Warn       func(format string, args ...any)
	Watch      func(transcript string, record results.Record)
	Instrument runner.Instrument
}

// A worker plays one run's jobs in a temporary folder.
type worker struct {
	runner runner.Runner // each job gets a copy with its own account
	env    envs.Env
	packer *remote.Packer
	temp   *scratch.Dir

	attempts atomic.Int64
	flights  singleflight.Group
	prepared sync.Map // the memories that have been fetched and the tasks that have been checked
}

// New returns a worker for the jobs of one run. Its error says why this machine would not play them
// in the same way as the run itself.
func New(ctx context.Context, config Config, needs remote.Needs, packer *remote.Packer) (remote.Worker, error) {
	var want remote.Spec
	err := json.Unmarshal(needs.Spec, &want)
	switch {
	case want.Version != config.Version:
		return nil, fmt.Errorf("it is agentrt %s, and the run is %s", config.Version, want.Version)
	case err != nil || want.Prompts != remote.PromptsDigest():
		return nil, errors.New("it is another build of agentrt than the run's")
	}
	w := &worker{packer: packer, runner: runner.Runner{
		Backend: config.Backend, Advisor: config.Advisor, Watch: config.Watch, Instrument: config.Instrument,
		Embeddings: &runner.EmbeddingCache{}, Mounts: &runner.MountCheck{},
		Clients: clients.New(clients.Config{
			Connect: config.Connect, Warn: config.Warn, Retry: retry.Config{Attempts: want.Attempts}, Capped: needs.Capped, BudgetChosen: want.Chosen,
		}),
	}}
	mounts := false
	for _, name := range want.Methods {
		method, err := config.Method(name)
		if err != nil {
			return nil, err
		}
		_, mounter := method.Advisor.(memory.Mounter)
		mounts = mounts || mounter
	}
	for _, role := range slices.Sorted(maps.Keys(want.Models)) {
		if m := want.Models[role]; clients.IsModel(m.Name) {
			if _, err := w.runner.Clients.Client(m); err != nil {
				return nil, err
			}
		}
	}
	if err := config.matchSandbox(ctx, needs.Sandbox); err != nil {
		return nil, err
	}
	if w.env, err = config.matchEnv(ctx, want); err != nil {
		return nil, err
	}
	dir, err := scratch.New("", "worker")
	if err != nil {
		runner.CloseEnv(w.env)
		return nil, err
	}
	w.temp, w.runner.Folder = dir, runfolder.Folder(dir.Path)
	// This comes before the training episodes, so that no memory is paid for that the worker could not mount.
	if mounts && config.Backend != nil {
		if err := w.runner.CheckFolder(ctx); err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

func (config Config) matchSandbox(ctx context.Context, want sandbox.Info) (err error) {
	var have sandbox.Info
	if config.Backend != nil {
		if have, err = config.Backend.Check(ctx, sandbox.Spec{}); err != nil {
			return err
		}
	}
	switch {
	case have.Backend != want.Backend:
		return fmt.Errorf("its sandbox is %s, and the run's is %s", cmp.Or(have.Backend, "none"), cmp.Or(want.Backend, "none"))
	case have.Image != want.Image:
		return fmt.Errorf("its image is %s, and the run's is %s", have.Image, want.Image)
	case want.ImageDigest != "" && have.ImageDigest != want.ImageDigest: // only a warning, since engines report different digests for one image
		config.Warn("the image %s is %.19s here, and %.19s where the run is", have.Image, have.ImageDigest, want.ImageDigest)
	}
	return nil
}

// matchEnv loads the env from the first place that has the run's version of it.
func (config Config) matchEnv(ctx context.Context, want remote.Spec) (envs.Env, error) {
	var missing, other error
	for _, source := range want.Sources {
		kind, err := config.Env(source.Name)
		if err != nil {
			return nil, err
		}
		env, err := kind.Load(ctx, source, config.Backend)
		if err != nil {
			missing = cmp.Or(missing, err)
			continue
		}
		// An installed copy may know more of itself, such as its release, than the run's --data does.
		have := maps.Clone(env.Info().Version)
		maps.DeleteFunc(have, func(key, _ string) bool {
			_, named := want.EnvVersion[key]
			return !named
		})
		changes := runfolder.Differences(have, want.EnvVersion)
		if len(changes) == 0 {
			return env, nil
		}
		runner.CloseEnv(env)
		c := changes[0]
		other = cmp.Or(other, fmt.Errorf("it has another %s: its %s is %.40s, and the run's is %.40s", source.Name, c.Name, c.Was, c.Now))
	}
	return nil, cmp.Or(other, missing, errors.New("the run names no env"))
}

func (w *worker) Close() {
	runner.CloseEnv(w.env)
	w.temp.Remove()
}

func (w *worker) Play(ctx context.Context, payload remote.Payload, account ledger.Account) (remote.Payload, error) {
	var in remote.Request
	if err := w.packer.UnpackJSON(ctx, payload, &in); err != nil {
		return remote.Payload{}, err
	}
	r, j := w.runner, in.Job
	r.Account, r.UsedEmbeddings = account, &sync.Map{}
	j.Name = fmt.Sprintf("attempt-%d/episode", w.attempts.Add(1))
	defer os.RemoveAll(r.Folder.Path(path.Dir(j.Name)))
	if err := w.prepare(ctx, in, &j); err != nil {
		return remote.Payload{}, err
	}
	result, err := r.Play(ctx, w.env, j)
	if runfolder.IsDiskFault(err) {
		return remote.Payload{}, err
	}

	ctx = context.WithoutCancel(ctx) // an interrupted attempt's transcript is kept too
	out := remote.Report{Result: result, Failure: remote.FailureOf(err), Files: map[string]remote.Payload{}, Embeddings: map[string]remote.Payload{}}
	for _, extension := range []string{recording.Extension, runfolder.TranscriptExtension} {
		if p, err := w.packer.PackFile(ctx, r.Folder.Path(j.Name+extension)); err == nil {
			out.Files[extension] = p
		} else if !errors.Is(err, fs.ErrNotExist) {
			return remote.Payload{}, err
		}
	}
	for key := range r.UsedEmbeddings.Range {
		if name := key.(string); runfolder.Exists(r.Folder.Path(name)) {
			if out.Embeddings[name], err = w.packer.Once(name, func() (remote.Payload, error) { return w.packer.PackFile(ctx, r.Folder.Path(name)) }); err != nil {
				return remote.Payload{}, err
			}
		}
	}
	return w.packer.PackJSON(ctx, out)
}

// prepare puts in place what a job refers to.
func (w *worker) prepare(ctx context.Context, in remote.Request, j *runner.Job) error {
	if checker, ok := w.env.(envs.Checker); ok {
		if _, err := w.once("task "+runfolder.Digest(j.Task), func() (any, error) { return nil, checker.Check(ctx, []envs.Task{j.Task}) }); err != nil {
			return err
		}
	}
	if m := in.Memory; m != nil {
		opened, err := w.once("memory "+m.Digest, func() (any, error) { return w.fetch(ctx, m) })
		if err != nil {
			return fmt.Errorf("fetching the memory: %w", err)
		}
		if j.Memory = opened.(*memory.Memory); m.View {
			j.Memory = j.Memory.Only(m.Lessons)
		}
	}
	if in.Ungraded == nil {
		return nil
	}
	log, err := jsonl.Append(w.runner.Folder.Path(runfolder.Failed(j.Name, 1) + recording.Extension))
	if err != nil {
		return err
	}
	for _, entry := range in.Ungraded {
		err = cmp.Or(err, log.Write(entry))
	}
	return errors.Join(err, log.Close())
}

// once keeps the first result of work that is not an error.
func (w *worker) once(key string, work func() (any, error)) (any, error) {
	value, err, _ := w.flights.Do(key, func() (any, error) {
		if value, ok := w.prepared.Load(key); ok {
			return value, nil
		}
		value, err := work()
		if err == nil {
			w.prepared.Store(key, value)
		}
		return value, err
	})
	return value, err
}

func (w *worker) fetch(ctx context.Context, want *remote.PackedMemory) (*memory.Memory, error) {
	dir := filepath.Join(string(w.runner.Folder), "memories", runfolder.FileName(want.Digest))
	if err := w.packer.UnpackDir(ctx, want.Files, dir); err != nil {
		return nil, err
	}
	m, err := memory.Open(dir)
	if err == nil && m.Digest != want.Digest {
		return nil, fmt.Errorf("it has the digest %s, and should have %s", m.Digest, want.Digest)
	}
	return m, err
}
