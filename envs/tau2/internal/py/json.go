package py

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// A Map is a dict: it keeps its keys in order.
type Map[T any] []Entry[T]

// An Entry is one member of a Map.
type Entry[T any] struct {
	Key   string
	Value T
}

// Get returns the value at key, or nil.
func (m Map[T]) Get(key string) *T {
	for i := range m {
		if m[i].Key == key {
			return &m[i].Value
		}
	}
	return nil
}

func (Map[T]) ordered() {}

func isMap(v reflect.Value) bool {
	return v.Type().Implements(reflect.TypeFor[interface{ ordered() }]())
}

// Dumps is json.dumps, for strings, booleans, numbers, pointers, slices, Maps and structs. A field
// is named by its py tag; a nil field whose tag ends in "?" is left out.
func Dumps(v any) string { return string(dump(nil, reflect.ValueOf(v), false)) }

// AppendSorted appends v as [Dumps] would write it with sort_keys.
func AppendSorted(b []byte, v any) []byte { return dump(b, reflect.ValueOf(v), true) }

func dump(b []byte, v reflect.Value, sorted bool) []byte {
	members := make([]Entry[reflect.Value], 0, 16)
	switch kind := v.Kind(); {
	case kind == reflect.Invalid:
		return append(b, "null"...)
	case kind == reflect.Pointer || kind == reflect.Interface:
		return dump(b, v.Elem(), sorted)
	case kind == reflect.String:
		return appendString(b, v.String())
	case kind == reflect.Bool:
		return strconv.AppendBool(b, v.Bool())
	case kind == reflect.Int:
		return strconv.AppendInt(b, v.Int(), 10)
	case kind == reflect.Float64:
		return append(b, Float(v.Float())...)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if name, optional := strings.CutSuffix(v.Type().Field(i).Tag.Get("py"), "?"); !optional || !v.Field(i).IsNil() {
				members = append(members, Entry[reflect.Value]{name, v.Field(i)})
			}
		}
	case isMap(v):
		for i := range v.Len() {
			members = append(members, Entry[reflect.Value]{v.Index(i).Field(0).String(), v.Index(i).Field(1)})
		}
	default:
		b = append(b, '[')
		for i := range v.Len() {
			b = dump(appendComma(b, i), v.Index(i), sorted)
		}
		return append(b, ']')
	}
	if sorted {
		slices.SortFunc(members, func(a, b Entry[reflect.Value]) int { return strings.Compare(a.Key, b.Key) })
	}
	b = append(b, '{')
	for i, member := range members {
		b = dump(AppendKey(b, i, member.Key), member.Value, sorted)
	}
	return append(b, '}')
}

// AppendKey appends what comes before the value of an object's i-th member.
func AppendKey(b []byte, i int, key string) []byte {
	return append(appendString(appendComma(b, i), key), ": "...)
}

func appendComma(b []byte, i int) []byte {
	if i == 0 {
		return b
	}
	return append(b, ", "...)
}

func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for _, r := range s {
		if r >= ' ' && r <= '~' && r != '"' && r != '\\' {
			b = append(b, byte(r))
		} else if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
			b = append(b, '\\', `"\bfnrt`[i])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}

// Load fills what into points to, as a pydantic model would: the types are those of [Dumps], every
// field but a pointer or an interface (which holds a number) is required, and other keys are ignored.
// The error names the place as a dotted path.
func Load(from gjson.Result, into any) error { return load(from, reflect.ValueOf(into).Elem()) }

func load(from gjson.Result, v reflect.Value) error {
	switch kind := v.Kind(); {
	case from.Type == gjson.Null && (kind == reflect.Pointer || kind == reflect.Interface):
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return load(from, v.Elem())
	case kind == reflect.String && from.Type == gjson.String:
		v.SetString(strings.Clone(from.Str)) // so that the file's text can be freed
	case kind == reflect.Bool && from.IsBool():
		v.SetBool(from.Bool())
	case (kind == reflect.Float64 || kind == reflect.Interface) && from.Type == gjson.Number && !math.IsInf(from.Num, 0):
		v.Set(reflect.ValueOf(from.Num))
	case kind == reflect.Struct && from.IsObject():
		items := from.Map()
		for i := range v.NumField() {
			name := strings.TrimSuffix(v.Type().Field(i).Tag.Get("py"), "?")
			if err := load(items[name], v.Field(i)); err != nil {
				return fmt.Errorf(".%s%w", name, err)
			}
		}
	case kind == reflect.Slice && isMap(v) && from.IsObject():
		items := Items(from)
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			v.Index(i).Field(0).SetString(strings.Clone(item.Key))
			if err := load(item.Value, v.Index(i).Field(1)); err != nil {
				return fmt.Errorf(".%s%w", item.Key, err)
			}
		}
	case kind == reflect.Slice && !isMap(v) && from.IsArray():
		elements := from.Array()
		v.Set(reflect.MakeSlice(v.Type(), len(elements), len(elements)))
		for i, element := range elements {
			if err := load(element, v.Index(i)); err != nil {
				return fmt.Errorf(".%d%w", i, err)
			}
		}
	case !from.Exists():
		return fmt.Errorf(" is missing")
	default:
		return fmt.Errorf(" has the wrong type: %.40q", from.Raw)
	}
	return nil
}
