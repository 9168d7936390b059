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
)

func (a *app) viewCommand() *cli.Command {
	return &cli.Command{
		Name:        "view",
		Usage:       "browse runs and memories, with transcripts side by side",
		ArgsUsage:   "[DIR|STORE ...]",
		Description: "Serves runs/ by default, to this machine only, until you press Ctrl-C. A run may still be going.\n\nExample:\n  agentrt view runs",
		Flags: []cli.Flag{
			&cli.UintFlag{Name: "port", Value: 7437, Usage: "listen on this port; 0 takes any free one", DefaultText: "7437, or a free one"},
			tenantFlag(),
		},
		Action: a.view,
	}
}

func (a *app) view(c *cli.Context) error {
	dirs := runFolders(c)
	if err := checkNoStoreFlags(c); err != nil && !slices.ContainsFunc(dirs, isStore) {
		return err
	}
	for i, source := range dirs {
		if !isStore(source) {
			_, links, _ := results.Search(source) // the viewer reports a failure
			a.warnSkipped(links)
			continue
		}
		m, remove, err := a.temporarySnapshot(c, source, true)
		if err != nil {
			return err
		}
		defer remove()
		a.log.say("showing the store as it is now; `agentrt analyze` has its report")
		dirs[i] = m.Dir
	}
	handler, err := viewer.New(dirs)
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
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	defer context.AfterFunc(c.Context, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
