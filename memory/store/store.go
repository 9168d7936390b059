// Package store is a database of memories that keep learning while they serve, and that measure
// whether they help.
//
// [Store.Begin] gives a conversation its advice. [Store.Finish] and [Store.Outcome] say how it went,
// and lessons are then drawn from it in the background. [Store.Report] compares the conversations that
// had advice with a random share that had none. [Store.Erase] forgets a person.
//
// A tenant is whose memory it is, and nothing crosses tenants; "" names the tenant "default". A subject
// is the person whom a conversation is about. Lessons are shared within a tenant, but an agent reads
// only episodes that have its own subject or none. [Store.Snapshot], [Store.Conversations],
// [Store.Episode] and [Store.Lesson] show every subject, and are for the store's owner.
package store

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/prompts"
)

// Errors that callers can tell apart with [errors.Is].
var (
	ErrNotFound = errors.New("it is not in the store")
	ErrErased   = errors.New("its subject was erased")
	ErrConflict = errors.New("it conflicts with what the store holds")
)

// errStale means that what some work was based on has changed, and that it must start again.
var errStale = errors.New("the store changed meanwhile")

// Options are the settings of one process. The zero value serves and queues, and does not learn.
type Options struct {
	// Model draws lessons and judges outcomes, in the background. If it is nil, conversations wait for
	// another process or for [Store.Learn].
	Model agent.Model
	// Workers is how many conversations are learnt at once. Zero means 4.
	Workers int
	// Budget, if positive, stops learning once the store has spent this many US dollars, counting all
	// tenants, processes and earlier runs. Calls that are in flight then still end.
	Budget float64
	// Embedder, if not nil, adds search by meaning. EmbedderName is then required, so that the vectors
	// of different models are never compared.
	Embedder     agent.Embedder
	EmbedderName string

	// Compare is the share of subjects who get no advice. Zero turns off the comparison, and also the
	// leaving out of single lessons.
	Compare float64
	// Tokens bounds advice and its tools, at three bytes for a token. Zero means 3,000.
	Tokens int
	// Idle is how long a conversation waits for its next message or its outcome. It is then finished
	// and, if it has no outcome, judged by Model. Zero means 10 minutes, and a negative value for ever.
	Idle time.Duration

	// ReadOnly opens only a store that exists, and makes every call that would change it fail.
	ReadOnly bool

	// Seed, if not zero, fixes a new store's random draws and the ids of conversations that have a Key.
	// It is for experiments, since it makes those ids guessable.
	Seed    uint64
	Prompts prompts.Set
	// Log gets what goes wrong in the background. Nil means [slog.Default].
	Log *slog.Logger

	lease time.Duration // how long a dead process keeps its jobs
}

// A Store is safe for concurrent use, and several processes may have the same one open.
type Store struct {
	db   *db.DB
	opts Options
	salt []byte
	// hashers are keyed with the salt. Each piece of advice needs dozens of hashes.
	hashers sync.Pool

	// background ends when the store is closed.
	background context.Context
	stop       context.CancelFunc
	running    sync.WaitGroup
	wake       chan struct{}
	unpriced   atomic.Bool // a call's cost was unknown

	mu       sync.Mutex
	catalogs map[string]*catalog
}

// Open opens a store, and creates it if need be. source is an SQLite file or a postgres:// address,
// whose search_path parameter may name a schema other than agentrt. ctx bounds only the opening.
func Open(ctx context.Context, source string, o Options) (*Store, error) {
	switch {
	case !(o.Compare >= 0 && o.Compare < 1):
		return nil, input.Errorf("the comparison share is %v, and must be at least 0 and less than 1", o.Compare)
	case !(o.Budget >= 0) || o.Workers < 0:
		return nil, input.Errorf("the budget and the number of workers cannot be negative")
	case o.Tokens != 0 && o.Tokens < leastTokens:
		return nil, input.Errorf("%d tokens have no room for a lesson: allow at least %d", o.Tokens, leastTokens)
	case o.ReadOnly && (o.Model != nil || o.Embedder != nil):
		return nil, input.Errorf("a read-only store cannot record what a Model or an Embedder does: leave them out")
	case o.Embedder != nil && o.EmbedderName == "":
		return nil, input.Errorf("an Embedder needs an EmbedderName, such as its model's name")
	}
	o.Workers, o.Tokens, o.Idle = cmp.Or(o.Workers, 4), cmp.Or(o.Tokens, 3000), cmp.Or(o.Idle, 10*time.Minute)
	o.Log, o.lease = cmp.Or(o.Log, slog.Default()), cmp.Or(o.lease, 15*time.Second)
	salt := rand.Text()
	if o.Seed != 0 {
		salt = strconv.FormatUint(o.Seed, 10)
	}
	d, err := db.Open(ctx, source, []byte(salt), o.ReadOnly)
	if err != nil {
		return nil, err
	}
	s := &Store{db: d, opts: o, wake: make(chan struct{}, 1), catalogs: map[string]*catalog{}}
	err = d.Read(ctx, func(tx *db.Tx) error {
		if !tx.Query(`SELECT salt FROM store`).Scan(&s.salt) {
			return fmt.Errorf("store %s is damaged: restore it from a backup", d.Name)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	s.background, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.startLearning()
	return s, nil
}

// Close stops learning and closes the database. Queued work waits for the next process; to do it
// first, call [Store.Learn].
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	return s.db.Close()
}

// String returns the store's file or address, without any password.
func (s *Store) String() string { return s.db.Name }

// Compares reports whether this process gives some conversations no advice; see [Options.Compare].
func (s *Store) Compares() bool { return s.opts.Compare > 0 }

// hash names something without holding its text.
func (s *Store) hash(parts ...string) string {
	h, pooled := s.hashers.Get().(hash.Hash)
	if !pooled {
		h = hmac.New(sha256.New, s.salt)
	}
	defer s.hashers.Put(h)
	h.Reset()
	joined := make([]byte, 0, 128)
	for _, part := range parts {
		joined = append(append(strconv.AppendInt(joined, int64(len(part)), 10), ':'), part...)
	}
	h.Write(joined)
	return hex.EncodeToString(h.Sum(joined[:0])[:16])
}

// draw returns a number in [0, 1) that is as good as random to anyone without the salt.
func (s *Store) draw(parts ...string) float64 {
	n, _ := strconv.ParseUint(s.hash(parts...)[:13], 16, 64) // they are hex digits
	return float64(n) / (1 << 52)
}

const longestName = 512

func checkName(what, name string) error {
	if len(name) > longestName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return input.Errorf("the %s %.40q must be UTF-8 text of at most %d bytes, with no control characters", what, name, longestName)
	}
	return nil
}

// checkTenant gives *tenant its default.
func checkTenant(tenant *string) error {
	*tenant = cmp.Or(*tenant, "default")
	return checkName("tenant", *tenant)
}

// read checks a tenant's name, and runs work for it.
func (s *Store) read(ctx context.Context, tenant *string, work func(*db.Tx) error) error {
	if err := checkTenant(tenant); err != nil {
		return err
	}
	return s.db.Read(ctx, work)
}

func now() int64 { return time.Now().UnixMilli() }

func lessonID(number int) string { return fmt.Sprintf("insight-%04d", number) }

func episodeID(number int) string { return fmt.Sprintf("step-%04d", number) }

// numberOf returns the number in an id of the form prefix-NNNN, or 0.
func numberOf(prefix, id string) int {
	digits, ok := strings.CutPrefix(id, prefix+"-")
	if n, err := strconv.ParseUint(digits, 10, 31); ok && err == nil {
		return int(n)
	}
	return 0
}

// storable replaces what PostgreSQL cannot keep in a column of text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
