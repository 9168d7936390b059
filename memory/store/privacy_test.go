package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/memory"
)

var anyMarker = regexp.MustCompile(`zq[a-z]+qz`)

func marker(tenant, subject string) string { return "zq" + tenant + subject + "qz" }

// everythingVisible returns all that an agent for this subject can get at.
func everythingVisible(s *Store, tenant, subject string, markers []string, items int) string {
	tools, query := s.Tools(tenant, subject), strings.Join(markers, " ")+" parcel"
	text := fmt.Sprint(must(s.Search(ctx, tenant, query, 1000))) + call(tools, "memory_search", fmt.Sprintf(`{"query":%q}`, query))
	text += call(tools, "memory_grep", `{"text":"zq"}`)
	for _, layer := range []string{"insight", "compilation", "raw"} {
		text += call(tools, "memory_read", `{"path":"`+layer+`/_index.md"}`)
	}
	for n := 1; n <= items; n++ {
		step := episodeID(n)
		for _, path := range []string{"insight/" + lessonID(n) + ".md", "compilation/" + step + ".md", "insight/" + lessonID(1) + "/../../raw/" + step + "/turns.txt"} {
			text += call(tools, "memory_read", `{"path":"`+path+`"}`)
		}
		text += call(tools, "memory_actions", `{"step":"`+step+`"}`) + call(tools, "memory_turn", `{"step":"`+step+`","from":0,"to":9}`)
	}
	for _, quote := range []bool{true, false} {
		text += must(s.Begin(ctx, Start{Tenant: tenant, Subject: subject, Goal: "parcel", Quote: quote})).Advice.System
	}
	return text
}

func TestNoMarkerReachesAnotherSubjectOrSurvivesErasure(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		steps := testenv.Soak(60, 600)
		random := rand.New(rand.NewPCG(19, 1))
		s := open(t, source, Options{Compare: 0.1, Seed: 1, Embedder: agenttest.Embedder{}, EmbedderName: "words"})
		// This learner copies whatever it can, and half of the time will not take it out again.
		model := &learner{
			relate: func(string, string) string {
				return []string{unrelated, unrelated, unrelated, same, refines, contradicts}[random.IntN(6)]
			},
			write: func(task string, from []string) string {
				if task == "anonymise" && random.IntN(2) == 0 {
					return regexp.MustCompile(`\S*zq\S*`).ReplaceAllString(from[0], "the customer")
				}
				return agent.Clip(strings.Join(from, " "), 300)
			},
		}
		tenants, subjects := []string{"acme", "bolt"}, []string{"", "ann", "bob", "cy"}
		var markers []string
		for _, tenant := range tenants {
			for _, subject := range subjects {
				markers = append(markers, marker(tenant, subject))
			}
		}
		for i := range steps {
			tenant, subject := tenants[random.IntN(2)], subjects[random.IntN(4)]
			mine := marker(tenant, subject)
			goal := fmt.Sprintf("parcel for %s, who is %[1]s@example.com %s", mine, strings.Repeat(mine+" ", random.IntN(2)*400))
			c := must(s.Begin(ctx, Start{Tenant: tenant, Subject: subject, Key: fmt.Sprint(mine, i), Goal: goal, Task: mine, Labels: map[string]string{"who": mine}, Quote: i%2 == 0}))
			messages := teaching(goal, fmt.Sprintf("Send the parcel by route %d, as %s does.", random.IntN(9), marker(tenant, "")), "Write about the parcel to "+mine+"@example.com.")
			messages[0].Text = c.Advice.SystemPrompt(mine)
			check(s.Append(ctx, c.ID, 0, messages, mine))
			if random.IntN(8) > 0 {
				check(errors.Join(s.Finish(ctx, c.ID, nil), s.Outcome(ctx, c.ID, i%3 > 0)))
			}
			if random.IntN(3) == 0 {
				check(s.Learn(ctx, model))
			}
		}
		for _, tenant := range tenants {
			for _, subject := range subjects {
				found := anyMarker.FindAllString(everythingVisible(s, tenant, subject, markers, min(steps/4, 60)), -1)
				slices.Sort(found)
				if want := slices.Compact(slices.Sorted(slices.Values([]string{marker(tenant, ""), marker(tenant, subject)}))); !slices.Equal(slices.Compact(found), want) {
					t.Fatalf("%s of %s sees %v, want %v", subject, tenant, slices.Compact(found), want)
				}
			}
		}
		for _, tenant := range tenants {
			for _, subject := range subjects[1:] {
				mine := marker(tenant, subject)
				if !strings.Contains(stored(s, source), mine) {
					t.Fatalf("%s is not stored before its erasure", mine)
				}
				must(s.Erase(ctx, tenant, subject))
				if strings.Contains(stored(s, source), mine) {
					t.Fatalf("%s is stored after its erasure", mine)
				}
				check(s.Learn(ctx, model))
			}
		}
		if left := anyMarker.FindAllString(stored(s, source), -1); slices.ContainsFunc(left, func(m string) bool { return m == marker("acme", "ann") }) || len(left) == 0 {
			t.Error("learning brought a marker back, or erasure took those with no subject")
		}
	})
}

func TestErasureRemovesOrWithholdsEachLessonThatDrewOnTheSubject(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		s, model := open(t, source, Options{}), &learner{relate: func(a, b string) string { return map[bool]string{true: same, false: unrelated}[a[:6] == b[:6]] }}
		ann := play(s, Start{Subject: "ann", Key: "first", Goal: "refund"}, true, "Refund gently, as with the Quill family.", "Greet the Quill family warmly.")
		play(s, Start{Subject: "bob", Goal: "refund"}, true, "Refund with care.")
		play(s, Start{Subject: "cy", Goal: "refund"}, true, "Refund kindly.")
		check(s.Learn(ctx, model))
		// A third person's agent was given those lessons, and looked one up.
		dee := must(s.Begin(ctx, Start{Subject: "dee", Goal: "refund"}))
		check(s.Append(ctx, dee.ID, 0, []agent.Message{agent.System(dee.Advice.SystemPrompt("Help.")), {Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "7", Name: "mcp__team__memory_search", Arguments: "{}"}}}}))
		check(s.Append(ctx, dee.ID, 2, []agent.Message{{Role: agent.RoleTool, CallID: "7", Text: call(dee.Advice.Tools, "memory_search", `{"query":"Quill"}`)}}))
		play(s, Start{Subject: "ann", Goal: "Quill again"}, true, "Still queued.")

		receipt := must(s.Erase(ctx, "", "ann"))
		if receipt.Conversations != 2 || receipt.Queued != 1 || fmt.Sprint(receipt.Removed, receipt.Withheld) != "[insight-0002] [insight-0001]" {
			t.Errorf("the receipt is %+v", receipt)
		}
		wantLessons(t, s, "withheld 2 ", "erased 0 ")
		if strings.Contains(stored(s, source), "Quill") || must(s.Find(ctx, "", dee.ID)).Advice.System != "" {
			t.Error("the text of the lessons remains")
		}
		check(s.Learn(ctx, model))
		wantLessons(t, s, "active 2 Refund kindly. But: Refund with care.", "erased 0 ")

		_, errBegin := s.Begin(ctx, Start{Subject: "ann", Key: "first"})
		_, errLate := s.Begin(ctx, Start{Subject: "ann", Degraded: true})
		_, errFind := s.Find(ctx, "", "first")
		for i, err := range []error{errBegin, errLate, errFind, s.Finish(ctx, ann.ID, teaching("Quill")), s.Outcome(ctx, ann.ID, true), s.Restore(ctx, "", "insight-0002")} {
			if !errors.Is(err, ErrErased) {
				t.Errorf("case %d gave %v", i, err)
			}
		}
		if again := must(s.Erase(ctx, "", "ann")); again.Conversations != 0 {
			t.Errorf("erasing again gave %+v", again)
		}
		back := play(s, Start{Subject: "ann", Goal: "hello"}, true, "Say hello.")
		check(s.Learn(ctx, model))
		if l := must(s.Lesson(ctx, "", "insight-0003")); l.Evidence[0] != "step-0004" || back.ID == ann.ID {
			t.Errorf("an id was used again: %+v", l)
		}
	})
}

func TestWorkInFlightBringsNothingBack(t *testing.T) {
	for _, during := range []string{"compile", "narrow"} {
		t.Run(during, func(t *testing.T) {
			onBoth(t, func(t *testing.T, source string) {
				s := open(t, source, Options{})
				play(s, Start{Subject: "ann", Goal: "refund"}, true, "Refund the Quill family.")
				play(s, Start{Subject: "bob", Goal: "refund"}, true, "Refund with care.")
				var erased atomic.Bool
				check(s.Learn(ctx, &learner{relate: always(refines), before: func(kind, _ string) error {
					if kind == during && !erased.Swap(true) {
						must(s.Erase(ctx, "", "ann"))
					}
					return nil
				}}))
				if got := summary(s); !erased.Load() || strings.Contains(stored(s, source), "Quill") || got[len(got)-1] != "active 1 Refund with care." {
					t.Errorf("the lessons are %q", got)
				}
			})
		})
	}
}

func TestSecretsAreNeitherStoredNorSentToTheLearner(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		key := "sk-" + "proj-Zx81mQv7LpT4rKd9Ws2YhB6nE3uA5cJ0"
		s, model := open(t, source, Options{}), &learner{}
		c := must(s.Begin(ctx, Start{Goal: "use " + key, Labels: map[string]string{"note": key}}))
		messages := teaching("use "+key, "Send "+key+" first.")
		messages[4].Raw, messages[4].Reasoning = []byte(`"`+key+`"`), key
		check(errors.Join(s.Finish(ctx, c.ID, messages), s.Outcome(ctx, c.ID, true)))
		_, _, err := s.Add(ctx, Record{Episode: memory.Episode{Goal: key, Rules: key, Turns: memory.TurnsOf(messages)}})
		check(errors.Join(err, s.Learn(ctx, model)))
		if strings.Contains(stored(s, source)+model.seen.String(), key) || !strings.Contains(model.seen.String(), "[masked:") || !strings.Contains(messages[1].Text, key) {
			t.Error("the key was not masked, or the caller's messages were changed")
		}
	})
}

func TestALessonWithAnIdentifierIsWrittenAgainOrDropped(t *testing.T) {
	t.Parallel()
	const goal = "I am Mia.Li@Example.com (mia_li_3668), +1 (415) 555-0132, card 4111 1111 1111 4242, IBAN DE89370400440532013000, order #W7654321, " +
		"at 12 Elm Tree Road. On 2024-03-15 I paid 1250.00 and got HTTP 429 and ERR-40012; the limit is 100000, in ISO-8601."
	ids := identifiersOf("u17", memory.Episode{Goal: goal})
	for _, text := range []string{
		"mail mia.li@example.com", "ｍｉａ.ｌｉ@example.com", "ask U17 first", "顧客u17に連絡", "user mia_li_3668", "call 415.555.0132", "call 5550132", "4111-1111-1111-4242",
		"the card ending 4242", "DE89 3704 0044 0532 0130 00", "order W7654321", "order 7654321", "ship to 12 elm tree road",
	} {
		if !ids.in(text) {
			t.Errorf("%q passes", text)
		}
	}
	for _, text := range []string{"menu17 and u170", "retry on HTTP 429 or ERR-40012", "since 2024-03-15", "over 1250.00", "at most 100000 rows", "dates in ISO-8601", "ask for the e-mail address"} {
		if ids.in(text) {
			t.Errorf("%q is refused", text)
		}
	}
	s := open(t, newFile(t), Options{})
	c := play(s, Start{Subject: "u17", Goal: goal}, true, "Refund card 4111111111114242.", "Call u17.")
	check(s.Learn(ctx, &learner{write: func(_ string, from []string) string { return strings.ReplaceAll(from[0], "u17", "the customer") }}))
	if wantLessons(t, s, "active 1 Call the customer."); !strings.Contains(must(s.Find(ctx, "", c.ID)).Note, "dropped") {
		t.Error("nothing says that a lesson was dropped")
	}
}
