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

// A passedOver error says why a file is no log. In a folder that is not a problem.
type passedOver string

func (p passedOver) Error() string { return string(p) }

const (
	errNoLog = passedOver(`it is not a conversation in a known format, such as a coding agent's session, GenAI spans, ATIF, or "messages" as a provider's API takes them`)
	errTrial = passedOver("it is part of a Harbor trial, whose trajectory.json is read in its place")
)

var errSandboxLink = errors.New("it is a link that the agent's sandbox may have made, so it is not followed")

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
	streams map[string]*stream // by path
	readAs  map[string]string  // the path by which each file and run was read, by its real path
	repeats int                // of those, by another path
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
	f := &Found{scan: scan{scanner: s, paths: paths, streams: map[string]*stream{}, visit: visit, unused: maps.Clone(s.Labels)}}
	defer func() {
		for _, s := range f.streams {
			s.copy.Close()
		}
	}()
	for _, path := range paths {
		if err := f.openStream(path); err != nil {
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
	f.readAs = map[string]string{}
	for _, path := range f.paths {
		if f.failure != nil {
			return
		}
		var err error
		if stream := f.streams[path]; stream != nil {
			if path == "-" {
				path = "stdin"
			}
			if err = stream.refusal; err == nil {
				err = f.read(source{stream, path})
			}
		} else if info, _ := os.Stat(path); info != nil && info.IsDir() { // opening it reports a failure
			f.folder(path)
		} else if place, _ := input.RealPath(path); f.isNew(input.Entry{Path: path, Real: cmp.Or(place, path)}) {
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

// folder reads every log below root, and notes each file that is none. It follows links, except those that an
// agent's sandbox may have made.
func (f *Found) folder(root string) {
	before := f.count + len(f.Problems) + f.repeats
	_ = input.Walk(root, func(e input.Entry) error {
		switch path, isRoot := filepath.Clean(e.Path), e.Path == root; {
		case f.failure != nil:
			return fs.SkipAll
		case e.Link && fromSandbox(path):
			if filepath.Base(path) == "trajectory.json" {
				f.problem(path, errSandboxLink)
			} else {
				f.skip(path, errSandboxLink)
			}
		case errors.Is(e.Err, input.ErrWalked):
			f.skip(path, e.Err)
		case e.Err != nil:
			f.problem(path, e.Err)
		case !e.Type.IsDir():
			err := f.inFolder(e)
			if _, passed := errors.AsType[passedOver](err); passed {
				f.skip(path, err)
			} else {
				f.problem(path, err)
			}
		case !isRoot && strings.HasPrefix(filepath.Base(path), "."):
			f.skip(path, errors.New("it is a hidden folder; name it to have it read"))
		case has(path, "memory.json"):
			if err := errors.New("it is already a memory; to add logs to it, name it with --from"); isRoot {
				f.problem(path, err)
			} else {
				f.skip(path, err)
			}
		case has(path, "ledger.jsonl"), has(path, "run.json") && has(path, "episodes"):
			if f.isNew(e) {
				f.problem(path, f.run(path))
			}
		case has(path, "raw") && (has(path, "corpus.json") || has(path, "compilation")):
			if f.isNew(e) {
				f.problem(path, f.corpus(path))
			}
		default:
			return nil
		}
		return fs.SkipDir
	})
	if f.count+len(f.Problems)+f.repeats == before {
		f.problem(root, errors.New("it holds no .json, .jsonl or .eval file with a conversation, and no run with test episodes"))
	}
}

// isNew reports whether this pass has not yet read a file or run by any path, and otherwise notes it as skipped.
func (f *Found) isNew(e input.Entry) bool {
	if earlier, ok := f.readAs[e.Real]; ok {
		f.repeats++
		f.skip(e.Path, fmt.Errorf("it has already been read, as %s", earlier))
		return false
	}
	f.readAs[e.Real] = e.Path
	return true
}

func (f *Found) inFolder(e input.Entry) error {
	switch {
	case !isLogName(e.Path) && !isLogName(e.Real):
		return passedOver("its name does not end in .json, .jsonl, .ndjson or .eval")
	case !e.Type.IsRegular():
		return passedOver("it is a pipe or a device; name it to have it read")
	case inTrial(e.Path):
		return errTrial
	case !f.isNew(e):
		return nil
	}
	return f.file(e.Path)
}

func isLogName(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson", ".eval"}, strings.ToLower(filepath.Ext(path)))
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

// mostUseless is how many items in a row may be unreadable before the rest of their file is given up.
const mostUseless = 50_000

// mostMessages bounds the messages and calls of one conversation.
const mostMessages = 100_000

var errTooLong = fmt.Errorf("it is one conversation of more than the limit of %d messages and calls; write one conversation to a line", mostMessages)

func isTranscript(first item) bool {
	return first.Get("kind").Str == "start" && first.Get("start").IsObject()
}

func (f *Found) read(s source) error {
	if isZip(s) {
		return f.inspectArchive(s)
	}
	r, seen, unreadable, useless, ours := &reading{Found: f, path: s.path}, 0, 0, 0, false
	var gaveUp error
	err := s.each(func(it item) bool {
		if seen++; seen == 1 && isTranscript(it) {
			ours = true
			return false
		}
		useless++
		if read := r.reader(it); read != nil {
			r.known = true
			r.reportUnknown()
			if err := read(it); err != nil {
				f.problem(it.place(), err)
			} else {
				useless = 0
			}
		} else if r.session != nil && it.Get("type").Exists() {
			useless = 0 // the program's own bookkeeping
		} else if !r.known && isMessage(it.Result) {
			if r.messages, useless = append(r.messages, it), 0; len(r.messages) > mostMessages {
				gaveUp = errTooLong
			}
		} else if unreadable++; unreadable <= mostUnknown {
			r.unknown = append(r.unknown, item{path: it.path, unit: it.unit, number: it.number, err: cmp.Or[error](it.err, errNoLog)})
		}
		if useless == mostUseless {
			gaveUp = fmt.Errorf("it is read no further than %s %d, because none of the %d up to there can be used", it.unit, it.number, mostUseless)
		}
		return f.failure == nil && gaveUp == nil
	})
	switch {
	case ours:
		return f.run(s.path)
	case !r.known && len(r.messages) > mostMessages:
		return errTooLong
	case !r.known && gaveUp != nil:
		return fmt.Errorf("%w; %w", errNoLog, gaveUp)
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
	return cmp.Or(err, gaveUp, r.finishCalls(), r.session.close())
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
