package cli

import (
	"cmp"
	"errors"
	"fmt"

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
	case c.NArg() == 0 && c.IsSet("subject"):
		return input.Errorf("--subject is for logs; a memory's episodes keep the subjects that they have")
	}
	seed, err := readSeed(c.String("from"))
	if err != nil {
		return err
	}
	im := &logs.Import{}
	if c.NArg() > 0 {
		found, err := a.readLogs(c)
		if err != nil {
			return err
		}
		if im, err = logs.Prepare(found, nil, !c.Bool("no-judge")); err != nil {
			return err
		}
		if a.warnOfEach(im.Problems); len(im.Records) == 0 {
			return input.Errorf("no conversation could be imported")
		}
	}
	result := imported{Known: im.Known, Masked: im.Masked, Problems: []string{}}
	if c.Bool("dry-run") {
		for _, r := range im.Records {
			result.Added++
			result.countOutcome(r)
		}
	} else if err := a.fillStore(c, seed, im, &result); err != nil {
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
	options, tenant := store.Options{Log: a.storeLog()}, c.String("tenant")
	if len(im.Records) > 0 {
		if options, err = a.learnerOptions(c); err != nil {
			return err
		}
	}
	s, err := store.Open(c.Context, c.String("store"), options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	problems := len(im.Problems)
	if seed != nil {
		notes, err := s.Seed(c.Context, tenant, seed)
		if err != nil {
			return err
		}
		for _, note := range notes {
			im.Problems = append(im.Problems, errors.New(note))
		}
	}
	var added []logs.Record
	for _, r := range im.Records {
		switch _, isNew, err := s.Add(c.Context, store.Record{
			Tenant: tenant, Subject: cmp.Or(r.Labels["subject"], c.String("subject")), Key: r.Labels["log"], Episode: r.Episode, Graded: r.Graded, Lessons: r.Lessons,
		}); {
		case errors.Is(err, store.ErrErased), errors.Is(err, store.ErrConflict):
			im.Problems = append(im.Problems, fmt.Errorf("%s: %w", r.Place, err))
		case err != nil:
			return fmt.Errorf("%s: %w", r.Place, err)
		case isNew:
			added = append(added, r)
			result.countOutcome(r)
		default:
			result.Known++
		}
	}
	a.warnOfEach(im.Problems[problems:])
	if result.Added = len(added); options.Model != nil {
		a.log.say("learning from %d new conversations, and from any that were queued", len(added))
		if err := s.Learn(c.Context, nil); err != nil {
			return fmt.Errorf("%w; the conversations are stored, and repeating the command goes on", err)
		}
	}
	for _, r := range added {
		if learnt, err := s.Find(c.Context, tenant, r.Labels["log"]); err == nil && learnt.Note != "" {
			a.log.say("warning: %s: %.600s", r.Place, learnt.Note)
		}
	}
	report, err := s.Report(c.Context, tenant)
	result.Path, result.Lessons = s.String(), report.Lessons
	result.Episodes = report.Added + report.Arms[store.ArmMemory].Conversations + report.Arms[store.ArmNoMemory].Conversations
	return err
}
