package envs

import (
	"context"
	"encoding/json"
	"io"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A Kind is an env as a command offers it: something that can be named, listed and installed
// before it is loaded.
type Kind struct {
	// Info is what is known with nothing installed. Its Name selects the Kind.
	Info    Info
	Aliases []string
	Summary string // one line
	// Argument, if any, says what follows the name and a colon, as in harbor:DIR.
	Argument string
	// Unverified, if any, says what has not been checked against upstream.
	Unverified string
	// Licence, if any, is a warning to show wherever a user exports text derived from the env.
	Licence string

	// Load finds and checks the env's data, quickly and with no model call. Its error names the
	// fix, such as the command that installs the env. An Env that is an io.Closer is closed after use.
	Load func(ctx context.Context, source Source, backend sandbox.Backend) (Env, error)
	// Install fetches what Load needs into the user's cache. It is nil if there is nothing to fetch.
	Install func(ctx context.Context, install Install) error
}

// A Source says which env to load. It is plain data, so that a worker can load the same one.
type Source struct {
	Name     string `json:"name"`
	Argument string `json:"argument,omitempty"`
	// Data is a folder in upstream's layout; empty means the user's cache.
	Data string `json:"data,omitempty"`
	// Options is a JSON object of the env's own settings.
	Options json.RawMessage `json:"options,omitempty"`
}

// Install holds the settings of one installation.
type Install struct {
	Backend sandbox.Backend
	// From lists local files to use in place of downloads.
	From []string
	// BaseImage replaces the public image that the env's own is built on.
	BaseImage string
	Progress  io.Writer
}

// KindOf returns the Kind of an env that needs no loading, and so refuses data and options.
func KindOf(env Env) Kind {
	info := env.Info()
	return Kind{Info: info, Load: func(_ context.Context, source Source, _ sandbox.Backend) (Env, error) {
		if source.Data != "" {
			return nil, input.Errorf("the env %s reads no data folder; leave out --data", info.Name)
		}
		if err := input.Settings(source.Options, &struct{}{}); err != nil {
			return nil, input.Errorf("options of the env %s: %w", info.Name, err)
		}
		return env, nil
	}}
}
