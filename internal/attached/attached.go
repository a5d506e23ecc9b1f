// Package attached writes events to a handler's own sinks, in the goroutine
// that logs.
package attached

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/sink"
)

// An Output is a sink and what it takes.
type Output struct {
	Sink    sink.Sink
	Filters []event.Filter // an event must match one, if there are any
}

func (o *Output) takes(e *event.Event) bool {
	for _, f := range o.Filters {
		if f.Match(e) {
			return true
		}
	}
	return len(o.Filters) == 0
}

// A Console says when events go to stderr.
type Console uint8

// An event that would else be lost goes to stderr unless the console is Off.
const (
	Off     Console = iota
	Standby         // only such events
	On              // every event
)

// A Set is the attached sinks and the console.
type Set struct {
	outputs []output
	stderr  sink.Sink // safe for concurrent use
	console Console
	trouble *trouble.Reporter

	mu       sync.Mutex // gives sinks one event at a time
	diverted atomic.Uint64
}

type output struct {
	Output
	cause, news string
}

// New returns a Set. stderr must never log.
func New(outputs []Output, stderr sink.Sink, console Console, reporter *trouble.Reporter) *Set {
	s := &Set{stderr: stderr, console: console, trouble: reporter}
	for i, o := range outputs {
		name := fmt.Sprintf("attached sink %d (%T)", i+1, o.Sink)
		s.outputs = append(s.outputs, output{o, name, name + " works again"})
	}
	return s
}

// Idle reports whether only an event that the bus does not take has anywhere to go.
func (s *Set) Idle() bool { return len(s.outputs) == 0 && s.console != On }

// A Batch holds the one event that sinks get at a time.
type Batch [1]event.Event

// Write has ship number the event, and then writes it, so that sinks get events
// in the order of the bus. ship returns the seq, or 0 if the bus did not take
// the event. What a sink itself logs goes only to stderr, and has no seq.
func (s *Set) Write(batch *Batch, ship func() (seq uint64)) (seq uint64) {
	if !s.lock() {
		s.diverted.Add(1)
		s.spill(batch)
		return 0
	}
	defer s.mu.Unlock()
	seq = ship()
	batch[0].Seq = seq
	s.write(batch)
	return seq
}

// Divert writes an event that must stay off the bus, where it would come back
// to the subscribed sink that logged it.
func (s *Set) Divert(batch *Batch) {
	s.diverted.Add(1)
	if s.lock() {
		defer s.mu.Unlock()
		if s.write(batch) {
			return
		}
	}
	s.spill(batch)
}

// Diverted returns how many events sinks have logged.
func (s *Set) Diverted() uint64 { return s.diverted.Load() }

// lock reports false, with no lock, to a sink that is itself logging.
func (s *Set) lock() bool {
	if !s.mu.TryLock() {
		if len(s.outputs) > 0 && guard.InCall() {
			return false
		}
		s.mu.Lock()
	}
	return true
}

// write writes to the sinks that take the event. If one fails, or the event has
// no seq, a console on standby gets it too. It reports whether it went anywhere.
func (s *Set) write(batch *Batch) (written bool) {
	toConsole := s.console == On || s.console == Standby && batch[0].Seq == 0
	for i := range s.outputs {
		o := &s.outputs[i]
		if !o.takes(&batch[0]) {
			continue
		}
		if err := guard.Call(func() error { return o.Sink.Write(context.Background(), batch[:]) }); err != nil {
			s.trouble.Raise(o.cause, fmt.Errorf("%s: %w", o.cause, err))
			toConsole = s.console != Off
			continue
		}
		s.trouble.Clear(o.cause, o.news)
		written = true
	}
	if toConsole {
		if err := s.stderr.Write(context.Background(), batch[:]); err != nil {
			s.trouble.Raise("console", fmt.Errorf("console: %w", err))
			return written
		}
	}
	return written || toConsole
}

// spill writes an event that can go nowhere else to stderr, even if the console
// is off. It needs no lock.
func (s *Set) spill(batch *Batch) { _ = s.stderr.Write(context.Background(), batch[:]) }
