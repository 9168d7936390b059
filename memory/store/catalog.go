package store

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/memory/store/internal/index"
)

// A catalog is this process's copy of a tenant's lessons, indexed for search. It follows the database
// by reading the lessons whose revision is newer than its own.
type catalog struct {
	tenant  string
	used    time.Time     // guarded by the Store's mutex
	loading chan struct{} // held by the one goroutine that reads changes

	mu      sync.RWMutex
	upTo    counters // it has at least the changes that these count
	loaded  int64    // the newest revision that it has
	index   index.Index
	lessons map[int]listed
}

type listed struct {
	wording
	// live says that it is active or retired, so that a new lesson may repeat or contradict it.
	live, active bool
	evidence     int
}

// counters are the part of a tenant's row that changes with its lessons.
type counters struct {
	revision, erasures         int64
	lessons, episodes, harmful int
}

func countersOf(tx *db.Tx, tenant string) (c counters) {
	tx.Query(`SELECT revision, erasures, lessons, episodes, harmful FROM tenants WHERE name = $1`, tenant).
		Scan(&c.revision, &c.erasures, &c.lessons, &c.episodes, &c.harmful)
	return c
}

// catalog returns a tenant's catalog, with every change that was committed before the call.
func (s *Store) catalog(ctx context.Context, tenant string) (*catalog, error) {
	s.mu.Lock()
	c := s.catalogs[tenant]
	if c == nil {
		if len(s.catalogs)%256 == 255 {
			maps.DeleteFunc(s.catalogs, func(_ string, c *catalog) bool { return time.Since(c.used) > time.Hour })
		}
		c = &catalog{tenant: tenant, loading: make(chan struct{}, 1), lessons: map[int]listed{}}
		s.catalogs[tenant] = c
	}
	c.used = time.Now()
	s.mu.Unlock()
	return c, s.refresh(ctx, c)
}

func (s *Store) refresh(ctx context.Context, c *catalog) error {
	var latest counters
	err := s.db.Read(ctx, func(tx *db.Tx) error { latest = countersOf(tx, c.tenant); return nil })
	if err != nil || c.counters().revision >= latest.revision {
		return err
	}
	select {
	case c.loading <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// Loading goes on if the caller gives up, or hurried callers would never get a large catalog.
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.loading }()
		done <- s.load(c, latest)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Store) load(c *catalog, latest counters) error {
	const batch = 2000
	for c.counters().revision < latest.revision {
		var entries []index.Entry
		var lessons []listed
		revision := c.loaded
		err := s.db.Read(s.background, func(tx *db.Tx) error {
			var e index.Entry
			var l listed
			var state string
			var withheld bool
			var vector []byte
			tx.Query(`SELECT l.number, l.revision, l.state, l.withheld, l.evidence, l.wording, v.vector FROM lessons l
				LEFT JOIN vectors v ON v.tenant = l.tenant AND v.lesson = l.number AND v.embedder = $3
				WHERE l.tenant = $1 AND l.revision > $2 ORDER BY l.revision LIMIT $4`, c.tenant, revision, s.opts.EmbedderName, batch).Each(func() {
				l.live, l.active = !withheld && (state == StateActive || state == StateRetired), !withheld && state == StateActive
				if e.Text, e.Vector, e.Active, e.Evidence = "", nil, l.active, l.evidence; l.live {
					e.Text, e.Vector = l.searchable(), vector
				}
				entries, lessons = append(entries, e), append(lessons, l)
			}, &e.Number, &revision, &state, &withheld, &l.evidence, db.JSON(&l.wording), &vector)
			return nil
		})
		if err != nil {
			return err
		}
		c.mu.Lock()
		c.index.Put(entries...)
		for i, e := range entries {
			c.lessons[e.Number] = lessons[i]
		}
		if c.loaded = revision; len(entries) < batch {
			c.upTo = latest
		}
		c.mu.Unlock()
	}
	return nil
}

func (c *catalog) counters() counters {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.upTo
}

func (c *catalog) lesson(number int) listed {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.lessons[number]
}

func (c *catalog) search(q index.Query) []int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.Search(q)
}

func (c *catalog) supported() []int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.Supported()
}

func (c *catalog) unembedded(n int) []int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.Unembedded(n)
}
