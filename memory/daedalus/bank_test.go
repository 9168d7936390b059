package daedalus

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

const sampleBank = `{
  "items": [
    {
      "memory_id": "m_0badf00d",
      "type": "reflection",
      "text": " - Zoë <b> & {{.X}}\r\n- second line\n",
      "source_task_id": "gen:82e2fac_1",
      "source_trajectory_success": false,
      "extraction_timestamp": "2026-01-02T03:04:05+00:00",
      "tags": {
        "n": 12345678901234567890,
        "topic": "Paging"
      }
    },
    {
      "memory_id": "x",
      "type": "insight",
      "text": "Another.",
      "source_task_id": "consolidate:run",
      "source_trajectory_success": true,
      "extraction_timestamp": "",
      "tags": {}
    }
  ]
}
`

func readBank(t *testing.T, content string) (*memory.Draft, error) {
	path := filepath.Join(t.TempDir(), "pool.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadBank(path)
}

func TestABankSurvivesAsEditorsSaveIt(t *testing.T) {
	crlf := strings.ReplaceAll(sampleBank, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, content := range map[string]string{"clean": sampleBank, "BOM": "\uFEFF" + crlf, "UTF-16": wide, "CR": strings.ReplaceAll(sampleBank, "\n", "\r")} {
		draft, err := readBank(t, content)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		m := saved(t, draft)
		var out strings.Builder
		if err := WriteBank(&out, m); err != nil || out.String() != sampleBank {
			t.Errorf("%s: %v\n%s", name, err, out.String())
		}
		if m.Lessons[0].Topic != "Paging" || !slices.Equal(m.Sources, []string{"82e2fac_1"}) {
			t.Errorf("%s: %+v from %v", name, m.Lessons[0], m.Sources)
		}
	}
}

func TestBadBanks(t *testing.T) {
	const first = "{\"items\": [\n{\"text\": \"fine\"},\n"
	for content, want := range map[string]string{
		" \n":                                     "is empty",
		`{"items": []}`:                           "no items",
		`{"tasks": []}`:                           "no items",
		`["a"]`:                                   "not a JSON object",
		`{"items": {}}`:                           "one list",
		`{"items": [], "items": []}`:              "one list",
		first + `{"text": "cut`:                   "line 3, item 2",
		first + `]}`:                              "line 3, item 2",
		first + `{"text": "a"}]} {}`:              "line 3: this is not valid JSON",
		first + `null]}`:                          "item 2 is not an object",
		first + `{"text": " "}]}`:                 `item 2 has no "text"`,
		first + `{"text": 5}]}`:                   `item 2: key "text" must be text`,
		first + `{"txt": "a"}]}`:                  `item 2: unknown key "txt" (did you mean "text"?)`,
		first + `{"text": "a", "tags": []}]}`:     `item 2: key "tags"`,
		first + "{\"text\": \"Zo\xeb\"}]}":        "line 3 is not UTF-8",
		first + strings.Repeat("[", 100_000):      "item 2",
		first + strings.Repeat("1,", 3e4) + "1]}": "limit of 20000",
	} {
		if _, err := readBank(t, content); !input.Is(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "pool.json") {
			t.Errorf("%.60q gave %v, want %q", content, err, want)
		}
	}
}

func TestAnExportHasOnlyTheAuthorsKeys(t *testing.T) {
	var out bytes.Buffer
	var bank struct{ Items []map[string]any }
	if err := WriteBank(&out, saved(t, newFixture().build(t, small(2)))); err != nil || json.Unmarshal(out.Bytes(), &bank) != nil {
		t.Fatal(err, out.String())
	}
	keys := strings.Join(slices.Sorted(maps.Keys(bank.Items[0])), " ")
	if keys != "extraction_timestamp memory_id source_task_id source_trajectory_success tags text type" || !regexp.MustCompile(`"m_[0-9a-f]{8}"`).Match(out.Bytes()) {
		t.Error(out.String())
	}
	contains(t, "the export", out.String(), `"type": "reflection"`, `"topic": "all"`, `"source_task_id": "consolidate:`)
}

func FuzzParseBank(f *testing.F) {
	f.Add(sampleBank)
	f.Add(`{"a": 1, "items": [{"text": "x"},`)
	f.Fuzz(func(t *testing.T, text string) {
		draft, err := parseBank(text)
		if err != nil {
			return
		}
		var out strings.Builder
		if err := WriteBank(&out, &memory.Memory{Lessons: draft.Lessons}); err != nil {
			t.Fatal(err)
		}
		if again, err := parseBank(out.String()); err != nil || !slices.Equal(lessonTexts(again.Lessons), lessonTexts(draft.Lessons)) {
			t.Errorf("%q was written as %q: %v", text, out.String(), err)
		}
	})
}
