// Package attached writes events to a handler's own sinks, in the goroutine
// that logs.
package attached

import (
	"context"
	"fmt"
	"sync"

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

	mu    sync.Mutex
	batch [1]event.Event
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

// Lock takes the lock that Write needs, so that sinks get one event at a time.
// It reports false, with no lock, to a sink that is itself logging.
func (s *Set) Lock() bool {
	if !s.mu.TryLock() {
		if len(s.outputs) > 0 && guard.InCall() {
			return false
		}
		s.mu.Lock()
	}
	return true
}

// Unlock undoes a Lock that reported true.
func (s *Set) Unlock() { s.mu.Unlock() }

// Event returns where to put the event for the next Write.
func (s *Set) Event() *event.Event { return &s.batch[0] }

// Write writes the event to the sinks that take it. If one fails, or shipped
// is false, a console on standby gets it too. Write reports whether it went anywhere.
func (s *Set) Write(shipped bool) (written bool) {
	toConsole := s.console == On || s.console == Standby && !shipped
	for i := range s.outputs {
		o := &s.outputs[i]
		if !o.takes(&s.batch[0]) {
			continue
		}
		if err := guard.Call(func() error { return o.Sink.Write(context.Background(), s.batch[:]) }); err != nil {
			s.trouble.Raise(o.cause, fmt.Errorf("%s: %w", o.cause, err))
			toConsole = s.console != Off
			continue
		}
		s.trouble.Clear(o.cause, o.news)
		written = true
	}
	if toConsole {
		if err := s.stderr.Write(context.Background(), s.batch[:]); err != nil {
			s.trouble.Raise("console", fmt.Errorf("console: %w", err))
			return written
		}
	}
	return written || toConsole
}

// Spill writes an event that can go nowhere else to stderr, even if the console
// is off. It needs no lock.
func (s *Set) Spill(e event.Event) { _ = s.stderr.Write(context.Background(), []event.Event{e}) }
