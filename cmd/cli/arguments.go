package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/internal/input"
)

// arrange moves a command's flags before its arguments, because the parser would otherwise silently treat them
// as arguments. It refuses a command or flag that does not exist.
func arrange(commands []*cli.Command, args []string) ([]string, error) {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return args, nil
	}
	if args[0] == "help" {
		return arrange(commands, append(slices.Clone(args[1:]), "--help"))
	}
	i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[0]) })
	if i < 0 {
		var names []string
		for _, c := range commands {
			names = append(names, c.Name)
		}
		return nil, input.Unknown("command", args[0], names)
	}
	command := commands[i]
	if len(command.Subcommands) > 0 {
		rest, err := arrange(command.Subcommands, args[1:])
		return append([]string{args[0]}, rest...), err
	}

	flags, positional := []string{args[0]}, []string{"--"}
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		if rest[0] == "--" {
			positional = append(positional, rest[1:]...)
			break
		}
		if !strings.HasPrefix(rest[0], "-") || rest[0] == "-" {
			positional = append(positional, rest[0])
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(rest[0], "-"), "=")
		if name == "help" || name == "h" {
			return []string{args[0], "--help"}, nil
		}
		flag, err := findFlag(command, name)
		if err != nil {
			return nil, err
		}
		if _, isSwitch := flag.(*cli.BoolFlag); isSwitch {
			flags = append(flags, rest[0])
			continue
		} else if !hasValue {
			if rest = rest[1:]; len(rest) == 0 {
				return nil, input.Errorf("--%s needs a value", name)
			}
			value = rest[0]
		}
		flags = append(flags, "--"+name, decimal(flag, value))
	}
	if len(positional) > 1 && command.ArgsUsage == "" {
		return nil, input.Errorf("%s takes no argument, and got %q; a list is written with commas and no spaces", command.Name, positional[1])
	}
	return append(flags, positional...), nil
}

// decimal drops the leading zeros of a whole number, which the parser would take for octal.
func decimal(flag cli.Flag, value string) string {
	switch flag.(type) {
	case *cli.IntFlag, *cli.UintFlag, *cli.Uint64Flag:
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			return strconv.FormatInt(n, 10)
		}
	}
	return value
}

func findFlag(command *cli.Command, name string) (cli.Flag, error) {
	var known []string
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag, nil
		}
		known = append(known, "--"+flag.Names()[0])
	}
	return nil, input.Unknown("flag of "+command.Name, "--"+name, known)
}

// arguments returns a command's arguments, of which there must be from least to most.
func arguments(c *cli.Context, least, most int) ([]string, error) {
	if c.NArg() < least || c.NArg() > most {
		return nil, input.Errorf("usage: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
	}
	return c.Args().Slice(), nil
}
