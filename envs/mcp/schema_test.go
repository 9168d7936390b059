package mcp

import (
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestSchemasAreMadeAcceptableToStrictProviders(t *testing.T) {
	for given, want := range map[string]string{
		`{"properties":{"a":{"type":"array"}},"required":null}`:                                       `{"properties":{"a":{"items":{},"type":"array"}},"type":"object"}`,
		`{"$defs":{"d":{"anyOf":[{"type":["array","null"]}]}}}`:                                       `{"$defs":{"d":{"anyOf":[{"items":{},"type":["array","null"]}]}},"properties":{},"type":"object"}`,
		`{"properties":{"type":{"default":{"type":"array"}},"b":true}}`:                               `{"properties":{"b":{},"type":{"default":{"type":"array"}}},"type":"object"}`,
		`{"properties":{"p":{"type":"array","items":[{"type":"array"}]}}}`:                            `{"properties":{"p":{"items":{},"prefixItems":[{"items":{},"type":"array"}],"type":"array"}},"type":"object"}`,
		`{"oneOf":[{"properties":{"a":{"const":1}},"required":["a"]},{"properties":{"a":{}}}]}`:       `{"properties":{"a":{"anyOf":[{"const":1},{}]}},"type":"object"}`,
		`{"$ref":"#/$defs/d","$defs":{"d":{"properties":{"a":{}},"required":["a"]}}}`:                 `{"$defs":{"d":{"properties":{"a":{}},"required":["a"]}},"properties":{"a":{}},"required":["a"],"type":"object"}`,
		`{"properties":{"n":{"minimum":0,"exclusiveMinimum":true,"required":true}},"required":["x"]}`: `{"properties":{"n":{"exclusiveMinimum":0},"x":{}},"required":["x"],"type":"object"}`,
	} {
		var s any
		if err := json.Unmarshal([]byte(given), &s); err != nil {
			t.Fatal(err)
		}
		if got, err := parameters(s); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", given, got, err)
		}
	}
}

func FuzzParameters(f *testing.F) {
	f.Add(`{"$ref":"#/$defs/d","anyOf":[{"$ref":"#/$defs/d"}],"$defs":{"d":{"properties":{"a":{"type":"array","items":[true]}},"required":["a"]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var s any
		if json.Unmarshal([]byte(text), &s) == nil {
			if data, err := parameters(s); err == nil && !json.Valid(data) {
				t.Errorf("got %s", data)
			}
		}
	})
}

func TestStructuredDataReachesTheAgentOnce(t *testing.T) {
	rooms := map[string]any{"rooms": []any{"A&B"}}
	for _, c := range []struct {
		text string
		data any
		want string
	}{
		{"1 room.", rooms, "1 room.\n" + `{"rooms":["A&B"]}`}, {`{ "rooms": ["A&B"] }`, rooms, `{ "rooms": ["A&B"] }`},
		{"Heron", map[string]any{"result": "Heron"}, "Heron"}, {"3", map[string]any{"result": 3.0}, "3"},
	} {
		if got := resultOf(&sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: c.text}}, StructuredContent: c.data}); got.Text != c.want {
			t.Errorf("got %q, want %q", got.Text, c.want)
		}
	}
}
