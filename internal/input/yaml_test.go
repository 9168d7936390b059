package input

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestYAMLKeepsWhatWasWritten(t *testing.T) {
	type settings struct {
		Limit  int                 `json:"limit"`
		Online bool                `json:"online"`
		Names  []string            `json:"names"`
		Task   json.RawMessage     `json:"task" input:"text"`
		Other  json.RawMessage     `json:"other"`
		ByID   map[string][]string `json:"by_id"`
		List   json.RawMessage     `json:"list"`
	}
	var got settings
	err := YAMLSettings(`
limit: 010
online: Yes
names: [010, 1.10, 0x1F, 1e3, 2026-01-02, no, true]
task: [6104387_1, 007]
other: {base: &base {a: 010, b: 1}, more: {b: 32_000, <<: *base}, day: 2026-01-02, no: no, model: llama3:8b}
by_id: {12: [a], 012: [b]}
list: ["007", '12', 12, "1.10"]
`, &got)
	want := settings{
		10, true, []string{"010", "1.10", "0x1F", "1e3", "2026-01-02", "no", "true"}, []byte(`["6104387_1","007"]`),
		[]byte(`{"base":{"a":10,"b":1},"day":"2026-01-02","model":"llama3:8b","more":{"a":10,"b":32000},"no":"no"}`),
		map[string][]string{"12": {"a"}, "012": {"b"}}, []byte(`["007","12",12,"1.10"]`),
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		text, _ := json.Marshal(got)
		t.Errorf("%s, %v", text, err)
	}
}

// What is accepted is valid JSON, and a document that is JSON already keeps its meaning.
func FuzzYAML(f *testing.F) {
	f.Add("a: &a {b: 010, c: [1.5, ~, 'x']}\nd:\n  <<: [*a]\n  e: |\n    text ! here\n---\n")
	f.Add(`{"a": ["\u00e9 ! ", -1e3, true, 0.10], "b": {"<<": null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if err := YAMLSettings(text, &struct{ A map[string][]string }{}); err != nil && !Is(err) {
			t.Fatal(err)
		}
		data, err := YAMLToJSON(text)
		if err != nil {
			return
		}
		var got, want any
		if !json.Valid(data) || json.Unmarshal([]byte(text), &want) == nil && (json.Unmarshal(data, &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("%q became %s", text, data)
		}
	})
}
