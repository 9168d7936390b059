package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	defaultSteps = 40
	// maxGraded is far above the size of any right answer.
	maxGraded = 64 << 10
)

// A world is a company with no goal of its own: a practice world. Its steps are requests to the services.
type world struct {
	service      *service
	shell        *sandbox.Shell
	brief        envs.Brief
	steps, limit int
	raw          bool
}

// A taskWorld is a world with a job, by which it is graded.
type taskWorld struct {
	*world
	job job
}

type apiArgs struct {
	Request string `json:"request" desc:"A method and a path with its query, such as: GET /desk/staff?name=Kim"`
	Token   string `json:"token,omitempty" desc:"The service's token, from the files in etc/."`
}

func newWorld(c *company, request string, host envs.Host) (*world, error) {
	instructions, err1 := host.Prompts.Render("ops/instructions", nil)
	description, err2 := host.Prompts.Render("ops/api", where(routes(), func(r route) bool { return !r.unlisted }))
	explore, err3 := host.Prompts.Render("ops/explore", nil)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	w := &world{service: newService(c), shell: host.Shell(sandbox.Spec{}), limit: cmp.Or(max(host.Steps, 0), defaultSteps), raw: host.Raw}
	w.shell.Seed(workDir, c.files)
	done := func(context.Context, struct{}) (agent.Result, error) {
		return agent.Result{Text: "The request is closed.", Stop: envs.EndedByDone}, nil
	}
	w.brief = envs.Brief{
		Instructions: instructions,
		Opening:      cmp.Or(request, explore),
		Tools:        []agent.Tool{agent.NewTool("api", description, w.api), agent.NewTool("done", "Close the request, which ends your work on it.", done)},
	}
	return w, nil
}

func (w *world) api(_ context.Context, args apiArgs) (agent.Result, error) {
	if !w.raw && w.steps >= w.limit {
		result := agent.Errorf("the limit of %d requests is used up.", w.limit)
		result.Stop = envs.EndedBySteps
		return result, nil
	}
	w.steps++
	return w.service.serve(args.Request, args.Token), nil
}

func (w *world) Brief() envs.Brief { return w.brief }

func (w *world) Close() error { return nil }

func (w *world) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	return envs.Outcome{Steps: w.steps}, nil
}

func (w *world) Inspect() map[string]any {
	return map[string]any{"effects": maps.Clone(w.service.effects), "queued": w.service.pending()}
}

func (s *service) pending() []string {
	summaries := []string{}
	for _, c := range s.changes {
		if c.State == queued {
			summaries = append(summaries, c.service+": "+c.Summary)
		}
	}
	return summaries
}

func (w *taskWorld) Grade(ctx context.Context, run agent.Run) (envs.Outcome, error) {
	wrong, err := w.checkFiles(ctx)
	if err != nil && run.EndedBy == envs.EndedByResources && ctx.Err() == nil {
		wrong, err = "the agent's commands ended the sandbox, and its files with it", nil
	}
	if err != nil {
		return envs.Outcome{}, err
	}
	if wrong = cmp.Or(wrong, difference(w.service.effects, w.job.effects)); wrong != "" {
		return envs.Outcome{Steps: w.steps, Info: map[string]any{"wrong": wrong}}, nil
	}
	return envs.Outcome{Success: true, Score: 1, Steps: w.steps}, nil
}

// checkFiles says what is wrong with the job's files. It starts no sandbox: until one has
// started, the files are as they were seeded.
func (w *taskWorld) checkFiles(ctx context.Context) (wrong string, err error) {
	if len(w.job.files) == 0 {
		return "", nil
	}
	var texts []string
	for _, name := range w.job.files {
		data, err := fs.ReadFile(w.service.files, name)
		if w.shell.Started() {
			data, err = w.shell.ReadFile(ctx, path.Join(workDir, name), maxGraded)
		}
		switch {
		case errors.Is(err, sandbox.ErrTooLarge):
			return name + " is far too large", nil
		case err != nil && !unreadable(err):
			return "", fmt.Errorf("reading %s to grade it: %w", name, err)
		}
		texts = append(texts, string(data))
	}
	return w.job.check(texts), nil
}

// unreadable reports whether the agent left no file to read, which counts as an empty one.
func unreadable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// difference says how got differs from want, or is "".
func difference(got, want map[string]string) string {
	var lines []string
	keys := slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if got[key] != want[key] {
			lines = append(lines, fmt.Sprintf("%.60s is %.60s, want %s", key, cmp.Or(got[key], "unset"), cmp.Or(want[key], "unset")))
		}
	}
	return strings.Join(lines, "; ")
}

var programs = regexp.MustCompile("(?:^|[|;&(`\n])\\s*(awk|cat|cp|cut|date|echo|find|grep|gunzip|gzip|head|ls|mv|printf|rm|sed|sort|tail|tar|uniq|wc|zcat|zgrep)\\b")

// Operations names a request by its route, as in "billing.refunds", and a script by the common
// programs in it, as in "bash.grep".
func (w *world) Operations(call agent.Call) []string {
	var args struct{ Request, Command string }
	_ = json.Unmarshal([]byte(call.Arguments), &args) // a malformed call goes by its tool's name
	var names []string
	switch call.Name {
	case "api":
		method, target, _ := parseRequest(args.Request)
		if r, ok := findRoute(method, target); ok {
			names = append(names, strings.ReplaceAll(r.path[1:], "/", "."))
		}
	case "bash":
		for _, match := range programs.FindAllStringSubmatch(args.Command, -1) {
			names = append(names, "bash."+match[1])
		}
	}
	if len(names) == 0 {
		return []string{call.Name}
	}
	return names
}
