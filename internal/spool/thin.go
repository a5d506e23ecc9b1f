package spool

import "slices"

// maxThinned bounds the segments that one call of Thin copies.
const maxThinned = 4

// Thin makes room for problems by giving up the oldest debug and info events
// that the reader has not come to, and returns how many events it gave up.
// Problems are copied before their segment goes, so a kill loses none.
func (s *Spool) Thin() (dropped int) {
	at := s.cursor.segment + 1
	for thinned := 0; thinned < maxThinned && len(s.free) == 0 && at < len(s.segments); at++ {
		source := s.segments[at]
		if source.lesser == 0 {
			continue
		}
		kept, ok := s.gatherProblems(&at)
		if !ok {
			break
		}
		dropped += source.events - kept
		s.segments = slices.Delete(s.segments, at, at+1)
		s.recycle(source)
		at--
		thinned++
	}
	s.gauge()
	return dropped
}

// gatherProblems copies the problems of the segment at an index to segments
// just before it, and moves the index along with it. It reports false, with
// nothing changed, if there is no segment to copy to.
func (s *Spool) gatherProblems(at *int) (kept int, ok bool) {
	source := s.segments[*at]
	if source.lesser == source.events {
		return 0, true
	}
	// One segment of the source's size is enough, and is had beforehand.
	spare, err := s.store.create(s, source.size, true)
	if err != nil {
		return 0, false
	}
	spare.gathers = true
	target := spare
	if before := s.segments[*at-1]; before.gathers && *at-1 > s.cursor.segment {
		target = before
		target.load()
	}
	source.each(func(r *Record) bool {
		if isLesser(r.Type) {
			return true
		}
		sealed := r.Seal()
		if !target.fits(sealed) && target != spare {
			target.rest()
			target = spare
		}
		if target.append(sealed, r.Seq, s.origin) == nil {
			kept += r.Events()
		}
		return true
	})
	if target.rest(); spare.events == 0 {
		s.store.account(spare, -1)
		spare.remove()
	} else {
		s.segments = slices.Insert(s.segments, *at, spare)
		*at++
	}
	return kept, true
}
