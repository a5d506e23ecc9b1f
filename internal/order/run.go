package order

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/wire"
)

// A run is what a reader knows of one handler's life.
type run struct {
	id       string
	subjects map[string]*subject

	epoch     int    // the Sequencer's when the reader joined the run; 0 before
	through   uint64 // nothing up to this seq is waited for or held
	excused   uint64 // what is missing up to this seq needs no report
	announced ranges // what comes late in these needs no report
	held      []*send

	place *list.Element
	size  int
}

// A send is a stretch of a run whose parts are being collected.
type send struct {
	order   wire.Order // of the first part to arrive
	arrived time.Duration
	joined  bool   // the reader came in here, and may have missed its first parts
	after   uint64 // see Message.After
	size    int
	parts   []*part
	prevs   []uint64 // for each of parts
	counted int      // the parts that order.Parts counts
	more    wire.Forecast
}

// send returns the held send that o belongs to, and whether it is new.
func (r *run) send(o *wire.Order, now time.Duration) (s *send, isNew bool) {
	i, found := slices.BinarySearchFunc(r.held, o, func(s *send, o *wire.Order) int {
		return cmp.Or(cmp.Compare(s.order.First, o.First), cmp.Compare(s.order.Last, o.Last))
	})
	if !found {
		r.held = slices.Insert(r.held, i, &send{order: *o, arrived: now, more: wire.Expected})
	}
	return r.held[i], !found
}

// has reports whether the send has a part on a subject.
func (s *send) has(sub *subject) bool {
	return slices.ContainsFunc(s.parts, func(p *part) bool { return p.subject == sub })
}

// A view is the part of the bus that a reader gets.
type view struct {
	types      event.Types
	components []string // tokens; none means all
}

// lacks tells whether the reader is still to get events of the send or of
// earlier ones: for certain (Expected), perhaps (Possible), or not (Complete).
func (r *run) lacks(s *send, v view) wire.Forecast {
	own := s.more
	if len(v.components) == 0 && !s.joined {
		switch short := s.order.Parts(v.types) - s.counted; {
		case short <= 0:
			own = wire.Complete
		case short <= r.seenPackedOtherwise(s):
			own = wire.Possible
		default:
			own = wire.Expected
		}
	}
	if own == wire.Expected || r.lacksEarlier(s, v) {
		return wire.Expected
	}
	return own
}

// seenPackedOtherwise counts the subjects whose events in s may have come in
// another send. A stream drops such a part if it has the same bytes as before.
func (r *run) seenPackedOtherwise(s *send) (n int) {
	if s.order.First > r.through && len(r.next()) == 1 {
		return 0 // no other send overlaps it
	}
	for _, sub := range r.subjects {
		if sub.highest >= s.order.First && !s.has(sub) {
			n++
		}
	}
	return n
}

func (r *run) lacksEarlier(s *send, v view) bool {
	if s.after > max(r.through, r.excused) {
		return true
	}
	for i, prev := range s.prevs {
		if prev > r.excused && !s.parts[i].subject.seen.has(prev) {
			return true
		}
	}
	if len(v.components) == 0 {
		for t := event.Debug; t <= event.Fatal; t++ {
			if v.types.Has(t) && s.order.PrevOfType(t) > max(r.excused, r.through) {
				return true
			}
		}
	}
	return false
}

// next returns the held sends of which one must go first. There are several
// only if the same events were sent again, packed differently.
func (r *run) next() []*send {
	start := max(r.through+1, r.held[0].order.First)
	n := 1
	for n < len(r.held) && r.held[n].order.First <= start {
		n++
	}
	return r.held[:n]
}
