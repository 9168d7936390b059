package docker

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/connhelper"
	contexts "github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/docker/docker/client"

	"github.com/agentrt-go/agentrt/internal/input"
)

// configDir is config.Dir, which would remember its first answer for the whole process.
func configDir() string {
	home, _ := os.UserHomeDir() // with no home there is no configuration to find
	return cmp.Or(os.Getenv(config.EnvOverrideConfigDir), filepath.Join(home, ".docker"))
}

// loadConfig treats a broken file as the docker command does: as empty.
func loadConfig() *configfile.ConfigFile {
	file, err := config.Load(configDir())
	if err != nil {
		return configfile.New("")
	}
	return file
}

// findEngine looks where the docker command does: DOCKER_HOST, DOCKER_CONTEXT, the current context,
// then the default socket. If that is absent it tries the rootless engine's.
func findEngine() (*engine, error) {
	host := os.Getenv(client.EnvOverrideHost)
	var options []client.Opt
	var err error
	if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), loadConfig().CurrentContext, "default"); host == "" && name != "default" {
		if host, options, err = fromContext(name); err != nil {
			return nil, input.Errorf("cannot use the Docker context %q: %w; choose one from `docker context ls`", name, err)
		}
	} else {
		host = cmp.Or(host, defaultHost(client.DefaultDockerHost))
		options, err = fromHost(host)
	}
	var api *client.Client
	if err == nil {
		api, err = client.NewClientWithOpts(append(options, client.WithVersionFromEnv(), client.WithAPIVersionNegotiation())...)
	}
	if err != nil {
		return nil, input.Errorf("cannot use the Docker endpoint %s: %w; DOCKER_HOST looks like unix:///var/run/docker.sock", host, err)
	}
	return &engine{Client: api, endpoint: host}, nil
}

func defaultHost(system string) string {
	if _, err := os.Stat(strings.TrimPrefix(system, "unix://")); err != nil {
		rootless := filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "docker.sock")
		if _, err := os.Stat(rootless); err == nil && filepath.IsAbs(rootless) {
			return "unix://" + rootless
		}
	}
	return system
}

func fromHost(host string) ([]client.Opt, error) {
	if !strings.Contains(host, "://") {
		host = "tcp://" + host
	}
	ssh, err := connhelper.GetConnectionHelper(host)
	if err != nil {
		return nil, err
	} else if ssh != nil {
		return []client.Opt{client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer)}, nil
	}
	if os.Getenv(client.EnvTLSVerify) == "" || !strings.HasPrefix(host, "tcp://") {
		return []client.Opt{client.WithHost(host)}, nil
	}
	certs := cmp.Or(os.Getenv(client.EnvOverrideCertPath), configDir())
	return []client.Opt{client.WithHost(host), client.WithTLSClientConfig(
		filepath.Join(certs, "ca.pem"), filepath.Join(certs, "cert.pem"), filepath.Join(certs, "key.pem"))}, nil
}

func fromContext(name string) (host string, options []client.Opt, err error) {
	all := store.New(filepath.Join(configDir(), "contexts"), store.NewConfig(
		func() any { return &map[string]any{} },
		store.EndpointTypeGetter(contexts.DockerEndpoint, func() any { return &contexts.EndpointMeta{} })))
	metadata, err := all.GetMetadata(name)
	if err != nil {
		return "", nil, err
	}
	meta, err := contexts.EndpointFromContext(metadata)
	if err != nil {
		return "", nil, err
	}
	endpoint, err := contexts.WithTLSData(all, name, meta)
	if err != nil {
		return "", nil, err
	}
	options, err = endpoint.ClientOpts()
	return meta.Host, options, err
}
