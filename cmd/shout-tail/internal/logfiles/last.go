package logfiles

import (
	"context"
	"slices"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/order"
	"github.com/shout/shout/sink"
)

// lastEvents is a sink that keeps only the newest events.
type lastEvents struct {
	limit  int
	events []event.Event // a ring, once it is full
	oldest int
}

// sparseBatch is the size below which a batch's events are not worth the memory
// that their strings point into.
const sparseBatch = 64

func (l *lastEvents) Write(_ context.Context, events []event.Event) error {
	for _, e := range events[max(len(events)-l.limit, 0):] {
		if len(events) < sparseBatch {
			order.Detach(&e)
		}
		if len(l.events) < l.limit {
			l.events = append(l.events, e)
		} else {
			l.events[l.oldest], l.oldest = e, (l.oldest+1)%l.limit
		}
	}
	return nil
}

func (l *lastEvents) writeTo(ctx context.Context, out sink.Sink) error {
	for batch := range slices.Chunk(slices.Concat(l.events[l.oldest:], l.events[:l.oldest]), batchSize) {
		if err := out.Write(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
