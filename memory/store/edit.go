package store

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/memory/store/internal/index"
)

// A wording is what a lesson says. It is also the form in which a model writes one.
type wording struct {
	Title string `json:"title"`
	Text  string `json:"guideline"`
	When  string `json:"applicability,omitempty"`
	Topic string `json:"topic,omitempty"`
}

func wordingOf(l memory.Lesson) wording {
	return wording{Title: l.Title, Text: l.Text, When: l.When, Topic: l.Topic}
}

func (w wording) lesson(number int) memory.Lesson {
	return memory.Lesson{ID: lessonID(number), Title: w.Title, Text: w.Text, When: w.When, Topic: w.Topic}
}

func (w wording) searchable() string {
	return strings.TrimSpace(w.Title + "\n" + w.Text + "\n" + w.When + "\n" + w.Topic)
}

// fingerprint is equal for lessons that differ only in their titles, spacing and full stops. Letter
// case and signs count, because -r is not -R, and < is not >.
func (w wording) fingerprint(tenant string) string {
	plain := func(text string) string { return strings.TrimRight(strings.Join(strings.Fields(text), " "), ".") }
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(tenant+"\x00"+plain(w.Text)+"\x00"+plain(w.When))))
}

// An editor changes a tenant's lessons, in a transaction that excludes the tenant's other writers.
type editor struct {
	*db.Tx
	tenant string
	counters
	before counters
}

func edit(tx *db.Tx, tenant string) *editor {
	c := countersOf(tx, tenant)
	return &editor{tx, tenant, c, c}
}

// save must be called before the transaction ends.
func (ed *editor) save() {
	if ed.counters != ed.before {
		ed.Exec(`INSERT INTO tenants (name, revision, erasures, lessons, episodes, harmful) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (name) DO UPDATE SET revision = $2, erasures = $3, lessons = $4, episodes = $5, harmful = $6`,
			ed.tenant, ed.revision, ed.erasures, ed.lessons, ed.episodes, ed.harmful)
	}
}

// set assigns to a lesson's columns, with arguments from $4, and gives it the next revision.
func (ed *editor) set(lesson int, assignments string, args ...any) {
	ed.revision++
	ed.Exec(`UPDATE lessons SET revision = $3`+assignments+` WHERE tenant = $1 AND number = $2`, append([]any{ed.tenant, lesson, ed.revision}, args...)...)
}

func (ed *editor) note(lesson int, event string, other int) {
	ed.Exec(`INSERT INTO history (tenant, lesson, happened, event, other) VALUES ($1, $2, $3, $4, $5)`, ed.tenant, lesson, now(), event, other)
}

func (ed *editor) setState(lesson int, state, event string, other int) {
	ed.set(lesson, `, state = $4`, state)
	ed.note(lesson, event, other)
}

// state returns "" for a lesson that does not exist.
func (ed *editor) state(lesson int) (state string, withheld bool) {
	ed.Query(`SELECT state, withheld FROM lessons WHERE tenant = $1 AND number = $2`, ed.tenant, lesson).Scan(&state, &withheld)
	return state, withheld
}

func (ed *editor) add(w wording, event string, other int) int {
	ed.lessons++
	ed.revision++
	ed.Exec(`INSERT INTO lessons (tenant, number, revision, state, fingerprint, wording) VALUES ($1, $2, $3, $4, $5, $6)`,
		ed.tenant, ed.lessons, ed.revision, StateActive, w.fingerprint(ed.tenant), db.JSON(&w))
	ed.note(ed.lessons, event, other)
	return ed.lessons
}

// copyOf returns the active or retired lesson that has w's fingerprint, or 0.
func copyOf(tx *db.Tx, tenant string, w wording) (lesson int) {
	tx.Query(`SELECT number FROM lessons WHERE fingerprint = $1 AND state IN ('active', 'retired') ORDER BY number LIMIT 1`, w.fingerprint(tenant)).Scan(&lesson)
	return lesson
}

func (ed *editor) putVector(lesson int, embedder string, v index.Vector) {
	ed.Exec(`INSERT INTO vectors (tenant, lesson, embedder, vector) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, ed.tenant, lesson, embedder, []byte(v))
}

// A citation is what one conversation gives to a lesson.
type citation struct {
	wording wording
	turn    int // -1 if none is cited
	quote   string
}

// cite adds r to a lesson's evidence. The zero row stands for a seed that has no episode.
func (ed *editor) cite(lesson int, r *row, c citation) {
	changed := ed.Exec(`INSERT INTO evidence (tenant, lesson, conversation, subject, episode, turn, quote, wording) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (tenant, lesson, conversation) DO UPDATE SET retracted = 0, turn = $6, quote = $7, wording = $8 WHERE evidence.retracted = 1`,
		ed.tenant, lesson, r.seq, r.subject, r.episode, c.turn, storable(c.quote), db.JSON(&c.wording))
	ed.set(lesson, `, evidence = evidence + $4`, changed)
}

// inheritEvidence makes a lesson rest on all that another does, as its text draws on the other's.
func (ed *editor) inheritEvidence(lesson, from int) {
	ed.Exec(`INSERT INTO evidence (tenant, lesson, conversation, subject, episode, retracted, turn, quote, wording)
		SELECT tenant, $2, conversation, subject, episode, retracted, turn, quote, wording FROM evidence WHERE tenant = $1 AND lesson = $3
		ON CONFLICT DO NOTHING`, ed.tenant, lesson, from)
	ed.recount(lesson)
}

func (ed *editor) recount(lesson int) (evidence int) {
	ed.Query(`SELECT count(*) FROM evidence WHERE tenant = $1 AND lesson = $2 AND retracted = 0`, ed.tenant, lesson).Scan(&evidence)
	ed.set(lesson, `, evidence = $4`, evidence)
	return evidence
}

// retract withdraws what was learnt from a conversation under the wrong outcome. The rows stay, so
// that an erasure still finds every lesson whose text drew on it.
func (ed *editor) retract(conversation int64) {
	ed.Exec(`UPDATE evidence SET retracted = 1 WHERE conversation = $1`, conversation)
	for _, lesson := range db.Column[int](ed.Query(`SELECT lesson FROM evidence WHERE conversation = $1 ORDER BY lesson`, conversation)) {
		if state, _ := ed.state(lesson); ed.recount(lesson) == 0 && state == StateActive {
			ed.setState(lesson, StateSuperseded, "withdrawn, because its conversation was misjudged", 0)
		}
	}
}
