package spool

import (
	"bytes"
	"slices"
)

// A cursor is the reader's place.
type cursor struct {
	segment, offset int
	events          int    // read or lost in that segment
	seq             uint64 // the last one read
}

// passFinished moves the cursor past segments that will have no more to read.
func (s *Spool) passFinished() {
	last := len(s.segments) - 1
	if s.adopted {
		last++
	}
	for c := &s.cursor; c.segment < last && c.offset >= s.segments[c.segment].end; {
		*c = cursor{segment: c.segment + 1, offset: segmentHeader, seq: c.seq}
	}
}

// HasUnread reports whether [Spool.Unread] has anything.
func (s *Spool) HasUnread() bool {
	s.passFinished()
	return s.cursor.segment < len(s.segments) && s.cursor.offset < s.segments[s.cursor.segment].end
}

// Empty reports whether every record is read and released.
func (s *Spool) Empty() bool { return !s.HasUnread() && s.cursor.seq <= s.released }

// A Stretch is unread records that lie together. It can be read without the
// store's lock, until the next Advance.
type Stretch struct {
	data        []byte
	end, events int    // the segment's, when the stretch was taken
	lastSeq     uint64 // likewise
	cursor      cursor
	damaged     int // what seems lost, going by the data alone
	err         error
}

// Unread returns the next records. HasUnread must be true.
func (s *Spool) Unread() Stretch {
	g := s.segments[s.cursor.segment]
	return Stretch{data: g.load(), end: g.end, events: g.events, lastSeq: g.lastSeq, cursor: s.cursor}
}

// Each passes records to take until that declines one, which stays unread.
// Damaged records are passed over. The record's bytes lie in a mapped file,
// so take must copy what it keeps.
func (t *Stretch) Each(take func(*Record) bool) {
	c, declined := &t.cursor, false
	t.err = guard(func() {
		var r Record
		for c.offset < len(t.data) {
			at := r.next(t.data, c.offset)
			if at != c.offset {
				t.noteDamage(at, r.Seq)
			}
			if c.offset = at; at == len(t.data) {
				return
			}
			if r.Seq > c.seq { // else released, or the twin that a kill during thinning left
				if declined = !take(&r); declined {
					return
				}
				c.seq, c.events = r.Seq, c.events+r.Events()
			}
			c.offset += r.size()
		}
	})
	if !declined {
		c.offset = t.end
	}
}

// noteDamage counts the records that lay between the cursor and at, where the
// record seq starts unless it is the end.
func (t *Stretch) noteDamage(at int, seq uint64) {
	const smallestRecord = 32
	skipped := t.data[t.cursor.offset:at]
	switch {
	case at == len(t.data):
		if bytes.Count(skipped, []byte{0}) < len(skipped) {
			t.damaged++
		}
	case seq > t.cursor.seq+1:
		t.damaged += int(min(seq-t.cursor.seq-1, uint64(max(1, len(skipped)/smallestRecord))))
	}
}

// Advance moves the reader past what was taken of t, and returns how many
// events were lost there to damage.
func (s *Spool) Advance(t *Stretch) (lost int) {
	g := s.segments[s.cursor.segment]
	if t.cursor.segment = s.cursor.segment; s.adopted {
		g.lastSeq, lost = t.cursor.seq, t.damaged
		if t.err != nil || g.broken && t.cursor.offset == t.end {
			lost = max(lost, 1)
		}
	} else if t.cursor.offset == t.end {
		lost, t.cursor.events = t.events-t.cursor.events, t.events
		if t.err != nil {
			s.fail(g, t.err)
		}
		t.cursor.seq = max(t.cursor.seq, t.lastSeq)
	}
	s.cursor = t.cursor
	return lost
}

// ReadSeq returns the highest seq that the reader has passed.
func (s *Spool) ReadSeq() uint64 { return s.cursor.seq }

// Skip passes over and releases all that is unread, and returns how many
// events that was.
func (s *Spool) Skip() (events int) {
	for s.HasUnread() {
		g := s.segments[s.cursor.segment]
		events += g.events - s.cursor.events
		s.cursor.offset, s.cursor.events, s.cursor.seq = g.end, g.events, g.lastSeq
	}
	s.Release(s.cursor.seq)
	return events
}

// History returns a copy of every record that the spool still has.
func (s *Spool) History() Stretch {
	data := make([]byte, 0, sizeOf(s.past)+s.Size())
	for _, g := range slices.Concat(s.past, s.segments) {
		_ = guard(func() { data = append(data, g.load()...) }) // what cannot be read is left out
	}
	return Stretch{data: data, end: len(data)}
}

// each reads a whole segment, apart from the spool's reader.
func (g *segment) each(take func(*Record) bool) {
	t := Stretch{data: g.load(), cursor: cursor{offset: segmentHeader}}
	t.Each(take)
}
