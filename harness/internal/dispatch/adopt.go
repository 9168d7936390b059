package dispatch

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// This file collects the episodes that a killed process left with workers.

// takeOver reads which dispatches the dispatchFile lists as outstanding, and reserves their allowances in
// the ledger again.
func (d *Dispatcher) takeOver() error {
	err := d.read()
	left := d.dispatches()
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(left) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	recorded, err := ledger.Recorded(d.Folder.Ledger())
	for _, x := range left {
		d.run, x.recorded = x.Run, recorded[x.ID]
		d.Ledger.Owe(x.Allowance)
	}
	return err
}

func (d *Dispatcher) adoptAll(ctx context.Context, left []*dispatch) error {
	if len(left) == 0 {
		return nil
	} else if was := left[0].Place; was != d.link.Place() {
		return input.Errorf("%d episodes are still with workers, under %s: use those settings to collect them, or delete %s to give up what they found and spent",
			len(left), was, d.File())
	}
	d.Warn("collecting %d episodes that an earlier command left with workers", len(left))
	var group sync.WaitGroup
	var told sync.Once
	for _, x := range left {
		group.Go(func() {
			if err := d.adopt(ctx, x); err != nil && ctx.Err() == nil {
				told.Do(func() { d.Warn("%s, and maybe others, must be played again: %v", x.Name, err) })
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

// adopt collects a dispatch, and returns an error if it was lost. A dispatch that is still queued is
// cancelled, because this command may not need it, and there may no longer be a worker that can play it.
func (d *Dispatcher) adopt(ctx context.Context, x *dispatch) error {
	waiting, recall := context.WithCancel(ctx)
	defer recall()
	go func() {
		for waiting.Err() == nil {
			if status, err := d.link.Peek(waiting, x.ID); err == nil && status.Queued {
				recall()
			}
			select {
			case <-time.After(2 * time.Second):
			case <-waiting.Done():
			}
		}
	}()
	// Other errors need no handling here: a failed attempt is repeated when its episode is next needed, and
	// collect stops the run on anything else.
	if _, err := d.collect(ctx, waiting, x); errors.Is(err, errLost) && waiting.Err() == nil {
		return err
	}
	return nil
}

// read takes in the file that lists the outstanding episodes.
func (d *Dispatcher) read() error {
	return jsonl.Read(d.File(), func(line dispatchLine) error {
		if line.Name != "" {
			d.out.Store(line.ID, &dispatch{dispatchLine: line})
		} else if line.Back {
			d.out.Delete(line.ID)
		} else if x := d.find(line.ID); x != nil {
			x.Sequence, x.Allowance = line.Sequence, line.Allowance
		}
		return nil
	})
}

// Uncollected refuses a folder that has episodes with workers, for a run that has no workers to collect them from.
func Uncollected(folder runfolder.Folder) error {
	d := &Dispatcher{Config: Config{Folder: folder}}
	if err := d.read(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if d.Outstanding() > 0 {
		return input.Errorf("%d episodes of %s are still with workers: add --temporal to collect them, or delete %s to give up what they found and spent", d.Outstanding(), folder, d.File())
	}
	return nil
}
