package order

import (
	"slices"
	"sort"
)

// maxSpans bounds one set of ranges. Past it the lowest are forgotten, which
// can let a repeat through but never hides an event.
const maxSpans = 1 << 14

// A span is the seqs from first to last, both included.
type span struct{ first, last uint64 }

// ranges is a set of seqs, as sorted spans that do not touch.
type ranges []span

// search returns the index of the first span that ends at seq or later.
func (r ranges) search(seq uint64) int {
	if len(r) == 0 || r[len(r)-1].last < seq {
		return len(r)
	}
	return sort.Search(len(r), func(i int) bool { return r[i].last >= seq })
}

func (r ranges) overlaps(s span) bool {
	i := r.search(s.first)
	return i < len(r) && r[i].first <= s.last
}

func (r ranges) covers(s span) bool {
	i := r.search(s.last)
	return i < len(r) && r[i].first <= s.first
}

func (r ranges) has(seq uint64) bool { return r.overlaps(span{seq, seq}) }

// add returns the set with s in it. s must not start at 0.
func (r ranges) add(s span) ranges {
	from := r.search(s.first - 1)
	to := from
	for ; to < len(r) && r[to].first-1 <= s.last; to++ {
		s = span{min(s.first, r[to].first), max(s.last, r[to].last)}
	}
	if r = slices.Replace(r, from, to, s); len(r) > maxSpans {
		return slices.Delete(r, 0, maxSpans/4)
	}
	return r
}
