// Package spool is the queue between log calls and the shipper: records in
// memory-mapped files, so that appending is a copy with no system call, and
// what was appended outlives the process.
package spool

import (
	"errors"
	"slices"

	"github.com/gofrs/flock"
)

const (
	// Segments this far ahead of the reader are unmapped, which keeps an
	// outage out of resident memory.
	maxMappedAhead = 4
	// Released segments are kept for reuse while the spool has no more than this.
	maxWarm = 10
	// A spool may have this many segments whatever else fills the store.
	minSegments = 2
)

// ErrFull is returned by Append when the store has no room.
var ErrFull = errors.New("the spool is full")

// A Spool is a queue of records. They are appended, read once, and released
// when they are safe elsewhere.
type Spool struct {
	store  *Store
	name   string
	origin Sealed       // or nil
	lock   *flock.Flock // held from the first file on
	files  int

	segments []*segment // oldest first; the last is appended to
	cursor   cursor
	released uint64
	free     []*segment
	past     []*segment // released, and kept for History
	keep     int
	adopted  bool
	crowded  bool
}

// New returns an empty spool. name must be unique, and have no dot. The spool
// keeps about history bytes of released records, which do not count as used.
func (st *Store) New(name string, history int) *Spool {
	return &Spool{store: st, name: name, keep: history, cursor: cursor{offset: segmentHeader}}
}

// SetOrigin gives the spool what a later process needs to read its entries.
// Each segment starts with it. Call it before Append.
func (s *Spool) SetOrigin(data []byte) { s.origin = (&Record{Kind: origin, Data: data}).Seal() }

// Origin returns what SetOrigin was given, or nil if all its copies are damaged.
func (s *Spool) Origin() []byte {
	if s.origin == nil {
		return nil
	}
	return s.origin[recordHeader:]
}

// Name returns the name that the spool was made with.
func (s *Spool) Name() string { return s.name }

// Size returns the bytes in the segments that are in use.
func (s *Spool) Size() int64 { return sizeOf(s.segments) }

func sizeOf(segments []*segment) (size int64) {
	for _, g := range segments {
		size += int64(g.size)
	}
	return size
}

// Crowded reports whether only the store's reserve is left. That is for
// problems, and for callers who have waited long enough.
func (s *Spool) Crowded() bool { return s.crowded }

func (s *Spool) gauge() {
	left, reserve := s.store.room()
	left += int64(len(s.free) * s.store.segmentSize())
	s.crowded = len(s.segments) >= minSegments && left < reserve
}

// Append copies a record into the spool.
func (s *Spool) Append(r Sealed, seq uint64) error {
	for {
		if n := len(s.segments); n == 0 || !s.segments[n-1].fits(r) {
			if err := s.grow(segmentHeader + len(s.origin) + len(r)); err != nil {
				return err
			}
		}
		g := s.segments[len(s.segments)-1]
		err := g.append(r, seq, s.origin)
		if err == nil {
			return nil
		}
		s.fail(g, err)
	}
}

// fail gives up writing to g, and to the disk for a while.
func (s *Spool) fail(g *segment, err error) {
	g.broken = true
	s.store.diskFailed(err)
	s.Trim()
}

func (s *Spool) grow(least int) error {
	g, err := s.take(least)
	if err != nil {
		return err
	}
	if last := len(s.segments) - 1; last-s.cursor.segment > maxMappedAhead {
		s.segments[last].rest()
	}
	s.segments = append(s.segments, g)
	s.Release(s.released) // the segment before may be done with
	return nil
}

// take returns an empty segment of at least a size.
func (s *Spool) take(least int) (*segment, error) {
	if last := len(s.free) - 1; last >= 0 && least <= s.free[last].size {
		g := s.free[last]
		if g.wipe(); !g.broken {
			s.free = s.free[:last]
			return g, nil
		}
		s.store.diskFailed(errFault)
	}
	s.Trim()
	size := s.store.segmentSize()
	if len(s.segments) == 0 {
		size = min(size, firstSegment)
	} else {
		size = min(size, 8*s.segments[len(s.segments)-1].size)
	}
	size = max(size, pages(least))
	left, _ := s.store.room()
	hasRoom := left >= int64(size+s.store.segmentSize()) // thinning needs one more
	if !hasRoom && len(s.segments) >= minSegments {
		return nil, ErrFull
	}
	return s.store.create(s, size, hasRoom)
}

// Release lets go of the records up to seq, which must have been read.
func (s *Spool) Release(seq uint64) {
	s.released = max(s.released, seq)
	s.passFinished()
	done := 0
	for ; done < s.cursor.segment && s.segments[done].lastSeq <= s.released; done++ {
		s.store.account(s.segments[done], -1)
		s.past = append(s.past, s.segments[done])
	}
	s.segments = slices.Delete(s.segments, 0, done)
	s.cursor.segment -= done
	if len(s.segments) > 0 {
		s.segments[0].setMark(s.released)
	}
	for len(s.past) > 0 && sizeOf(s.past) > int64(s.keep) {
		s.store.account(s.past[0], +1)
		s.recycle(s.past[0])
		s.past = slices.Delete(s.past, 0, 1)
	}
	s.gauge()
}

// recycle keeps a segment for reuse, or removes it.
func (s *Spool) recycle(g *segment) {
	left, _ := s.store.room()
	wanted := !s.adopted && g.size == s.store.segmentSize() && (g.path == "") == s.store.inMemory() &&
		len(s.free)+min(len(s.segments), maxWarm-1) < maxWarm && left >= 0
	if wanted && g.retire() {
		s.free = append(s.free, g)
		return
	}
	s.store.account(g, -1)
	g.remove()
}

// Trim removes the segments that are kept for reuse.
func (s *Spool) Trim() {
	for _, g := range s.free {
		s.store.account(g, -1)
		g.remove()
	}
	s.free = nil
}

// Close ends the spool. Its files stay, for another process to adopt, if they
// hold records that are not released. It returns at most how many such events
// were only in memory.
func (s *Spool) Close() (volatile int) {
	s.Trim()
	kept := false
	for _, g := range s.segments {
		s.store.account(g, -1)
		switch done := g.lastSeq <= s.released && !s.adopted; {
		case done:
			g.remove()
		case g.path == "":
			volatile += g.events
			g.remove()
		default:
			kept = true
			g.unmap()
		}
	}
	for _, g := range s.past {
		g.remove()
	}
	if s.lock != nil && kept {
		_ = s.lock.Close()
	} else if s.lock != nil {
		s.store.removeLock(s.lock)
	}
	s.segments, s.past, s.lock, s.cursor, s.crowded = nil, nil, nil, cursor{}, false
	return volatile
}
