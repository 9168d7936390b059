package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/viewer"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/store"
)

func (a *app) viewCommand() *cli.Command {
	return &cli.Command{
		Name:        "view",
		Usage:       "browse runs, memories and stores, with transcripts side by side",
		ArgsUsage:   "[DIR|STORE ...]",
		Description: "Serves runs/ by default, to this machine only, until you press Ctrl-C. A run may still be going, and a store learning.\n\nExample:\n  agentrt view runs team.db",
		Flags: []cli.Flag{
			&cli.UintFlag{Name: "port", Value: 7437, Usage: "listen on this port; 0 takes any free one", DefaultText: "7437, or a free one"},
			text("tenant", "of a store, show only this `TENANT` (default: each one, on pages of its own)"),
		},
		Action: a.view,
	}
}

func (a *app) view(c *cli.Context) error {
	// Files are told apart before any is opened, since looking into one would drop SQLite's locks on it.
	var dirs, sources []string
	for _, arg := range runFolders(c) {
		if !isStore(arg) {
			dirs = append(dirs, arg)
		} else if !slices.Contains(sources, arg) {
			sources = append(sources, arg)
		}
	}
	if err := checkNoStoreFlags(c); err != nil && sources == nil {
		return err
	} else if c.IsSet("tenant") && c.String("tenant") == "" { // as from a variable that is unset
		return input.Errorf("--tenant is empty; name one, or leave the flag out to show every tenant")
	}
	for _, dir := range dirs {
		_, links, _ := results.Search(dir) // the viewer reports a failure
		a.warnSkipped(links)
	}
	var stores []viewer.Store
	for _, source := range sources {
		s, err := store.Open(c.Context, source, store.Options{ReadOnly: true, Log: a.storeLog()})
		if err != nil {
			return err
		}
		defer s.Close()
		if c.IsSet("tenant") {
			if err := useTenant(c, s, func(*store.Store, string) error { return nil }); err != nil {
				return err
			}
		}
		stores = append(stores, viewer.Store{Store: s, Tenant: c.String("tenant")})
	}
	handler, err := viewer.New(dirs, stores...)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", c.Uint("port")))
	if err != nil && !c.IsSet("port") {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return input.Errorf("%w; choose another --port, or 0 for any free one", err)
	}
	defer listener.Close()
	if err := a.printf("http://%s/\n", listener.Addr()); err != nil {
		return err
	}
	a.log.say("Open that address in a browser. Ctrl-C stops the viewer.")
	if stores != nil {
		a.log.say("warning: the viewer has no login, so other users of this machine can read every subject's words while it runs")
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	defer context.AfterFunc(c.Context, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
