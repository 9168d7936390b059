package store

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

func TestConversationsAreFiltered(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s := open(t, source, Options{})
		play(s, Start{Tenant: "other", Subject: "ann", Goal: "x"}, true, "Check the date.")
		first := play(s, Start{Subject: "ann", Goal: "a"}, true, "Check the date.")
		play(s, Start{Subject: "bo", Goal: "b"}, false, "Check the size.")
		last := play(s, Start{Subject: "bo", Goal: "c"}, true, "Check the date.", "Check the size.")
		_, _, err := s.Add(ctx, Record{Episode: memory.Episode{Goal: "d", Turns: memory.TurnsOf(teaching("d"))}})
		check(errors.Join(err, s.Learn(ctx, &learner{})))
		goals := func(f Filter, p Page) (all string) {
			for _, c := range must(s.Conversations(ctx, "", f, p)) {
				all += c.Goal
			}
			return all
		}
		for filter, want := range map[Filter]string{
			{}: "dcba", {Arm: "none"}: "d", {Arm: ArmMemory, Outcome: "success"}: "ca", {Outcome: "judged-success"}: "d", {Outcome: "judged-failure"}: "",
			{Subject: "ann"}: "a", {Lesson: "insight-0001"}: "ca", {Lesson: "insight-0002", Subject: "bo", Outcome: "failure"}: "b", {Lesson: "none"}: "",
		} {
			if got := goals(filter, Page{}); got != want {
				t.Errorf("%+v finds %q, want %q", filter, got, want)
			}
		}
		if f := (Filter{Lesson: "insight-0001"}); goals(f, Page{Limit: 1})+" "+goals(f, Page{Before: last.ID})+" "+goals(f, Page{Before: first.ID}) != "c a " {
			t.Error("a lesson's conversations are not paged")
		}
		if c, _, err := s.Episode(ctx, "", last.ID); err != nil || !slices.Equal(c.Lessons, []string{"insight-0001", "insight-0002"}) {
			t.Errorf("the lessons that rest on it are %v: %v", c.Lessons, err)
		}
		_, err = s.Conversations(ctx, "", Filter{Arm: "nomemory"}, Page{})
		wantError(t, err, `did you mean "no-memory"`)
		must(s.Erase(ctx, "", "ann"))
		for name, want := range map[string]error{first.ID: ErrErased, "step-0001": ErrErased, "step-0005": ErrNotFound} {
			if _, _, err := s.Episode(ctx, "", name); !errors.Is(err, want) {
				t.Errorf("%s: %v, want %v", name, err, want)
			}
		}
	})
}

// A list must take no longer in a large store, so it may neither read whole rows to filter them nor sort a tenant's.
func TestListsOfConversationsReadAnIndex(t *testing.T) {
	t.Parallel()
	s := open(t, newFile(t), Options{})
	for filter, want := range map[Filter]string{
		{}: "COVERING INDEX conversations_in_order (tenant=? AND seq<?)",
		{Arm: ArmNoMemory, Outcome: "judged-failure"}: "COVERING INDEX conversations_in_order (tenant=? AND seq<?)",
		{Arm: "none", Outcome: "missing"}:             "COVERING INDEX conversations_in_order (tenant=? AND seq<?)",
		{Subject: "ann", Arm: ArmMemory}:              "INDEX conversations_by_subject (tenant=? AND subject=?)",
		{Lesson: "insight-0001"}:                      "(tenant=? AND lesson=? AND conversation<?)",
	} {
		var plan, step string
		check(s.db.Read(ctx, func(tx *db.Tx) error {
			tx.Query(`EXPLAIN QUERY PLAN `+selectRows+must(filter.query()), "default", 1000, 100, filter.Subject, numberOf("insight", filter.Lesson)).
				Each(func() { plan += step + "\n" }, new(int), new(int), new(int), &step)
			return nil
		}))
		if !strings.Contains(plan, want) || strings.Contains(plan, "SCAN") || strings.Contains(plan, "TEMP B-TREE") && filter.Subject == "" {
			t.Errorf("%+v has the plan:\n%s", filter, plan)
		}
	}
}

func TestAReadOnlyStoreIsNeitherMadeNorChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		for range 2 { // the first try must not make it
			if s, err := Open(ctx, source, Options{ReadOnly: true}); err == nil {
				t.Fatalf("a store was made: %v", s.Close())
			}
		}
		if _, err := os.Stat(source); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a file was made: %v", err)
		}
		writer := open(t, source, Options{})
		reader := open(t, source, Options{ReadOnly: true})
		play(writer, Start{Subject: "ann", Goal: "refund"}, true, "Check the date.")
		check(writer.Learn(ctx, &learner{}))
		_, errBegin := reader.Begin(ctx, Start{})
		_, errErase := reader.Erase(ctx, "", "ann")
		for _, err := range []error{errBegin, errErase, reader.Retire(ctx, "", "insight-0001")} {
			wantError(t, err, "read-only")
		}
		if found := must(reader.Search(ctx, "", "date", 5)); len(found) != 1 {
			t.Errorf("a search finds %v", found)
		}
	})
}
