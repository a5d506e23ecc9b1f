package tail

import (
	"context"
	"fmt"
	"sync"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

// printer returns the sink that writes events to Stdout.
func (t *tail) printer() sink.Sink {
	var out sink.Sink
	switch {
	case t.Format.template != nil:
		out = &templateSink{w: t.Stdout, template: t.Format.template, pieces: piecesOf(t.Format.template), utc: t.UTC}
	case t.Format.json:
		out = text.New(t.Stdout, text.WithJSON())
	default:
		options := []text.Option{
			text.WithColor(t.Color), text.WithServiceColors(), text.WithHostIfSeveral(), text.WithHighlight(t.query.Highlight()),
		}
		if t.UTC {
			options = append(options, text.WithUTC())
		}
		out = text.New(t.Stdout, options...)
	}
	if len(t.Fields)+len(t.Hide) > 0 {
		out = rewriting(out, newPicker(t.Fields, t.Hide).apply)
	}
	if t.Format == (Format{}) && t.query.Filter().Types.Has(event.Meta) {
		out = rewriting(out, summarizeMeta)
	}
	return out
}

// rewriting returns a sink that passes changed copies of events on to out.
func rewriting(out sink.Sink, change func(*event.Event)) sink.Sink {
	var copies []event.Event
	return sink.Func(func(ctx context.Context, events []event.Event) error {
		copies = append(copies[:0], events...)
		for i := range copies {
			change(&copies[i])
		}
		return out.Write(ctx, copies)
	})
}

// A limiter passes events on, one batch at a time. Its Write never fails: it
// stops the tail when one cannot be written, or there have been enough.
type limiter struct {
	mu      sync.Mutex
	out     sink.Sink
	left    int
	limited bool
	stop    context.CancelCauseFunc
}

func (l *limiter) Write(ctx context.Context, events []event.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limited {
		events = events[:min(len(events), l.left)]
		l.left -= len(events)
	}
	if len(events) == 0 {
		return nil
	}
	if err := l.out.Write(ctx, events); err != nil {
		l.limited, l.left = true, 0
		l.stop(fmt.Errorf("cannot show events: %w", err))
	} else if l.limited && l.left == 0 {
		l.stop(errFinished)
	}
	return nil
}

// pause holds events back until resume is first called.
func (l *limiter) pause() (resume func()) {
	l.mu.Lock()
	return sync.OnceFunc(l.mu.Unlock)
}
