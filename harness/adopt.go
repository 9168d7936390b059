package harness

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// This file picks up what a killed process left with workers.

// outstanding takes over the dispatches that the file leaves open, with their allowances.
func (d *dispatcher) outstanding(file string) ([]*dispatch, error) {
	err := jsonl.Read(file, func(line dispatchLine) error {
		if line.Name != "" {
			d.out.Store(line.ID, &dispatch{dispatchLine: line})
		} else if line.Back {
			d.out.Delete(line.ID)
		} else if x := d.find(line.ID); x != nil {
			x.Turn, x.Allowance = line.Turn, line.Allowance
		}
		return nil
	})
	left := d.dispatches()
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(left) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	recorded, err := ledger.Recorded(d.desk.path("ledger.jsonl"))
	for _, x := range left {
		d.run, x.recorded = x.Run, recorded[x.ID]
		d.ledger.Owe(x.Allowance)
	}
	return left, err
}

func (d *dispatcher) adoptAll(ctx context.Context, left []*dispatch) error {
	if len(left) == 0 {
		return nil
	} else if was := left[0].Place; was != d.link.Place() {
		return input.Errorf("%d episodes are still with workers, under %s: use those settings to collect them, or delete %s to give up what they found and spent",
			len(left), was, d.desk.path(dispatchFile))
	}
	d.rt.warn("collecting %d episodes that an earlier command left with workers", len(left))
	var group sync.WaitGroup
	var told sync.Once
	for _, x := range left {
		group.Go(func() {
			if err := d.adopt(ctx, x); err != nil && ctx.Err() == nil {
				told.Do(func() { d.rt.warn("%s, and maybe others, must be played again: %v", x.Name, err) })
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

// adopt collects a dispatch, and returns an error if it was lost. One that no worker has is taken
// back, since this command may not want it, and no worker may be able to play it any more.
func (d *dispatcher) adopt(ctx context.Context, x *dispatch) error {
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
	// A failed attempt is made again when its episode is asked for, and collect stops the run on all else.
	if _, err := d.collect(ctx, waiting, x); errors.Is(err, errLost) && waiting.Err() == nil {
		return err
	}
	return nil
}
