package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

func TestAKnownLessonGainsEvidence(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s, model := open(t, source, Options{}), &learner{relate: always(same)}
		for range 110 {
			play(s, Start{Goal: "refund"}, true, refunds)
		}
		play(s, Start{Goal: "refund"}, true, "Look at how the order stands, and refund only then.")
		check(s.Learn(ctx, model))
		if wantLessons(t, s, "active 111 "+refunds); model.count("compare") != 1 {
			t.Errorf("exact copies were compared by the model: %v", model.calls)
		}
		if l := must(s.Lesson(ctx, "", "insight-0001")); l.Citations[0] != (Citation{"step-0111", 2}) {
			t.Errorf("it cites %v", l.Citations)
		}
	})
}

func TestTheLearnerSeesACorrectionInTheMiddleOfALongConversation(t *testing.T) {
	t.Parallel()
	const correction = "No, refunds go to the card that paid."
	s, model := open(t, newFile(t), Options{}), &learner{}
	c, messages := must(s.Begin(ctx, Start{Goal: "refund"})), []agent.Message{agent.User("refund")}
	for i := range 1000 {
		if messages = append(messages, agent.Message{Role: agent.RoleAssistant, Text: strings.Repeat("I look again. ", 25)}); i == 500 {
			messages = append(messages, agent.User(correction))
		}
	}
	check(s.Finish(ctx, c.ID, messages))
	check(s.Outcome(ctx, c.ID, false))
	check(s.Learn(ctx, model))
	if seen := model.seen.String(); !strings.Contains(seen, correction) || !strings.Contains(seen, "left out") {
		t.Errorf("the learner read %d bytes, which were not cut around the correction", len(seen))
	}
}

func TestWorkersThatLearnTheSameThingAtOnceAddItOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		const workers = 6
		var together sync.WaitGroup
		together.Add(workers)
		s := open(t, source, Options{Workers: workers, Model: &learner{relate: always(same), before: func(kind, _ string) error {
			if kind == "compile" {
				together.Done()
				together.Wait()
			}
			return nil
		}}})
		for i := range workers {
			play(s, Start{Goal: "refund"}, true, "Check the status"+strings.Repeat(" really", i)+" well.")
		}
		check(s.Learn(ctx, nil))
		if got := summary(s); len(got) != 1 || !strings.HasPrefix(got[0], "active 6") {
			t.Errorf("the lessons are %q", got)
		}
	})
}

func TestAContradictedLessonIsNarrowedOrSuperseded(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s := open(t, source, Options{})
		const card, credit, never = "Refund to the card.", "Refund as credit.", "Never refund as credit."
		learn := func(relation string, success bool, lesson string) {
			play(s, Start{Goal: "refund"}, success, lesson)
			check(s.Learn(ctx, &learner{relate: always(relation)}))
		}
		learn(unrelated, true, card)
		learn(contradicts, true, credit)
		wantLessons(t, s, "superseded 1 "+card, "active 1 "+credit)
		learn(same, true, never) // the model is wrong
		wantLessons(t, s, "superseded 1 "+card, "superseded 1 "+credit, "active 2 "+credit+" But: "+never)
		learn(contradicts, false, "Refund in cash.") // one failure does not overturn two conversations
		if got := summary(s)[3]; !strings.HasPrefix(got, "active 3 "+credit) {
			t.Errorf("the last lesson is %q", got)
		}
		var history []string
		for _, e := range must(s.Lesson(ctx, "", "insight-0002")).History {
			history = append(history, e.What+" "+e.Lesson)
		}
		if got := strings.Join(history, "; "); got != "learnt in place of insight-0001; narrowed into insight-0003" {
			t.Errorf("the history is %q", got)
		}
		if shown := must(s.Begin(ctx, Start{Goal: "refund"})).Advice.Shown; len(shown) != 1 {
			t.Errorf("it shows %v", shown)
		}
	})
}

func TestOppositeAdviceIsNeverACopy(t *testing.T) {
	for _, pair := range [][2]string{
		{"Restart the service.", "Don't restart the service."},
		{"Always ask for a receipt", "Never ask for a receipt"},
		{"Drain the node before the restart.", "Drain the node after the restart."},
		{"Run the backup before the migration.", "Run the migration before the backup."},
		{"Use tabs, not spaces.", "Use spaces, not tabs."},
		{"Wait 30 seconds between retries.", "Wait 60 seconds between retries."},
		{"Escalate when the total is > 100.", "Escalate when the total is < 100."},
		{"Enable the cache for reports.", "Disable the cache for reports."},
	} {
		if !opposed(pair[0], pair[1]) || !opposed(pair[1], pair[0]) || (wording{Text: pair[0]}).fingerprint("") == (wording{Text: pair[1]}).fingerprint("") {
			t.Errorf("%q pass for the same", pair)
		}
	}
	for _, pair := range [][2]string{
		{refunds, "Always check the status of the order before any refund."},
		{"Do not restart the service.", "Never restart the service."},
		{"Wait 30 seconds between retries.", "Between retries, wait 30 seconds."},
	} {
		if opposed(pair[0], pair[1]) {
			t.Errorf("%q pass for opposites", pair)
		}
	}
}

func TestAModelThatCannotAnswerLosesNothingInSilence(t *testing.T) {
	t.Parallel()
	s := open(t, newFile(t), Options{})
	empty := play(s, Start{Goal: "refund"}, true) // the learner then gives no insight, which is unusable
	play(s, Start{Goal: "refund"}, true, refunds)
	play(s, Start{Goal: "refund"}, true, "Refund quickly.")
	check(s.Learn(ctx, &learner{relate: always("similar")}))
	wantLessons(t, s, "active 1 "+refunds, "active 1 Refund quickly.")
	if c := must(s.Find(ctx, "", empty.ID)); !strings.Contains(c.Note, "no usable reply") || c.Episode != "step-0001" {
		t.Errorf("%+v", c)
	}
}

func TestLearningStopsAtTheBudgetOrAnOutageAndPaysNothingTwice(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s, model := open(t, source, Options{Budget: 0.015}), &learner{}
		for i := range 3 {
			play(s, Start{Goal: "refund"}, true, fmt.Sprintf("Refund by route %c.", 'a'+i))
		}
		err := s.Learn(ctx, model)
		if r := must(s.Report(ctx, "")); !errors.Is(err, memory.ErrBudget) || r.Queued != 2 || *r.Cost != 0.02 || !strings.Contains(r.Problem, "budget") {
			t.Fatalf("%v, and %+v", err, r)
		}
		if c := must(s.Begin(ctx, Start{Goal: "refund"})); len(c.Advice.Shown) != 1 {
			t.Error("it stopped serving")
		}
		s = open(t, source, Options{})
		model.before = func(string, string) error { return &agent.Fault{Kind: agent.FaultTransient, Message: "overloaded"} }
		if err := s.Learn(ctx, model); agent.FaultOf(err) != agent.FaultTransient {
			t.Fatal(err)
		}
		model.before = nil
		check(s.Learn(ctx, model))
		if r := must(s.Report(ctx, "")); r.Lessons != 3 || r.Queued != 0 || r.Problem != "" || r.Calls != 5 || model.count("compile") != 3 {
			t.Errorf("%+v, after %v", r, model.calls)
		}
	})
}

func TestAStalledWorkerCannotCommitWhatAnotherHasRedone(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		var stalled atomic.Bool
		resume, done := make(chan struct{}), make(chan error)
		a, b := open(t, source, Options{lease: time.Hour}), open(t, source, Options{})
		play(a, Start{Goal: "refund"}, true, refunds)
		go func() {
			done <- a.Learn(ctx, &learner{before: func(string, string) error { stalled.Store(true); <-resume; return nil }})
		}()
		eventually(t, "the first worker called its model", stalled.Load)
		run(b, `UPDATE jobs SET lease = 0`)
		check(b.Learn(ctx, &learner{}))
		close(resume)
		check(<-done)
		if wantLessons(t, b, "active 1 "+refunds); must(b.Report(ctx, "")).Calls != 2 {
			t.Error("the stalled worker's call was not charged")
		}
	})
}

func TestTheSameConversationsAndSeedGiveTheSameMemory(t *testing.T) {
	t.Parallel()
	history := func(reopen bool) (text string) {
		source, o := newFile(t), Options{Seed: 5, Compare: 0.2, Tokens: 300}
		s := open(t, source, o)
		for i := range 24 {
			if reopen && i%5 == 0 {
				s = open(t, source, o)
			}
			c := play(s, Start{Key: fmt.Sprint(i), Goal: fmt.Sprint("shelf ", i%7)}, i%3 > 0, fmt.Sprintf("Dust shelf %d with cloth %d.", i%7, i%4))
			text += c.ID + c.Arm + c.Advice.System
			check(s.Learn(ctx, &learner{relate: func(a, b string) string {
				return map[bool]string{true: contradicts, false: unrelated}[a[:12] == b[:12]]
			}}))
		}
		return text + must(s.Snapshot(ctx, "", "")).Digest
	}
	if history(false) != history(true) {
		t.Error("restarting the process changed the advice or the memory")
	}
}

func TestARecordIsLearntOnceAndIsInNeitherArm(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s, model := open(t, source, Options{Compare: 0.5}), &learner{}
		record := Record{Key: "log-1", Subject: "ann", Episode: memory.Episode{Goal: "refund", Turns: memory.TurnsOf(teaching("refund", refunds))}}
		for i := range 2 {
			if _, added, err := s.Add(ctx, record); err != nil || added != (i == 0) {
				t.Fatal(added, err)
			}
			check(s.Learn(ctx, model))
		}
		if r := must(s.Report(ctx, "")); r.Added != 1 || r.Lessons != 1 || r.Arms[ArmMemory].Conversations+r.Judged.With.Outcomes+r.Judged.Without.Outcomes != 0 || model.count("judge") != 1 {
			t.Errorf("%+v", r)
		}
		must(s.Erase(ctx, "", "ann"))
		for _, again := range [][2]string{{"log-1", "ann"}, {"log-1", ""}, {"log-2", "ann"}} {
			record.Key, record.Subject = again[0], again[1]
			if _, _, err := s.Add(ctx, record); !errors.Is(err, ErrErased) {
				t.Errorf("importing %q after the erasure gave %v", again, err)
			}
		}
	})
}
