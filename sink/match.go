package sink

import (
	"fmt"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/guard"
)

// keepMatches cuts events down, in place, to those that pass the time range and
// the match function. An event at which that panics is left out.
func (c *config) keepMatches(events []event.Event, onPanic func(error)) []event.Event {
	if c.match == nil && (c.durable != "" || c.bounds.Since.IsZero() && c.bounds.Until.IsZero()) {
		return events
	}
	kept := 0
	for i := 0; i < len(events); i++ {
		err := guard.CallBackground(func() error {
			for ; i < len(events); i++ {
				if e := &events[i]; c.inRange(e) && (c.match == nil || c.match(e)) {
					if kept != i {
						events[kept] = *e
					}
					kept++
				}
			}
			return nil
		})
		if err != nil {
			onPanic(fmt.Errorf("an event was left out, because the match function failed: %w", err))
		}
	}
	clear(events[kept:])
	return events[:kept]
}

// inRange is always true for a durable subscription, whose Since only says
// where a new consumer starts.
func (c *config) inRange(e *event.Event) bool {
	return c.durable != "" || e.Time.IsZero() ||
		!e.Time.Before(c.bounds.Since) && (c.bounds.Until.IsZero() || !e.Time.After(c.bounds.Until))
}

// widenFilter moves lists of names from the filter to the match function, if
// they would take more subjects than a server should be asked to match.
func (c *config) widenFilter() {
	const maxPairs = 64
	exact, match := c.filter, c.match
	if max(len(exact.Services), 1)*max(len(exact.Components), 1) <= maxPairs {
		return
	}
	if c.filter.Components = nil; len(exact.Services) > maxPairs {
		c.filter.Services = nil
	}
	c.match = func(e *event.Event) bool { return exact.Match(e) && (match == nil || match(e)) }
}
