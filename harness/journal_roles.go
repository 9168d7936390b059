package harness

import (
	"context"
	"encoding/json"
	"io/fs"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// This file ties a journaled call to the models that it uses, so that changing another does not pay for it again.

type journaledWork = func(context.Context, memory.Kit) (json.RawMessage, error)

// callName returns the name of a call of Do. Earlier versions named every call after all the models. Where the folder,
// or the run being replayed, has the call under that name, it is kept, because later work was built on its answer.
func (j *journal) callName(key string, input any) (string, error) {
	name, err := j.name(key, input, settingsOf(j.models, nil))
	scoped, ok := input.(memory.RoleInput)
	if err != nil || !ok || runfolder.Exists(j.s.folder.Path(name+".json")) {
		return name, err
	}
	if j.s.Replay != nil {
		if _, err := fs.Stat(j.s.Replay, name+recording.Extension); err == nil {
			return name, nil
		}
	}
	serving := j.serving(scoped.Roles)
	return j.name(key, input, settingsOf(j.models, func(role string) bool {
		return slices.Contains(serving, role) ||
			scoped.Worlds && (role == memory.RoleUser && j.comp.info.User || role == memory.RoleJudge && j.comp.info.Judge)
	}))
}

// serving returns the roles whose models answer for these.
func (j *journal) serving(roles []string) (serving []string) {
	for _, role := range roles {
		if role == memory.RoleEmbed {
			serving = append(serving, role)
			continue
		}
		// memory.Models.For passes over a role that oracle or nop fills.
		for _, by := range []string{servedBy(j.models, role), memory.RoleAux, memory.RoleAgent} {
			if serving = append(serving, by); clients.IsModel(j.models[by].Name) {
				break
			}
		}
	}
	return serving
}

// restrict lets work call only the models that its input names. The journal does not record any other, so an answer
// from one would be reused after that model had been changed.
func (j *journal) restrict(scoped memory.RoleInput, work journaledWork) journaledWork {
	serving := j.serving(scoped.Roles)
	if scoped.Worlds {
		serving = append(serving, memory.RoleUser, memory.RoleJudge)
	}
	return func(ctx context.Context, kit memory.Kit) (json.RawMessage, error) {
		roles := kit.Models.Roles // each attempt has a map of its own
		for role := range roles {
			if !slices.Contains(serving, role) {
				roles[role] = agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
					return agent.Response{}, input.Errorf("the method called the %s model, and its memory.RoleInput lists only %q", role, scoped.Roles)
				})
			}
		}
		kit.Models.Agent, kit.Models.Aux = roles[memory.RoleAgent], roles[memory.RoleAux]
		kit.Stage.Host.User, kit.Stage.Host.Judge = roles[memory.RoleUser], roles[memory.RoleJudge]
		if !slices.Contains(serving, memory.RoleEmbed) {
			kit.Models.Embedder = nil
		}
		return work(ctx, kit)
	}
}
