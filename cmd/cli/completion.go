package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/internal/input"
)

// completer asks the program itself, so that a binary with commands of its own completes them too.
const completer = `_agentrt() {
  local word=${COMP_WORDS[COMP_CWORD]} words=() w
  for w in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
    [[ $w == -* ]] && break
    words+=("$w")
  done
  COMPREPLY=($(compgen -W "$("${words[0]}" completion --after "${words[*]:1}")" -- "$word"))
}
complete -o default -F _agentrt agentrt
`

func (a *app) completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print a script that completes commands and flags", ArgsUsage: "bash|zsh",
		Description: "Example:\n  source <(agentrt completion bash)",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "after", Hidden: true}},
		Action: func(c *cli.Context) error {
			switch shell := c.Args().First(); {
			case c.IsSet("after"):
				return a.printf("%s", candidates(c.App.Commands, c.String("after")))
			case shell == "bash":
				return a.printf("%s", completer)
			case shell == "zsh":
				return a.printf("autoload -U +X compinit bashcompinit && compinit && bashcompinit\n%s", completer)
			default:
				return input.Unknown("shell", shell, []string{"bash", "zsh"})
			}
		},
	}
}

// candidates lists the commands or flags that can follow some words, one to a line.
func candidates(commands []*cli.Command, words string) (lines string) {
	first, rest, _ := strings.Cut(words, " ")
	for _, c := range commands {
		switch {
		case words == "":
			lines += c.Name + "\n"
		case c.Name == first && len(c.Subcommands) > 0:
			return candidates(c.Subcommands, rest)
		case c.Name == first:
			for _, flag := range c.Flags {
				lines += "--" + flag.Names()[0] + "\n"
			}
		}
	}
	return lines
}
