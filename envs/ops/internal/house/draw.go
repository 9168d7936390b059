package house

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// random returns a generator that depends only on the seed and the purpose.
func random(seed uint32, purpose ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, "house", seed, purpose))))
}

func pick[T any](rng *rand.Rand, among []T) T { return among[rng.IntN(len(among))] }

func shuffled[T any](rng *rand.Rand, list []T) []T {
	list = slices.Clone(list)
	rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func words(text string) []string { return strings.Fields(text) }

// numbers returns n different whole numbers from lo to hi, both included, each put into a format.
func numbers(rng *rand.Rand, format string, n, lo, hi int) []string {
	var list []string
	for len(list) < n {
		if text := fmt.Sprintf(format, lo+rng.IntN(hi-lo+1)); !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

// pairs returns every name that is one of the first words, a separator and one of the second.
func pairs(first, separator, second string) (names []string) {
	for _, a := range words(first) {
		for _, b := range words(second) {
			names = append(names, a+separator+b)
		}
	}
	return names
}

// Each list of names has a number of second words that is no multiple of the number of phases, so
// that every phase gets every word.

func people() []string {
	return pairs("Amara Bruno Chloe Dmitri Elif Farid Greta Hiro Ines Jonas Keiko Luis Mina Noor Otto Priya", " ",
		"Abara Berg Costa Duval Eriksen Fischer Gupta Haddad Ito Kowal Lindqvist")
}

func companies() []string {
	return pairs("Alder Brightwater Copperfield Dunmore Eastgate Fernhill Glenrock Harlow Ironbridge Juniper Kingsway Larkspur", " ",
		"Bakery Dental Freight Labs Legal Motors Press Studio")
}

func systems() []string {
	return pairs("cart catalog coupon geo inbox ledger media pricing quota rating session tax", "-", "api cache gateway indexer store sync worker")
}

// recordsEach is the length of every list in a world.
const recordsEach = 10

// draw returns a family's records for a phase. Their ids and names occur in no other phase.
func (f family) draw(rng *rand.Rand, p phase) []record {
	var names []string
	for i := int(p); i < len(f.names); i += int(phases) {
		names = append(names, f.names[i])
	}
	names = shuffled(rng, names)
	lowest := 1000 + 3000*int(p)
	ids := numbers(rng, f.prefix+"-%d", recordsEach, lowest, lowest+2999)
	slices.Sort(ids)
	records := make([]record, recordsEach)
	for i := range records {
		records[i] = append(record{ids[i], names[i]}, f.fields(rng)...)
	}
	return records
}
