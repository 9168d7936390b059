package cli

import (
	"strings"
	"testing"
	"time"
)

func TestARetiredModelOfAPresetIsNamedBeforeSpending(t *testing.T) {
	const retired = "openai/gpt-4.1-2025-04-14"
	for _, c := range []struct {
		preset, day, address string
		flags                settings
		dryRun               bool
		refused              bool
		says                 string
	}{
		{preset: "head-to-head", day: "2026-10-01"},
		{preset: "head-to-head", day: "2027-01-13", says: "will be retired on 2027-01-14. To use its successor, give --user-model openai/gpt-"},
		{preset: "head-to-head", day: "2027-01-14", refused: true, says: "the preset's user model, " + retired + ", was retired"},
		{preset: "daedalus-paper", day: "2027-01-14", refused: true, says: "--user-model openai/gpt-"},
		{preset: "wikitrace-paper", day: "2027-01-14", refused: true, says: "--user-model openrouter/openai/gpt-"},
		{preset: "head-to-head", day: "2027-01-14", dryRun: true, says: "was retired"},
		{preset: "head-to-head", day: "2027-01-14", address: "http://127.0.0.1/v1", says: "was retired"},
		{preset: "head-to-head", day: "2027-01-14", flags: settings{UserModel: retired}, says: "the user model"},
		{preset: "head-to-head", day: "2027-01-14", flags: settings{UserModel: "openai/gpt-6-luna"}},
		{preset: "head-to-head", day: "2027-01-14", flags: settings{Env: "alfworld"}},
	} {
		var said strings.Builder
		a := &app{log: newConsole(&said), dotenv: func() (map[string]string, error) { return nil, nil }}
		a.Getenv = func(name string) string {
			return map[string]string{"OPENAI_API_KEY": "key", "OPENROUTER_API_KEY": "key", "OPENAI_BASE_URL": c.address}[name]
		}
		preset, _ := readPreset(c.preset)
		s := &setup{layers: []layer{{preset, true}, {settings: c.flags}}, dryRun: c.dryRun}
		var err error
		if s.experiment.Comparisons, err = compose(a.runtime(), s.layers, nil); err != nil {
			t.Fatal(err)
		}
		now, _ := time.Parse(time.DateOnly, c.day)
		if err = a.checkRetirements(s, now); err != nil {
			said.WriteString(err.Error())
		}
		if text := said.String(); (err != nil) != c.refused || !strings.Contains(text, c.says) || strings.Count(text, "\n") > 1 || c.says == "" && text != "" {
			t.Errorf("%+v: %s", c, text)
		}
	}
}
