// Package testbox gives tests a real sandbox back end. A test that finds none is skipped, or fails
// in the full suite.
package testbox

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

// Each back end is checked once for a whole test binary.
var (
	findBwrap = sync.OnceValues(func() (*bwrap.Backend, error) {
		backend := bwrap.New()
		_, err := backend.Check(context.Background(), sandbox.Spec{})
		return backend, err
	})
	findDocker = sync.OnceValues(func() (*docker.Backend, error) {
		backend := docker.New(docker.Config{})
		if err := backend.Ping(context.Background()); err != nil {
			return nil, err
		}
		if err := exec.Command("docker", "image", "inspect", backend.Image()).Run(); err != nil {
			return nil, fmt.Errorf("tests pull nothing: run `docker pull %s` first (%w)", backend.Image(), err)
		}
		_, err := backend.Check(context.Background(), sandbox.Spec{})
		return backend, err
	})
)

// Any returns bubblewrap, which starts faster, or else Docker.
func Any(t testing.TB) sandbox.Backend {
	t.Helper()
	first, noBwrap := findBwrap()
	if noBwrap == nil {
		return first
	}
	second, noDocker := findDocker()
	if noDocker != nil {
		testenv.Missing(t, noBwrap.Error()+"\n"+noDocker.Error())
	}
	return second
}

// Bwrap returns the bubblewrap back end.
func Bwrap(t testing.TB) *bwrap.Backend {
	t.Helper()
	backend, err := findBwrap()
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	return backend
}

// Docker returns the Docker back end, if the engine already has its image.
func Docker(t testing.TB) *docker.Backend {
	t.Helper()
	backend, err := findDocker()
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	return backend
}
