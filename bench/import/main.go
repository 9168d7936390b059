// Command import measures the memory that `agentrt memory import --dry-run` takes to read and mask 1 GB of
// Claude Code sessions, and 3 MB of lines that hold nothing. Nearly all of the sessions' text is tool output,
// which an import keeps, and half of it is in one file. Run it from the repository's root.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const target = 300 // MB

var megabytes = flag.Int("mb", 1000, "the size of the sessions")

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "agentrt-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program, sessions, empty := filepath.Join(dir, "agentrt"), filepath.Join(dir, "sessions"), filepath.Join(dir, "empty.jsonl")
	if out, err := exec.Command("go", "build", "-o", program, "./cmd/agentrt").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	err = errors.Join(os.Mkdir(sessions, 0o755), os.WriteFile(empty, []byte(strings.Repeat("{}\n", 1e6)), 0o644), writeSession(sessions, 0, *megabytes*1e6/2))
	for i := 1; i <= *megabytes/4 && err == nil; i++ {
		err = writeSession(sessions, i, 2e6)
	}
	if err != nil {
		return err
	}
	for _, c := range []struct {
		name, path string
		status     int
	}{{fmt.Sprint(*megabytes, " MB of sessions"), sessions, 0}, {"3 MB of {} lines", empty, 2}} {
		cmd, start := exec.Command(program, "memory", "import", "--dry-run", "--out", filepath.Join(dir, "memory"), c.path), time.Now()
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.status {
			return fmt.Errorf("%s: %w: %.1000s", c.name, err, out)
		}
		peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6
		if runtime.GOOS == "linux" { // which counts in KiB
			peak *= 1024
		}
		cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		fmt.Printf("%s: %.0f MB at most (target: under %d), %.1f s, %.1f s of CPU\n  %.200s\n", c.name, peak, target, time.Since(start).Seconds(), cpu.Seconds(), out)
	}
	return nil
}

// writeSession writes tasks of 20 calls, each with about 4 kB of output, until the file has size bytes.
func writeSession(dir string, number, size int) error {
	file, err := os.Create(filepath.Join(dir, fmt.Sprint(number, ".jsonl")))
	if err != nil {
		return err
	}
	w, random, lines := bufio.NewWriter(file), rand.New(rand.NewPCG(1, uint64(number))), 0
	line := func(role, content string) {
		lines++
		n, _ := fmt.Fprintf(w, `{"type":%q,"sessionId":"s%d","uuid":"%036d","message":{"role":%[1]q,"content":%[4]s}}`+"\n", role, number, lines, content) // Flush reports a failure
		size -= n
	}
	words := strings.Fields("func return error value file line test build the of if else range index name order total")
	for size > 0 {
		line("user", fmt.Sprintf(`"Fix the bug in module %d of project %d."`, lines, number))
		for range 20 {
			var output strings.Builder
			for output.Len() < 4000 {
				output.WriteString(words[random.IntN(len(words))] + " ")
			}
			line("assistant", fmt.Sprintf(`[{"type":"tool_use","id":"c%d","name":"Read","input":{"file_path":"src/%[1]d.go"}}]`, lines))
			line("user", fmt.Sprintf(`[{"type":"tool_result","tool_use_id":"c%d","content":%q}]`, lines-1, output.String()))
		}
		line("assistant", `"It is fixed."`)
	}
	return errors.Join(w.Flush(), file.Close())
}
