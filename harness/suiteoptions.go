package harness

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// loadForSuite loads the env again with the options that a suite implies, if the user gave none.
func (p *plan) loadForSuite(ctx context.Context, part *part, name string) error {
	suite, _ := findSuite(part.info, name) // an unknown suite is reported when it is listed
	if suite.Options == "" || part.source.Options != nil {
		return nil
	}
	part.Options = json.RawMessage(suite.Options)
	return p.loadEnv(ctx, part)
}

// warnOfOtherOptions warns when a suite's tasks depend on the env's options, and a given memory was
// built from none of the tasks or practice worlds that the present options give.
func (p *plan) warnOfOtherOptions(ctx context.Context, part *part, path string, m *memory.Memory) error {
	suite, _ := findSuite(part.kind.Info, part.suite.Name)
	if suite.Options == "" || part.env == nil || m.Env != part.info.Name || len(m.Sources) == 0 {
		return nil
	}
	training, err := part.training(ctx)
	known := slices.Concat(training.tasks, part.tasks)
	if practicer, ok := part.env.(envs.Practicer); ok && err == nil {
		var worlds []envs.Task
		worlds, err = practicer.Practice(ctx)
		known = append(known, worlds...)
	}
	if err == nil && !slices.ContainsFunc(known, func(t envs.Task) bool { return slices.Contains(m.Sources, t.ID) }) {
		p.rt.warn("the memory %s was built from other tasks, such as %s, than %s has with the options %s",
			path, m.Sources[len(m.Sources)-1], part.info.Name, part.source.Options)
	}
	return err
}
