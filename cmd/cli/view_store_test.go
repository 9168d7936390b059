package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/memory/store"
)

func TestViewFollowsAStoreAndShowsOnlyTheTenantAskedFor(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, empty := filepath.Join(dir, "team.db"), filepath.Join(dir, "empty.db")
	s, err := store.Open(t.Context(), source, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	begin := func(tenant, goal string) error {
		_, err := s.Begin(t.Context(), store.Start{Tenant: tenant, Goal: goal})
		return err
	}
	if err := errors.Join(begin("default", "Ship it."), begin("acme", "Refund it."), begin("globex", "Track it."), os.WriteFile(empty, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	saying(t, 2, "view --tenant acm "+source, `did you mean "acme"`)
	// A variable that is unset must not open every tenant.
	var stderr strings.Builder
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if status := (Program{Stdout: io.Discard, Stderr: &stderr}).Run(brief, []string{"view", "--port", "0", "--tenant", "", source}); status != 2 || !strings.Contains(stderr.String(), "--tenant is empty") {
		t.Errorf("an empty --tenant gives status %d: %s", status, &stderr)
	}
	saying(t, 2, "view "+empty, "holds no store")
	if info, err := os.Stat(empty); err != nil || info.Size() > 0 {
		t.Errorf("viewing an empty file changed it: %v", err)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	go func() {
		defer stdout.Close()
		Program{Stdout: stdout, Stderr: io.Discard}.Run(ctx, []string{"view", "--port", "0", "--tenant", "acme", source})
	}()
	defer func() { interrupt(); _, _ = io.Copy(io.Discard, printed) }()
	address, _ := bufio.NewReader(printed).ReadString('\n')
	if err := begin("acme", "Exchange it."); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"": "Does the memory help?", "store/1/conversations?tenant=acme": "Exchange it.", "store/1/conversations?tenant=globex": "shows no tenant",
	} {
		response, err := http.Get(strings.TrimSpace(address) + path)
		if err != nil {
			t.Fatal(err)
		}
		page, _ := io.ReadAll(response.Body)
		if response.Body.Close(); !strings.Contains(string(page), want) {
			t.Errorf("/%s lacks %q:\n%s", path, want, page)
		}
	}
}
