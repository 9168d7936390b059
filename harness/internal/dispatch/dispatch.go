// Package dispatch is the run's side of working with workers. It sends episodes out, grants each one
// an allowance from the budget, and puts the files and charges that come back where a local episode
// would have left them. Package worker is the other side, and package remote is the protocol.
package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	// dispatchFile lists the episodes that have been sent to workers. It is removed when none is outstanding.
	dispatchFile = "dispatched.jsonl"
	// recallTime is how long a run that is stopping waits for workers to hand its episodes back.
	recallTime = 30 * time.Second
)

var errLost = errors.New("no worker finished it")

var embeddingFile = regexp.MustCompile(`^journal/embeddings/[0-9a-f]+\.json$`)

// Config is what a Dispatcher needs from its run.
type Config struct {
	Folder runfolder.Folder
	Ledger *ledger.Ledger
	// Concurrency is how many episodes may be with workers at once.
	Concurrency int
	// Stop ends the run because of an error that no retry can fix.
	Stop func(error)
	Warn func(format string, args ...any)
}

// A Dispatcher has workers play the episodes of one run.
type Dispatcher struct {
	Config
	run          string
	log          *jsonl.Writer
	link         remote.Link
	lessonCounts sync.Map // each whole memory's number of lessons, by digest

	reclaiming sync.Mutex
	out        sync.Map // of *dispatch, by id
}

// A dispatchLine is a line of the dispatchFile, and records one of three events. It is written before the
// event takes effect.
type dispatchLine struct {
	ID string `json:"id"`
	// The dispatch is being sent, to play the episode Name.
	Run   string `json:"run,omitempty"`
	Place string `json:"place,omitempty"`
	Name  string `json:"name,omitempty"`
	// The dispatch has been granted this allowance.
	remote.Sequence
	Allowance float64 `json:"allowance_usd,omitempty"`
	// The dispatch has been collected, and its files and charges are in the run folder.
	Back bool `json:"back,omitempty"`
}

// A dispatch is one attempt at an episode that has been sent to workers.
type dispatch struct {
	mu sync.Mutex
	dispatchLine
	recorded int // how many of its calls are in the ledger
}

// New returns a Dispatcher that has taken over the episodes that an earlier process left with workers.
func New(config Config) (*Dispatcher, error) {
	d := &Dispatcher{Config: config, run: rand.Text()}
	return d, d.takeOver()
}

// File returns the path of the file that lists the outstanding episodes.
func (d *Dispatcher) File() string { return d.Folder.Path(dispatchFile) }

// Outstanding counts the episodes that were sent to workers and have not been collected.
func (d *Dispatcher) Outstanding() int { return len(d.dispatches()) }

// Connected connects to the workers, collects the outstanding episodes, and then runs work.
// [Dispatcher.Play] may be called concurrently until work returns.
func (d *Dispatcher) Connected(ctx context.Context, workers remote.Workers, work func() error) (err error) {
	if d.log, err = jsonl.Append(d.File()); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, d.log.Close())
		if d.Outstanding() == 0 {
			err = errors.Join(err, os.Remove(d.File()))
		}
	}()
	if d.link, err = workers.Open(ctx, remote.Run{ID: d.run, Grant: d.grant, Warn: func(text string) { d.Warn("%s", text) }}); err != nil {
		return err
	}
	defer d.link.Close()
	if err := d.adoptAll(ctx, d.dispatches()); err != nil {
		return err
	}
	return work()
}

func (d *Dispatcher) find(id string) *dispatch {
	value, _ := d.out.Load(id)
	x, _ := value.(*dispatch)
	return x
}

func (d *Dispatcher) dispatches() (all []*dispatch) {
	for _, x := range d.out.Range {
		all = append(all, x.(*dispatch))
	}
	return all
}

// Play has a worker play a job, and otherwise behaves like [runner.Runner.Play].
func (d *Dispatcher) Play(ctx context.Context, needs remote.Needs, j runner.Job) (results.Result, error) {
	payload, err := d.pack(ctx, j)
	if err != nil {
		d.Stop(err)
		return results.Result{}, err
	}
	x := &dispatch{dispatchLine: dispatchLine{ID: rand.Text(), Run: d.run, Place: d.link.Place(), Name: j.Name}}
	if err := d.log.Write(x.dispatchLine); err != nil {
		d.Stop(err)
		return results.Result{}, err
	}
	d.out.Store(x.ID, x)
	// Sending goes on for a while after ctx ends, so that a recall knows whether the episode was sent.
	sending, done := withGrace(ctx)
	defer done()
	if err := d.link.Send(sending, x.ID, needs, payload); err != nil {
		d.Stop(err)
		return results.Result{}, err
	}
	return d.collect(ctx, ctx, x)
}

func (d *Dispatcher) pack(ctx context.Context, j runner.Job) (remote.Payload, error) {
	packer, out := d.link.Packer(), remote.Request{Job: j, Ungraded: d.Folder.Ungraded(j.Name)}
	if m := j.Memory; m != nil {
		files, err := packer.Once(m.Digest, func() (remote.Payload, error) {
			whole, err := memory.Open(m.Dir)
			if err != nil {
				return remote.Payload{}, err
			}
			d.lessonCounts.Store(m.Digest, len(whole.Lessons))
			return packer.PackDir(ctx, m.Dir)
		})
		if err != nil {
			return remote.Payload{}, fmt.Errorf("sending the memory %s: %w", m.Dir, err)
		}
		out.Memory = &remote.PackedMemory{Digest: m.Digest, Files: files}
		if count, _ := d.lessonCounts.Load(m.Digest); count != len(m.Lessons) {
			out.Memory.View, out.Memory.Lessons = true, m.LessonIDs()
		}
	}
	return packer.PackJSON(ctx, out)
}

// withGrace returns a context that ends recallTime after ctx.
func withGrace(ctx context.Context) (context.Context, func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(recallTime, cancel) })
	return later, func() { forget(); cancel() }
}

// collect waits for a dispatch and stores its files and charges in the run folder. If the context waiting
// ends first, it cancels the dispatch. If it cannot collect the dispatch, it stops the run and leaves the
// dispatch for the next command to collect, so that nothing is paid for twice.
func (d *Dispatcher) collect(ctx, waiting context.Context, x *dispatch) (results.Result, error) {
	ctx, done := withGrace(ctx)
	defer done()
	outcome, err := d.link.Await(waiting, x.ID)
	if err != nil && waiting.Err() != nil {
		outcome, err = d.recall(ctx, x)
	}
	if err == nil {
		x.mu.Lock()
		x.Back = true
		err = cmp.Or(d.settle(x, outcome.Charges.Closed()), d.Ledger.Sync())
		x.mu.Unlock()
	}
	var r remote.Report
	if err == nil && outcome.Lost == "" {
		if r, err = d.receive(ctx, x.Name, outcome.Report); errors.Is(err, fs.ErrNotExist) {
			outcome.Lost, err = "its files are gone: "+err.Error(), nil
		}
	}
	if err == nil {
		err = d.log.Write(dispatchLine{ID: x.ID, Back: true})
	}
	if err != nil {
		err = fmt.Errorf("collecting %s: %w", x.Name, err)
		d.Stop(err)
		return results.Result{}, err
	}
	d.out.Delete(x.ID)
	switch {
	case outcome.Lost != "":
		return results.Result{}, fmt.Errorf("%w: %s", errLost, outcome.Lost)
	case r.Failure != nil:
		return r.Result, r.Failure.Err(outcome.Worker)
	}
	return r.Result, nil
}

// recall cancels a dispatch. If it is cancelled after one worker has died and before another has taken it,
// its outcome lists no calls, so the first worker's calls are read before cancelling.
func (d *Dispatcher) recall(ctx context.Context, x *dispatch) (outcome remote.Outcome, err error) {
	status, err := d.link.Peek(ctx, x.ID)
	if err == nil {
		err = d.link.Cancel(ctx, x.ID)
	}
	if err == nil {
		outcome, err = d.link.Await(ctx, x.ID)
	}
	if outcome.Lost != "" && len(outcome.Charges.Closed()) < len(status.Charges.Closed()) {
		outcome.Charges = status.Charges
	}
	return outcome, err
}

// receive writes an attempt's files. The transcript comes last, since it marks the episode finished.
func (d *Dispatcher) receive(ctx context.Context, name string, report remote.Payload) (r remote.Report, err error) {
	packer := d.link.Packer()
	if result, done := d.Folder.Finished(name); done { // an earlier process stored the files, and crashed before it logged that
		return remote.Report{Result: result}, nil
	}
	if err := packer.UnpackJSON(ctx, report, &r); err != nil {
		return r, err
	}
	for file, payload := range r.Embeddings {
		if embeddingFile.MatchString(file) && !runfolder.Exists(d.Folder.Path(file)) {
			if err := packer.UnpackFile(ctx, payload, d.Folder.Path(file)); err != nil {
				return r, err
			}
		}
	}
	for _, extension := range []string{recording.Extension, runfolder.TranscriptExtension} {
		if payload, ok := r.Files[extension]; ok {
			if err := packer.UnpackFile(ctx, payload, d.Folder.Path(name+extension)); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}
