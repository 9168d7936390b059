package stats

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

const (
	head  = "benchmark,suite,method,trial,sample_id,outcome,value\n"
	clean = head + `tau2,retail,no-memory,0,7,0,0.25
tau2,retail,no-memory,0,8,1,1
tau2,retail,no-memory,1,7,1,1
tau2,retail,no-memory,1,8,0,0.5
tau2,retail,insights-only,0,7,1,1
tau2,retail,insights-only,0,8,1,1
tau2,retail,wikitrace,0,7,0,0
tau2,retail,wikitrace,0,8,1,1
`
)

func writeCSV(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "samples.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	result := func(text string) string {
		encoded, _ := json.Marshal(analyzePaths(t, Options{}, writeCSV(t, text)))
		return string(encoded)
	}
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaced(",", "\t", "\n", "\r\n"))
	want := result(clean)
	contains(t, want, `"score":0.6875`)
	for name, text := range map[string]string{
		"semicolons and decimal commas": "sep=;\n" + replaced(",", ";", ".", ","),
		"quoted decimal commas":         replaced("0.25", `"0,25"`),
		"a mark and CRLF":               "\ufeff" + replaced("\n", "\r\n"),
		"CR":                            replaced("\n", "\r"),
		"UTF-16 and tabs":               utf16,
		"capitals":                      strings.ToUpper(clean),
		"blank rows":                    replaced("\n", "\n,,,,,,\n\n"),
		"a title":                       "Results, \"final\" run\n,,\n" + clean,
		"spaces":                        replaced(",", " , ", "sample_id", "Sample ID"),
		"an index and a spare column":   strings.TrimSuffix("x,"+replaced("\n", ",\nx,"), "x,"),
		"a repeated header":             replaced("0.5\n", "0.5\n"+head),
		"other spellings of numbers":    replaced(",1,1\n", ",TRUE,1.0\n", ",0,0\n", ",0.0,0.0\n", "0.25", "25%"),
		"WikiTrace's labels":            replaced("tau2", "tau3", "insights-only", "00I-inject", "wikitrace", "RCI-preload-usermem-descend-sourcecheck2"),
		"aliases":                       replaced("insights-only", "kinj", "wikitrace", "wikitrace-descend"),
	} {
		if got := result(text); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
	accented := replaced("retail", "caf\u00e9")
	if result(strings.Replace(accented, "\u00e9", "e\u0301", 1)) != result(accented) {
		t.Error("two spellings of one accent made two suites")
	}
}

func TestBadCSVNamesTheLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "none of the first 50 lines is the header",
		head:                                    "no rows",
		"PK\x03\x04":                            "save the sheet as CSV",
		strings.Replace(head, "trial,", "", 1):  "line 1 lacks trial",
		"outcome," + head:                       "two columns named outcome",
		head + "a,b,c,0,t,0.5,0.5":              `line 2: outcome "0.5" is neither 0 nor 1`,
		head + "a,b,c,0,t,,":                    "line 2: outcome is empty",
		head + "\na,b,c,first,t,1,1":            `line 3: trial "first"`,
		head + "a,b,c,0,t,0,75":                 `value "75" is not a number from 0 to 1`,
		head + "a,b,c,0,t,0,NaN":                `value "NaN"`,
		head + "a,b,c,0,t,0,0,5":                "line 2: it has 8 cells",
		head + "a,b,c\x00,0,t,0,0":              "holds a control character",
		head + "a,b,caf\xe9,0,t,0,0":            "not UTF-8",
		"title\n" + head + "a,b,\"c,0,t,0,0\n":  "line 3",
		clean + "tau3,retail,KINJ,0,8,0,0\n":    "line 10: duplicate of ",
		clean + "tau2,retail,no-memory,0,7,0,0": `samples.csv, line 2 (suite "retail", method "no-memory", trial 0, sample_id "7")`,
	} {
		if _, err := Load(writeCSV(t, text)); !input.Is(err) {
			t.Errorf("%q gives %v", text, err)
		} else {
			contains(t, err.Error(), "samples.csv", want)
		}
	}
}

func TestEmptyValueAmongPartialCreditIsFlagged(t *testing.T) {
	r := analyzePaths(t, Options{}, writeCSV(t, strings.Replace(clean, "0.25", "", 1))).Rows[0]
	near(t, "score", r.Score, 0.625)
	contains(t, strings.Join(r.Flags, "\n"), "no value in others")
}

func TestOutsideMethodJoinsARun(t *testing.T) {
	run := testruns.Write(t, t.TempDir(), trials("no-memory", "00"))
	mine := "ops,test,Mine,0,task-000,1,1\nops,test,Mine,0,task-001,0,0\n"
	r := analyzePaths(t, Options{}, writeCSV(t, head+mine), run).Rows[1]
	near(t, "diff", r.Diff, 0.5)
	contains(t, r.Model+" "+r.Arm+" "+strings.Join(r.Flags, "\n"), "m Mine", "names no model", "records no settings")

	rows := analyzePaths(t, Options{}, run, writeCSV(t, head+mine+"ops,test,no-memory,0,task-000,1,1\n")).Rows
	if len(rows) != 3 || rows[2].Model != "" || *rows[2].Diff != 0 {
		t.Errorf("a CSV with a baseline of its own must stay a comparison of its own: %+v", rows)
	}
}

func TestAppWorldScenarios(t *testing.T) {
	text := head
	for i, outcome := range "111" + "111" + "110" + "000" + "11" {
		text += fmt.Sprintf("appworld,s,no-memory,0,ab%d_%d,0,\nappworld,s,m,0,ab%[1]d_%d,%c,\n", i/3, i%3+1, outcome)
	}
	r := analyzePaths(t, Options{}, writeCSV(t, text)).Rows[1]
	near(t, "completion of whole scenarios", r.Scenarios, 0.5)
	unclustered := analyzePaths(t, Options{}, writeCSV(t, strings.ReplaceAll(text, "appworld", "other"))).Rows[1]
	if r.Verdict != Indistinguishable || unclustered.Verdict != Better || unclustered.Scenarios != nil {
		t.Errorf("ten tasks of four scenarios are four pieces of evidence: %s / %s", r.Sentence, unclustered.Sentence)
	}
}

func TestRowOrderDoesNotMatter(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(strings.TrimPrefix(clean, head)), "\n")
	slices.Reverse(lines)
	forward, backward := analyzePaths(t, Options{}, writeCSV(t, clean)).Rows, analyzePaths(t, Options{}, writeCSV(t, head+strings.Join(lines, "\n"))).Rows
	want, _ := json.Marshal(forward)
	got, _ := json.Marshal([]Row{backward[0], backward[2], backward[1]})
	if string(got) != string(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func FuzzCSV(f *testing.F) {
	f.Add(clean)
	f.Add("t\n" + strings.ReplaceAll(head, ",", ";") + "appworld;s;\"a\nb\";3;x_1;1;0,5")
	f.Fuzz(func(t *testing.T, text string) {
		s := newSheets()
		if err := s.parse("f.csv", strings.NewReader(text)); err != nil {
			if !input.Is(err) {
				t.Fatal(err)
			}
			return
		}
		var data Data
		data.join(s.arms)
		a, err := Analyze(data, Options{})
		if err == nil {
			_, err = json.Marshal(a)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
