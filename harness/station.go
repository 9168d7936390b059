package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/harness/internal/tape"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A station plays one run's jobs on a worker, in a temporary folder.
type station struct {
	desk  desk // without an account
	env   envs.Env
	shelf *remote.Shelf

	attempts atomic.Int64
	flights  singleflight.Group
	prepared sync.Map // memories and checked tasks
}

// Station is the worker's half of [Runtime.Workers], for package harness/temporal. Its error says why
// this machine would not play a run's episodes as the run itself would.
func (rt *Runtime) Station(ctx context.Context, needs remote.Needs, shelf *remote.Shelf) (remote.Station, error) {
	var want spec
	err := json.Unmarshal(needs.Spec, &want)
	switch {
	case want.Version != rt.Version:
		return nil, fmt.Errorf("it is agentrt %s, and the run is %s", rt.Version, want.Version)
	case err != nil || want.Prompts != builtinPrompts():
		return nil, errors.New("it is another build of agentrt than the run's")
	}
	here := *rt
	here.Workers = nil
	s := &station{shelf: shelf, desk: desk{rt: &here, models: want.switchboard(&here, needs.Capped), embeddings: &embeddingStore{}}}
	for _, name := range want.Methods {
		if _, err := rt.Method(name); err != nil {
			return nil, err
		}
	}
	for _, role := range sortedKeys(want.Models) {
		if m := want.Models[role]; isModel(m.Name) {
			if _, err := s.desk.models.line(m); err != nil {
				return nil, err
			}
		}
	}
	if err := rt.matchSandbox(ctx, needs.Sandbox); err != nil {
		return nil, err
	}
	if s.env, err = rt.matchEnv(ctx, want); err != nil {
		return nil, err
	}
	if s.desk.dir, err = os.MkdirTemp("", "agentrt-worker-"); err != nil {
		closeEnv(s.env)
		return nil, err
	}
	return s, nil
}

func (rt *Runtime) matchSandbox(ctx context.Context, want sandbox.Info) (err error) {
	var have sandbox.Info
	if rt.Backend != nil {
		if have, err = rt.Backend.Check(ctx, sandbox.Spec{}); err != nil {
			return err
		}
	}
	switch {
	case have.Backend != want.Backend:
		return fmt.Errorf("its sandbox is %s, and the run's is %s", cmp.Or(have.Backend, "none"), cmp.Or(want.Backend, "none"))
	case have.Image != want.Image:
		return fmt.Errorf("its image is %s, and the run's is %s", have.Image, want.Image)
	case want.ImageDigest != "" && have.ImageDigest != want.ImageDigest: // engines differ in how they name one image
		rt.warn("the image %s is %.19s here, and %.19s where the run is", have.Image, have.ImageDigest, want.ImageDigest)
	}
	return nil
}

// matchEnv loads the env from the first place that has the run's version of it.
func (rt *Runtime) matchEnv(ctx context.Context, want spec) (envs.Env, error) {
	var missing, other error
	for _, source := range want.Sources {
		kind, err := find("env", source.Name, rt.Envs, func(k envs.Kind) (string, []string) { return k.Info.Name, nil })
		if err != nil {
			return nil, err
		}
		env, err := kind.Load(ctx, source, rt.Backend)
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
		changes := differences(have, want.EnvVersion)
		if len(changes) == 0 {
			return env, nil
		}
		closeEnv(env)
		c := changes[0]
		other = cmp.Or(other, fmt.Errorf("it has another %s: its %s is %.40s, and the run's is %.40s", source.Name, c.name, c.was, c.now))
	}
	return nil, cmp.Or(other, missing, errors.New("the run names no env"))
}

func closeEnv(env envs.Env) {
	if closer, ok := env.(io.Closer); ok {
		_ = closer.Close() // nothing is left to save
	}
}

func (s *station) Close() {
	closeEnv(s.env)
	os.RemoveAll(s.desk.dir)
}

func (s *station) Play(ctx context.Context, parcel remote.Parcel, account ledger.Account) (remote.Parcel, error) {
	var in shipment
	if err := s.shelf.UnpackJSON(ctx, parcel, &in); err != nil {
		return remote.Parcel{}, err
	}
	d, j := s.desk, in.Job
	d.account, d.embedded = account, &sync.Map{}
	j.Name = fmt.Sprintf("attempt-%d/episode", s.attempts.Add(1))
	defer os.RemoveAll(d.path(path.Dir(j.Name)))
	if err := s.prepare(ctx, in, &j); err != nil {
		return remote.Parcel{}, err
	}
	result, err := d.play(ctx, s.env, j)
	if isDiskFault(err) {
		return remote.Parcel{}, err
	}

	ctx = context.WithoutCancel(ctx) // an interrupted attempt's transcript is kept too
	out := receipt{Result: result, Failure: failureOf(err), Files: map[string]remote.Parcel{}, Embeddings: map[string]remote.Parcel{}}
	for _, extension := range []string{tape.Extension, transcriptExtension} {
		if p, err := s.shelf.PackFile(ctx, d.path(j.Name+extension)); err == nil {
			out.Files[extension] = p
		} else if !errors.Is(err, fs.ErrNotExist) {
			return remote.Parcel{}, err
		}
	}
	for key := range d.embedded.Range {
		if name := key.(string); exists(d.path(name)) {
			if out.Embeddings[name], err = s.shelf.Once(name, func() (remote.Parcel, error) { return s.shelf.PackFile(ctx, d.path(name)) }); err != nil {
				return remote.Parcel{}, err
			}
		}
	}
	return s.shelf.PackJSON(ctx, out)
}

// prepare puts in place what a job refers to.
func (s *station) prepare(ctx context.Context, in shipment, j *job) error {
	if checker, ok := s.env.(envs.Checker); ok {
		if _, err := s.once("task "+digestOf(j.Task), func() (any, error) { return nil, checker.Check(ctx, []envs.Task{j.Task}) }); err != nil {
			return err
		}
	}
	if m := in.Memory; m != nil {
		opened, err := s.once("memory "+m.Digest, func() (any, error) { return s.fetch(ctx, m) })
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
	log, err := jsonl.Append(s.desk.path(j.Name + ".failed-1" + tape.Extension))
	if err != nil {
		return err
	}
	for _, entry := range in.Ungraded {
		err = cmp.Or(err, log.Write(entry))
	}
	return errors.Join(err, log.Close())
}

// once keeps the first result of work that is not an error.
func (s *station) once(key string, work func() (any, error)) (any, error) {
	value, err, _ := s.flights.Do(key, func() (any, error) {
		if value, ok := s.prepared.Load(key); ok {
			return value, nil
		}
		value, err := work()
		if err == nil {
			s.prepared.Store(key, value)
		}
		return value, err
	})
	return value, err
}

func (s *station) fetch(ctx context.Context, want *shippedMemory) (*memory.Memory, error) {
	dir := filepath.Join(s.desk.dir, "memories", fileName(want.Digest))
	if err := s.shelf.UnpackDir(ctx, want.Files, dir); err != nil {
		return nil, err
	}
	m, err := memory.Open(dir)
	if err == nil && m.Digest != want.Digest {
		return nil, fmt.Errorf("it has the digest %s, and should have %s", m.Digest, want.Digest)
	}
	return m, err
}
