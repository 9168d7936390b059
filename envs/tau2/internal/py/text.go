// Package py reproduces the parts of Python's behaviour that reach tau2's tool results and its
// database hash: how values are written, rounded and compared, and how arithmetic is evaluated.
package py

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Float writes x as repr does.
func Float(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// Round is round(x, 2). It rounds the exact binary value, which scaling by 100 would not.
func Round(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', 2, 64), 64) // it reads what it wrote
	return rounded
}

// Lower is str.lower.
func Lower(s string) string {
	if strings.ContainsAny(s, "İΣ") { // the only letters that strings.ToLower treats differently
		return cases.Lower(language.Und).String(s)
	}
	return strings.ToLower(s)
}

// Indent is textwrap.indent with a tab: blank lines are left alone.
func Indent(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			b.WriteByte('\t')
		}
		b.WriteString(line)
	}
	return b.String()
}

// Items returns a JSON object's members as json.loads would: a repeated key keeps its first place
// and its last value.
func Items(object gjson.Result) (items Map[gjson.Result]) {
	places := map[string]int{}
	object.ForEach(func(key, value gjson.Result) bool {
		if i, repeated := places[key.Str]; repeated {
			items[i].Value = value
		} else {
			places[key.Str] = len(items)
			items = append(items, Entry[gjson.Result]{key.Str, value})
		}
		return true
	})
	return items
}

// Type names the type that json.loads would give v.
func Type(v gjson.Result) string {
	switch {
	case v.Type == gjson.String:
		return "str"
	case v.Type == gjson.Number && strings.ContainsAny(v.Raw, ".eE"):
		return "float"
	case v.Type == gjson.Number:
		return "int"
	case v.IsBool():
		return "bool"
	case v.IsArray():
		return "list"
	case v.IsObject():
		return "dict"
	}
	return "NoneType"
}

// Iterate returns what a for loop over v would yield: elements, characters or keys.
func Iterate(v gjson.Result) (values []gjson.Result, err error) {
	switch Type(v) {
	case "list":
		values = v.Array()
	case "str":
		for _, r := range v.Str {
			values = append(values, gjson.Result{Type: gjson.String, Str: string(r)})
		}
	case "dict":
		for _, item := range Items(v) {
			values = append(values, gjson.Result{Type: gjson.String, Str: item.Key})
		}
	default:
		err = fmt.Errorf("'%s' object is not iterable", Type(v))
	}
	return values, err
}

// Str is str(v).
func Str(v gjson.Result) string {
	if v.Type == gjson.String {
		return v.Str
	}
	return Repr(v)
}

// Repr is repr(v), with dots for whatever is nested more than 20 deep.
func Repr(v gjson.Result) string { return repr(v, 20) }

func repr(v gjson.Result, depth int) string {
	if depth < 0 {
		return "..."
	}
	var parts []string
	switch Type(v) {
	case "str":
		return quote(v.Str)
	case "float":
		return Float(v.Num)
	case "int":
		if v.Num == 0 {
			return "0"
		}
		return v.Raw
	case "bool":
		return strings.ToUpper(v.Raw[:1]) + v.Raw[1:]
	case "list":
		for _, element := range v.Array() {
			parts = append(parts, repr(element, depth-1))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case "dict":
		for _, item := range Items(v) {
			parts = append(parts, quote(item.Key)+": "+repr(item.Value, depth-1))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "None"
}

func quote(s string) string {
	mark := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		mark = '"'
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == mark || r == '\\':
			b.WriteString(`\` + string(r))
		case r <= 0xff && !unicode.IsPrint(r) && !strings.ContainsRune("\t\n\r", r):
			fmt.Fprintf(&b, `\x%02x`, r)
		case unicode.IsPrint(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return string(mark) + b.String() + string(mark)
}
