// Package resume lets a sink that stores a batch in parts go on where it
// failed, so that trying the batch again does not repeat the parts stored.
package resume

import (
	"slices"
	"time"

	"github.com/shout/shout/event"
)

// Patience is how long a batch may fail for a cause that could as well be one
// of its events as the destination, before the events are blamed.
const Patience = time.Hour

// A Point remembers how far the last batch got, as a P, if it failed.
// The zero value is ready. It is not safe for concurrent use.
type Point[P any] struct {
	failed   []event.Event
	since    time.Time // of the first failure
	progress P
}

// Run calls store with the progress that it left, if events is the batch that
// it failed on last time, and otherwise with a zero one.
func (p *Point[P]) Run(events []event.Event, store func(progress *P) error) error {
	if p.failed == nil || !slices.Equal(p.failed, events) {
		*p = Point[P]{}
	}
	err := store(&p.progress)
	if err == nil {
		p.failed = nil
	} else if p.failed == nil {
		p.failed, p.since = slices.Clone(events), time.Now()
	}
	return err
}

// Overdue reports whether the batch in hand has been failing for [Patience].
func (p *Point[P]) Overdue() bool { return p.failed != nil && time.Since(p.since) >= Patience }
