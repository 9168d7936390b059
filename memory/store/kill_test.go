package store

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

func TestMain(m *testing.M) {
	if source := os.Getenv("AGENTRT_TEST_SERVE"); source != "" {
		serveUntilKilled(source, os.Args[1])
	}
	m.Run()
}

const killedWorkers = 3

var caseName = regexp.MustCompile(`case-[a-z0-9-]+`)

// watched returns a learner that tells of each request, and of whether its job had already saved the reply.
func watched(s *Store, process string, tell func(line string)) agent.Model {
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		name := caseName.FindString(req.Messages[1].Text)
		var saved []string
		check(s.db.Read(ctx, func(tx *db.Tx) error {
			saved = db.Column[string](tx.Query(`SELECT r.body FROM replies r, jobs j, conversations c
				WHERE r.job = j.id AND j.conversation = c.seq AND c.id = $1`, s.idOf("default", name)))
			return nil
		}))
		request := fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, req.Messages)))
		tell(fmt.Sprintln("call", name, request, process, strings.Contains(strings.Join(saved, ""), request)))
		time.Sleep(rand.N(20 * time.Millisecond))
		reply, err := new(learner).Complete(ctx, req)
		reply.Model = request
		return reply, err
	})
}

// spelt writes a number in letters, as a name with many digits would pass for an identifier.
func spelt(n int) string {
	return strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(n))
}

// serveUntilKilled prints a line for each thing that the store has acknowledged, and for each call.
func serveUntilKilled(source, process string) {
	s := must(Open(ctx, source, Options{Workers: killedWorkers, Compare: 0.2, Log: slog.New(slog.DiscardHandler)}))
	s.opts.Model = watched(s, process, func(line string) { fmt.Print(line) })
	s.startLearning()
	for g := range 20 {
		go func() {
			for i := 0; ; i++ {
				time.Sleep(rand.N(2 * time.Second))
				name := "case-" + process + "-" + spelt(g) + "-" + spelt(i)
				c := must(s.Begin(ctx, Start{Subject: "for-" + name, Key: name, Goal: name}))
				check(s.Finish(ctx, c.ID, teaching(name, "Mind "+name+".", refunds)))
				fmt.Println("finished", name)
				check(s.Outcome(ctx, c.ID, true))
				fmt.Println("outcome", name)
				if rand.N(40) == 0 {
					fmt.Println("erasing", name)
					must(s.Erase(ctx, "", "for-"+name))
					fmt.Println("erased", name)
				}
			}
		}()
	}
	// The test holds the other end, so this process ends with it.
	_, _ = os.Stdin.Read(make([]byte, 1))
	os.Exit(1)
}

func TestKillsLoseNothingAcknowledged(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		kills := testenv.Soak(3, 100)
		var mu sync.Mutex
		said := map[string][][]string{}
		hear := func(line string) {
			mu.Lock()
			defer mu.Unlock()
			fields := strings.Fields(line)
			said[fields[0]] = append(said[fields[0]], fields[1:])
		}
		var wg sync.WaitGroup
		for slot := range 3 {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(7, uint64(slot)))
				for n := slot; n < kills; n += 3 {
					cmd := exec.Command(os.Args[0], spelt(n))
					var problems strings.Builder
					cmd.Env, cmd.Stderr = append(os.Environ(), "AGENTRT_TEST_SERVE="+source), &problems
					must(cmd.StdinPipe())
					lines := bufio.NewScanner(must(cmd.StdoutPipe()))
					check(cmd.Start())
					for left := 20 + random.IntN(100); lines.Scan(); left-- {
						if left == 0 {
							check(cmd.Process.Kill())
						}
						hear(lines.Text())
					}
					if _ = cmd.Wait(); cmd.ProcessState.Exited() {
						t.Errorf("a process ended by itself: %.2000s", &problems)
					}
				}
			})
		}
		wg.Wait()

		s := open(t, source, Options{Idle: -1})
		run(s, `UPDATE jobs SET lease = 0`) // in place of waiting for the dead to lapse
		check(s.Learn(ctx, watched(s, "the-last", hear)))
		has := func(kind, name string) bool {
			for _, fields := range said[kind] {
				if fields[0] == name {
					return true
				}
			}
			return false
		}
		lessons, learnt := strings.Join(summary(s), "\n")+"\n", 0
		for _, fields := range said["finished"] {
			name := fields[0]
			c, err := s.Find(ctx, "", name)
			switch copies := strings.Count(lessons, "active 1 Mind "+name+".\n"); {
			case errors.Is(err, ErrErased) && has("erasing", name) && copies == 0:
			case err != nil || has("erased", name) || !c.Finished || c.Messages != 5:
				t.Errorf("%s is %+v, %v", name, c, err)
			case has("outcome", name) && c.Reported == nil, c.Reported != nil && copies != 1:
				t.Errorf("%s has the outcome %v, and was learnt %d times", name, c.Reported, copies)
			}
		}
		for _, c := range must(s.Conversations(ctx, "", Filter{Outcome: "success"}, Page{Limit: 1 << 20})) {
			if learnt++; c.Episode == "" {
				t.Errorf("%s was never learnt", c.Goal)
			}
		}
		support := 0
		for _, l := range must(s.Lessons(ctx, "", StateActive, Page{Limit: 1 << 20})) {
			if l.Text == refunds {
				support += l.Support
			}
		}
		if support != learnt || learnt == 0 {
			t.Errorf("the common lesson rests on %d of %d conversations", support, learnt)
		}

		// A call is paid again only if no reply was saved, and each kill catches at most one for each worker.
		caller, inFlight, again := map[string]string{}, map[string]int{}, 0
		for _, call := range said["call"] {
			name, request, process, saved := call[0], call[1], call[2], call[3]
			if earlier := caller[request]; saved == "true" {
				t.Errorf("%s paid again for a reply that it had", name)
			} else if earlier != "" && earlier != process {
				inFlight[earlier]++
				again++
			}
			caller[request] = process
		}
		for process, n := range inFlight {
			if n > killedWorkers {
				t.Errorf("%d calls of %s were paid again", n, process)
			}
		}
		t.Logf("%d kills: %d conversations and %d erasures acknowledged, %d calls, %d of them made again", kills, len(said["finished"]), len(said["erased"]), len(said["call"]), again)
	})
}
