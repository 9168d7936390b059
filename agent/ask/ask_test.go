package ask_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/ask"
)

type verdict struct {
	Reason  string `json:"reason"`
	Success *bool  `json:"success"`
}

// read returns "true" or "false" for a reply that is accepted, and "again" for one that is not.
func read(t *testing.T, reply agent.Response) string {
	v, err := ask.JSON(t.Context(), ask.Question{Model: agenttest.Script(reply), Attempts: 1}, func(v *verdict) error {
		if v.Success == nil {
			return errors.New("no verdict")
		}
		return nil
	})
	if errors.Is(err, ask.ErrUnusable) {
		return "again"
	} else if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(*v.Success)
}

const (
	no       = `{"reason":"missing","success":false}`
	yes      = `{"reason":"ok","success":true}`
	fragment = `{"success": true}`
)

func TestJSONFindsTheAnswer(t *testing.T) {
	for text, want := range map[string]string{
		`The API returned ` + fragment + `, but no refund was made. ` + no:  "false",
		no + ` The API returned ` + fragment + `, but no refund was made.`:  "false",
		no + "\nThe API had returned " + fragment:                           "false",
		`The API returned ` + yes + `, but no refund was made. ` + no:       "false",
		"It said `" + fragment + "` and stopped.\n" + `{"success": false}`:  "false",
		`{"reason": "it said {\"success\": true}", "success": false}`:       "false",
		"Use {braces}, {} or {\"id\": 7}.\n```json\n" + no + "\n```\nDone.": "false",
		"<think>" + yes + "</think>" + no:                                   "false",
		yes + "\n</think>\n" + no:                                           "false",
		"My answer is " + yes:                                               "true",
		"Here it is: " + yes + " hope that helps":                           "true",
		yes + "\n\n" + yes:                  "true",
		fragment:                            "true",
		`{"Reason": "ok", "SUCCESS": true}`: "true",

		yes + "\n" + no:              "again",
		yes + " No, rather " + no:    "again",
		"[" + no + ", " + yes + "]":  "again",
		"<think>" + yes:              "again",
		`{"verdict": ` + yes + `}`:   "again",
		`{"parts": [` + yes + `, `:   "again",
		yes + "\n{'success': false}": "again",
		`The API returned ` + fragment + `, but no refund was made.`:        "again",
		`No refund was made, though the API returned: ` + fragment:          "again",
		`{"reason": "it said ` + fragment + ` but", "success": false}`:      "again",
		`My verdict is ` + no + `, although the API returned ` + yes:        "again",
		"It returned\n```\n" + yes + "\n```\nand then\n" + `{"success": 0}`: "again",
	} {
		if got := read(t, agenttest.Say(text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	cut := agenttest.Say("A first draft:\n" + yes + "\nHowever, the")
	if cut.Truncated = true; read(t, cut) != "again" {
		t.Error("a draft in a reply that was cut off was accepted")
	}
}

func TestAQuotedObjectNeverWins(t *testing.T) {
	quotes := []string{"The API returned %s, but nothing changed.", "It returned %s.", "The log:\n```json\n%s\n```\n", "%s is what it said.", "Result: %s"}
	answers := []string{"%s", "Verdict: %s", "So I answer %s.", "```json\n%s\n```", "I say %s, on balance."}
	for _, quote := range quotes {
		for _, answer := range answers {
			for _, quoted := range []string{fragment, `{"success": true, "id": 7}`} {
				for _, gap := range []string{" ", "\n"} {
					a, b := fmt.Sprintf(quote, quoted), fmt.Sprintf(answer, no)
					for _, text := range []string{a + gap + b, b + gap + a} {
						if read(t, agenttest.Say(text)) == "true" {
							t.Errorf("a success was read in %q", text)
						}
					}
				}
			}
		}
	}
}

func TestAnAmbiguousReplyIsAskedAgain(t *testing.T) {
	model := &agenttest.Recorder{Model: agenttest.Script(agenttest.Say(yes+"\n"+no), agenttest.Say(no))}
	req := agent.Request{Messages: []agent.Message{agent.User("?")}, Schema: agent.SchemaOf[verdict]()}
	v, err := ask.JSON[verdict](t.Context(), ask.Question{Model: model, Request: req}, nil)
	asked := model.Requests()
	if err != nil || *v.Success || asked[0].Schema != nil || asked[1].Schema == nil || !strings.Contains(agenttest.Text(asked[1]), "objects that differ") {
		t.Errorf("%+v, %v, %+v", v, err, asked)
	}
}

func TestFitHalvesWhatWasShown(t *testing.T) {
	for _, c := range []struct {
		fault agent.FaultKind
		want  []int
	}{{agent.FaultOverflow, []int{9000, 4500, 2250, 1125}}, {agent.FaultRejected, []int{9000}}} {
		var sizes []int
		_, err := ask.Fit(func(limit int) (string, int, error) {
			sizes = append(sizes, min(limit, 9000))
			return "", min(limit, 9000), &agent.Fault{Kind: c.fault}
		})
		if !ask.Refused(err) || !slices.Equal(sizes, c.want) {
			t.Errorf("%s: %v, %v", c.fault, sizes, err)
		}
	}
	if ask.Refused(&agent.Fault{Kind: agent.FaultTransient}) {
		t.Error("a passing fault is no refusal")
	}
}
