package cli

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/memory/logs"
	"github.com/agentrt-go/agentrt/memory/store"
)

// importToStore seeds a store from --from, queues the logs, and learns all that is queued.
func (a *app) importToStore(c *cli.Context) error {
	switch {
	case c.IsSet("out") || c.IsSet("journal"):
		return input.Errorf("--out and --journal are for a folder; a store keeps its own paid calls")
	case c.NArg() == 0 && c.String("from") == "":
		return input.Errorf("usage: %s --store STORE [--from MEMORY] %s", c.Command.HelpName, c.Command.ArgsUsage)
	case c.NArg() == 0 && c.IsSet("embed-model"):
		return input.Errorf("--embed-model is for logs; give it to the command that serves the store, which embeds what was seeded")
	case c.NArg() == 0 && c.IsSet("subject"):
		return input.Errorf("--subject is for logs; a memory's episodes keep the subjects that they have")
	}
	seed, err := readSeed(c.String("from"))
	if err != nil {
		return err
	}
	im, err := logs.Prepare(&logs.Found{}, nil, !c.Bool("no-judge"))
	if err != nil {
		return err
	}
	result := imported{Problems: []string{}, Skipped: []string{}, Shortened: []string{}}
	if !c.Bool("dry-run") {
		err = a.fillStore(c, seed, im, &result)
	} else if c.NArg() > 0 {
		err = a.readLogs(c, im, &result, func(records []logs.Record) (bool, error) { result.count(records...); return false, nil })
		if err == nil && result.Added == 0 {
			err = errNoConversation
		}
	}
	if err != nil {
		return err
	}
	for _, problem := range im.Problems {
		result.Problems = append(result.Problems, problem.Error())
	}
	if c.Bool("json") {
		return a.printJSON(result)
	}
	if c.NArg() == 0 && c.Bool("dry-run") {
		return a.printf("%s has %d lessons and %d episodes to seed the store with.\n", c.String("from"), len(seed.Lessons), len(seed.Episodes))
	} else if c.NArg() == 0 {
		return a.printf("Seeded %s, which now has %d lessons from %d episodes.\n", result.Path, result.Lessons, result.Episodes)
	}
	return a.printf("%s", result)
}

// readSeed opens a memory or a bank file, or returns nil if path is empty.
func readSeed(path string) (*memory.Memory, error) {
	if path == "" {
		return nil, nil
	} else if !isFile(path) || isStore(path) {
		return openMemory(path)
	}
	draft, err := daedalus.ReadBank(path)
	if err != nil {
		return nil, err
	}
	return draft.Memory()
}

func (a *app) fillStore(c *cli.Context, seed *memory.Memory, im *logs.Import, result *imported) (err error) {
	var s *store.Store
	defer func() {
		if s != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	tenant := c.String("tenant")
	// The store is opened at the first conversation, so that logs with none make no store and need no model.
	open := sync.OnceValue(func() (err error) {
		options := store.Options{Log: a.storeLog()}
		if c.NArg() > 0 {
			if options, err = a.learnerOptions(c); err != nil {
				return err
			}
		}
		if s, err = store.Open(c.Context, c.String("store"), options); err != nil || seed == nil {
			return err
		}
		notes, err := s.Seed(c.Context, tenant, seed)
		for _, note := range notes {
			im.Problems = append(im.Problems, errors.New(note))
		}
		return err
	})
	im.Stored = func(key string) bool {
		if open() != nil { // add reports it
			return false
		}
		_, err := s.Find(c.Context, tenant, key)
		return err == nil
	}
	type stored struct{ place, key string }
	var added []stored
	usable := 0
	add := func(records []logs.Record) (keep bool, _ error) {
		usable += len(records)
		for _, r := range records {
			if err := open(); err != nil {
				return false, err
			}
			switch _, isNew, err := s.Add(c.Context, store.Record{
				Tenant: tenant, Subject: cmp.Or(r.Labels["subject"], c.String("subject")), Key: r.Labels["log"], Episode: r.Episode, Graded: r.Graded, Lessons: r.Lessons,
			}); {
			case errors.Is(err, store.ErrErased), errors.Is(err, store.ErrConflict), input.Is(err):
				im.Problems = append(im.Problems, fmt.Errorf("%s: %w", r.Place, err))
			case err != nil:
				return false, fmt.Errorf("%s: %w", r.Place, err)
			case isNew:
				added = append(added, stored{r.Place, r.Labels["log"]})
				result.count(r)
			default:
				result.Known++
			}
		}
		return false, nil
	}
	if c.NArg() == 0 {
		err = open()
		a.warnOfEach(im.Problems)
	} else if err = a.readLogs(c, im, result, add); err == nil && usable+result.Known == 0 {
		err = errNoConversation
	}
	if err != nil {
		return err
	} else if err := open(); err != nil {
		return err
	}
	if c.NArg() > 0 {
		a.log.say("learning from %d new conversations, and from any that were queued", len(added))
		if err := s.Learn(c.Context, nil); err != nil {
			return fmt.Errorf("%w; the conversations are stored, and repeating the command goes on", err)
		}
	}
	for _, r := range added {
		if learnt, err := s.Find(c.Context, tenant, r.key); err == nil && learnt.Note != "" {
			a.log.say("warning: %s: %.600s", r.place, learnt.Note)
		}
	}
	report, err := s.Report(c.Context, tenant)
	result.Path, result.Lessons = s.String(), report.Lessons
	result.Episodes = report.Added + report.Arms[store.ArmMemory].Conversations + report.Arms[store.ArmNoMemory].Conversations
	return err
}
