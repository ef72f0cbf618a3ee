package policy

import (
	"hash/maphash"
	"iter"
	"maps"
)

// shelf is a map that never changes. A changed copy shares all of it but the
// parts that hold the changes, so making one, or comparing the two, costs little.
type shelf[V any] [shelfParts]*map[string]*V

const shelfParts = 64

var shelfSeed = maphash.MakeSeed()

func partOf(key string) uint64 { return maphash.String(shelfSeed, key) % shelfParts }

func (s *shelf[V]) part(i uint64) map[string]*V {
	if s[i] == nil {
		return nil
	}
	return *s[i]
}

// get returns a key's value, or nil.
func (s *shelf[V]) get(key string) *V { return s.part(partOf(key))[key] }

// set changes s, which began as a copy of from. A nil value removes the key.
func (s *shelf[V]) set(from *shelf[V], key string, v *V) {
	i := partOf(key)
	if s[i] == from[i] {
		own := make(map[string]*V, len(from.part(i)))
		maps.Copy(own, from.part(i))
		s[i] = &own
	}
	put(*s[i], key, v, v != nil)
}

// unlike yields each key for which s has a value, and other has none or another.
func (s *shelf[V]) unlike(other *shelf[V]) iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		for i := range uint64(shelfParts) {
			if s[i] == other[i] {
				continue
			}
			for key, v := range s.part(i) {
				if other.part(i)[key] != v && !yield(key, v) {
					return
				}
			}
		}
	}
}

func put[V any](m map[string]V, key string, v V, present bool) {
	if present {
		m[key] = v
	} else {
		delete(m, key)
	}
}
