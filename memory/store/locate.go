package store

import (
	"context"
	"math"

	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// End is the position after a conversation's last message, whatever its length.
const End = math.MaxInt

// A Place is where in a conversation [Store.Append] was given a key.
type Place struct {
	// ID is empty if the conversation was erased. Root is the first that it continues, or its own id.
	ID, Root string
	// Position follows the messages that came with the key. It is End if they have been replaced.
	Position int
	// Last says that no message follows it.
	Last, Finished bool
}

// Locate returns the places that have a key, in the tenant's newest 100 conversations that have it.
func (s *Store) Locate(ctx context.Context, tenant, key string) (places []Place, err error) {
	err = s.read(ctx, &tenant, func(tx *db.Tx) error {
		places = s.places(tx, tenant, key, 100)
		return nil
	})
	return places, err
}

func (s *Store) places(tx *db.Tx, tenant, key string, most int) (places []Place) {
	var p Place
	var messages int
	var finished int64
	tx.Query(`SELECT coalesce(c.id, ''), coalesce(c.root, ''), p.position, coalesce(c.messages, 0), coalesce(c.finished, 0)
		FROM positions p LEFT JOIN conversations c ON c.seq = p.conversation WHERE p.hash = $1 ORDER BY p.conversation DESC LIMIT $2`,
		s.hash("key", tenant, key), most).Each(func() {
		if p.Last, p.Finished = p.Position == messages, finished != 0; p.Position < 0 {
			p.Position = End
		}
		places = append(places, p)
	}, &p.ID, &p.Root, &p.Position, &messages, &finished)
	return places
}
