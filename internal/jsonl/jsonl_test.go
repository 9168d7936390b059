package jsonl

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestALogCutAnywhereKeepsItsWholeRecords(t *testing.T) {
	long := strings.Repeat("é", 9000)
	whole := `{"A":"a"}` + "\n" + `{"A":"` + long + `"}` + "\n"
	type record struct{ A string }
	for _, size := range []int{0, 4, 9, 10, 11, 9000, len(whole) - 1, len(whole)} {
		path := filepath.Join(t.TempDir(), "log")
		if err := os.WriteFile(path, []byte(whole[:size]), 0o600); err != nil {
			t.Fatal(err)
		}
		want := []string{"a", long}[:strings.Count(whole[:size], "\n")]
		var last record
		if found := Last(path, &last); found != (len(want) > 0) || found && last.A != want[len(want)-1] {
			t.Errorf("cut at %d: Last found %t", size, found)
		}
		if err := Read(path, func(record) error { return nil }); err != nil {
			t.Errorf("cut at %d: %v", size, err)
		}
		w, err := Append(path)
		if err == nil {
			err = w.Write(record{"new"})
			w.Close()
		}
		var got []string
		if err == nil {
			err = Read(path, func(r record) error { got = append(got, r.A); return nil })
		}
		if err != nil || !slices.Equal(got, append(want, "new")) {
			t.Errorf("cut at %d: %d records, %v", size, len(got), err)
		}
	}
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
