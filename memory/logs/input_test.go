package logs

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func link(t *testing.T, dir string, links map[string]string) {
	t.Helper()
	for name, target := range links {
		if err := errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755), os.Symlink(target, filepath.Join(dir, name))); err != nil {
			t.Fatal(err)
		}
	}
}

func wantNamed(t *testing.T, errs []error, want ...string) {
	t.Helper()
	if !slices.EqualFunc(errs, want, func(err error, text string) bool { return strings.Contains(err.Error(), text) }) {
		t.Errorf("got %q\nwant %q", errs, want)
	}
}

func TestLinksAreFollowedAndNothingIsReadTwice(t *testing.T) {
	t.Parallel()
	dir := folder(t, map[string]string{"logs/own.json": talk, "far/a.json": talk, "blobs/5e1f": talk, "beside.json": talk})
	link(t, dir, map[string]string{
		"logs/again.json": "own.json", "logs/blob.json": "../blobs/5e1f", "logs/far": "../far", "logs/far2": "../far",
		"logs/gone.json": "nowhere", "logs/up": "..", "far/back": "../logs",
	})
	found, err := Read(nil, filepath.Join(dir, "logs"), filepath.Join(dir, "far"), filepath.Join(dir, "logs/again.json"))
	if err != nil {
		t.Fatal(err)
	}
	var places []string
	for _, r := range found.Records {
		places = append(places, strings.TrimPrefix(r.Place, dir))
	}
	if want := []string{"/logs/own.json", "/logs/blob.json", "/logs/far/a.json"}; !slices.Equal(places, want) {
		t.Errorf("read %q", places)
	}
	wantNamed(t, found.Problems[:2], "gone.json: it is a link to nowhere", "up: it is a link to a folder that it lies in")
	wantNamed(t, found.Skipped[:2], "again.json: it has already been read, as", "far2: it is the same folder as")
}

func TestLinksThatASandboxMadeAreNotFollowed(t *testing.T) {
	t.Parallel()
	continues := strings.Replace(trajectory, "{", `{"continued_trajectory_ref": "more/next.json",`, 1)
	dir := folder(t, map[string]string{
		"private/next.json": trajectory, "private/pin": "1",
		"job/a/result.json": "{}", "job/b/agent/trajectory.json": trajectory, "job/c/agent/trajectory.json": continues, "job/c/result.json": "{}",
	})
	private := filepath.Join(dir, "private")
	link(t, dir, map[string]string{
		"job/a/agent/trajectory.json": private + "/next.json", "job/a/artifacts/out": private, "job/b/verifier/reward.txt": private + "/pin", "job/c/agent/more": private,
	})
	found, err := Read(nil, filepath.Join(dir, "job"))
	if err != nil || len(found.Records) > 0 {
		t.Fatalf("%d records, %v", len(found.Records), err)
	}
	wantNamed(t, found.Problems, "its reward.txt: "+errSandboxLink.Error(), "more/next.json: "+errSandboxLink.Error(), "trajectory.json: "+errSandboxLink.Error())
}

func TestEveryLineEndGivesTheSameRecords(t *testing.T) {
	t.Parallel()
	line := strings.ReplaceAll(`{"messages": `+talk+"}", "\n", "")
	for _, end := range []string{"\n", "\r\n", "\r"} {
		found := read(t, map[string]string{"a.jsonl": strings.Join([]string{line, "", "{", line}, end), "b.json": strings.Join([]string{"{", `"a": 1,`, "x}"}, end)})
		if len(found.Records) != 2 || !strings.HasSuffix(found.Records[1].Place, "line 4") {
			t.Errorf("%q: %+v", end, found.Records)
		}
		wantNamed(t, found.Problems, "a.jsonl, line 3: it is not valid JSON", "b.json: it is not valid JSON: line 3")
	}
}

func TestPythonsNaNIsNoOutcomeAndSpoilsNothing(t *testing.T) {
	t.Parallel()
	found := read(t, map[string]string{"a.json": `[{"messages": ` + talk + `, "reward": NaN}, {"messages": ` + talk + `, "reward": 1, "stderr": -Infinity}]`})
	if len(found.Records) != 2 || found.Records[0].Graded || !found.Records[1].Success {
		t.Error(found.Records, found.Problems)
	}
}

func TestLangfusesTypeMayBeInCapitals(t *testing.T) {
	t.Parallel()
	log, _ := os.ReadFile("testdata/langfuse-otlp.jsonl")
	found := read(t, map[string]string{"a.jsonl": string(log), "b.jsonl": strings.ReplaceAll(string(log), `"generation"`, `"GENERATION"`)})
	if len(found.Records) != 2 || len(found.Records[0].Turns) != len(found.Records[1].Turns) {
		t.Error(found.Records, found.Problems)
	}
}

// endless repeats its text, and counts what has been read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestAnEndlessStreamThatIsNoLogIsRefusedEarly(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"", "\x00", "not valid JSON"}, {"", ",", "not valid JSON"}, {"", "y\n", "not valid JSON"}, {"", "{}\n", "not a conversation"},
		{"[", "{},", "next to nothing"}, {`{"messages":[`, "0,", "entries"},
	} {
		rest := &endless{text: strings.Repeat(c[1], 4096)}
		found, err := Scanner{Stdin: io.MultiReader(strings.NewReader(c[0]), rest)}.Scan(nil, "-")
		if err != nil || rest.read > 4<<20 {
			t.Fatalf("%q: %v after %d bytes", c, err, rest.read)
		}
		wantNamed(t, found.Problems, c[2])
	}
}

func TestAFileOfUselessLinesIsGivenUp(t *testing.T) {
	t.Parallel()
	found := read(t, map[string]string{"a.jsonl": strings.Repeat(`{"messages":0}`+"\n", mostUseless+10)})
	wantNamed(t, found.Problems[mostUseless:], fmt.Sprint("it is read no further than line ", mostUseless))
}

func TestAConversationOfTooManyCallsIsRefused(t *testing.T) {
	t.Parallel()
	found := read(t, map[string]string{"a.json": `[{"role":"assistant","tool_calls":[` + strings.Repeat("0,", mostMessages) + "0]}]"})
	wantNamed(t, found.Problems, errTooLong.Error())
	if err := (Labels{}).readJSON(strings.Repeat("{}\n", mostUseless)); err == nil {
		t.Error("a labels file of empty objects was read to its end")
	}
}

// A sample of an Inspect archive is a record or a problem, and so is a damaged archive.
func FuzzInspectArchive(f *testing.F) {
	f.Add(`{"id": 1, "messages": `+talk+`, "scores": {"a": {"value": "C"}}, "attachments": {"k": "v"}}`, uint16(0), byte(0))
	f.Fuzz(func(t *testing.T, sample string, at uint16, flip byte) {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		file, _ := w.CreateHeader(&zip.FileHeader{Name: "samples/1.json"})
		if _, err := io.WriteString(file, sample); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
		archive.Bytes()[int(at)%archive.Len()] ^= flip
		found := &Found{}
		err := found.read(source{bytes.NewReader(archive.Bytes()), "log"})
		if n := len(found.Records) + len(found.Problems); err == nil && n == 0 || flip == 0 && n != 1 {
			t.Errorf("%d records and %d problems, %v", len(found.Records), len(found.Problems), err)
		}
	})
}

// A labels file means the same whatever its lines end in.
func FuzzLabels(f *testing.F) {
	f.Add("title\nid;success\n\"a\nb\";yes\n;\nc;0")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "")
		want, got := Labels{}, Labels{}
		wantErr, err := want.readCSV(text), got.readCSV(strings.ReplaceAll(text, "\n", "\r"))
		if fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
			t.Errorf("%v, %v; with LF %v, %v", got, err, want, wantErr)
		}
	})
}
