package sink

import (
	"context"

	"github.com/shout/shout/event"
)

// A Sink is a destination for events. The same Sink can be attached to a
// handler, which calls it from the goroutine that logs, or subscribed to the
// bus, which calls it with batches.
//
// shout never closes a sink: whoever made it does, after the handler or
// subscription that feeds it.
type Sink interface {
	// Write stores the events in order, and returns nil only once they are
	// stored. One handler or subscription makes one call at a time. Write
	// must not change the slice or keep it, but may keep copies of its events.
	Write(ctx context.Context, events []event.Event) error
}

// Func makes a Sink of a function.
type Func func(ctx context.Context, events []event.Event) error

// Write calls f.
func (f Func) Write(ctx context.Context, events []event.Event) error { return f(ctx, events) }
