package harness

import (
	"fmt"
	"sync"

	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/results"
)

// idleEpisodes is how many of a model's first episodes must fail without any tool call for the run to stop.
const idleEpisodes = 3

// An inactionWatch notices a model that never calls a tool. That is nearly always a server that does
// not pass tools on, and it would otherwise show only as a paid run that scores zero.
type inactionWatch struct {
	mu     sync.Mutex
	models map[string]*activity
}

type activity struct {
	idle  int  // failed episodes with no call
	acted bool // in any episode
	known bool // it had answered in this folder before this command began
	text  bool // the user has been told that it writes calls as text
}

// watchModels notes which models have already answered in this run folder. It runs before any model is
// called.
func (s *session) watchModels() {
	s.inaction.models = map[string]*activity{}
	for _, comp := range s.comparisons {
		for _, a := range comp.arms {
			for _, m := range a.models {
				s.inaction.models[m.Name] = &activity{known: s.ledger.Answered(m.Name)}
			}
		}
	}
}

// noteActions counts a finished episode of model. It stops the run if the model's first episodes all failed
// without a tool call. When the command is repeated it only warns, so that the user can choose to go on.
func (s *session) noteActions(model string, result results.Result) {
	s.inaction.mu.Lock()
	defer s.inaction.mu.Unlock()
	a := s.inaction.models[model]
	if a == nil || !clients.IsModel(model) {
		return
	}
	if result.TextCalls > 0 && !a.text {
		a.text = true
		s.rt.warn("%s writes tool calls as text, which its server does not parse. They are read and run, and each row counts them in calls_as_text", model)
	}
	if a.acted = a.acted || result.Calls > 0 || result.Success; a.acted {
		return
	}
	if a.idle++; a.idle == idleEpisodes && !a.known {
		s.stop(fmt.Errorf("stopped before more is spent: %s\nOnce that is fixed, choose another --out, because these episodes have already been graded. "+
			"If the model really chooses not to act, repeat the command to go on", noAction(model, a.idle)))
	}
}

// warnOfInaction warns of each model that never called a tool, unless the run was already stopped for that.
func (s *session) warnOfInaction() {
	for _, model := range sortedKeys(s.inaction.models) {
		if a := s.inaction.models[model]; !a.acted && a.idle > 0 && (a.known || a.idle < idleEpisodes) {
			s.rt.warn("%s", noAction(model, a.idle))
		}
	}
}

func noAction(model string, episodes int) string {
	return fmt.Sprintf("%s called no tool in %d of %[2]d episodes, and failed them. Its server may not be passing the tools on: "+
		"llama-server needs --jinja, vLLM needs --enable-auto-tool-choice and --tool-call-parser, and the chat template must list tools. "+
		"`agentrt view` shows what it wrote.", model, episodes)
}
