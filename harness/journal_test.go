package harness_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/memory"
)

// A studyFolder is a run folder whose models answer with their name and the number of the call.
type studyFolder struct {
	out    string
	replay fs.FS
	calls  int
}

// ask makes one journaled call of a role. models is a list of ROLE=NAME.
func (f *studyFolder) ask(t *testing.T, models, role string, input any) string {
	rt := harness.Runtime{Connect: func(m harness.Model) (harness.Connection, error) {
		return harness.Connection{Model: agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
			f.calls++
			return agenttest.Say(fmt.Sprint(m.Name, " ", f.calls)), nil
		})}, nil
	}}
	c := harness.Comparison{Models: map[string]harness.Model{}}
	for _, pair := range strings.Fields(models) {
		role, name, _ := strings.Cut(pair, "=")
		c.Models[role] = harness.NewModel(name, "")
	}
	var answer string
	e := harness.Experiment{Out: f.out, Replay: f.replay, Comparisons: []harness.Comparison{c}}
	_, err := rt.Study(t.Context(), e, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) (err error) {
		answer, err = memory.Do(ctx, lab, "ask/it", input, func(ctx context.Context, kit memory.Kit) (string, error) {
			reply, err := kit.Models.For(role).Complete(ctx, agent.Request{Messages: []agent.Message{agent.User("Well?")}})
			return reply.Message.Text, err
		})
		return err
	})
	if err != nil {
		return err.Error()
	}
	return answer
}

func TestACallIsPaidAgainOnlyIfItsOwnModelChanges(t *testing.T) {
	t.Parallel()
	f, writing := &studyFolder{out: t.TempDir()}, memory.RoleInput{Input: "text", Roles: []string{"writer"}}
	for _, step := range [][2]string{
		{"agent=a aux=b", "b 1"},
		{"agent=c aux=b user=d judge=e embed=f reader=g", "b 1"},
		{"agent=a aux=c", "c 2"},
		{"agent=a aux=b writer=d", "d 3"},
		{"agent=e writer=d", "d 3"},
		{"agent=a aux=b writer=nop", "b 4"},
		{"agent=a aux=c writer=nop", "c 5"},
	} {
		if got := f.ask(t, step[0], "writer", writing); got != step[1] {
			t.Errorf("with %s the answer is %q, want %q", step[0], got, step[1])
		}
	}
	replay := &studyFolder{out: t.TempDir(), replay: os.DirFS(f.out)}
	if got := replay.ask(t, "agent=x aux=c", "writer", writing); got != "c 2" {
		t.Errorf("the replay gives %q", got)
	}
	writing.Input = "other text"
	if got := f.ask(t, "agent=a aux=b reader=c", "reader", writing); !strings.Contains(got, "lists only") || f.calls != 5 {
		t.Errorf("work that calls a role which it did not name gives %q, after %d calls", got, f.calls)
	}
}

// An input that names no roles is stored as earlier versions stored every call.
func TestCallsThatWereNamedAfterEveryModelAreStillFound(t *testing.T) {
	t.Parallel()
	f := &studyFolder{out: t.TempDir()}
	first, second := f.ask(t, "agent=a aux=b", "writer", "text"), f.ask(t, "agent=c aux=b", "writer", "text")
	if first != "b 1" || second != "b 2" {
		t.Fatalf("work that names no roles must depend on all of them: %q, %q", first, second)
	}
	writing := memory.RoleInput{Input: "text", Roles: []string{"writer"}}
	f.ask(t, "agent=d aux=b", "writer", writing) // now there is an answer under the new name too
	for _, from := range []*studyFolder{f, {out: t.TempDir(), replay: os.DirFS(f.out)}} {
		if a, c := from.ask(t, "agent=a aux=b", "writer", writing), from.ask(t, "agent=c aux=b", "writer", writing); a != first || c != second {
			t.Errorf("the stored answers are now %q and %q", a, c)
		}
	}
}
