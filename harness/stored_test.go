package harness

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
)

// fill sets every field of v to something that is not zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Map:
		item := reflect.New(v.Type().Elem()).Elem()
		fill(item)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("some"), item)
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[json.RawMessage]() {
			v.SetBytes([]byte(`{"some": 1}`))
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.String:
		v.SetString("some")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func TestEveryStoredSettingHasANameThatUsersKnow(t *testing.T) {
	t.Parallel()
	var trial results.Trial
	var r recipe
	fill(reflect.ValueOf(&trial).Elem())
	fill(reflect.ValueOf(&r).Elem())
	changes := append(runfolder.TrialChanges(results.Trial{}, trial), runfolder.Differences(recipe{}, r)...)
	if len(changes) < 60 {
		t.Fatalf("only %d settings were found", len(changes))
	}
	for _, c := range changes {
		name := runfolder.SettingName(c.Name)
		if !strings.Contains(name, "--") && !strings.Contains(name, "in a config") && c.Name != "revision" {
			t.Errorf("%s is called %q, which names no flag or config key", c.Name, name)
		}
	}
}
