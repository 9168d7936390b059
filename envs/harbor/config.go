package harbor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentrt-go/agentrt/envs/internal/folder"
	"github.com/agentrt-go/agentrt/internal/input"
)

// config is task.toml, old or new. Like Harbor, it ignores keys that it does not know.
type config struct {
	SchemaVersion string         `toml:"schema_version"`
	Version       string         `toml:"version"`
	Metadata      map[string]any `toml:"metadata"`
	Steps         []any          `toml:"steps"`

	Agent struct {
		Timeout float64 `toml:"timeout_sec"`
		User    any     `toml:"user"`
		Network string  `toml:"network_mode"`
	} `toml:"agent"`

	Verifier struct {
		Timeout     float64           `toml:"timeout_sec"`
		User        any               `toml:"user"`
		Env         map[string]string `toml:"env"`
		Mode        string            `toml:"environment_mode"`
		Environment any               `toml:"environment"`
		Collect     []any             `toml:"collect"`
	} `toml:"verifier"`

	Environment struct {
		DockerImage   string            `toml:"docker_image"`
		BuildTimeout  float64           `toml:"build_timeout_sec"`
		Workdir       string            `toml:"workdir"`
		Env           map[string]string `toml:"env"`
		MemoryMB      int64             `toml:"memory_mb"`
		Memory        any               `toml:"memory"`
		Network       string            `toml:"network_mode"`
		AllowInternet *bool             `toml:"allow_internet"`
		OS            string            `toml:"os"`
		GPUs          int               `toml:"gpus"`
		TPU           any               `toml:"tpu"`
		SkillsDir     string            `toml:"skills_dir"`
		Healthcheck   any               `toml:"healthcheck"`
		MCPServers    []any             `toml:"mcp_servers"`
	} `toml:"environment"`

	Solution struct {
		Env map[string]string `toml:"env"`
	} `toml:"solution"`
}

const (
	maxSeconds  = 30 * 24 * 60 * 60
	maxMemoryMB = 1 << 24
)

func parseConfig(text string) (c config, err error) {
	c.Verifier.Timeout, c.Environment.BuildTimeout = 600, 600
	err = toml.Unmarshal([]byte(text), &c)
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		return c, fmt.Errorf("task.toml, line %d: %w", line, err)
	}
	if err = cmp.Or(err, c.unsupported(), c.migrateMemory(), c.validate()); err != nil {
		return c, fmt.Errorf("task.toml: %w", err)
	}
	return c, nil
}

func (c *config) unsupported() error {
	version, e := cmp.Or(c.SchemaVersion, c.Version, "1"), c.Environment
	var names []string
	for name, used := range map[string]bool{
		fmt.Sprintf("schema_version %.20q", version): strings.Split(version, ".")[0] != "1",
		fmt.Sprintf("environment.os %.20q", e.OS):    !strings.EqualFold(cmp.Or(e.OS, "linux"), "linux"),

		"steps":                           len(c.Steps) > 0,
		"a separate verifier environment": cmp.Or(c.Verifier.Mode, "shared") != "shared" || c.Verifier.Environment != nil,
		"verifier.collect":                len(c.Verifier.Collect) > 0,
		"environment.gpus":                e.GPUs > 0,
		"environment.tpu":                 e.TPU != nil,
		"environment.skills_dir":          e.SkillsDir != "",
		"environment.healthcheck":         e.Healthcheck != nil,
		"environment.mcp_servers":         len(e.MCPServers) > 0,
	} {
		if used {
			names = append(names, name)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		return fmt.Errorf("not supported: %s", strings.Join(names, ", "))
	}
	return nil
}

// migrateMemory turns the old form, such as "2G", into megabytes. Harbor ignores one that is not text.
func (c *config) migrateMemory() error {
	text, given := c.Environment.Memory.(string)
	if !given {
		return nil
	}
	size := strings.ToUpper(strings.TrimSpace(text))
	for suffix, scale := range map[string]float64{"G": 1024, "M": 1, "K": 1.0 / 1024} {
		number, found := strings.CutSuffix(size, suffix)
		n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if !found || err != nil || !(n >= 0 && n*scale <= maxMemoryMB) {
			continue
		}
		mb := int64(n * scale)
		if c.Environment.MemoryMB != 0 && c.Environment.MemoryMB != mb {
			return errors.New("environment.memory and environment.memory_mb disagree; keep one")
		}
		c.Environment.MemoryMB = mb
		return nil
	}
	return fmt.Errorf(`environment.memory is %.40q; write it as in "2G" or "512M"`, text)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (c *config) validate() error {
	e := c.Environment
	for _, timeout := range []float64{c.Verifier.Timeout, e.BuildTimeout, cmp.Or(c.Agent.Timeout, 1)} {
		if !(timeout > 0 && timeout <= maxSeconds) {
			return fmt.Errorf("a timeout_sec of %v is not between 0 and %d", timeout, maxSeconds)
		}
	}
	for _, user := range []any{c.Agent.User, c.Verifier.User} {
		switch user.(type) {
		case nil, string, int64:
		default:
			return errors.New("a user must be a name or a number")
		}
	}
	for _, variables := range []map[string]string{e.Env, c.Verifier.Env, c.Solution.Env} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if !variableName.MatchString(name) {
				return fmt.Errorf("%.60q in an env table is not a variable's name", name)
			}
		}
	}
	switch {
	case e.MemoryMB < 0 || e.MemoryMB > maxMemoryMB:
		return fmt.Errorf("environment.memory_mb is not between 0 and %d", maxMemoryMB)
	case e.Workdir != "" && !path.IsAbs(e.Workdir):
		return fmt.Errorf("environment.workdir %.200q must be an absolute path", e.Workdir)
	}
	return nil
}

// agentNetwork is the network that the task asks for its agent, which it does not get.
func (c *config) agentNetwork() string {
	legacy := "public"
	if allowed := c.Environment.AllowInternet; allowed != nil && !*allowed {
		legacy = "no-network"
	}
	return cmp.Or(c.Agent.Network, c.Environment.Network, legacy)
}

func userName(user any) string {
	if user == nil {
		return ""
	}
	return fmt.Sprint(user)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

var hostVariable = regexp.MustCompile(`^\$\{([^}:]+)(:-(.*))?\}$`)

// expand resolves values of the form ${NAME} and ${NAME:-default}. A task sees only the host's
// variables that the user has allowed, since any other might be a key.
func expand(variables map[string]string, allowed []string) ([]string, error) {
	variables = maps.Clone(variables)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		match := hostVariable.FindStringSubmatch(variables[name])
		if match == nil {
			continue
		}
		value, set := os.LookupEnv(match[1])
		switch {
		case set && slices.Contains(allowed, match[1]):
			variables[name] = value
		case match[2] != "":
			variables[name] = match[3]
		default:
			return nil, input.Errorf("task.toml asks for the host's variable %.60q; to hand it over, set it and list it in the option host_env", match[1])
		}
	}
	return folder.Assignments(variables), nil
}
