package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
)

// batchBytes is about how much text a [Scanner] hands over at once.
const batchBytes = 8 << 20

// maxStream bounds the copy of a stream, which may never end.
const maxStream = 4 << 30

// A passedOver error says why a file is no log. In a folder that is not a problem.
type passedOver string

func (p passedOver) Error() string { return string(p) }

const (
	errNoLog = passedOver(`it is not a conversation in a known format, such as a coding agent's session, GenAI spans, ATIF, or "messages" as a provider's API takes them`)
	errTrial = passedOver("it is part of a Harbor trial, whose trajectory.json is read in its place")
)

var errEmpty = errors.New("it is empty")

// A Scanner reads logs of any size, by handing over their records a few at a time.
type Scanner struct {
	// Runs reads agentrt's own run folders and transcripts. If it is nil, they are reported as problems.
	Runs RunReader
	// Labels override the outcomes in the logs. It is an error if they name no record at all.
	Labels Labels
	// Stdin, if not nil, is read for the path "-".
	Stdin io.Reader
}

// A scan is one pass over the paths.
type scan struct {
	scanner Scanner
	paths   []string
	streams map[string]*os.File // copies of what can be read only once, by path
	visit   func([]Record) error
	// failure is visit's, and ends the pass.
	failure      error
	count, bytes int // records in all, and text in the batch
	firstNames   []string
	unused       Labels
	// beyondOne holds the keys whose numbers are not all from 0 to 1. It is nil until a pass has looked.
	beyondOne map[string]bool
	looking   bool // this pass is the one that looks
}

// Scan reads files and folders, telling formats apart by content, and gives visit the records in order. What
// it returns has the problems, and no records. An error that is not visit's, such as a path that does
// not exist, comes before any record is visited.
func (s Scanner) Scan(visit func([]Record) error, paths ...string) (*Found, error) {
	f := &Found{scan: scan{scanner: s, paths: paths, streams: map[string]*os.File{}, visit: visit, unused: maps.Clone(s.Labels)}}
	defer func() {
		for _, file := range f.streams {
			file.Close()
		}
	}()
	for _, path := range paths {
		if err := f.spoolStream(path); err != nil {
			return nil, input.Errorf("%w", err)
		}
	}
	if len(s.Labels) > 0 {
		if ahead := f.lookAhead(); ahead.count > 0 && len(ahead.unused) == len(s.Labels) {
			return nil, input.Errorf("no id among the labels names a conversation: they have %.80q, and the first conversation can be named by any of %.200q",
				slices.Min(slices.Collect(maps.Keys(s.Labels))), slices.DeleteFunc(ahead.firstNames, func(name string) bool { return name == "" }))
		}
	}
	f.readAll()
	f.Unused = slices.Sorted(maps.Keys(f.unused))
	return f, f.failure
}

// spoolStream copies standard input or a pipe, and checks that any other path exists.
func (f *Found) spoolStream(path string) error {
	stream := f.scanner.Stdin
	if f.streams[path] != nil {
		return nil
	} else if path != "-" || stream == nil {
		if info, err := os.Stat(path); err != nil || info.IsDir() || info.Mode().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		stream = file
	}
	copied, err := spool(io.LimitReader(stream, maxStream+1))
	if err != nil {
		return err
	}
	f.streams[path] = copied
	if size, _ := copied.Seek(0, io.SeekCurrent); size > maxStream { // it was just written
		return fmt.Errorf("%s gives more than %d GiB; save it as a file", path, maxStream>>30)
	}
	return nil
}

// spool copies a stream to a file that has no name, so that it can be read twice and no kill leaves it behind.
func spool(r io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "agentrt-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(file, r)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// lookAhead makes a pass that keeps no record, to learn what one record cannot tell.
func (f *Found) lookAhead() *Found {
	ahead := &Found{scan: scan{
		scanner: f.scanner, paths: f.paths, streams: f.streams, visit: func([]Record) error { return nil },
		unused: maps.Clone(f.scanner.Labels), beyondOne: map[string]bool{}, looking: true,
	}}
	ahead.readAll()
	f.beyondOne = ahead.beyondOne
	return ahead
}

func (f *Found) readAll() {
	for _, path := range f.paths {
		if f.failure != nil {
			return
		}
		var err error
		if stream := f.streams[path]; stream != nil {
			if path == "-" {
				path = "stdin"
			}
			err = f.read(source{stream, path})
		} else if info, _ := os.Stat(path); info != nil && info.IsDir() { // opening it reports a failure
			f.folder(path)
		} else {
			err = f.file(path)
		}
		if errors.Is(err, errTrial) {
			f.skip(path, err)
		} else {
			f.problem(path, err)
		}
	}
	f.flush()
}

// keep adds a finished record to the batch.
func (f *Found) keep(r Record) {
	if f.count++; f.count == 1 {
		f.firstNames = r.Names
	}
	f.Records = append(f.Records, r)
	if f.bytes += r.size() + 1<<10; f.bytes > batchBytes {
		f.flush()
	}
}

func (f *Found) flush() {
	if f.visit == nil {
		return
	}
	if len(f.Records) > 0 && f.failure == nil {
		f.failure = f.visit(f.Records)
	}
	f.Records, f.bytes = nil, 0
}

func (f *Found) skip(path string, why error) {
	f.Skipped = append(f.Skipped, fmt.Errorf("%s: %w", path, why))
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// folder reads every log below root, and notes each file that is none.
func (f *Found) folder(root string) {
	before := f.count + len(f.Problems)
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		switch path := filepath.Join(root, name); {
		case f.failure != nil:
			return fs.SkipAll
		case err != nil:
			f.problem(path, err)
		case !d.IsDir():
			err := f.inFolder(path)
			if _, passed := errors.AsType[passedOver](err); passed {
				f.skip(path, err)
			} else {
				f.problem(path, err)
			}
		case name != "." && strings.HasPrefix(d.Name(), "."):
			f.skip(path, errors.New("it is a hidden folder; name it to have it read"))
			return fs.SkipDir
		case has(path, "memory.json"):
			if err := errors.New("it is already a memory; to add logs to it, name it with --from"); name == "." {
				f.problem(path, err)
			} else {
				f.skip(path, err)
			}
			return fs.SkipDir
		case has(path, "ledger.jsonl"), has(path, "run.json") && has(path, "episodes"):
			f.problem(path, f.run(path))
			return fs.SkipDir
		case has(path, "raw") && (has(path, "corpus.json") || has(path, "compilation")):
			f.problem(path, f.corpus(path))
			return fs.SkipDir
		}
		return nil
	})
	if f.count+len(f.Problems) == before {
		f.problem(root, errors.New("it holds no .json, .jsonl or .eval file with a conversation, and no run with test episodes"))
	}
}

func (f *Found) inFolder(path string) error {
	if !slices.Contains([]string{".json", ".jsonl", ".ndjson", ".eval"}, strings.ToLower(filepath.Ext(path))) {
		return passedOver("its name does not end in .json, .jsonl, .ndjson or .eval")
	} else if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return passedOver("it is a link or a special file; name it to have it read")
	} else if inTrial(path) {
		return errTrial
	}
	return f.file(path)
}

func (f *Found) run(path string) error {
	if f.scanner.Runs == nil {
		return errors.New("it is from an agentrt run; import it with `agentrt memory import`")
	}
	return f.scanner.Runs(f, path)
}

func (f *Found) file(path string) error {
	if isTrajectoryPart(path) {
		return errTrial
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.read(source{file, path})
}

// A reading is the state of one file, whose items may be of several formats.
type reading struct {
	*Found
	path string
	// known says that some item was of a known format, so that the others are problems.
	known    bool
	unknown  []item
	messages []item // of a file that is one conversation
	session  *session
	calls    calls
}

// mostUnknown is how many of a file's unreadable items are named one by one.
const mostUnknown = 100

func (f *Found) read(s source) error {
	if isZip(s) {
		return f.inspectArchive(s)
	}
	r, seen, unreadable, ours := &reading{Found: f, path: s.path}, 0, 0, false
	err := s.each(func(it item) bool {
		if seen++; seen == 1 && it.Get("kind").Str == "start" && it.Get("start").IsObject() {
			ours = true
			return false
		}
		if read := r.reader(it); read != nil {
			r.known = true
			r.reportUnknown()
			if err := read(it); err != nil {
				f.problem(it.place(), err)
			}
		} else if r.session != nil && it.Get("type").Exists() {
			return true // the program's own bookkeeping
		} else if !r.known && isMessage(it.Result) {
			r.messages = append(r.messages, it)
		} else if unreadable++; unreadable <= mostUnknown {
			r.unknown = append(r.unknown, item{path: it.path, unit: it.unit, number: it.number, err: cmp.Or[error](it.err, errNoLog)})
		}
		return f.failure == nil
	})
	switch {
	case ours:
		return f.run(s.path)
	case !r.known && err != nil:
		return err
	case !r.known && slices.ContainsFunc(r.messages, func(it item) bool { return it.Get("role").Exists() }):
		return r.messageFile()
	case !r.known && slices.ContainsFunc(r.unknown, func(it item) bool { return errors.Is(it.err, errNotUTF8) }):
		return errNotUTF8
	case !r.known:
		return errNoLog
	}
	r.reportUnknown()
	if more := max(unreadable-mostUnknown, 0) + len(r.messages); more > 0 {
		f.problem(s.path, fmt.Errorf("%d more of its lines or items are not conversations in a known format", more))
	}
	return cmp.Or(err, r.finishCalls(), r.session.close())
}

func (r *reading) reportUnknown() {
	for _, it := range r.unknown {
		r.problem(it.place(), it.err)
	}
	r.unknown = nil
}

// reader returns the reader of an item's format, or nil.
func (r *reading) reader(it item) func(item) error {
	if it.IsArray() && it.Get("0.role").Exists() {
		return r.chat
	} else if !it.IsObject() {
		return nil
	}
	top := it.Map()
	switch {
	case strings.HasPrefix(top["schema_version"].Str, "ATIF"):
		return r.atif
	case top["simulations"].IsArray():
		return r.tau2
	case top["messages"].Exists() && top["epoch"].Exists() && top["target"].Exists():
		return func(it item) error { return r.inspectSample(it.Result, it.place(), it.name(), "") }
	case isExchange(top) && !isLangfuse(it.Result, top):
		return r.exchange
	case top["messages"].Exists():
		return r.chat
	case top["eval"].IsObject() && top["status"].Exists():
		return r.inspectLog
	case top["resourceSpans"].IsArray(), top["resource_spans"].IsArray():
		return r.otlp
	case top["attributes"].Exists() && first(it.Result, "context.trace_id", "traceId", "trace_id").Exists():
		return func(it item) error { return r.span(it, it.Result, nil) }
	case isLangfuse(it.Result, top):
		return r.langfuse
	case isClaudeCode(top):
		return r.claudeCode
	case top["payload"].IsObject() && slices.Contains([]string{"session_meta", "response_item", "event_msg"}, top["type"].Str):
		return r.codex
	}
	return nil
}
