package search

import (
	"context"
	"iter"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/order"
)

// sweepBytes is the size to which a sweep's stretches grow. The server unpacks
// the blocks at the ends of each stretch twice, so long ones are much quicker.
const sweepBytes = 96 << 20

// Progress says how far a sweep has got.
type Progress struct {
	Done, Total uint64    // sequences
	Reached     time.Time // when the oldest message of the latest stretch was stored
}

// Sweep calls visit for each event of a search that has not begun, for a reader
// that needs no order. It holds one message at a time. It takes the stream in
// stretches, in the order of a [Search], and yields after each. visit gets all
// that the filter takes, whatever its time, and must not keep the pointer.
func Sweep(ctx context.Context, s *feed.Stream, c Cursor, f event.Filter, visit func(*event.Event)) iter.Seq2[Progress, error] {
	return func(yield func(Progress, error) bool) {
		var (
			decoder  = order.New(order.Config{Filter: f, Unordered: true, OnMalformed: func(string, string, error) {}})
			longest  = max(sweepBytes*s.Info.State.Msgs/max(s.Info.State.Bytes, 1), 1)
			span     = max(longest/32, 1)
			progress = Progress{Total: c.Head + 1 - c.First}
		)
		for _, part := range [][2]uint64{{c.First, c.Turn}, {c.Turn + 1, c.Head}} {
			for floor, top := part[0], part[1]; top >= floor; span = min(2*span, longest) {
				low, first := top+1-min(span, top+1-floor), true
				err := s.Read(ctx, low, top, ctx.Err, func(m *feed.Stored) {
					if first {
						progress.Reached, first = m.Time, false
					}
					it := feed.ItemOf(m.Msg)
					decoder.Events = decoder.Events[:0]
					decoder.Add(&it.Message)
					for i := range decoder.Events {
						visit(&decoder.Events[i])
					}
				})
				progress.Done += top + 1 - low
				if !yield(progress, err) || err != nil {
					return
				}
				top = low - 1
			}
		}
	}
}
