package index

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
)

// A Vector is an embedding as it is stored: its sketch, and then a signed byte for each dimension.
type Vector []byte

// A sketch has a bit for each of 256 fixed random hyperplanes, which says on which side a vector lies.
// Vectors at a small angle differ in few bits (Charikar, 2002), and comparing two takes nanoseconds.
type sketch [4]uint64

const sketchBytes = 32

// NewVector makes a Vector of an embedding. Stored vectors depend on how it does so.
func NewVector(embedding []float32) Vector {
	var largest float32
	for _, value := range embedding {
		largest = max(largest, value, -value)
	}
	v := make(Vector, sketchBytes+len(embedding))
	var sums [8 * sketchBytes]float32
	planes := rand.NewPCG(1, 2)
	for i, value := range embedding {
		if largest > 0 {
			v[sketchBytes+i] = byte(int8(math.Round(float64(value / largest * 127))))
		}
		signed := [2]float32{value, -value}
		for word := range 4 {
			signs, part := planes.Uint64(), sums[word*64:][:64]
			for bit := range part {
				part[bit] += signed[signs&1]
				signs >>= 1
			}
		}
	}
	for bit, sum := range sums {
		if sum > 0 {
			v[bit/8] |= 1 << (bit % 8)
		}
	}
	return v
}

func (v Vector) sketch() (s sketch) {
	if len(v) >= sketchBytes {
		for i := range s {
			s[i] = binary.LittleEndian.Uint64(v[8*i:])
		}
	}
	return s
}

func cosine(a, b Vector) float32 {
	var ab, aa, bb int
	for i := sketchBytes; i < len(a); i++ {
		p, q := int(int8(a[i])), int(int8(b[i]))
		ab, aa, bb = ab+p*q, aa+p*p, bb+q*q
	}
	return float32(float64(ab) / math.Sqrt(max(float64(aa)*float64(bb), 1)))
}

// byMeaning shortlists by sketch, and ranks the shortlist by cosine.
func (x *Index) byMeaning(q Query) []int {
	near, s, farthest := best{k: max(2*q.K, shortlist)}, q.Vector.sketch(), 8*sketchBytes+1
	for n := range x.sketches {
		t := &x.sketches[n]
		distance := bits.OnesCount64(s[0]^t[0]) + bits.OnesCount64(s[1]^t[1]) + bits.OnesCount64(s[2]^t[2]) + bits.OnesCount64(s[3]^t[3])
		if distance >= farthest {
			continue
		}
		if e := &x.entries[n]; len(e.Vector) == len(q.Vector) && q.admits(e) {
			if near.offer(n, float32(-distance)); len(near.hits) == near.k {
				farthest = int(-near.hits[near.k-1].score)
			}
		}
	}
	top := best{k: near.k}
	for _, h := range near.hits {
		if score := cosine(q.Vector, x.entries[h.number].Vector); score > 0 {
			top.offer(h.number, score)
		}
	}
	return top.numbers()
}
