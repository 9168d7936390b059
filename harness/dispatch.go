package harness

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

	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/harness/internal/tape"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	// dispatchFile lists what is out with workers. It exists only while something may be.
	dispatchFile = "dispatched.jsonl"
	// With workers, concurrency counts their episodes, and the builders' own calls have fewer places.
	defaultDispatches = 256
	maxLocalPlaces    = 16
	// recallTime is how long a run that stops waits for its episodes to be handed back.
	recallTime = 30 * time.Second
)

var errLost = errors.New("no worker finished it")

var embeddingFile = regexp.MustCompile(`^journal/embeddings/[0-9a-f]+\.json$`)

// A dispatcher has a session's episodes played by workers, and puts their files and charges where a
// local attempt would have left them.
type dispatcher struct {
	*session
	run   string
	log   *jsonl.Writer
	link  remote.Link
	needs sync.Map // by part and models
	whole sync.Map // each memory's number of lessons, by digest

	reclaiming sync.Mutex
	out        sync.Map // of *dispatch, by id
}

// A dispatchLine is a line of the dispatchFile. It is written before what it tells of takes effect.
type dispatchLine struct {
	ID string `json:"id"`
	// It is sent, for the episode Name.
	Run   string `json:"run,omitempty"`
	Place string `json:"place,omitempty"`
	Name  string `json:"name,omitempty"`
	// It has this allowance.
	remote.Turn
	Allowance float64 `json:"allowance_usd,omitempty"`
	// Its files and charges are in the folder.
	Back bool `json:"back,omitempty"`
}

// A dispatch is one attempt at an episode that is out with workers.
type dispatch struct {
	mu sync.Mutex
	dispatchLine
	recorded int // how many of its calls are in the ledger
}

// withWorkers runs work with the session's episodes going to workers, if it has any. What an earlier
// process left with them is collected first: it may be finished, and holds a part of the budget.
func (s *session) withWorkers(ctx context.Context, work func(context.Context, *session) error) (err error) {
	file := s.desk.path(dispatchFile)
	d := &dispatcher{session: s, run: rand.Text()}
	left, err := d.outstanding(file)
	switch {
	case err != nil:
		return err
	case s.distributed():
	case len(left) > 0:
		return input.Errorf("%d episodes of %s are still with workers: add --temporal to collect them, or delete %s to give up what they found and spent", len(left), s.Out, file)
	default:
		return work(ctx, s)
	}
	if err := s.checkBuilders(); err != nil {
		return err
	}
	if d.log, err = jsonl.Append(file); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, d.log.Close())
		if len(d.dispatches()) == 0 {
			err = errors.Join(err, os.Remove(file))
		}
	}()
	if d.link, err = s.rt.Workers.Open(ctx, remote.Run{ID: d.run, Grant: d.grant, Warn: func(text string) { s.rt.warn("%s", text) }}); err != nil {
		return err
	}
	defer d.link.Close()
	if err := d.adoptAll(ctx, left); err != nil {
		return err
	}
	s.workers, s.local = d, newPool(min(s.Concurrency, maxLocalPlaces), s.ledger.Left)
	return work(ctx, s)
}

// distributed reports whether episodes go to workers. A replay's never do: its tapes are here.
func (p *plan) distributed() bool { return p.rt.Workers != nil && p.Replay == nil }

// checkBuilders refuses, before any episode is paid for, a build whose own calls could not be made here.
func (s *session) checkBuilders() error {
	for _, part := range s.parts {
		for _, o := range part.orders() {
			if l, err := s.models.line(o.models[memory.RoleAux]); err == nil && l.Unusable != nil && !exists(s.memoryDir(part, o)) {
				return input.Errorf("%s makes its own calls on this machine, not on workers: %w", o.plan.Name, l.Unusable)
			}
		}
	}
	return nil
}

func (d *dispatcher) find(id string) *dispatch {
	value, _ := d.out.Load(id)
	x, _ := value.(*dispatch)
	return x
}

func (d *dispatcher) dispatches() (all []*dispatch) {
	for _, x := range d.out.Range {
		all = append(all, x.(*dispatch))
	}
	return all
}

// play is [desk.play] on a worker.
func (d *dispatcher) play(ctx context.Context, part *part, j job) (results.Result, error) {
	needs, parcel, err := d.ship(ctx, part, j)
	if err != nil {
		d.stop(err)
		return results.Result{}, err
	}
	x := &dispatch{dispatchLine: dispatchLine{ID: rand.Text(), Run: d.run, Place: d.link.Place(), Name: j.Name}}
	if err := d.log.Write(x.dispatchLine); err != nil {
		d.stop(err)
		return results.Result{}, err
	}
	d.out.Store(x.ID, x)
	// Not cut short, so that whether it was sent is known when it is recalled.
	sending, done := lingering(ctx)
	defer done()
	if err := d.link.Send(sending, x.ID, needs, parcel); err != nil {
		d.stop(err)
		return results.Result{}, err
	}
	return d.collect(ctx, ctx, x)
}

func (d *dispatcher) ship(ctx context.Context, part *part, j job) (remote.Needs, remote.Parcel, error) {
	once, _ := d.needs.LoadOrStore(fmt.Sprintf("%p %s", part, digestOf(j.Models)), sync.OnceValues(func() (remote.Needs, error) { return d.plan.needs(part, j.Models) }))
	needs, err := once.(func() (remote.Needs, error))()
	if err != nil {
		return needs, remote.Parcel{}, err
	}
	shelf, out := d.link.Shelf(), shipment{Job: j, Ungraded: d.desk.ungraded(j.Name)}
	if m := j.Memory; m != nil {
		files, err := shelf.Once(m.Digest, func() (remote.Parcel, error) {
			whole, err := memory.Open(m.Dir)
			if err != nil {
				return remote.Parcel{}, err
			}
			d.whole.Store(m.Digest, len(whole.Lessons))
			return shelf.PackDir(ctx, m.Dir)
		})
		if err != nil {
			return needs, remote.Parcel{}, fmt.Errorf("sending the memory %s: %w", m.Dir, err)
		}
		out.Memory = &shippedMemory{Digest: m.Digest, Files: files}
		if count, _ := d.whole.Load(m.Digest); count != len(m.Lessons) {
			out.Memory.View, out.Memory.Lessons = true, m.LessonIDs()
		}
	}
	parcel, err := shelf.PackJSON(ctx, out)
	return needs, parcel, err
}

// lingering returns a context that ends recallTime after ctx.
func lingering(ctx context.Context) (context.Context, func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(recallTime, cancel) })
	return later, func() { forget(); cancel() }
}

// collect waits for a dispatch, which it cancels when waiting ends, and brings it into the folder.
// If it cannot, it stops the run and leaves the dispatch to the next, so that nothing is paid twice.
func (d *dispatcher) collect(ctx, waiting context.Context, x *dispatch) (results.Result, error) {
	ctx, done := lingering(ctx)
	defer done()
	outcome, err := d.link.Await(waiting, x.ID)
	if err != nil && waiting.Err() != nil {
		outcome, err = d.recall(ctx, x)
	}
	if err == nil {
		x.mu.Lock()
		x.Back = true
		err = cmp.Or(d.settle(x, outcome.Tab.Closed()), d.ledger.Sync())
		x.mu.Unlock()
	}
	var r receipt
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
		d.stop(err)
		return results.Result{}, err
	}
	d.out.Delete(x.ID)
	switch {
	case outcome.Lost != "":
		return results.Result{}, fmt.Errorf("%w: %s", errLost, outcome.Lost)
	case r.Failure != nil:
		return r.Result, r.Failure.on(outcome.Worker)
	}
	return r.Result, nil
}

// recall cancels a dispatch. One that is cancelled between two workers reports no calls, so those of
// the first are read beforehand.
func (d *dispatcher) recall(ctx context.Context, x *dispatch) (outcome remote.Outcome, err error) {
	status, err := d.link.Peek(ctx, x.ID)
	if err == nil {
		err = d.link.Cancel(ctx, x.ID)
	}
	if err == nil {
		outcome, err = d.link.Await(ctx, x.ID)
	}
	if outcome.Lost != "" && len(outcome.Tab.Closed()) < len(status.Tab.Closed()) {
		outcome.Tab = status.Tab
	}
	return outcome, err
}

// receive writes an attempt's files. The transcript comes last, since it marks the episode finished.
func (d *dispatcher) receive(ctx context.Context, name string, report remote.Parcel) (r receipt, err error) {
	shelf := d.link.Shelf()
	if result, done := d.finished(name); done { // a crash came before that was noted
		return receipt{Result: result}, nil
	}
	if err := shelf.UnpackJSON(ctx, report, &r); err != nil {
		return r, err
	}
	for file, parcel := range r.Embeddings {
		if embeddingFile.MatchString(file) && !exists(d.desk.path(file)) {
			if err := shelf.UnpackFile(ctx, parcel, d.desk.path(file)); err != nil {
				return r, err
			}
		}
	}
	for _, extension := range []string{tape.Extension, transcriptExtension} {
		if parcel, ok := r.Files[extension]; ok {
			if err := shelf.UnpackFile(ctx, parcel, d.desk.path(name+extension)); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}
