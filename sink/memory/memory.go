// Package memory keeps the latest events in a bounded pool, for a status page,
// a crash report, or a client that fetches them now and then.
package memory

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/order"
	"github.com/shout/shout/sink"
)

// An Option configures a [Sink].
type Option func(*Sink)

// WithMaxEvents sets how many events are kept. The default, and the meaning of
// a number below 1, is 10,000.
func WithMaxEvents(n int) Option { return func(s *Sink) { s.maxEvents = n } }

// WithMaxBytes sets how much memory the events may take. The default, and the
// meaning of a number below 1, is 16 MiB.
func WithMaxBytes(n int) Option { return func(s *Sink) { s.maxBytes = n } }

// A Sink holds the events last written to it, and evicts the oldest to make
// room. It is safe for concurrent use.
type Sink struct {
	maxEvents, maxBytes int

	mu      sync.Mutex
	events  []event.Event
	bytes   int
	evicted uint64
}

// New returns an empty pool.
func New(opts ...Option) *Sink {
	s := new(Sink)
	for _, opt := range opts {
		opt(s)
	}
	if s.maxEvents < 1 {
		s.maxEvents = 10_000
	}
	if s.maxBytes < 1 {
		s.maxBytes = 16 << 20
	}
	return s
}

// Write adds the events. One that is larger than the whole pool is left out
// with a [sink.RejectedError].
func (s *Sink) Write(_ context.Context, events []event.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tooLarge := 0
	for i := range events {
		size := sizeOf(&events[i])
		if size > s.maxBytes {
			tooLarge++
			continue
		}
		for len(s.events) == s.maxEvents || s.bytes+size > s.maxBytes {
			s.bytes -= sizeOf(&s.events[0])
			s.events[0] = event.Event{}
			s.events = s.events[1:]
			s.evicted++
		}
		s.events = append(s.events, events[i])
		s.bytes += size
		order.Detach(&s.events[len(s.events)-1])
	}
	if tooLarge > 0 {
		return &sink.RejectedError{Count: tooLarge, Err: fmt.Errorf("larger than the memory pool of %d bytes", s.maxBytes)}
	}
	return nil
}

// Events returns the events in the pool, oldest first.
func (s *Sink) Events() []event.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

// Take returns the events in the pool, oldest first, and empties it.
func (s *Sink) Take() []event.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	events := s.events
	s.events, s.bytes = nil, 0
	return events
}

// Evicted returns how many events have had to make room for newer ones.
func (s *Sink) Evicted() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.evicted
}

func sizeOf(e *event.Event) int {
	return int(unsafe.Sizeof(*e)) + len(e.Service) + len(e.Component) + len(e.Host) + len(e.Run) + len(e.Message) +
		len(e.TraceID) + len(e.SpanID) + len(e.Fields) + len(e.Source) + len(e.Extra)
}
