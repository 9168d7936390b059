package baselines

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/memory"
)

// ace is ACE (arXiv 2510.04618), offline and with no labels: the agent attempts the training tasks
// one after another with a playbook that grows after each.
type ace struct{ reading }

func (b ace) Plan(tasks int) (memory.Plan, error) {
	return memory.Plan{Name: "ace", Episodes: exactly(tasks), Calls: exactly(2 * tasks)}, b.check(nil)
}

func acePlaybook() playbook {
	return playbook{method: "ace", sections: []string{
		"rules", "apis", "code_snippets", "common_mistakes", "workflows", "verification", "troubleshooting", "others",
	}}
}

func (b ace) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	book := acePlaybook()
	return work(b, lab, b.reading, "The curator added nothing to the playbook.", func(w *buildState) error {
		for i, task := range w.Tasks {
			e, err := w.attempt(ctx, "ace/"+task.ID, task, "ace/advice", w.draft.Lessons)
			if err != nil {
				return err
			}
			if err := book.learn(ctx, w, w.keep(e), ""); err != nil {
				return err
			}
			w.progress("ace", i+1, len(w.Tasks), "tasks")
		}
		return nil
	})
}

// A playbook is a draft's lessons, kept in the order of its sections. It only grows.
type playbook struct {
	method   string // the folder of its prompts
	sections []string
	distinct bool // a lesson that it already has only gains evidence
}

// learn has the reflector diagnose an episode, and the curator add what the playbook lacks. verdict
// is all that they are told of the outcome.
func (p playbook) learn(ctx context.Context, w *buildState, e memory.Episode, verdict string) error {
	key := p.method + "/" + e.Task
	text, err := showing(w.Prompts, "baselines/playbook", w.draft.Lessons)
	if err != nil {
		return err
	}
	data := values{"Playbook": text, "Sections": p.sections, "Verdict": verdict}
	type diagnosis struct{ Assessment, Cause, Correction, Insight string }
	data["Diagnosis"], err = askJSON(ctx, w.question(key+"/reflect", roleReflector, p.method+"/reflect", data, e),
		func(d *diagnosis) error { return filled("assessment", d.Assessment, "insight", d.Insight) })
	if err != nil {
		return w.tolerate("The reflection on "+e.Task, err)
	}
	type curation struct {
		Operations []struct{ Type, Section, Content string }
	}
	c, err := askJSON(ctx, w.question(key+"/curate", roleCurator, p.method+"/curate", data, e),
		func(c *curation) error { return listed("operations", c.Operations) })
	for _, op := range c.Operations {
		if same(op.Type, "ADD") {
			w.draft.Lessons = p.add(w.draft.Lessons, op.Section, op.Content, e)
		}
	}
	return w.tolerate("The curation of "+e.Task, err)
}

// add puts a lesson at the end of its section, with a label from one counter for all sections.
func (p playbook) add(lessons []memory.Lesson, section, text string, e memory.Episode) []memory.Lesson {
	section, text = strings.ReplaceAll(strings.ToLower(oneLine(section)), " ", "_"), strings.TrimSpace(text)
	rank := slices.Index(p.sections, section)
	if rank < 0 || text == "" {
		return lessons
	}
	if i := slices.IndexFunc(lessons, func(l memory.Lesson) bool { return p.distinct && same(l.Text, text) }); i >= 0 {
		lessons[i].Evidence = citing(lessons[i].Evidence, e)
		return lessons
	}
	at := len(lessons)
	for at > 0 && slices.Index(p.sections, lessons[at-1].Topic) > rank {
		at--
	}
	return slices.Insert(lessons, at, memory.Lesson{
		Topic: section, Text: text, Evidence: citing(nil, e), Meta: map[string]string{"label": fmt.Sprintf("%.4s-%05d", section, len(lessons)+1)},
	})
}
