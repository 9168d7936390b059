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
	inMemory := false // the script has changed to one of the memory's folders
	for _, statement := range commandsOf(file.Stmts...) {
		var text strings.Builder
		_ = syntax.NewPrinter(syntax.Minify(true)).Print(&text, statement) // a Builder does not fail
		arguments, _ := json.Marshal(map[string]string{"command": text.String()})
		reads := len(memory.Opened(agent.Call{Name: "bash", Arguments: string(arguments)})) > 0
		switch name := programOf(statement); {
		case name == "cd" && reads:
			inMemory = true
		case inMemory && (text.String() == "cd /work" || text.String() == "cd -"): // it only undoes the visit
			inMemory = false
		case inMemory && strings.HasPrefix(text.String(), "cd /"):
			inMemory, kept = false, append(kept, text.String())
		case !writes(statement) && (reads || inMemory || slices.Contains([]string{"echo", "printf", "true"}, name)):
		default:
			kept = append(kept, text.String())
		}
	}
	return strings.Join(kept, "\n")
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
