// The sandbox alone: run commands with no network, and move files in and out.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"
	"time"

	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	backend := docker.New(docker.Config{Image: os.Getenv("AGENTRT_IMAGE")}) // or bwrap.New(), on Linux
	shell := sandbox.NewShell(backend, sandbox.Spec{})
	defer shell.Close()

	// Any fs.FS will do, such as os.DirFS("my-project").
	if err := shell.Put(ctx, "/work", fstest.MapFS{"fruit.txt": {Data: []byte("pear\napple\n")}}); err != nil {
		return err
	}
	for _, script := range []string{"sort fruit.txt | tee sorted.txt", "touch /etc/passwd", "sleep 600"} {
		// A command that fails or runs too long is a result. An error means that the sandbox failed.
		result, err := shell.Run(ctx, sandbox.Command{Script: script, Timeout: 3 * time.Second})
		if err != nil {
			return err
		}
		fmt.Printf("%s: status %d, timed out %v, output %q\n", script, result.Status, result.TimedOut, result.Stdout)
	}
	sorted, err := shell.ReadFile(ctx, "/work/sorted.txt", 1<<20)
	fmt.Printf("sorted.txt: %q\n", sorted)
	return err
}
