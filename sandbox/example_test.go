package sandbox_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
)

func Example() {
	shell := sandbox.NewShell(bwrap.New(), sandbox.Spec{})
	defer shell.Close()
	shell.Seed("/work", fstest.MapFS{"names.txt": {Data: []byte("b\na\n")}})

	result, err := shell.Run(context.Background(), sandbox.Command{Script: "sort names.txt", Timeout: 5 * time.Second})
	if err != nil {
		log.Print(err) // the sandbox failed, not the command
		return
	}
	fmt.Print(result.Stdout)
}
