package cli

import (
	"encoding/json"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/prompts"
)

// These commands list what is built in, and print one item for the user to copy and edit.

func (a *app) methodsCommand() *cli.Command {
	return &cli.Command{
		Name: "methods", Usage: "list the methods, or print one's settings", ArgsUsage: "[NAME]",
		Description: "--build and --advise change the settings, as do an arm's build and advise in a config.\n\nExample:\n  agentrt methods daedalus",
		Action: func(c *cli.Context) error {
			rt := a.runtime()
			if _, err := arguments(c, 0, 1); err != nil {
				return err
			}
			if c.NArg() == 0 {
				baseline, _ := rt.Method(results.Baseline) // it is always there
				rows := [][]string{{baseline.Name, baseline.Summary}}
				for _, m := range rt.Methods {
					rows = append(rows, []string{m.Name, m.Summary})
				}
				return a.printf("%s", table(rows))
			}
			m, err := rt.Method(c.Args().First())
			if err != nil {
				return err
			}
			text, err := json.MarshalIndent(map[string]any{"method": m.Name, "build": m.Builder, "advise": m.Advisor}, "", "  ")
			if err != nil {
				return err
			}
			return a.printf("%s\n", text)
		},
	}
}

func (a *app) presetsCommand() *cli.Command {
	return &cli.Command{
		Name: "presets", Usage: "list the presets, or print one as a config file", ArgsUsage: "[NAME]",
		Description: "Example:\n  agentrt presets daedalus-paper > my.yaml",
		Action: func(c *cli.Context) error {
			return a.listOrPrint(c, presetText, func() string {
				var rows [][]string
				for _, name := range presetNames() {
					s, _ := readPreset(name) // tests read every one
					rows = append(rows, []string{name, s.Description})
				}
				return table(rows)
			})
		},
	}
}

func (a *app) promptsCommand() *cli.Command {
	return &cli.Command{
		Name: "prompts", Usage: "list the prompts, or print one's template", ArgsUsage: "[NAME]",
		Description: "Save a changed one as DIR/NAME.tmpl, and run with --prompts DIR.\n\nExample:\n  agentrt prompts wikitrace/guidance",
		Action: func(c *cli.Context) error {
			return a.listOrPrint(c, prompts.Set{}.Source, func() string { return strings.Join(prompts.Names(), "\n") + "\n" })
		},
	}
}

func (a *app) listOrPrint(c *cli.Context, one func(name string) (string, error), all func() string) error {
	if _, err := arguments(c, 0, 1); err != nil {
		return err
	} else if c.NArg() == 0 {
		return a.printf("%s", all())
	}
	text, err := one(c.Args().First())
	if err != nil {
		return err
	}
	return a.printf("%s", text)
}
