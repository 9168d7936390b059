package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/storetext"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
	"github.com/agentrt-go/agentrt/memory/store"
)

func (a *app) eraseCommand() *cli.Command {
	return &cli.Command{
		Name: "erase", Usage: "remove a person from a store, with all that was learnt from them", ArgsUsage: "STORE",
		Description: "Example:\n  agentrt memory erase team.db --subject u17",
		Flags:       []cli.Flag{text("subject", "the `PERSON` to erase"), tenantFlag(), jsonFlag()},
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1, 1)
			if err != nil {
				return err
			} else if c.String("subject") == "" {
				return input.Errorf("name the person to erase with --subject")
			}
			return a.changeTenant(c, args[0], func(s *store.Store, tenant string) error {
				receipt, err := s.Erase(c.Context, tenant, c.String("subject"))
				if err != nil {
					return err
				} else if c.Bool("json") {
					return a.printJSON(receipt)
				}
				return a.printf("%s", describeReceipt(receipt))
			})
		},
	}
}

func describeReceipt(r store.Receipt) string {
	text := fmt.Sprintf("Erased %s from the tenant %s.\n", display.Count(r.Conversations, "conversation"), r.Tenant)
	if r.Conversations == 0 {
		text = fmt.Sprintf("The tenant %s has no conversation with that subject. If you expected some, check its spelling and --tenant.\n", r.Tenant)
	}
	if len(r.Removed) > 0 {
		text += "Lessons removed: " + strings.Join(r.Removed, ", ") + "\n"
	}
	if len(r.Withheld) > 0 {
		text += "Lessons withheld until a learner writes them again from other conversations: " + strings.Join(r.Withheld, ", ") + "\n"
	}
	return text + "Out of reach:\n  " + strings.Join(r.OutOfReach, "\n  ") + "\n"
}

func (a *app) snapshotCommand() *cli.Command {
	return &cli.Command{
		Name: "snapshot", Usage: "freeze a store's lessons and episodes as a memory", ArgsUsage: "STORE",
		Description: "Example:\n  agentrt memory snapshot team.db --out team-memory",
		Flags:       []cli.Flag{text("out", "the new memory's folder `DIR`"), tenantFlag()},
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1, 1)
			if err != nil {
				return err
			} else if c.String("out") == "" {
				return input.Errorf("name the new memory's folder with --out")
			}
			return a.changeTenant(c, args[0], func(s *store.Store, tenant string) error {
				m, err := s.Snapshot(c.Context, tenant, c.String("out"))
				if err != nil {
					return err
				}
				if slices.ContainsFunc(m.Episodes, func(e memory.Episode) bool { return e.Labels["subject"] != "" }) {
					a.log.say("warning: it shows every subject's words to any agent that is given it, and `agentrt memory erase` cannot reach it")
				}
				return a.printf("%s: %d lessons, %d episodes, digest %s\n", shortPath(m.Dir), len(m.Lessons), len(m.Episodes), m.Digest[:12])
			})
		},
	}
}

func (a *app) retireCommand() *cli.Command {
	return a.lessonCommand("retire", "take lessons out of a store's advice", "Retired", (*store.Store).Retire)
}

func (a *app) restoreCommand() *cli.Command {
	return a.lessonCommand("restore", "put retired or superseded lessons back into a store's advice", "Restored", (*store.Store).Restore)
}

func (a *app) lessonCommand(name, usage, done string, change func(s *store.Store, ctx context.Context, tenant, id string) error) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: "STORE insight-NNNN...", Flags: []cli.Flag{tenantFlag()},
		Description: "Example:\n  agentrt memory " + name + " team.db insight-0003",
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 2, c.NArg())
			if err != nil {
				return err
			}
			return a.changeTenant(c, args[0], func(s *store.Store, tenant string) error {
				for _, id := range args[1:] {
					if err := change(s, c.Context, tenant, id); err != nil {
						return err
					} else if err := a.printf("%s %s.\n", done, id); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}

func (a *app) searchStore(c *cli.Context, source, query string, top int) (hits []search.Hit, err error) {
	err = a.readTenant(c, source, func(s *store.Store, tenant string) error {
		if c.IsSet("embed-model") || c.IsSet("config") {
			// The store may have no vectors of that model, so its lessons are searched as a folder's are.
			m, err := s.Snapshot(c.Context, tenant, "")
			if err == nil {
				hits, err = a.find(c, m, query, top)
			}
			return err
		}
		lessons, err := s.Search(c.Context, tenant, query, top)
		for _, l := range lessons {
			hits = append(hits, search.Hit{Lesson: l})
		}
		return err
	})
	return hits, err
}

func (a *app) showStore(c *cli.Context, args []string) error {
	return a.readTenant(c, args[0], func(s *store.Store, tenant string) error {
		switch {
		case len(args) == 1:
			return a.showStoreLessons(c, s, tenant)
		case strings.HasPrefix(args[1], "insight-"):
			l, err := s.Lesson(c.Context, tenant, args[1])
			if err != nil {
				return err
			} else if c.Bool("json") {
				return a.printJSON(l)
			}
			return a.printf("%s", describeStoreLesson(l))
		}
		conversation, e, err := s.Episode(c.Context, tenant, args[1])
		if err != nil {
			if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrErased) {
				return input.Errorf("%w", err)
			}
			return err
		} else if c.Bool("json") {
			return a.printJSON(struct {
				memory.Episode
				Conversation store.Conversation `json:"conversation"`
			}{e, conversation})
		}
		outcome := strings.TrimSuffix(e.Outcome()+", by a "+e.GradedBy, ", by a ")
		if conversation.Reported == nil && conversation.Judged == nil {
			outcome = "no outcome"
		}
		return a.printf("%s (%s), subject %s, arm %s\n%s\n%s\n", cmp.Or(e.ID, conversation.ID), outcome, cmp.Or(conversation.Subject, "none"),
			cmp.Or(conversation.Arm, "none"), describeAnalysis(e)+conversation.Note, memory.Render(e.Turns, math.MaxInt32))
	})
}

// showStoreLessons lists the active lessons. The others are named, and shown one by one.
func (a *app) showStoreLessons(c *cli.Context, s *store.Store, tenant string) error {
	all, err := s.Lessons(c.Context, tenant, "", store.Page{Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	slices.Reverse(all)
	active, others := []store.Lesson{}, map[string][]string{}
	for _, l := range all {
		if l.State == store.StateActive {
			active = append(active, l)
		} else {
			others[l.State] = append(others[l.State], l.ID)
		}
	}
	if c.Bool("json") {
		return a.printJSON(map[string]any{"tenant": tenant, "lessons": active, "inactive": others})
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s, tenant %s\n%s in use\n", s, tenant, display.Count(len(active), "lesson"))
	for _, state := range []string{store.StateRetired, store.StateWithheld, store.StateSuperseded, store.StateErased} {
		if ids := others[state]; len(ids) > 0 {
			fmt.Fprintf(&out, "%s: %s\n", state, strings.Join(ids, ", "))
		}
	}
	for _, l := range active {
		out.WriteString("\n" + describeStoreLesson(l))
	}
	return a.printf("%s", &out)
}

func describeStoreLesson(l store.Lesson) string {
	if l.Text == "" {
		l.Text = "(its text was erased)"
	}
	text := describeLesson(nil, l.Lesson, false) + fmt.Sprintf("  It is %s, and rests on %s.\n", l.State, display.Count(l.Support, "source"))
	if l.Effect.Diff != nil {
		text += "  Effect: " + storetext.Effect(l.Effect) + "\n"
	}
	if l.Judged.Diff != nil {
		text += "  Effect on judged outcomes (model-labelled): " + storetext.Effect(l.Judged) + "\n"
	}
	for _, e := range l.History {
		text += strings.TrimRight(fmt.Sprintf("  %s  %s %s", e.Time.UTC().Format(time.DateTime), e.What, e.Lesson), " ") + "\n"
	}
	return text
}
