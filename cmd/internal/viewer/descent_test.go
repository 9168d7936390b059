package viewer

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
	"github.com/agentrt-go/agentrt/memory"
)

func bash(command string) agent.Call {
	arguments, _ := json.Marshal(map[string]string{"command": command})
	return agent.Call{Name: "bash", Arguments: string(arguments)}
}

func TestWhatAShellCallDoesOnTheTask(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"cat /work/corpus/insight/_index.md; ./deploy.sh":                                    "./deploy.sh",
		"grep -r x corpus | head && echo --- && ./deploy.sh   --now\n":                       "./deploy.sh --now",
		"cd /work/corpus && cat raw/_index.md; cd /work; make":                               "make",
		"cd /work/corpus/raw; cd step-0001; cat turns.txt; cd /srv; make":                    "cd /srv\nmake",
		"cd corpus && cat raw/_index.md; cd ..; make":                                        "make",
		"cd /work/corpus/raw/step-0001; cd ..; ls; cd ../../app; make":                       "cd /work/app\nmake",
		"cd /work/corpus; ls; cd; make":                                                      "cd\nmake",
		"cd /work/corpus; cd raw/step-$n; ls; cd -":                                          "",
		"for n in 1 2; do /work/tools/actions step-000$n; done 2>/dev/null; echo done":       "",
		"python3 - <<'END'\nprint(open('/work/corpus/lessons.jsonl').read()); print(1)\nEND": "",
		"grep 'a; b' /work/corpus/raw/*/turns.txt || true":                                   "",
		"cat /work/corpus/raw/step-0001/turns.txt > notes":                                   "cat /work/corpus/raw/step-0001/turns.txt >notes",
		"ls /work/corpus; echo on > config":                                                  "echo on >config",
		"./deploy.sh $(cat /work/corpus/x)":                                                  "./deploy.sh $(cat /work/corpus/x)",
		"cat /work/corpus/x; (":                                                              "",
	} {
		if got := onTask(bash(command)); got != want {
			t.Errorf("%q does %q, want %q", command, got, want)
		}
	}
}

func TestADescentLinksToWhatItRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	saveMemory(t, dir, "wikitrace")
	b, err := (&listedMemory{dir: filepath.Join(dir, "memories", "ops", "wikitrace"), URL: "M"}).open()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		call    agent.Call
		isError bool
		want    string // whether it failed, whether the episode was read, and the links
	}{
		{bash("/work/tools/turn step-0000 4"), false, "false true M/episode/step-0000#turn-4"},
		{bash("tools/turn step-0000 2 3; tools/turn step-0000 5 2>&1"), false, "false true M/episode/step-0000#turn-2 M/episode/step-0000#turn-5"},
		{agent.Call{Name: "memory_turn", Arguments: `{"step": "step-0000", "from": 4}`}, false, "false true M/episode/step-0000#turn-4"},
		{agent.Call{Name: "memory_grep", Arguments: `{"text": "mug"}`}, false, "false false M?q=%22mug%22"},
		{bash("cd /work/corpus && cat insight/insight-0001.md"), false, "false false M/lesson/insight-0001"},
		{bash("cat /work/corpus/compilation/_index.md"), false, "false false M?show=episodes"},
		{bash("for n in 0000; do cat /work/corpus/raw/step-$n/turns.txt; done"), false, "false false M?show=episodes"},
		{bash("/work/tools/turn step-0000 99"), true, "true false -"},
		{bash("/work/tools/turn step-0000"), true, "true false M/episode/step-0000#turns"},
		{bash("cat /work/corpus/insight/insight-0007.md"), true, "true false -"},
		{bash("cat /work/corpus/raw/step-0000.md; ls"), false, "true false -"},
		{bash("cat /work/corpus/compilation/step-0000.md /work/corpus/none"), true, "true true M/episode/step-0000 -"},
		{bash("cat /work/corpus/compilation/step-0000.md; ./deploy.sh"), true, "false true M/episode/step-0000"},
	} {
		s := &script{}
		s.add(agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{c.call}})
		s.add(agent.Message{Role: agent.RoleTool, IsError: c.isError}).Opened = memory.Opened(c.call)
		steps := stepsOf(results.Transcript{Records: s.records})
		read := b.episodesRead(steps)
		got := []string{fmt.Sprint(steps[0].Failed(), read["step-0000"])}
		for _, r := range steps[0].Readings {
			if got = append(got, r.URL); r.Missing {
				got[len(got)-1] += "-"
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gives %q, want %q", c.call.Arguments, got, c.want)
		}
	}
}

func TestAFailedDescentIsMarkedAndLeadsNowhere(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	m := saveMemory(t, dir, "wikitrace")
	testruns.Write(t, dir, testruns.Arm{
		Key: results.Key{Method: "wikitrace"}, Trials: []string{"1"},
		Trial: func(trial *results.Trial) { trial.Memory = &results.Memory{Digest: m.Digest, Path: m.Dir} },
		Transcript: func(results.Row) []results.Record {
			return new(script).call("", "bash", "cat /work/corpus/raw/step-0009/turns.txt", "No such file").call("", "bash", "/work/tools/turn step-0000 4", "").records
		},
	})
	get(t, open(t, dir), "/compare?task=task-000", "2 descents</b> (1 failed)", "descent failed", "<span>raw/step-0009/turns.txt (not in the memory)</span>",
		"Read the memory", `/episode/step-0000#turn-4">step-0000, turn 4<`)
}
