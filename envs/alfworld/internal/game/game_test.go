package game

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/test/testgames"
)

var study = testgames.Game{
	ID:   "train/pick_and_place_simple-Pen-None-Bed-1/trial",
	Task: "put a pen in bed.",
	Room: []string{"Bed", "Desk: Pen Book Pen", "SinkBasin", "Sofa"},
}.File()

// withGrammar returns the study with another grammar.
func withGrammar(grammar string) string {
	file, _ := json.Marshal(map[string]string{
		"pddl_domain": gjson.Get(study, "pddl_domain").Str, "pddl_problem": gjson.Get(study, "pddl_problem").Str, "grammar": grammar,
	})
	return string(file)
}

// saying returns the study with another intro, and more symbols.
func saying(intro, more string) string {
	return withGrammar(gjson.Get(study, "grammar").Str + fmt.Sprintf(`grammar :: """{"intro": [{"rhs": %q}] %s}""";`, intro, more))
}

func TestPhrases(t *testing.T) {
	for intro, want := range map[string]string{
		"[{r | receptacleatlocation(r:receptacle, l:location)}]":                            "bed 1, desk 1, sinkbasin 1, and sofa 1",
		"{o.definite + ' ' + o.name + '/' | inreceptacle(o:object, r:receptacle)}":          "the book 1/the pen 2/the pen 1/",
		"[{o | objecttype(o:object, t:otype) & objecttype(other:object, t:otype)}]":         "pen 2, and pen 1",
		"[{r | inreceptacle(o:object, r:receptacle)}]":                                      "desk 1, desk 1, and desk 1",
		"[{o | not_inreceptacle(o:object, r:receptacle)}]":                                  "nothing",
		"[{#contents# | receptacletype(r:receptacle, t:rtype) & opened(r:receptacle)}] now": "nothing now",
		"{a.id | atlocation(a:agent, l:location)}":                                          "agent1",
		"\n \n  Help\n": "  Help\n",
	} {
		if g, err := Parse(saying(intro, `, "unused": [{"rhs": "{o}}"}]`)); err != nil || g.Intro != want {
			t.Errorf("%s: got %+v, %v", intro, g, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	var doubling, joins string
	for i := range 30 {
		doubling += fmt.Sprintf(`, "s%d": [{"rhs": "#s%d##s%[2]d#"}]`, i, i+1)
	}
	for i := range 6 {
		joins += fmt.Sprintf("objecttype(o%d:object, t:otype) & ", i)
	}
	crowded := testgames.Game{ID: "train/pick_and_place_simple-Pen-None-Bed-1/trial", Room: []string{"Bed: " + strings.Repeat("Pen ", 40)}}.File()
	for want, file := range map[string]string{
		"contains itself":             saying("again #intro#", ""),
		"more than 20000 pieces":      saying("#s0#", doubling+`, "s30": [{"rhs": "x"}]`),
		"too long to expand":          strings.Replace(crowded, "#view#", "{t | "+joins+"ishot(o0:object)}", 1),
		"variable is not bound":       saying("{o.name}", ""),
		"{__import__('os')} is not":   saying("{__import__('os')}", ""),
		"does not fit a predicate":    saying("{o | flies(o:object)}", ""),
		"needs a declared type":       saying("{o | ishot(o:object) & opened(o:receptacle)}", ""),
		"never closed":                saying("[{o | ishot(o:object)}", ""),
		"'<' is not supported":        saying("<b>", ""),
		"no alternative without":      saying("#a#", `, "a": [{"condition": "ishot(o:object)", "rhs": "x"}]`),
		"the text of an rhs":          saying("x", `, "a": [{"rhs": 1}]`),
		"not a JSON object":           saying("x", ","),
		`line 2: "rule x" is not`:     withGrammar("\nrule x"),
		`"walk" needs a template and`: strings.Replace(study, "action walk {", "action run {", 1),
		"not a complete JSON object":  strings.Repeat("[", 1<<22),
	} {
		if _, err := Parse(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzGrammar(f *testing.F) {
	f.Add(gjson.Get(study, "grammar").Str, []byte{0, 1, 7, 3})
	f.Fuzz(func(t *testing.T, grammar string, choices []byte) {
		g, err := Parse(withGrammar(grammar))
		for i := 0; err == nil && i < min(len(choices), 20); i++ {
			commands := g.Admissible()
			if len(commands) == 0 {
				t.Fatal("no command is admissible, though inventory always is")
			}
			_, err = g.Step(commands[int(choices[i])%len(commands)])
		}
	})
}
