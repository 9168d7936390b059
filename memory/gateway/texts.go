package gateway

import (
	"hash/maphash"
	"sync/atomic"
)

// sharedTexts keeps recent texts, so that requests that bring the same one hold one copy of it. Package unique
// would do that too, but its weak pointers make a request wait for milliseconds at each garbage collection.
type sharedTexts [64]atomic.Pointer[string]

// longestShared bounds what is kept, to 16 MiB in all.
const longestShared = 256 << 10

var textSeed = maphash.MakeSeed()

// copyOf returns text as a string.
func (s *sharedTexts) copyOf(text []byte) string {
	if len(text) > longestShared {
		return string(text)
	}
	slot := &s[maphash.Bytes(textSeed, text)%uint64(len(s))]
	if kept := slot.Load(); kept != nil && *kept == string(text) {
		return *kept
	}
	copied := string(text)
	slot.Store(&copied)
	return copied
}
