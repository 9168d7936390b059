package envs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
)

// A Definition is the short way to write an env whose tasks pass or fail. One that needs partial
// scores or further abilities implements [Env] itself.
type Definition struct {
	Name string
	// Version should change with whatever decides a score, so that a run is not resumed under it.
	Version string
	// Train and Test are the suites of those names. No two tasks may share an id.
	Train, Test []Task
	// Open makes a fresh world for a task. It may be called from several goroutines at once.
	Open func(ctx context.Context, task Task, host Host) (Scene, error)
}

// A Scene is one world of a [Definition]. Its functions keep the world's state in their closures.
type Scene struct {
	Brief
	// Success is asked once, after the agent has stopped. An error means that no grade could be given.
	Success func(ctx context.Context, run agent.Run) (bool, error)
	// Close may be nil.
	Close func() error
}

// New returns the env that d defines. Each call of one of its own tools is a step.
func New(d Definition) Env { return defined{d} }

type defined struct{ d Definition }

func (e defined) Info() Info {
	info := Info{Name: e.d.Name, Test: "test", Suites: []Suite{{Name: "test", Size: len(e.d.Test)}}}
	if len(e.d.Train) > 0 {
		info.Train, info.Suites = "train", append(info.Suites, Suite{Name: "train", Size: len(e.d.Train)})
	}
	if e.d.Version != "" {
		info.Version = map[string]string{e.d.Name: e.d.Version}
	}
	return info
}

func (e defined) Tasks(_ context.Context, suite string) ([]Task, error) {
	if _, err := e.Info().Suite(suite); err != nil {
		return nil, err
	} else if suite == "train" {
		return slices.Clone(e.d.Train), nil
	}
	return slices.Clone(e.d.Test), nil
}

func (e defined) Open(ctx context.Context, task Task, host Host) (World, error) {
	if e.d.Open == nil {
		return nil, fmt.Errorf("the definition of %s has no Open", e.d.Name)
	}
	scene, err := e.d.Open(ctx, task, host)
	if err != nil {
		return nil, err
	}
	w := &sceneWorld{scene: scene}
	if scene.Success == nil {
		_ = w.Close() // the mistake below is the one to report
		return nil, fmt.Errorf("the scene of %s has no Success", e.d.Name)
	}
	w.scene.Tools = slices.Clone(scene.Tools)
	for i, tool := range scene.Tools {
		w.scene.Tools[i].Run = w.counted(tool, host)
	}
	return w, nil
}

type sceneWorld struct {
	scene Scene
	steps int
}

func (w *sceneWorld) counted(tool agent.Tool, host Host) func(context.Context, json.RawMessage) (agent.Result, error) {
	return func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
		result, err := tool.Run(ctx, arguments)
		if w.steps++; result.Stop == "" && !host.Raw && host.Steps > 0 && w.steps >= host.Steps {
			result.Stop = EndedBySteps
		}
		return result, err
	}
}

func (w *sceneWorld) Brief() Brief { return w.scene.Brief }

func (w *sceneWorld) Grade(ctx context.Context, run agent.Run) (Outcome, error) {
	success, err := w.scene.Success(ctx, run)
	if !success {
		return Outcome{Steps: w.steps}, err
	}
	return Outcome{Success: true, Score: 1, Steps: w.steps}, err
}

func (w *sceneWorld) Close() error {
	if w.scene.Close == nil {
		return nil
	}
	return w.scene.Close()
}
