package viewer

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// onTask returns what a shell call does besides reading the memory and printing headings, in one spelling.
// An agent often reads the memory and acts in one call, and only its action can differ from another arm's.
// It returns "" for any other call, and for a script that does not parse.
func onTask(call agent.Call) string {
	var args struct{ Command string }
	if call.Name != "bash" || json.Unmarshal([]byte(call.Arguments), &args) != nil || len(args.Command) > maxText {
		return ""
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(args.Command), "")
	if err != nil {
		return ""
	}
	var kept []string
	folder := "" // of the memory, while the script has changed to one
	for _, statement := range commandsOf(file.Stmts...) {
		var text strings.Builder
		_ = syntax.NewPrinter(syntax.Minify(true)).Print(&text, statement) // a Builder does not fail
		arguments, _ := json.Marshal(map[string]string{"command": text.String()})
		opened := memory.Opened(agent.Call{Name: "bash", Arguments: string(arguments)})
		switch name := programOf(statement); {
		case name == "cd" && len(opened) > 0:
			folder = path.Join(memory.MountPath, opened[0])
		case name == "cd" && folder != "":
			to := destination(folder, text.String())
			if folder = ""; strings.HasPrefix(to+"/", memory.MountPath+"/") {
				folder = to
			} else if to != "/work" && to != "-" { // these only undo the visit
				kept = append(kept, strings.TrimSpace("cd "+to))
			}
		case !writes(statement) && (len(opened) > 0 || folder != "" || slices.Contains([]string{"echo", "printf", "true"}, name)):
		default:
			kept = append(kept, text.String())
		}
	}
	return strings.Join(kept, "\n")
}

// destination returns where a cd command leads from a folder. What only the shell can resolve stays as it was written.
func destination(folder, command string) string {
	to := strings.TrimSpace(strings.TrimPrefix(command, "cd"))
	switch bare := strings.Trim(to, `"'`); {
	case bare == "", strings.ContainsAny(bare[:1], "-~"), strings.HasPrefix(bare, "$HOME"):
		return to
	case path.IsAbs(bare):
		return path.Clean(bare)
	default:
		return path.Join(folder, bare)
	}
}

// commandsOf splits statements at && and ||. A pipeline stays whole.
func commandsOf(statements ...*syntax.Stmt) (all []*syntax.Stmt) {
	for _, s := range statements {
		if both, ok := s.Cmd.(*syntax.BinaryCmd); ok && (both.Op == syntax.AndStmt || both.Op == syntax.OrStmt) {
			all = append(all, commandsOf(both.X, both.Y)...)
		} else {
			all = append(all, s)
		}
	}
	return all
}

func programOf(s *syntax.Stmt) string {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return path.Base(call.Args[0].Lit())
	}
	return ""
}

// writes reports whether a statement plainly makes a file or runs a script, whatever it reads.
func writes(statement *syntax.Stmt) (found bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Redirect:
			found = found || slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, n.Op) && n.Word.Lit() != "/dev/null"
		case *syntax.Stmt:
			name := programOf(n)
			found = found || strings.HasSuffix(name, ".sh") || slices.Contains([]string{"cp", "mv", "tee", "install", "patch"}, name)
		}
		return !found
	})
	return found
}
