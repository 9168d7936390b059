package py

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

func TestCalculate(t *testing.T) {
	for expression, want := range map[string]string{
		"2.675": "2.67", "0.125": "0.12", "-0.001": "-0.0", "10**16": "1e+16", "-2**2": "-4.0", "2**3**2": "512.0", "2**-1": "0.5",
		"-7//2": "-4.0", "1//0.1": "9.0", "0/-5": "-0.0", "10**400/10**399": "10.0", "007.5": "7.5", "(-1)**10**100": "1.0",
		"10.**308*10": "inf", "1.1**300": "2617010996188.46",
		"9**9**9":                        "larger than the limit",
		"2**99999*2**99999":              "larger than the limit",
		"1/0+":                           "invalid syntax",
		"01":                             "leading zeros",
		strings.Repeat("(", 201):         "too many nested",
		strings.Repeat("1", 4301):        "Exceeds the limit",
		strings.Repeat("1+", 5000) + "1": "longer than the limit",
	} {
		if got, err := Calculate(expression); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.40s = %q, %v; want %s", expression, got, err, want)
		}
	}
}

// python returns what the function f, given as source, makes of each input.
func python(t *testing.T, f string, inputs []string) (outputs []string) {
	t.Helper()
	data, _ := json.Marshal(inputs)
	command := exec.Command(testenv.Program(t, "python3"), "-W", "ignore", "-c",
		"import json, sys\n"+f+"\nprint(json.dumps([f(x) for x in json.loads(sys.stdin.buffer.read())]))")
	command.Stdin = strings.NewReader(string(data))
	data, err := command.Output()
	if err != nil || json.Unmarshal(data, &outputs) != nil || len(outputs) != len(inputs) {
		t.Fatalf("python: %v: %.200s", err, data)
	}
	return outputs
}

func randomExpression(r *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	number := pick(fmt.Sprint(r.IntN(12)), fmt.Sprintf("%.2f", r.Float64()*900), fmt.Sprintf("%.3f", r.Float64()*3), fmt.Sprint(r.Uint64()), ".5", "2.")
	switch n := r.IntN(10); {
	case depth == 0 || n == 0:
		return number
	case n == 1:
		return pick("-", "+", "--", "- ") + randomExpression(r, depth-1)
	case n == 2: // the brackets keep Python from a tower of powers
		return "((" + randomExpression(r, depth-1) + ")**" + pick("", "-") + pick(fmt.Sprint(r.IntN(25)), fmt.Sprintf("%.2f", r.Float64()*9)) + ")"
	case n == 3:
		return "(" + randomExpression(r, depth-1) + ")"
	}
	return randomExpression(r, depth-1) + pick("+", " - ", "*", " / ", "//") + randomExpression(r, depth-1)
}

func TestCalculateAgreesWithPython(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var expressions []string
	for range 10_000 {
		var noise []byte
		for range 1 + r.IntN(6) {
			noise = append(noise, "0012+-**//(()).. "[r.IntN(17)])
		}
		expressions = append(expressions, randomExpression(r, 1+r.IntN(3)), string(noise))
	}
	wants := python(t, "def f(x):\n try: return str(round(float(eval(x, {'__builtins__': None}, {})), 2))\n except Exception: return ''", expressions)
	values, lastBit := 0, 0
	for i, want := range wants {
		got, err := Calculate(expressions[i])
		if want != "" {
			values++
		}
		// The C library's pow is not always correctly rounded, and differs between systems.
		a, _ := strconv.ParseFloat(got, 64)
		b, _ := strconv.ParseFloat(want, 64)
		if got != want && strings.Contains(expressions[i], "**") && math.Abs(a-b) < 1e-15*math.Abs(b) {
			lastBit++
		} else if got != want {
			t.Errorf("%s = %q, %v; Python gives %q", expressions[i], got, err, want)
		}
	}
	if t.Logf("%d values, %d of them off in the last bits", values, lastBit); values < 9000 || lastBit > 10 {
		t.Fail()
	}
}

func TestTextAgreesWithPython(t *testing.T) {
	texts := []string{"", "it's", `"it's" \`, "a<&>/\x7f\x00\b\f\n\r\t", "é\u00a0\u00ad\u2028😀\U000e0001", "İSTANBUL ΟΔΟΣ K"}
	for i, want := range python(t, "def f(x): return json.dumps(x) + repr(x) + x.lower()", texts) {
		if got := Dumps(texts[i]) + quote(texts[i]) + Lower(texts[i]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	values := []string{`{"b": 1, "a": [true, null, -0, 1E2, "x"], "b": {}}`, "1e16", "9999999999999998.0", "0.0001", "0.00001", "-0.0", "1e999"}
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		values = append(values, fmt.Sprintf("%.17e", r.NormFloat64()*math.Pow10(r.IntN(50)-25)))
	}
	for i, want := range python(t, "def f(x): return repr(json.loads(x))", values) {
		if got := Repr(gjson.Parse(values[i])); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzCalculate(f *testing.F) {
	for _, seed := range []string{"1+2*(3-4.5)//.5", "9**9**9", "(-8)**.5", "2(3)()...", "1.0000001**99999999", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		got, err := Calculate(expression)
		if x, bad := strconv.ParseFloat(got, 64); err == nil && (bad != nil || Float(Round(x)) != got) {
			t.Errorf("%s = %q, which is not a rounded number", expression, got)
		}
	})
}
