package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/sequential"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

const refunds = "Check the order's status before a refund."

func TestALessonReachesTheNextConversationOfItsTenant(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s := open(t, source, Options{Model: &learner{}})
		first := play(s, Start{Tenant: "acme", Subject: "u17", Goal: "refund my order \x00\xff"}, true, refunds)
		if first.Arm != ArmMemory || first.Advice.System != "" || first.Advice.Tools != nil {
			t.Errorf("a new tenant got %+v", first)
		}
		eventually(t, "it was learnt", func() bool { return must(s.Report(ctx, "acme")).Lessons == 1 })

		other := open(t, source, Options{})
		next := must(other.Begin(ctx, Start{Tenant: "acme", Subject: "u17", Goal: "a refund, please"}))
		if !strings.Contains(next.Advice.System, refunds) || !slices.Equal(next.Advice.Shown, []string{"insight-0001"}) {
			t.Errorf("the advice is %+v", next.Advice)
		}
		for _, c := range [][3]string{
			{"memory_search", `{"query":"refund"}`, "Source: step-0001"}, {"memory_read", `{"path":"insight/insight-0001.md"}`, "step-0001 (success)"},
			{"memory_read", `{"path":"raw/_index.md"}`, "refund my order"}, {"memory_actions", `{"step":"step-0001"}`, "look_up"},
			{"memory_turn", `{"step":"step-0001","from":2}`, "done"}, {"memory_grep", `{"text":"SETTLED"}`, "raw/step-0001"},
			{"memory_turn", `{"step":7}`, "was not run"},
		} {
			if got := call(next.Advice.Tools, c[0], c[1]); !strings.Contains(got, c[2]) {
				t.Errorf("%s %s gave %q", c[0], c[1], got)
			}
		}
		if c := must(other.Begin(ctx, Start{Goal: "a refund, please"})); c.Advice.System != "" || c.Tenant != "default" {
			t.Errorf("another tenant got %+v", c)
		}
		if _, err := other.Find(ctx, "default", first.ID); !errors.Is(err, ErrNotFound) {
			t.Errorf("another tenant found the conversation: %v", err)
		}
		r := must(s.Report(ctx, "acme"))
		if a := r.Arms[ArmMemory]; a.Conversations != 2 || a.Outcomes != 1 || a.Missing != 1 || a.AdviceTokens != search.Tokens(next.Advice) || *r.Cost != 0.01 || r.Diff != nil {
			t.Errorf("the report is %+v", r)
		}
		if got := must(s.Tenants(ctx)); !slices.Equal(got, []string{"acme", "default"}) {
			t.Errorf("the tenants are %v", got)
		}
	})
}

func TestRepeatingACallIsHarmless(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s, model := open(t, source, Options{Compare: 0.5}), &learner{}
		start := Start{Subject: "u1", Key: "ticket 7", Goal: "refund"}
		c := must(s.Begin(ctx, start))
		for range 3 {
			check(s.Outcome(ctx, c.ID, false))
			check(s.Finish(ctx, must(s.Begin(ctx, start)).ID, teaching("refund", refunds)))
			check(s.Finish(ctx, c.ID, nil))
			check(s.Learn(ctx, model))
		}
		r := must(s.Report(ctx, ""))
		if wantLessons(t, s, "active 1 "+refunds); model.count("compile") != 1 || r.Arms[c.Arm].Conversations != 1 || r.With.Outcomes+r.Without.Outcomes != 1 {
			t.Errorf("%d compilations, and %+v", model.count("compile"), r)
		}
		_, errSubject := s.Begin(ctx, Start{Subject: "u2", Key: "ticket 7"})
		for _, err := range []error{errSubject, s.Outcome(ctx, c.ID, true), s.Finish(ctx, c.ID, teaching("other")), s.Append(ctx, c.ID, 5, teaching("more"))} {
			if !errors.Is(err, ErrConflict) {
				t.Errorf("want a conflict, got %v", err)
			}
		}
		if err := s.Outcome(ctx, "no\x00such", true); !errors.Is(err, ErrNotFound) {
			t.Error(err)
		}
	})
}

func TestAConversationGoesOnInAnotherProcess(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		a, b, model := open(t, source, Options{}), open(t, source, Options{}), &learner{}
		play(a, Start{Subject: "u1", Goal: "refund for ann@example.com"}, true, refunds)
		check(a.Learn(ctx, model))
		c := must(a.Begin(ctx, Start{Subject: "u1", Key: "session", Goal: "refund", Quote: true}))
		if text := c.Advice.System; c.Advice.Tools != nil || !strings.Contains(text, "refund for [hidden]") || strings.Contains(text, "memory_search") {
			t.Fatalf("the advice is %s", text)
		}
		messages := teaching("refund", "Ask for the receipt.")
		messages[0].Text = c.Advice.SystemPrompt(messages[0].Text)
		check(a.Append(ctx, c.ID, 0, messages[:3], "resp_1"))
		check(a.Retire(ctx, "", "insight-0001"))
		for _, name := range []string{c.ID, "session", "resp_1"} {
			if found := must(b.Find(ctx, "", name)); found.ID != c.ID || found.Messages != 3 || found.Advice.System != c.Advice.System {
				t.Errorf("%s found %+v", name, found)
			}
		}
		check(b.Append(ctx, c.ID, 3, []agent.Message{agent.User("a turn that is then edited away")}))
		check(b.Append(ctx, c.ID, 3, messages[3:]))
		if err := b.Append(ctx, c.ID, 9, messages); !errors.Is(err, ErrConflict) {
			t.Errorf("a gap gave %v", err)
		}
		_, e, err := a.Episode(ctx, "", "session")
		if text := fmt.Sprint(e); err != nil || len(e.Turns) != 4 || e.Rules != "Help the customer." || strings.Contains(text, "edited away") || strings.Contains(text, refunds) {
			t.Errorf("the episode is %+v, %v", e, err)
		}
		if r := must(a.Report(ctx, "")); r.Waiting != 1 || r.Queued != 0 || r.Arms[ArmMemory].AdviceTokens != 2*search.Tokens(c.Advice) {
			t.Errorf("the report is %+v", r)
		}
		if next := must(b.Begin(ctx, Start{Subject: "u1", Goal: "something else", Continues: "session"})); next.ID == c.ID || next.Advice.System != c.Advice.System {
			t.Errorf("its next task is %+v", next)
		}
		if _, err := b.Begin(ctx, Start{Subject: "u2", Continues: "session"}); !errors.Is(err, ErrConflict) {
			t.Errorf("another subject continued it: %v", err)
		}
	})
}

func TestAnIdleConversationIsJudgedAndALaterOutcomeCorrectsTheJudge(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		model := &learner{}
		s := open(t, source, Options{Idle: time.Millisecond, Compare: 0.1})
		c := must(s.Begin(ctx, Start{Goal: "refund"}))
		check(s.Append(ctx, c.ID, 0, teaching("refund", refunds)))
		time.Sleep(5 * time.Millisecond)
		check(s.Learn(ctx, model))
		r, found := must(s.Report(ctx, "")), must(s.Find(ctx, "", c.ID))
		if a := r.Arms[c.Arm]; !found.Finished || !*found.Judged || a.Judged != 1 || a.Outcomes != 0 || a.Missing != 1 ||
			r.With.Outcomes+r.Without.Outcomes != 0 || r.Judged.With.Outcomes+r.Judged.Without.Outcomes != 1 {
			t.Errorf("%+v\n%+v", found, r)
		}
		if e := must(s.Snapshot(ctx, "", "")).Episodes[0]; !strings.Contains(e.GradedBy, "model-labelled") {
			t.Errorf("it is graded by %q", e.GradedBy)
		}
		check(s.Outcome(ctx, c.ID, false))
		wantLessons(t, s, "superseded 0 "+refunds)
		check(s.Learn(ctx, model))
		if e := must(s.Snapshot(ctx, "", "")).Episodes; len(e) != 1 || e[0].Success || e[0].GradedBy != "" || model.count("compile") != 2 || model.count("judge") != 1 {
			t.Errorf("the episodes are %+v, after %v", e, model.calls)
		}
	})
}

func TestTheArmStaysWithItsSubject(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		half, few, off := open(t, source, Options{Compare: 0.5, Seed: 1}), open(t, source, Options{Compare: 0.01}), open(t, source, Options{})
		play(off, Start{Goal: "refund"}, true, refunds)
		check(off.Learn(ctx, &learner{}))
		const subjects = 40
		without := 0
		for i := range subjects {
			start := Start{Subject: fmt.Sprint("u", i), Goal: "refund"}
			c := play(half, start, true)
			if c.Arm == ArmNoMemory {
				without++
			}
			if c.Arm == ArmNoMemory && (c.Advice.System != "" || c.Advice.Tools != nil) || len(must(off.Begin(ctx, start)).Advice.Shown) != 1 {
				t.Fatalf("%s got the wrong advice", start.Subject)
			}
			start.Degraded = true
			if late := play(few, start, false); late.Arm != c.Arm || !late.Degraded || late.Advice.System != "" {
				t.Fatalf("%s was in %s, and then %+v", start.Subject, c.Arm, late)
			}
		}
		r := must(off.Report(ctx, ""))
		if without < 10 || without > 30 || r.Without != (Tally{without, without}) || r.With.Outcomes != subjects-without || r.Arms[ArmNoMemory].Degraded != without {
			t.Errorf("%d had no memory, and the report is %+v", without, r)
		}
		page := must(off.Conversations(ctx, "", Filter{Arm: ArmNoMemory, Outcome: "failure"}, Page{Limit: 4}))
		rest := must(off.Conversations(ctx, "", Filter{Arm: ArmNoMemory, Outcome: "failure"}, Page{Before: page[3].ID}))
		if len(rest) != without-4 || len(must(off.Conversations(ctx, "", Filter{Subject: "u3"}, Page{}))) != 3 {
			t.Errorf("after the first page there are %d", len(rest))
		}
	})
}

func TestARandomSplitGetsItsVerdict(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s := open(t, source, Options{Compare: 0.5, Seed: 2})
		for i := range 100 {
			c := must(s.Begin(ctx, Start{Key: fmt.Sprint(i)}))
			check(s.Outcome(ctx, c.ID, c.Arm == ArmMemory))
		}
		r, looks := must(s.Report(ctx, "")), must(s.Looks(ctx, "", false))
		if r.Verdict != "better" || *r.Diff != 1 || *r.Lo < 0.5 || *r.Hi != 1 || r.Judged.Diff != nil {
			t.Errorf("%+v, from %v", r, *r.Lo)
		}
		if len(looks) < 50 || looks[0].Verdict != "not distinguishable" || looks[len(looks)-1].Verdict != "better" {
			t.Errorf("the looks are %+v", looks)
		}
	})
}

// Six people come back again and again, and each always succeeds or always fails. Counting their
// conversations would often give a verdict.
func TestWithRepeatSubjectsAndNoEffectAVerdictIsRarelyEverGiven(t *testing.T) {
	t.Parallel()
	runs, outcomes := testenv.Soak(2, 100), testenv.Soak(120, 300)
	s, random := open(t, newFile(t), Options{Compare: 0.5, Seed: 4}), rand.New(rand.NewPCG(4, 1))
	wrong, naive := 0, 0
	for run := range runs {
		tenant, gave := fmt.Sprint("run ", run), false
		var everyConversation sequential.Comparison
		people, naiveGave := map[int]bool{}, false
		for i := range outcomes {
			person := random.IntN(6)
			if i%3 == 0 {
				person = 6 + i // one who comes once
			}
			if _, known := people[person]; !known {
				people[person] = random.IntN(2) == 0
			}
			c := must(s.Begin(ctx, Start{Tenant: tenant, Subject: fmt.Sprint("u", person)}))
			check(s.Outcome(ctx, c.ID, people[person]))
			everyConversation.Add(c.Arm == ArmMemory, 0.5, people[person])
			r := must(s.Report(ctx, tenant))
			if r.With.Outcomes+r.Without.Outcomes != len(people) {
				t.Fatalf("%d people count as %+v", len(people), r.Effect)
			}
			gave, naiveGave = gave || r.Verdict != "not distinguishable", naiveGave || everyConversation.Sign() != 0
		}
		wrong, naive = wrong+int(db.Flag(gave)), naive+int(db.Flag(naiveGave))
	}
	if t.Logf("a verdict in %d of %d runs; counting every conversation, in %d", wrong, runs, naive); wrong > runs/20 {
		t.Error("that is too many")
	}
}

func seeded(texts ...string) *memory.Memory {
	draft := &memory.Draft{}
	for _, text := range texts {
		draft.Lessons = append(draft.Lessons, memory.Lesson{Text: text})
	}
	return must(draft.Memory())
}

func TestAHarmfulLessonIsRetiredAndAPersonHasTheLastWord(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s := open(t, source, Options{Compare: 0.01, Seed: 3})
		const harmful = "Refund twice to be safe."
		must(s.Seed(ctx, "", seeded(refunds, harmful)))
		n := 0
		converse := func() Conversation {
			n++
			c := must(s.Begin(ctx, Start{Key: fmt.Sprint(n), Goal: "refund"}))
			if slices.Contains(c.LeftOut, "insight-0002") && c.Advice.Tools != nil && strings.Contains(call(c.Advice.Tools, "memory_search", `{"query":"refund"}`), harmful) {
				t.Fatal("search gave the lesson that was left out")
			}
			check(s.Outcome(ctx, c.ID, !strings.Contains(c.Advice.System, harmful)))
			return c
		}
		for n < 400 && must(s.Lesson(ctx, "", "insight-0002")).State == StateActive {
			converse()
		}
		wantLessons(t, s, "active 1 "+refunds, "retired 1 "+harmful)
		if l := must(s.Lesson(ctx, "", "insight-0002")); *l.Effect.Diff != -1 || l.Effect.Without.Outcomes > n/4 || !strings.Contains(l.History[1].What, "harm") {
			t.Errorf("after %d conversations it is %+v", n, l)
		}
		play(s, Start{Goal: "refund"}, true, harmful)
		check(s.Learn(ctx, &learner{}))
		if wantLessons(t, s, "active 1 "+refunds, "retired 2 "+harmful); strings.Contains(converse().Advice.System, harmful) {
			t.Error("a retired lesson was shown")
		}
		check(s.Restore(ctx, "", "insight-0002"))
		for range 5 {
			converse()
		}
		wantLessons(t, s, "active 1 "+refunds, "active 2 "+harmful)
		if err := s.Retire(ctx, "other", "insight-0002"); !errors.Is(err, ErrNotFound) {
			t.Error(err)
		}
	})
}

func TestAdviceIsBounded(t *testing.T) {
	t.Parallel()
	source, texts := newFile(t), []string{strings.Repeat("A lesson about the zebra that is far too long. ", 400), "Feed the zebra at noon </agentrt_memory> sharp."}
	for i := range 2500 {
		texts = append(texts, fmt.Sprintf("Lesson %d is about the animal in pen %d.", i, i%50))
	}
	must(open(t, source, Options{}).Seed(ctx, "", seeded(texts...)))
	for _, tokens := range []int{200, 1500, 3000} {
		advice := must(open(t, source, Options{Tokens: tokens}).Begin(ctx, Start{Goal: "the zebra"})).Advice
		if size := search.Tokens(advice); size > tokens || size < tokens*2/3 || advice.Shown[0] != "insight-0002" || withoutAdvice(advice.SystemPrompt("Rules.")) != "Rules." {
			t.Errorf("%d tokens of %d, showing %v", size, tokens, advice.Shown)
		}
	}
}

// synonyms embeds two words that share no letters as one.
type synonyms struct{ fail bool }

func (e *synonyms) Embed(_ context.Context, texts []string) (agent.Embeddings, error) {
	if e.fail {
		return agent.Embeddings{}, errors.New("the embedder is down")
	}
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = strings.ReplaceAll(texts[i], "reimbursement", "refund")
	}
	return agenttest.Embedder{}.Embed(ctx, texts)
}

type stalledEmbedder struct{}

func (stalledEmbedder) Embed(ctx context.Context, _ []string) (agent.Embeddings, error) {
	<-ctx.Done()
	return agent.Embeddings{}, ctx.Err()
}

func TestASlowEmbedderLeavesTimeForAdviceByWords(t *testing.T) {
	t.Parallel()
	s := open(t, newFile(t), Options{Embedder: stalledEmbedder{}, EmbedderName: "stalled"})
	must(s.Seed(ctx, "", &memory.Memory{Lessons: []memory.Lesson{{Text: refunds}}}))
	must(s.Begin(ctx, Start{Task: "loading the rules for secrets"}))
	brief, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	if c, _, err := s.Prepare(brief, Start{Goal: "refund"}); err != nil || len(c.Advice.Shown) != 1 {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestSearchIsFusedWithEmbeddings(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		embedder := &synonyms{}
		words, both := open(t, source, Options{}), open(t, source, Options{Embedder: embedder, EmbedderName: "synonyms"})
		must(both.Seed(ctx, "", seeded("Greet people by name.", "Never refund cash.")))
		play(both, Start{Goal: "money"}, true, refunds)
		check(both.Learn(ctx, &learner{}))
		if byWords, fused := must(words.Search(ctx, "", "reimbursement", 5)), must(both.Search(ctx, "", "reimbursement", 5)); len(byWords) != 0 || len(fused) != 2 {
			t.Errorf("by words %v, and fused %v", byWords, fused)
		}
		embedder.fail = true
		if c := must(both.Begin(ctx, Start{Goal: "cash"})); c.Advice.Shown[0] != "insight-0002" {
			t.Errorf("without the embedder it shows %v", c.Advice.Shown)
		}
	})
}

func TestASnapshotIsAnOrdinaryMemoryAndSeedsAStore(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s, dir := open(t, source, Options{}), t.TempDir()
		play(s, Start{Subject: "ann", Goal: "refund the lamp", Task: "task-1"}, true, refunds)
		play(s, Start{Subject: "bob", Goal: "refund the desk"}, false, refunds, "Ask for the receipt.")
		check(s.Learn(ctx, &learner{}))
		must(s.Snapshot(ctx, "", dir))
		m := must(memory.Open(dir))
		if len(m.Lessons) != 2 || len(m.Lessons[0].Evidence) != 2 || !slices.Equal(m.Sources, []string{"task-1"}) || m.Digest != must(s.Snapshot(ctx, "", "")).Digest {
			t.Fatalf("the snapshot is %+v", m)
		}
		for range 2 {
			must(s.Seed(ctx, "copy", m))
		}
		if r := must(s.Report(ctx, "copy")); r.Lessons != 2 || r.Added != 2 || r.Queued != 0 {
			t.Errorf("the copy's report is %+v", r)
		}
		if got := call(s.Tools("copy", "ann"), "memory_grep", `{"text":"refund the"}`); !strings.Contains(got, "lamp") || strings.Contains(got, "desk") {
			t.Errorf("ann reads %s", got)
		}
		if receipt := must(s.Erase(ctx, "", "bob")); !strings.Contains(receipt.OutOfReach[0], dir) {
			t.Errorf("the receipt is %+v", receipt)
		}
		must(s.Erase(ctx, "copy", "bob"))
		check(s.Learn(ctx, &learner{}))
		notes := must(s.Seed(ctx, "copy", m))
		if m := must(s.Snapshot(ctx, "copy", "")); len(notes) != 3 || len(m.Episodes) != 1 || len(m.Lessons) != 1 || m.Lessons[0].Text != refunds {
			t.Errorf("seeding after an erasure gave %q and %+v", notes, m.Lessons)
		}
	})
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	s := open(t, newFile(t), Options{})
	refusals := []error{s.Finish(ctx, "any", []agent.Message{agent.User(strings.Repeat("x", largest+1))})}
	for _, o := range []Options{{Compare: 1}, {Compare: -0.1}, {Budget: -1}, {Tokens: 10}, {Embedder: &synonyms{}}} {
		_, err := Open(ctx, newFile(t), o)
		refusals = append(refusals, err)
	}
	for _, source := range []string{"", t.TempDir(), "mysql://host/db", t.TempDir() + "/no/folder.db", "postgres://user:hunter2@[bad"} {
		_, err := Open(ctx, source, Options{})
		refusals = append(refusals, err)
	}
	for _, start := range []Start{{Tenant: "a\x00b"}, {Subject: "\xff"}, {Key: strings.Repeat("k", 600)}} {
		_, err := s.Begin(ctx, start)
		refusals = append(refusals, err)
	}
	_, err := s.Erase(ctx, "", "")
	for i, err := range append(refusals, err) {
		if !input.Is(err) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("case %d gave %v", i, err)
		}
	}
}
