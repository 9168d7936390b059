package alfworld

import (
	_ "embed"
	"slices"
	"strings"
)

const (
	wikiTrain  = "wikitrace-train"
	wikiSeen   = "wikitrace-seen"
	wikiUnseen = "wikitrace-unseen"
)

// wikiIDs lists the training games of WikiTrace (Lee, Choi, Baek and Hwang, arXiv 2611.14320), from
// the manifest in github.com/yukyeongleee/wikitrace at 25a83679 (Apache-2.0), in its order.
//
//go:embed wikitrace-train.txt
var wikiIDs string

// wikiTraining returns the paper's games. Where the data lacks one, the paper's rules choose
// another of its type: in the same scene if possible, then with a task not yet taken. It returns
// nothing if a type has too few games.
func wikiTraining(train []entry) (picked []entry) {
	pool, goals := shuffled(train), map[string]bool{}
	ids := strings.Fields(wikiIDs)
	for _, id := range ids {
		want := entryOf(id)
		merit := func(e entry) (merit int) {
			for _, good := range []bool{e.id == id, !slices.Contains(ids, e.id), e.scene == want.scene, !goals[e.goal]} {
				if merit *= 2; good {
					merit++
				}
			}
			return merit
		}
		best, most := -1, -1
		for i, e := range pool {
			if e.kind == want.kind && merit(e) > most {
				best, most = i, merit(e)
			}
		}
		if best < 0 {
			return nil
		}
		picked, goals[pool[best].goal] = append(picked, pool[best]), true
		pool = slices.Delete(pool, best, best+1)
	}
	return picked
}

// inWikiScenes keeps the games set in a room that the paper trains in.
func inWikiScenes(games []entry) []entry {
	scenes := map[string]bool{}
	for id := range strings.FieldsSeq(wikiIDs) {
		scenes[entryOf(id).scene] = true
	}
	return slices.DeleteFunc(slices.Clone(games), func(e entry) bool { return !scenes[e.scene] })
}
