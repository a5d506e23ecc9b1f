package search

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/order"
)

// Progress says how far a sweep has got.
type Progress struct {
	Done, Total uint64    // sequences
	Reached     time.Time // when the oldest message of the latest stretch was stored
}

// Sweep calls visit for each event of a search that has not begun, for a reader
// that needs no order. It keeps no message. It takes the stream in
// stretches, in the order of a [Search], and yields after each. visit gets all
// that the filter takes, whatever its time, and must not keep the pointer. It is
// called on other goroutines, one at a time.
func Sweep(ctx context.Context, s *feed.Stream, c Cursor, f event.Filter, visit func(*event.Event)) iter.Seq2[Progress, error] {
	return func(yield func(Progress, error) bool) {
		var (
			decoder  = order.New(order.Config{Filter: f, Unordered: true, OnMalformed: func(string, string, error) {}})
			longest  = longestSpan(s)
			span     = max(longest/32, 1)
			progress = Progress{Total: c.Head + 1 - c.First}
		)
		for _, part := range [][2]uint64{{c.First, c.Turn}, {c.Turn + 1, c.Head}} {
			for floor, top := part[0], part[1]; top >= floor; span = min(2*span, longest) {
				low := top + 1 - min(span, top+1-floor)
				oldest, err := readStretch(ctx, s, low, top, func(m *feed.Stored) error {
					it := feed.ItemOf(m.Msg)
					decoder.Events = decoder.Events[:0]
					decoder.Add(&it.Message)
					for i := range decoder.Events {
						visit(&decoder.Events[i])
					}
					return nil
				})
				progress.Done, progress.Reached = progress.Done+top+1-low, cmp.Or(oldest, progress.Reached)
				if !yield(progress, err) || err != nil {
					return
				}
				top = low - 1
			}
		}
	}
}
