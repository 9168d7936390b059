package jsonl

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/internal/input"
)

type record struct{ A string }

func read(path string) (got []string, err error) {
	err = Read(path, func(r record) error { got = append(got, r.A); return nil })
	return got, err
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// checkLog checks that both readers and the writer agree that a log holds want.
func checkLog(t *testing.T, text string, want []string) {
	t.Helper()
	path := save(t, text)
	var last record
	if found := Last(path, &last); found != (len(want) > 0) || found && last.A != want[len(want)-1] {
		t.Errorf("%.60q: Last found %t, %.20q", text, found, last.A)
	}
	if got, err := read(path); err != nil || !slices.Equal(got, want) {
		t.Errorf("%.60q: read %.20q, %v", text, got, err)
	}
	w, err := Append(path)
	if err == nil {
		err = errors.Join(w.Write(record{"new"}), w.Close())
	}
	if got, failure := read(path); err != nil || failure != nil || !slices.Equal(got, append(slices.Clip(want), "new")) {
		t.Errorf("%.60q: after appending, read %.20q, %v, %v", text, got, err, failure)
	}
}

func TestALogCutAnywhereKeepsItsWholeRecords(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 9000)
	for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
		whole := `{"A":"a"}` + end + `{"A":"` + long + `"}` + end
		for _, size := range []int{0, 4, 8, 9, 10, 11, 9000, len(whole) - len(end) - 1, len(whole) - len(end), len(whole)} {
			want := []string{"a", long}[:strings.Count(whole[:size], "}")]
			checkLog(t, whole[:size], want)
			checkLog(t, "\uFEFF"+whole[:size]+"\x00\x00", want)
		}
	}
}

func TestAppendingDestroysNothingThatIsNotTorn(t *testing.T) {
	for text, want := range map[string]string{
		"{\"A\":\"a\"}\n{\"A\":\"b\"}{\"A\":\"c\"}": "line 2 is damaged",
		"{\"A\":\"a\"}\n{\"A\":1}":                  "line 2 is damaged",
		"{\"A\":\"a\"},":                            "line 1 is damaged",
		"\xff\xfe{\x00}\x00\n\x00":                  "save it as UTF-8",
	} {
		path := save(t, text)
		w, err := Append(path)
		if err == nil {
			w.Close()
			_, err = read(path)
		}
		if after, _ := os.ReadFile(path); !input.Is(err) || !strings.Contains(err.Error(), want) || !strings.HasPrefix(string(after), text) {
			t.Errorf("%q became %q: %v", text, after, err)
		}
	}
}

func TestFloodsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("\n", 2*maxEmpty):         "hold nothing",
		strings.Repeat("{}\n", 2*maxEmpty):       "hold nothing",
		`{"A":[` + strings.Repeat("0,", 1<<20+1): "entries",
		strings.Repeat(",", 1<<10):               "line 1 is damaged",
	} {
		if err := Scan(strings.NewReader(text), "log", func(struct{}) error { return nil }); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func FuzzAppend(f *testing.F) {
	f.Add("{\"A\":\"a\"}\r\n\n{\"A\":\"b\"}")
	f.Add("\uFEFF{\"A\":\"a\"}\r{\"A\":tr\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if want, err := read(save(t, text)); err == nil && utf8.ValidString(text) {
			checkLog(t, text, want)
		}
	})
}

func TestDamageBeforeTheEndIsNamed(t *testing.T) {
	err := Scan(strings.NewReader("\uFEFF1\r\n\r\n{\n2\n"), "log", func(int) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "log, line 3") {
		t.Error(err)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// Searching the line anew after each read would take minutes.
func TestAnEndlessLineIsRefused(t *testing.T) {
	err := Scan(io.MultiReader(strings.NewReader("1\n"), zeros{}), "log", func(int) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "log, line 2 is longer than the limit") {
		t.Error(err)
	}
}
