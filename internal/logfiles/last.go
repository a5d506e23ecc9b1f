package logfiles

import (
	"context"
	"slices"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

// lastEvents is a sink that keeps only the newest events.
type lastEvents struct {
	limit  int
	events []event.Event
}

func (l *lastEvents) Write(_ context.Context, events []event.Event) error {
	for _, e := range events[max(len(events)-l.limit, 0):] {
		// Its strings would keep in memory all that was read with it.
		for _, s := range [...]*string{
			&e.Service, &e.Component, &e.Host, &e.Run, &e.Message, &e.TraceID, &e.SpanID,
			(*string)(&e.Fields), (*string)(&e.Source), (*string)(&e.Extra),
		} {
			*s = strings.Clone(*s)
		}
		l.events = append(l.events, e)
	}
	l.events = l.events[max(len(l.events)-l.limit, 0):]
	return nil
}

func (l *lastEvents) writeTo(ctx context.Context, out sink.Sink) error {
	for batch := range slices.Chunk(l.events, batchSize) {
		if err := out.Write(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
