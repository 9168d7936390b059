package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

func load(t *testing.T, backend sandbox.Backend, file, options string) envs.Env {
	t.Helper()
	env, err := Kind().Load(t.Context(), envs.Source{Argument: "testdata/" + file, Options: json.RawMessage(options)}, backend)
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func open(t *testing.T, env envs.Env, task envs.Task, host envs.Host) *envs.Driver {
	t.Helper()
	session, err := envs.Opener{Host: host}.Open(t.Context(), env, task)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return &envs.Driver{Seat: session}
}

func act(t *testing.T, hand *envs.Driver, tool, arguments string) agent.Result {
	t.Helper()
	result, err := hand.Act(t.Context(), tool, json.RawMessage(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func grade(t *testing.T, hand *envs.Driver) envs.Outcome {
	t.Helper()
	outcome, err := hand.Seat.World.Grade(t.Context(), hand.Run)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v lacks %q", err, part)
		}
	}
}

func TestOwnEnvIsPlayedAndGraded(t *testing.T) {
	t.Parallel()
	env := load(t, onHost(t), "guess.py", `{"steps": 2}`)
	if info := env.Info(); info.Name != "python:guess" || info.Test != "test" || info.Train != "train" {
		t.Errorf("info = %+v", info)
	}
	if _, ok := env.(envs.Practicer); ok {
		t.Error("it has no practice worlds")
	}
	tasks, err := env.Tasks(t.Context(), "test")
	if err != nil || len(tasks) != 3 {
		t.Fatal(tasks, err)
	}
	_, err = env.Tasks(t.Context(), "tset")
	wantError(t, err, "train, test")

	won := open(t, env, tasks[0], envs.Host{})
	if err := won.PlayOracle(t.Context()); err != nil {
		t.Fatal(err)
	}
	if r := act(t, won, "guess", `{"number": 1}`); !r.IsError || r.Stop != envs.EndedByDone {
		t.Errorf("a call after the end gave %+v", r)
	}
	if got := grade(t, won); !got.Success || got.Score != 1 || got.Steps != 1 {
		t.Errorf("the solution got %+v", got)
	}
	if _, ok := won.Seat.World.(envs.Describer); ok {
		t.Error("it cannot describe changes")
	}

	for _, c := range []struct {
		host envs.Host
		stop string
	}{{envs.Host{}, envs.EndedBySteps}, {envs.Host{Steps: 3}, ""}, {envs.Host{Raw: true}, ""}} {
		lost := open(t, env, tasks[0], c.host)
		act(t, lost, "guess", `{"number": 1}`)
		if r := act(t, lost, "guess", `{"number": 50}`); r.Text != "Too high." || r.Stop != c.stop {
			t.Errorf("%+v: the second guess gave %+v", c.host, r)
		}
		if got := grade(t, lost); got.Success || got.Score != 0 || got.Steps != 2 {
			t.Errorf("wrong guesses got %+v", got)
		}
	}
}

func TestToolsComeFromSignatures(t *testing.T) {
	t.Parallel()
	env := load(t, onHost(t), "rough.py", `{"settings": {"colour": "red"}}`)
	hand := open(t, env, envs.Task{ID: "a"}, envs.Host{Steps: 20})
	if got := hand.Seat.Brief.Opening; got != "steps=20 options={'colour': 'red'}" {
		t.Errorf("opening = %q", got)
	}
	add := hand.Seat.Brief.Tools[0]
	const schema = `{"type": "object", "properties": {"by": {"type": "integer", "description": "How much."}, ` +
		`"tags": {"type": "array", "items": {"type": "string"}}, "mode": {"type": "string", "enum": ["a", "b"]}}, "required": ["by"]}`
	if add.Description != "Add to the count." || string(add.Parameters) != schema {
		t.Errorf("add is described as %s: %s", add.Description, add.Parameters)
	}
	for arguments, want := range map[string]string{
		`{}`: "by is missing", `{"by": null}`: "by is missing", `{"by": "1"}`: "type integer", `{"by": true}`: "type integer",
		`{"by": 1, "tags": [1]}`: "each item of tags", `{"by": 1, "mode": "c"}`: "one of", `[1]`: "a JSON object",
	} {
		if r := act(t, hand, "add", arguments); !r.IsError || !strings.Contains(r.Text, want) {
			t.Errorf("%s gave %+v", arguments, r)
		}
	}
	if r := act(t, hand, "add", `{"by": 2, "self": 1}`); r.Text != "2" || hand.Seat.World.(envs.Inspector).Inspect()["count"] != 2.0 {
		t.Errorf("add gave %+v", r)
	}
	if text, err := hand.Seat.World.(envs.Describer).Changes(t.Context()); text != "the count is 2" {
		t.Error(text, err)
	}
	if got := grade(t, hand); !got.Success {
		t.Errorf("outcome = %+v", got)
	}
	act(t, hand, "add", `{"by": 2}`)
	_, err := hand.Seat.World.Grade(t.Context(), hand.Run)
	wantError(t, err, "from 0 to 1")
	_, err = env.Tasks(t.Context(), "twice")
	wantError(t, err, `"a"`, "of its own")
}

func TestPracticeWorldHasNoGoalAndNoLimit(t *testing.T) {
	t.Parallel()
	env := load(t, onHost(t), "rough.py", `{"steps": 1}`)
	worlds, err := env.(envs.Practicer).Practice(t.Context())
	if err != nil || len(worlds) != 1 {
		t.Fatal(worlds, err)
	}
	hand := open(t, env, worlds[0], envs.Host{})
	if r, got := act(t, hand, "add", `{"by": 2}`), grade(t, hand); r.Stop != "" || got.Success || got.Steps != 1 {
		t.Errorf("got %+v, %+v", r, got)
	}
}

func checkFaults(t *testing.T, backend sandbox.Backend, faults map[string][]string) {
	for name, want := range faults {
		t.Run(name, func(t *testing.T) {
			env := load(t, backend, "rough.py", `{"memory_mib": 256}`)
			hand := open(t, env, envs.Task{ID: "a"}, envs.Host{})
			act(t, hand, "add", `{"by": 2}`)
			tool, fault, _ := strings.Cut(name, " ")
			if fault == "hang" {
				env.(practicer).adapter.Timeout = 2 * time.Second
			}
			result, err := hand.Act(t.Context(), tool, map[string]string{"fault": fault})
			if want == nil { // the agent's doing: graded as the world stood before
				if got := grade(t, hand); err != nil || result.Stop != envs.EndedByResources || !got.Success || got.Steps != 2 {
					t.Errorf("got %+v, %v, %+v", result, err, got)
				}
				return
			}
			wantError(t, err, want...)
			if err != nil && (strings.Contains(err.Error(), "\x1b") || len(err.Error()) > 3*maxQuote) {
				t.Errorf("the error is not tame: %.300q", err)
			}
			if _, err := hand.Seat.World.Grade(t.Context(), hand.Run); err == nil && fault != "stop" {
				t.Error("a broken world was graded")
			}
		})
	}
}

func TestFaultsAreErrorsUnlessTheAgentsCodeCausedThem(t *testing.T) {
	t.Parallel()
	checkFaults(t, onHost(t), map[string][]string{
		"own raise":      {"KeyError: 'no such thing'"},
		"own exit":       {"status 3", "last words"},
		"own hang":       {"in time (2s)"},
		"own flood":      {"32 MiB"},
		"own stop":       {"lower-case"},
		"own type":       {"wrong type"},
		"own nan":        {"JSON"},
		"code interrupt": {"KeyboardInterrupt"},
		"code exit":      {"status 3"},
		"code hang":      nil,
		"code flood":     nil,
	})
}

func TestCancellingEndsTheProcess(t *testing.T) {
	t.Parallel()
	hand := open(t, load(t, onHost(t), "rough.py", ""), envs.Task{ID: "a"}, envs.Host{})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if r, err := hand.Act(ctx, "code", map[string]string{"fault": "hang"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"def (:":                        "SyntaxError",
		"import no_such_package":        "no_such_package",
		"pass":                          "call serve",
		"print('hi')\ninput()\ninput()": "before anything that prints",
	} {
		file := filepath.Join(t.TempDir(), "mine.py")
		if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Kind().Load(t.Context(), envs.Source{Argument: file}, onHost(t))
		if wantError(t, err, "mine.py", want); !input.Is(err) {
			t.Errorf("%v does not blame the file", err)
		}
	}
	for want, source := range map[string]envs.Source{
		"python:my_env.py": {},
		"absent.py":        {Argument: "absent.py"},
		`mean "steps"`:     {Argument: "testdata/guess.py", Options: json.RawMessage(`{"step": 1}`)},
		"positive":         {Argument: "testdata/guess.py", Options: json.RawMessage(`{"steps": -1}`)},
		"--data":           {Argument: "testdata/guess.py", Data: "absent"},
	} {
		_, err := Kind().Load(t.Context(), source, onHost(t))
		wantError(t, err, want)
	}
}

// shelf is a back end that remembers builds.
type shelf struct {
	sandbox.Backend
	built map[string]sandbox.Build
}

func (s shelf) Build(_ context.Context, b sandbox.Build) (string, error) {
	s.built["1"] = b
	return "sha256:1", nil
}

func (s shelf) Check(_ context.Context, spec sandbox.Spec) (sandbox.Info, error) {
	if _, ok := s.built[spec.Image]; !ok {
		return sandbox.Info{}, errors.New("no such image")
	}
	return sandbox.Info{Image: spec.Image, ImageDigest: "sha256:1"}, nil
}

func TestImageIsFoundByItsRecipe(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	a := Adapter{Info: envs.Info{Name: "demo", Version: map[string]string{"demo": "1"}}, Script: "a", Image: Image{Requirements: "x==1"}}
	backend := shelf{built: map[string]sandbox.Build{}}
	_, err := a.Load(t.Context(), backend)
	wantError(t, err, "`agentrt envs install demo`")
	_, err = a.Load(t.Context(), hostBackend{})
	wantError(t, err, "demo needs an image", "--sandbox docker")

	if err := a.Install(t.Context(), envs.Install{Backend: backend, BaseImage: "mine"}); err != nil {
		t.Fatal(err)
	}
	if args := backend.built["1"].Args; args["BASE"] != "mine" || args["PIP_FLAGS"] != "--no-deps" {
		t.Errorf("built with %v", args)
	}
	first, err := a.Load(t.Context(), backend)
	if err != nil {
		t.Fatal(err)
	}
	a.Script = "b"
	second, err := a.Load(t.Context(), backend)
	if err != nil {
		t.Fatal(err)
	}
	if v := first.Info().Version; v["image"] != "sha256:1" || v["demo"] != "1" || v["adapter"] == second.Info().Version["adapter"] {
		t.Errorf("versions are %v and %v", v, second.Info().Version)
	}
	backend.built["1"] = sandbox.Build{Tag: "kept"}
	if err := a.Install(t.Context(), envs.Install{Backend: backend}); err != nil || backend.built["1"].Tag != "kept" {
		t.Errorf("an installed image was built again: %v", err)
	}
	_, err = a.Load(t.Context(), shelf{})
	wantError(t, err, "is gone", "install demo")
	a.Image.Requirements = "x==2"
	_, err = a.Load(t.Context(), backend)
	wantError(t, err, "install demo")
}

func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"result":{"text":"a","stop":"done","state":{"a":1},"tools":[{"name":"x"}]}}`,
		`{"id":1,"error":"\u001b[2J"}`, `{"id":2,"result":{}}`, `{"id":1,"result":null}`, `{"id":1,"res`, "\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		line, err := readLine(replyScanner(bytes.NewReader(data)))
		if err != nil {
			return
		}
		for _, into := range []any{&opened{}, &called{}, &envs.Outcome{}, &[]envs.Task{}} {
			switch err := decodeReply(line, 1, into); {
			case err == nil && decodeReply(line, 2, into) == nil:
				t.Errorf("%q answers two requests", line)
			case err != nil && (len(err.Error()) > 4*maxQuote || strings.ContainsAny(err.Error(), "\x1b\r\x00")):
				t.Errorf("the error is not tame: %q", err)
			}
		}
	})
}
