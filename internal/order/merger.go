package order

import (
	"slices"

	"github.com/shout/shout/event"
)

// horizon is the size of the events that a Merger keeps back, and so how far
// from its place in time an event may come: some 50,000 ordinary events.
const horizon = 32 << 20

// A Merger merges history by time, as [ByTime] does, in bounded memory.
type Merger struct {
	// Last, if not 0, keeps only so many of the newest events.
	Last int
	// Whole keeps everything until Drain, for a history that is known to be
	// small and comes one source after another.
	Whole bool

	held, spare []event.Event
	size        int
	limit       int // of len(held), while Last is set
}

// Add takes events, and returns those that are old enough to go. They are
// valid until the next call.
func (m *Merger) Add(events []event.Event) []event.Event {
	m.held = append(m.held, events...)
	for i := range events {
		m.size += Size(&events[i])
	}
	switch {
	case m.Whole || m.size < 2*horizon || len(m.held) < m.limit:
		return nil
	case m.Last > 0:
		m.sort()
		m.keepFrom(max(0, min(len(m.held)-m.Last, m.withinHorizon())))
		m.limit = 2 * len(m.held)
		return nil
	}
	m.sort()
	return m.keepFrom(m.withinHorizon())
}

// Drain returns all that is left, and ends the Merger's use.
func (m *Merger) Drain() []event.Event {
	m.sort()
	if m.Last > 0 {
		return m.held[max(0, len(m.held)-m.Last):]
	}
	return m.held
}

func (m *Merger) sort() {
	indexes := ByTime(m.held)
	if slices.IsSorted(indexes) {
		return
	}
	sorted := slices.Grow(m.spare[:0], cap(m.held))
	for _, i := range indexes {
		sorted = append(sorted, m.held[i])
	}
	m.held, m.spare = sorted, m.held
}

// withinHorizon returns the index from which the events fill the horizon.
func (m *Merger) withinHorizon() int {
	i := len(m.held)
	for size := 0; i > 0 && size < horizon; size += Size(&m.held[i]) {
		i--
	}
	return i
}

// keepFrom returns the events before index i, and holds the rest.
func (m *Merger) keepFrom(i int) []event.Event {
	older := m.held[:i]
	m.held, m.spare = append(slices.Grow(m.spare[:0], cap(m.held)), m.held[i:]...), m.held
	for i := range older {
		m.size -= Size(&older[i])
	}
	return older
}
