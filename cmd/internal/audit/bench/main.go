// Command audit draws the curve of episodes against findings, for the real audit and for leaving out
// one lesson at a time. It is a seeded simulation: no model plays, and the figures never vary.
//
// # Method and results
//
// "go run ./cmd/internal/audit/bench" runs the real audit on made-up outcomes. There are 65 lessons and 60
// tasks, which pass 50% to 90% of the time. Three lessons each cost 30 points on a random third of the tasks.
// Each row is 300 seeded memories.
//
//	Procedure      Episodes  Harmful lessons found  Share of all accusations that were false
//	audit          400       11%                    16%
//	               800       41%                    9%
//	               1,200     70%                    8%
//	               1,600     85%                    6%
//	               2,000     94%                    7%
//	leave one out  1,971     4%                     47%
//	               7,957     20%                    20%
//	               15,987    50%                    11%
//	               23,944    80%                    8%
//	               31,974    90%                    10%
//
// Finding 80% takes about 1,500 episodes against 24,500: a seventeenth. Leaving one out is given a shared
// control of the best size, the true variance and the same rule for verdicts, but does not adapt. The last
// column pools all audits, so it exceeds --fdr, which also averages in the audits that accuse nothing. An
// accusation from a very small audit deserves the least trust.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"text/tabwriter"

	"github.com/agentrt-go/agentrt/cmd/internal/audit/simulation"
)

const (
	targetPower = 0.8
	targetRatio = 10
)

var (
	worlds  = flag.Int("worlds", 300, "simulated memories for each point")
	harmful = flag.Int("harmful", 3, "lessons that cost 30 points on a third of the tasks")
	helpful = flag.Int("helpful", 0, "lessons that gain 10 points on a third of the tasks")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SIMULATED\tEPISODES\tHARMFUL LESSONS FOUND\tFALSE ACCUSATIONS\tPER AUDIT")
	// curve returns the episodes at which the target is reached, between the two nearest points.
	curve := func(name string, p simulation.Procedure, sizes ...int) (needed float64) {
		var before, had float64
		for _, size := range sizes {
			s, err := simulation.Run(p, *worlds, *harmful, *helpful, size)
			if err != nil {
				log.Fatal(err)
			}
			took := float64(s.Episodes) / float64(s.Worlds)
			fmt.Fprintf(w, "%s\t%.0f\t%.1f%%\t%.1f%%\t%.2f\n", name, took, 100*s.Power(), 100*s.FalseShare(), float64(s.False)/float64(s.Worlds))
			if needed == 0 && s.Power() >= targetPower {
				needed = before + (took-before)*(targetPower-had)/(s.Power()-had)
			}
			before, had = took, s.Power()
		}
		return needed
	}
	ours := curve("audit", simulation.Audit, 400, 800, 1200, 1600, 2000)
	theirs := curve("leave one out", simulation.LeaveOneOut, 2000, 8000, 16000, 20000, 24000, 28000, 32000)
	if err := w.Flush(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("To find %.0f%%: %.0f episodes against %.0f, which is %.1f times fewer (target %d; 0 is not reached).\n", 100*targetPower, ours, theirs, theirs/max(ours, 1), targetRatio)
}
