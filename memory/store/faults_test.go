package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testpostgres"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("want an error that says %q, got %v", words, err)
	}
}

// testdata/format-1.db is a store as the first release to have one wrote it. It is never regenerated.
func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	source := newFile(t)
	check(os.WriteFile(source, must(os.ReadFile("testdata/format-1.db")), 0o600))
	s := open(t, source, Options{Compare: 0.5, Embedder: &synonyms{}, EmbedderName: "synonyms"})
	wantLessons(t, s, "superseded 1 Refund to the card.", "active 20 "+refunds, "erased 0 ")
	r := must(s.Report(ctx, ""))
	if r.Arms[ArmMemory].Conversations+r.Arms[ArmNoMemory].Conversations != 22 || r.Verdict != "better" || r.Queued != 1 || len(must(s.Looks(ctx, "", false))) < 20 {
		t.Errorf("the report is %+v", r)
	}
	c, e, err := s.Episode(ctx, "", "ticket-3")
	if err != nil || c.Subject != "u3" || e.Turns[2].Name != "look_up" || e.Analysis.Title != "About refund" || must(s.Begin(ctx, Start{Subject: "u3"})).Arm != c.Arm {
		t.Errorf("%+v, %+v, %v", c, e, err)
	}
	if _, err := s.Find(ctx, "", "erased"); !errors.Is(err, ErrErased) || len(must(s.Search(ctx, "", "reimbursement", 1))) != 1 {
		t.Errorf("the erasure or the vectors are lost: %v", err)
	}
	check(s.Learn(ctx, &learner{}))
	wantLessons(t, s, "superseded 1 Refund to the card.", "active 21 "+refunds, "erased 0 ")
}

func TestANewerStoreIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		run(open(t, source, Options{}), `INSERT INTO agentrt_format (version_id, is_applied) VALUES ($1, true)`, db.Format+1)
		_, err := Open(ctx, source, Options{})
		if wantError(t, err, "upgrade agentrt"); !input.Is(err) {
			t.Error("it does not blame the input")
		}
	})
}

func TestProcessesMayCreateAStoreAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		var wg sync.WaitGroup
		ids := make([]string, 4)
		for i := range ids {
			wg.Go(func() { ids[i] = must(open(t, source, Options{}).Begin(ctx, Start{Key: "one", Subject: "ann"})).ID })
		}
		if wg.Wait(); strings.Join(ids, "") != strings.Repeat(ids[0], len(ids)) {
			t.Errorf("the ids are %v", ids)
		}
	})
}

func TestAFileThatIsNoSoundStoreIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	whole := must(os.ReadFile("testdata/format-1.db"))
	foreign := newFile(t)
	s := must(Open(ctx, foreign, Options{}))
	run(s, `DROP TABLE agentrt_format`)
	check(s.Close())
	for words, content := range map[string]string{
		"it is not a store":          strings.Repeat("id,success\n", 100),
		"damaged":                    string(whole[:len(whole)/2]),
		"it is damaged":              string(whole[:8192]) + strings.Repeat("\xff", len(whole)-8192),
		"another program's database": string(must(os.ReadFile(foreign))),
	} {
		source := newFile(t)
		check(os.WriteFile(source, []byte(content), 0o600))
		_, err := Open(ctx, source, Options{})
		if wantError(t, err, words); string(must(os.ReadFile(source))) != content {
			t.Errorf("%s: the file was changed", words)
		}
	}
}

func TestAFullDiskLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	s := open(t, newFile(t), Options{})
	first, second := play(s, Start{Goal: "refund"}, true, refunds), must(s.Begin(ctx, Start{}))
	run(s, `PRAGMA max_page_count = 1`) // SQLite then acts as if the disk had no more room
	long := []agent.Message{agent.User(strings.Repeat("long ", 50_000))}
	wantError(t, s.Finish(ctx, second.ID, long), "disk is full")
	if c := must(s.Find(ctx, "", second.ID)); c.Finished || c.Messages != 0 || !must(s.Find(ctx, "", first.ID)).Finished {
		t.Errorf("half of it was saved: %+v", c)
	}
	run(s, `PRAGMA max_page_count = 100000`)
	check(errors.Join(s.Finish(ctx, second.ID, long), s.Learn(ctx, &learner{})))
	wantLessons(t, s, "active 1 "+refunds)
}

func TestALockedStoreHonoursTheDeadlineAndStillGivesTheArm(t *testing.T) {
	onBoth(t, func(t *testing.T, source string) {
		holder, s := open(t, source, Options{}), open(t, source, Options{Compare: 0.5})
		start := Start{Subject: "ann", Key: "call"}
		var hurried Conversation
		check(holder.db.Write(ctx, db.Writing{Tenant: "default"}, func(*db.Tx) (err error) {
			brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
			defer cancel()
			if hurried, err = s.Begin(brief, start); !errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("want the deadline, got %w", err)
			}
			return nil
		}))
		start.Degraded = true
		if late := must(s.Begin(ctx, start)); late.ID != hurried.ID || late.Arm != hurried.Arm {
			t.Errorf("it was %+v, and then %+v", hurried, late)
		}
	})
}

// A cable carries connections to the test's server, and can be pulled.
type cable struct {
	mu     sync.Mutex
	pulled bool
	open   []net.Conn
}

func (c *cable) carry(listener net.Listener, server string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		c.mu.Lock()
		if c.pulled {
			near.Close()
		} else {
			far := must(net.Dial("tcp", server))
			c.open = append(c.open, near, far)
			go func() { _, _ = io.Copy(near, far); near.Close() }()
			go func() { _, _ = io.Copy(far, near); far.Close() }()
		}
		c.mu.Unlock()
	}
}

func (c *cable) pull(pulled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.open {
		conn.Close()
	}
	c.pulled, c.open = pulled, nil
}

func TestALostConnectionLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	address, listener, c := must(url.Parse(testpostgres.Schema(t))), must(net.Listen("tcp", "127.0.0.1:0")), &cable{}
	defer listener.Close()
	go c.carry(listener, address.Host)
	address.Host = listener.Addr().String()
	if _, has := address.User.Password(); !has {
		address.User = url.UserPassword(address.User.Username(), "hunter2")
	}
	s := open(t, address.String(), Options{})
	play(s, Start{Goal: "refund"}, true, refunds)
	waiting := must(s.Begin(ctx, Start{}))
	c.pull(true)
	_, errOpen := Open(ctx, address.String(), Options{})
	for _, err := range []error{s.Finish(ctx, waiting.ID, teaching("refund")), s.Outcome(ctx, waiting.ID, true), errOpen} {
		if wantError(t, err, "the connection to the server failed"); strings.Contains(err.Error()+s.String(), "hunter2") {
			t.Error("the password is shown")
		}
	}
	c.pull(false)
	model := &learner{before: func(string, string) error { c.pull(false); return nil }} // the reply is paid for, and must be kept
	check(errors.Join(s.Outcome(ctx, waiting.ID, true), s.Learn(ctx, model)))
	if wantLessons(t, s, "active 1 "+refunds); model.count("compile") != 1 {
		t.Errorf("it paid for %v", model.calls)
	}
}
