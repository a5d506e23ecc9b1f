package sink

import (
	"cmp"
	"context"
	"iter"
	"math"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/search"
)

// A Page is one step of a [Search].
type Page struct {
	// Events are the step's matches, newest first; there may be none. The
	// slice is used again for the next page, but its events may be kept.
	Events []event.Event
	// Next is the cursor for [WithCursor]. It is blank when nothing is left.
	Next string
	// Done of Total stored messages have been searched.
	Done, Total uint64
	// Reached is when the oldest message of this step was stored.
	Reached time.Time
	// Head marks the end of the stream when the search began; see [WithAfter].
	Head uint64
}

// Search yields the stored events that pass f, newest first, in constant
// memory. It yields a page for every few MiB of matches or 128 MiB read, and
// ends at the oldest event, after [WithLast] matches, with an error, or when ctx ends.
// It also heeds WithPrefix, WithSince, WithUntil, WithAfter, WithHead,
// WithMatch, WithCursor and the handlers for errors and malformed lines.
//
// An event that was stored long after its time comes where it was stored, or
// last of all if that was after WithUntil.
func Search(ctx context.Context, nc *nats.Conn, f event.Filter, options ...Option) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		s, limit, err := newSearch(ctx, nc, f, options)
		for err == nil {
			var page Page
			if page.Events, err = s.Next(ctx, limit); err != nil {
				break
			}
			page.Done, page.Total = s.Cursor.Progress()
			page.Reached, page.Head = s.Reached, s.Cursor.Head
			if !s.Cursor.Done() {
				page.Next = s.Cursor.String()
			}
			if limit -= len(page.Events); !yield(page, nil) || limit == 0 || page.Next == "" {
				return
			}
			err = ctx.Err()
		}
		yield(Page{}, err)
	}
}

func newSearch(ctx context.Context, nc *nats.Conn, f event.Filter, options []Option) (s *search.Search, limit int, err error) {
	c, err := newConfig(nil, f, options)
	if err != nil {
		return nil, 0, err
	}
	stream, err := c.bus(nc).Stream(ctx)
	if err != nil {
		return nil, 0, err
	}
	var cursor search.Cursor
	if c.cursor != "" {
		cursor, err = search.ParseCursor(c.cursor, stream.Info.State.LastSeq)
	} else {
		cursor, err = c.bounds.Start(ctx, stream)
	}
	return search.New(stream, cursor, search.Config{
		Filter:      c.filter,
		Select:      func(events []event.Event) []event.Event { return c.keepMatches(events, c.reportError) },
		OnMalformed: c.reportMalformed,
	}), cmp.Or(c.last, math.MaxInt), err
}
