package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing/fstest"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
)

func (a *app) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "check the sandboxes, image, data and keys, and give the fix for each fault",
		Description: "It calls no provider. It exits 1 only if no sandbox works or .env cannot be read.\n\nExample:\n  agentrt doctor",
		Flags:       []cli.Flag{text("image", "check this Docker `IMAGE`"), jsonFlag()},
		Action:      a.doctor,
	}
}

type finding struct {
	Area   string `json:"area"`
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

func (a *app) doctor(c *cli.Context) error {
	var findings []finding
	verdict := errors.New("no sandbox works: start Docker, or install bubblewrap")
	engine := a.docker(c.String("image"))
	sample := sandbox.Mount{Target: memory.MountPath, FS: fstest.MapFS{"check.txt": {Data: []byte("check\n")}}}
	for i, backend := range []sandbox.Backend{engine, bwrap.New()} {
		f := finding{Area: "sandbox", Name: []string{"docker", "bwrap"}[i]}
		if info, err := backend.Check(c.Context, sandbox.Spec{Mounts: []sandbox.Mount{sample}}); err != nil {
			f.Detail = err.Error()
		} else if f.OK, f.Detail, verdict = true, info.Image, nil; len(info.Unenforced) > 0 {
			f.Detail = strings.TrimSpace(f.Detail + " (does not enforce: " + strings.Join(info.Unenforced, "; ") + ")")
		}
		findings = append(findings, f)
	}
	for _, kind := range a.runtime().Envs {
		if kind.Argument == "" {
			ready, fix := envStatus(c.Context, kind, engine)
			findings = append(findings, finding{"env", kind.Info.Name, ready, fix})
		}
	}
	if _, err := a.dotenv(); err != nil {
		findings, verdict = append(findings, finding{"key", ".env", false, err.Error()}), errors.Join(verdict, errors.New(".env cannot be read"))
	}
	for _, provider := range []string{"openai", "azure", "openrouter", "deepseek", "gemini", "anthropic"} {
		d, err := openai.Describe(openai.Config{Model: provider + "/model", Getenv: a.getenv})
		f := finding{"key", provider, d.KeySet, d.KeyVariable + " is set; it was not tried"}
		if err != nil {
			f.OK, f.Detail = false, err.Error()
		} else if !d.KeySet {
			f.Detail = fmt.Sprintf("to use %s/ models, set %s in the environment or in .env", provider, d.KeyVariable)
		}
		findings = append(findings, f)
	}
	if c.Bool("json") {
		return errors.Join(verdict, a.printJSON(map[string]any{"findings": findings}))
	}
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{map[bool]string{true: "ok", false: "no"}[f.OK], f.Area, f.Name, f.Detail})
	}
	return errors.Join(verdict, a.printf("%s", table(rows)))
}
