package shout

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/attached"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/logctx"
	"github.com/shout/shout/internal/route"
	"github.com/shout/shout/internal/storm"
)

// Handle implements [slog.Handler]. It never fails: shout's troubles go to the
// error handler and to Stats.
func (h *Handler) Handle(ctx context.Context, r slog.Record) error {
	extra := logctx.From(ctx)
	if extra.Relayed != nil {
		h.emitEvent(*extra.Relayed, false)
		return nil
	}
	site := h.routes.Site(r.PC)
	exits, known := site.Exits()
	if !known && (r.PC != 0 || r.NumAttrs() == 0) { // package log adds no attributes
		var frames route.LogFrames
		runtime.Callers(route.LogDepth, frames[:])
		site, exits = h.routes.LogCaller(site, frames)
	}
	if h.bridge && exits {
		r.Level = LevelFatal
	} else if h.bridge && !h.levels.Enabled(r.Level) {
		return nil
	}
	h.handle(ctx, &r, site, extra, exits)
	return nil
}

// handle takes a record through. exits says that the program is about to end.
func (h *Handler) handle(ctx context.Context, r *slog.Record, site *route.Site, extra *logctx.Values, exits bool) {
	selective := (h.levels.Selective() || extra.Hold != nil) && !extra.Always && !exits
	if selective && h.surelyUnwanted(r, site, extra) {
		return
	}
	d := h.drafts.Get().(*draft)
	h.compose(ctx, d, r, site, extra)
	e := &d.route.Event
	wanted := !selective || h.levels.Wanted(e.Component, r.Level)
	switch {
	case !wanted && !h.levels.Leased(e.Component, r.Level):
		if extra.Hold != nil && r.Level < slog.LevelInfo {
			h.hold(extra.Hold, d)
		}
	case h.storms != nil && wanted && !exits && !extra.Always && h.limited(d, site):
	case site.InSink():
		h.sinks.Divert(&attached.Batch{d.event()})
	default:
		if extra.Hold != nil && e.Type >= event.Error {
			h.sendHeld(extra.Hold, d)
		}
		if seq := h.emit(d, wanted); exits || e.Type == event.Fatal {
			h.flushLastWords()
		} else {
			h.bus.shipper.AwaitLeft(e.Type, seq)
		}
	}
	h.release(d)
}

// surelyUnwanted saves encoding a record that another component's level enabled.
func (h *Handler) surelyUnwanted(r *slog.Record, site *route.Site, extra *logctx.Values) bool {
	sure := h.rules.ReplaceAttr == nil && extra.Attrs == nil && extra.Hold == nil
	r.Attrs(func(a slog.Attr) bool {
		sure = sure && a.Key != encode.ComponentKey && a.Key != ""
		return sure
	})
	component := h.scope.Component(site.Component)
	return sure && !h.levels.Wanted(component, r.Level) && !h.levels.Leased(component, r.Level)
}

// emit puts a draft in the spool and, if wanted, in the attached sinks. It
// returns the event's seq, or 0 if the bus did not take it.
func (c *core) emit(d *draft, wanted bool) (seq uint64) {
	shipper := c.bus.shipper
	if len(d.record) > shipper.MaxRecord() {
		return c.emitEvent(d.event(), wanted)
	}
	shipper.MakeRoom()
	if wanted && !c.sinks.Idle() {
		d.fill(&d.batch[0])
		return c.sinks.Write(&d.batch, func() uint64 { return shipper.Append(d.record) })
	}
	if seq = shipper.Append(d.record); seq == 0 && wanted {
		c.trouble.Raise("late", errLate)
	}
	return seq
}

var errLate = fmt.Errorf("dropping events, since the console is off and %w", ErrClosed)

// emitEvent is emit for the rare event that is not made from a draft, or is too long.
func (c *core) emitEvent(e event.Event, wanted bool) (seq uint64) {
	shipper := c.bus.shipper
	shipper.MakeRoom()
	if !wanted {
		return shipper.AppendEvent(e)
	}
	e.Run = c.bus.origin.Run
	return c.sinks.Write(&attached.Batch{e}, func() uint64 { return shipper.AppendEvent(e) })
}

func (c *core) flushLastWords() {
	c.flushStorms()
	if err := c.bus.flush(context.Background()); err != nil {
		c.trouble.Tell(fmt.Errorf("at a fatal event: %w", err))
	}
	c.trouble.Wait()
}

func (c *core) limited(d *draft, site *route.Site) bool {
	e := &d.route.Event
	spared := e.Type == event.Fatal || e.Type == event.Error && !c.limit.Errors
	return !spared && !c.storms.Allow(site.PC, e.Level, e.Component, d.Message)
}

func (c *core) summariseStorm(s storm.Summary) {
	r := slog.NewRecord(time.Now(), s.Level, fmt.Sprintf("held back %d events like: %s", s.Count, s.Message), s.PC)
	r.AddAttrs(slog.String(encode.ComponentKey, s.Component), slog.Int("held_back", s.Count), slog.Time("since", s.Since))
	(&Handler{core: c}).handle(context.Background(), &r, c.routes.Site(s.PC), &logctx.Values{Always: true}, false)
}
