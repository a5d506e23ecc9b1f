// Package text writes events for people to read, or as JSON lines that are
// safe to show on a terminal.
//
// An event is one line, with its fields after the message:
//
//	2027-01-02 18:31:45 (shop/db) WARN : slow query took=1.5s req.id=7
//
// Text of several lines, such as a stack trace, follows behind a margin.
// Control characters are spelled out, so no event can forge a line or send
// an escape sequence.
package text

import (
	"context"
	"io"
	"sync"

	"github.com/shout/shout/event"
)

// maxKeptBuffer is the largest buffer that a Sink holds on to between batches.
const maxKeptBuffer = 4 << 20

// A Sink writes events to an [io.Writer]. It is safe for concurrent use.
type Sink struct {
	mu      sync.Mutex
	w       io.Writer
	format  *Formatter
	buf     []byte
	midLine bool // a failed write left a line open
}

// New returns a Sink that writes to w. Unless [WithColor] says otherwise it
// uses colour if w is a terminal and NO_COLOR is not set.
func New(w io.Writer, opts ...Option) *Sink {
	return &Sink{w: w, format: newFormatter(w, opts)}
}

// Write formats the events and passes them to the writer in one call.
// It does so even if ctx is done.
func (s *Sink) Write(_ context.Context, events []event.Event) error {
	if len(events) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.buf[:0]
	if s.midLine {
		b = append(b, '\n')
	}
	for i := range events {
		b = s.format.Append(b, &events[i])
	}
	if cap(b) <= maxKeptBuffer {
		s.buf = b
	}
	n, err := s.w.Write(b)
	if n > 0 {
		s.midLine = b[n-1] != '\n'
	}
	if err == nil && n < len(b) {
		return io.ErrShortWrite
	}
	return err
}
