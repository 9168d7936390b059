// Package arch_test tests the direction of imports, compatibility with releases, and the manual.
package arch_test

import (
	"os/exec"
	"path"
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
			vendor := slices.ContainsFunc([]string{"docker", "moby", "openai", "go-github", "temporal", "urfave", "modelcontextprotocol", "anthropic", "opentelemetry", "sqlite", "pgx"}, func(name string) bool { return strings.Contains(dep, name) })
			if standard := !strings.Contains(strings.Split(dep, "/")[0], ".") && top(dep) == ""; vendor || core == "/agent" && !standard {
				t.Errorf("%s links %s", core, dep)
			}
		}
	}
}

func TestEachFolderHoldsOnlyWhatItIsFor(t *testing.T) {
	under := func(pkg string, dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(pkg+"/", dir+"/") })
	}
	for pkg, linked := range dependencies(t) {
		if !under(pkg, "/agent", "/sandbox", "/envs", "/memory", "/harness", "/prompts", "/cmd/agentrt", "/cmd/cli", "/cmd/internal", "/internal", "/examples", "/e2e", "/bench") {
			t.Errorf("%s is in no folder that docs/architecture.md describes", pkg)
		}
		if under(pkg, "/internal") && strings.HasPrefix(path.Base(pkg), "test") && !under(pkg, "/internal/test") {
			t.Errorf("%s is test support, which belongs under internal/test", pkg)
		}
		for _, dep := range linked {
			switch {
			case !strings.HasPrefix(dep, "/"):
			case under(dep, "/e2e", "/bench", "/examples"):
				t.Errorf("%s links %s, which is not a library", pkg, dep)
			case under(dep, "/internal/test") && !under(pkg, "/internal/test", "/bench"):
				t.Errorf("%s links the test support in %s", pkg, dep)
			case under(pkg, "/internal") && !under(pkg, "/internal/test") && !under(dep, "/internal"):
				t.Errorf("%s links %s, but the libraries in internal may link no package of the product", pkg, dep)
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
