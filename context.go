package shout

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/logctx"
)

// With returns a context that adds fields to every event logged with it. args
// are as for [slog.Logger.With]. The fields lie outside any group, and give way
// to a logger's or a call's of the same name.
func With(ctx context.Context, args ...any) context.Context {
	attrs := slog.Group("", args...).Value.Group()
	return logctx.With(ctx, func(v *logctx.Values) { v.Attrs = slices.Concat(v.Attrs, attrs) })
}

// HoldDebug returns a context whose debug events are kept in memory, where the
// level would drop them, and sent only if an error is logged with it. They come
// just before that error, with their own times. The last 256 events are kept,
// up to 256 KiB.
func HoldDebug(ctx context.Context) context.Context {
	return logctx.With(ctx, func(v *logctx.Values) { v.Hold = new(logctx.Hold) })
}

func (c *core) hold(hold *logctx.Hold, d *draft) {
	e := d.event()
	hold.Add(logctx.Held{Size: len(e.Message) + len(e.Fields), Send: func() { c.emitEvent(e, true) }})
}

// sendHeld sends what was held for the error in d.
func (c *core) sendHeld(hold *logctx.Hold, d *draft) {
	events, dropped := hold.Take()
	if dropped > 0 {
		note := d.route.Event
		note.Time, note.Type, note.Level, note.TraceID = d.Time.UTC(), event.Debug, slog.LevelDebug, d.TraceID
		note.Message = fmt.Sprintf("%d earlier debug events of this request were not kept", dropped)
		note.Fields = event.Object(event.Member{Key: "not_kept", Value: event.Value(strconv.Itoa(dropped))})
		c.emitEvent(note, true)
	}
	for _, held := range events {
		held.Send()
	}
}
