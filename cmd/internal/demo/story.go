package demo

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/memory"
)

const width = 96

// Story tells how one lesson came about and what it changed, in the words of the run's transcripts.
// It takes the first test task that failed with no memory and passed in both arms that show WikiTrace's
// lessons, so that the lesson and not only its evidence made the difference.
func Story(trials []results.Trial) (string, error) {
	without, with, lessonsOnly := trialOf(trials, results.Baseline), trialOf(trials, "wikitrace"), trialOf(trials, "insights-only")
	m, err := memory.Open(with.MemoryDir())
	if err != nil {
		return "", err
	}
	for _, task := range with.Tasks {
		before, err1 := episodeOf(without, task)
		after, err2 := episodeOf(with, task)
		alone, err3 := episodeOf(lessonsOnly, task)
		if err := errors.Join(err1, err2, err3); err != nil {
			return "", err
		}
		if before.Success || !after.Success || !alone.Success {
			continue
		}
		for _, lesson := range m.Lessons {
			source, _ := m.Episode(lesson.Evidence[0])
			if source.Success || source.Labels[envs.LabelType] != after.Labels[envs.LabelType] {
				continue
			}
			if source.Turns, err = m.Turns(source.ID); err != nil {
				return "", err
			}
			return tell(source, lesson, before, after), nil
		}
	}
	return "", errors.New("no task of the demo failed without a lesson and passed with it")
}

func trialOf(trials []results.Trial, arm string) results.Trial {
	if i := slices.IndexFunc(trials, func(t results.Trial) bool { return t.Arm == arm }); i >= 0 {
		return trials[i]
	}
	return results.Trial{}
}

func episodeOf(trial results.Trial, task string) (memory.Episode, error) {
	rows, err := trial.Rows()
	for _, row := range rows {
		if row.Task == task {
			transcript, err := results.ReadTranscript(filepath.Join(trial.Dir, row.Episode))
			return transcript.Episode(), err
		}
	}
	return memory.Episode{}, errors.Join(err, fmt.Errorf("the demo has no episode of %s", task))
}

func tell(source memory.Episode, lesson memory.Lesson, without, with memory.Episode) string {
	var out strings.Builder
	say := func(label, words string) {
		const margin = 20
		wrapped := text.WrapSoft(display.Plain(strings.Join(strings.Fields(words), " ")), width-margin)
		for line := range strings.SplitSeq(wrapped, "\n") {
			fmt.Fprintf(&out, "   %-*s%s\n", margin-3, label, strings.TrimSpace(line))
			label = ""
		}
	}
	out.WriteString("1. In training, the agent broke a rule that nobody had written down.\n")
	say("The task", source.Goal)
	say("What happened", action(source).Result)
	out.WriteString("\n2. A lesson was drawn from that episode.\n")
	say(lesson.ID, lesson.Text)
	out.WriteString("\n3. Later, the same model got a task that it had not seen.\n")
	say("The task", with.Goal)
	effect, _, _ := strings.Cut(action(without).Result, "\n") // the notice that follows is the same
	say("With no memory", effect+" Failed.")
	say("With the lesson", action(with).Result+" Passed.")
	return out.String()
}

// action returns an episode's one action on a record. In the house suites, a task's type names its tool.
func action(e memory.Episode) memory.Turn {
	if i := slices.IndexFunc(e.Turns, func(t memory.Turn) bool { return t.Name == e.Labels[envs.LabelType] && !t.IsError }); i >= 0 {
		return e.Turns[i]
	}
	return memory.Turn{Result: "It took no action."}
}
