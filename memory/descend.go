package memory

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Where a sandbox shows a memory and the utilities for reading it.
const (
	MountPath = "/work/corpus"
	toolsPath = "/work/tools"
)

// pageSize keeps a page inside the loop's limit on one result. The utilities have the same figure.
const pageSize = 18000

//go:embed tools
var utilities embed.FS

// Mounts returns the read-only mounts through which an agent descends to m's evidence. The
// utilities come from this binary, never from the memory.
func (m *Memory) Mounts() []sandbox.Mount {
	tools, _ := fs.Sub(utilities, "tools") // the path is valid
	return []sandbox.Mount{{Target: MountPath, Dir: m.Dir, FS: m.files}, {Target: toolsPath, FS: tools}}
}

// Tools returns tools through which an agent with no sandbox descends to m's evidence:
// memory_read, memory_grep, memory_actions and memory_turn. They only read, and only inside m.
func (m *Memory) Tools() []agent.Tool {
	type readArgs struct {
		Path string `json:"path" desc:"For example insight/_index.md or compilation/step-0003.md."`
		Page int    `json:"page,omitempty" desc:"Which page of a long file, from 1."`
	}
	type grepArgs struct {
		Text string `json:"text" desc:"Text to find, in any letter case."`
	}
	type actionsArgs struct {
		Step string `json:"step" desc:"The episode, such as step-0003."`
		From int    `json:"from,omitempty" desc:"The first turn to list."`
	}
	type turnArgs struct {
		Step string `json:"step" desc:"The episode, such as step-0003."`
		From int    `json:"from" desc:"The first turn."`
		To   int    `json:"to,omitempty" desc:"The last turn; the same as from if left out."`
		Page int    `json:"page,omitempty" desc:"Which page of a long first turn, from 1."`
	}
	return []agent.Tool{
		agent.NewTool("memory_read", "Read a page of the memory: an insight, a compilation or an index.",
			func(_ context.Context, a readArgs) (agent.Result, error) { return m.read(a.Path, max(a.Page, 1)), nil }),
		agent.NewTool("memory_grep", "Find lines in the memory's insights, compilations and raw logs.",
			func(_ context.Context, a grepArgs) (agent.Result, error) { return m.grep(a.Text) }),
		agent.NewTool("memory_actions", "List the actions of one remembered episode, with their turn numbers.",
			func(_ context.Context, a actionsArgs) (agent.Result, error) { return m.actions(a.Step, a.From) }),
		agent.NewTool("memory_turn", "Show turns of one remembered episode in full: reasoning, action and observation.",
			func(_ context.Context, a turnArgs) (agent.Result, error) {
				return m.turns(a.Step, a.From, max(a.To, a.From), max(a.Page, 1))
			}),
	}
}

func (m *Memory) read(name string, page int) agent.Result {
	name = strings.TrimPrefix(path.Clean("/"+strings.TrimPrefix(name, MountPath)), "/")
	layer, _, _ := strings.Cut(name, "/")
	data, err := m.file(name)
	if err != nil || !slices.Contains([]string{"insight", "compilation", "raw"}, layer) {
		return agent.Errorf("there is no file %q. Start from insight/_index.md, compilation/_index.md or raw/_index.md.", name)
	}
	pages := max((len(data)+pageSize-1)/pageSize, 1)
	if page > pages {
		return agent.Errorf("%s has pages 1..%d", name, pages)
	}
	text := string(data[(page-1)*pageSize : min(page*pageSize, len(data))])
	if pages > 1 {
		text += fmt.Sprintf("\npage %d of %d", page, pages)
	}
	return agent.Result{Text: text}
}

func (m *Memory) grep(text string) (agent.Result, error) {
	var out strings.Builder
	pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(text))
	if err != nil {
		return agent.Errorf("%v", err), nil
	}
	files := m.files
	if files == nil {
		files = os.DirFS(m.Dir)
	}
	for _, glob := range []string{"insight/insight-*.md", "compilation/step-*.md", "raw/*/turns.txt"} {
		names, _ := fs.Glob(files, glob) // the patterns are valid
		for _, name := range names {
			data, err := m.file(name)
			if err != nil {
				return agent.Result{}, err
			}
			for line := range strings.Lines(string(data)) {
				if pattern.MatchString(line) {
					fmt.Fprintf(&out, "%s: %s\n", name, oneLine(line, 300))
				}
				if out.Len() > pageSize {
					return agent.Result{Text: out.String() + "more lines left out: search for something rarer"}, nil
				}
			}
		}
	}
	return agent.Result{Text: orNoOutput(out.String())}, nil
}

func (m *Memory) actions(id string, from int) (agent.Result, error) {
	e, ok := m.Episode(id)
	if !ok {
		return agent.Errorf("there is no episode %s", id), nil
	}
	var err error
	if e.Turns, err = m.Turns(id); err != nil {
		return agent.Result{}, err
	}
	out, room := episodeHeader(e), pageSize
	for line := range strings.Lines(strings.TrimPrefix(actionList(e), out)) {
		var n int
		if _, err := fmt.Sscanf(line, "[%d]", &n); err != nil || n < from {
			continue
		}
		if room -= len(line); room < 0 {
			out += fmt.Sprintf("actions from turn %d left out: ask for them with FROM = %[1]d\n", n)
			break
		}
		out += line
	}
	return agent.Result{Text: out}, nil
}

func (m *Memory) turns(id string, from, to, page int) (agent.Result, error) {
	e, ok := m.Episode(id)
	if !ok {
		return agent.Errorf("there is no episode %s", id), nil
	}
	var err error
	if e.Turns, err = m.Turns(id); err != nil {
		return agent.Result{}, err
	}
	out, room := episodeHeader(e), pageSize
	turns := slices.DeleteFunc(e.Turns, func(t Turn) bool { return t.Turn < from || t.Turn > to })
	if len(turns) == 0 {
		return agent.Errorf("%s has no turn in %d..%d", id, from, to), nil
	}
	for i, t := range turns {
		block := strings.TrimSuffix(turnBlock(t), "\n")
		pages := (len(block) + pageSize - 1) / pageSize
		switch room -= len(block); {
		case i == 0 && page > pages:
			return agent.Errorf("turn %d has pages 1..%d", t.Turn, pages), nil
		case i == 0 && pages > 1:
			out += fmt.Sprintf("\n%s\npage %d of %d of turn %d: ask for the others with --page\n",
				block[(page-1)*pageSize:min(page*pageSize, len(block))], page, pages, t.Turn)
		case room < 0:
			return agent.Result{Text: out + fmt.Sprintf("\nturns %d..%d left out: ask for them with FROM = %[1]d\n", t.Turn, turns[len(turns)-1].Turn)}, nil
		default:
			out += "\n" + block + "\n"
		}
	}
	return agent.Result{Text: out}, nil
}

var (
	// The working folder is /work, so a relative path reaches the mounts too.
	mountedPath = regexp.MustCompile(`(?:/work/|\./|^|[\s"'=<(])corpus\b((?:/[\w.*?\[\]{},-]*)*)`)
	utilityCall = regexp.MustCompile(`\btools/(?:actions|turn)\b(?:\s+["']?(step-\d+))?`)
)

// Opened returns the paths inside a memory that a call asked to read ("." for the whole memory), or nothing if
// the call does not read the memory. A shell command is judged by the paths that it names.
//
// Deprecated: Only agentrt needs it. Each row of results says whether the agent read the memory.
func Opened(call agent.Call) []string {
	var args struct{ Command, Path, Step string }
	if call.Name != "bash" && call.Name != "read" && !strings.HasPrefix(call.Name, "memory_") || json.Unmarshal([]byte(call.Arguments), &args) != nil {
		return nil
	}
	switch call.Name {
	case "memory_read":
		return []string{path.Clean("./" + strings.TrimPrefix(args.Path, MountPath))}
	case "memory_grep":
		return []string{"."}
	case "memory_actions", "memory_turn":
		return []string{path.Join("raw", args.Step)}
	}
	var opened []string
	for _, match := range mountedPath.FindAllStringSubmatch(args.Command+" "+args.Path, -1) {
		opened = append(opened, path.Clean("."+match[1]))
	}
	for _, match := range utilityCall.FindAllStringSubmatch(args.Command, -1) {
		opened = append(opened, path.Join("raw", match[1]))
	}
	slices.Sort(opened)
	return slices.Compact(opened)
}
