// Package arch_test holds the project's shape: which way imports point, and what it has promised.
package arch_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/agentrt-go/agentrt/"

// dependencies returns, for each package of the module, everything that it links.
func dependencies(t *testing.T) map[string][]string {
	cmd := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	deps := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "/")) {
		fields := strings.Fields(line)
		deps[fields[0]] = fields[1:]
	}
	return deps
}

func TestImportsPointOneWay(t *testing.T) {
	layers := map[string]int{"agent": 1, "sandbox": 1, "envs": 2, "memory": 3, "harness": 4, "cmd": 5}
	top := func(path string) string {
		if !strings.HasPrefix(path, "/") {
			return ""
		}
		return strings.Split(path, "/")[1]
	}
	deps := dependencies(t)
	for pkg, linked := range deps {
		for _, dep := range linked {
			if from, to := layers[top(pkg)], layers[top(dep)]; from > 0 && to >= from && top(pkg) != top(dep) {
				t.Errorf("%s links %s", pkg, dep)
			}
			if strings.HasPrefix(dep, "go.temporal.io") && top(pkg) != "cmd" && pkg != "/harness/temporal" && layers[top(pkg)] > 0 {
				t.Errorf("%s links the Temporal SDK", pkg)
			}
		}
	}
	for _, core := range []string{"/agent", "/sandbox", "/envs", "/memory", "/harness"} {
		if len(deps[core]) == 0 {
			t.Errorf("%s was not listed", core)
		}
		for _, dep := range deps[core] {
			vendor := slices.ContainsFunc([]string{"docker", "moby", "openai", "go-github", "temporal", "urfave", "modelcontextprotocol"}, func(name string) bool { return strings.Contains(dep, name) })
			if standard := !strings.Contains(strings.Split(dep, "/")[0], ".") && top(dep) == ""; vendor || core == "/agent" && !standard {
				t.Errorf("%s links %s", core, dep)
			}
		}
	}
}

// The root package of openai-go registers the types of every API when a program starts, so the linker cannot prune them.
func TestTheCommandLinksOnlyWhatItUsesOfTheOpenAISDK(t *testing.T) {
	linked := dependencies(t)["/cmd/agentrt"]
	if !slices.Contains(linked, "github.com/openai/openai-go/v3/responses") || slices.Contains(linked, "github.com/openai/openai-go/v3") {
		t.Error("the command must link the SDK's responses package, and not its root package, which adds 13 MB")
	}
}
