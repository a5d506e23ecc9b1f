package shout

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/logctx"
	"github.com/shout/shout/internal/otelids"
	"github.com/shout/shout/internal/route"
	"github.com/shout/shout/internal/storm"
)

const (
	maxPooled = 256 << 10
	arenaSize = 16 << 10
)

// A draft is an event in the making. Drafts are pooled.
type draft struct {
	route           *route.Route
	time            time.Time
	message         string
	source          event.Value
	traceID, spanID string
	encoded         []byte // the fields

	fields     encode.Encoder
	routes     route.Cache
	spans      otelids.Reader
	line       []byte
	second     int64 // of the last event
	secondText []byte
	// arena is only ever appended to, so that sinks may keep the strings cut
	// from it, while one allocation serves many events.
	arena strings.Builder
}

func (c *core) release(d *draft) {
	if d.message = ""; cap(d.line)+d.fields.Footprint() <= maxPooled {
		c.drafts.Put(d)
	}
}

// Handle implements [slog.Handler]. It never fails: shout's troubles go to the
// error handler and to Stats.
func (h *Handler) Handle(ctx context.Context, r slog.Record) error {
	site, exits := h.routes.Site(r.PC), false
	if r.PC != 0 || r.NumAttrs() == 0 { // package log adds no attributes
		site, exits = h.routes.LogCaller(site)
	}
	h.handle(ctx, &r, site, exits)
	return nil
}

// handle takes a record through. exits says that the program is about to end.
func (h *Handler) handle(ctx context.Context, r *slog.Record, site *route.Site, exits bool) {
	extra := logctx.From(ctx)
	if extra.Relayed != nil {
		h.emitEvent(*extra.Relayed, false)
		return
	}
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
		h.divert(d.event())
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

// compose fills a draft from a record. It calls users' methods, so no lock may be held.
func (h *Handler) compose(ctx context.Context, d *draft, r *slog.Record, site *route.Site, extra *logctx.Values) {
	level := r.Level
	d.time, d.message, d.source = r.Time, r.Message, ""
	if h.source {
		d.source = site.SourceJSON
	}
	if h.rules.ReplaceAttr != nil {
		level = d.replaceBuiltIns(level, site)
	}
	d.traceID, d.spanID = d.spans.IDs(ctx)
	d.encoded = d.fields.Record(r, &site.Plan, &h.scope, extra.Attrs)
	d.route = h.routes.Route(&d.routes, cmp.Or(h.usual, &site.Usual), level, d.fields.Component(site.Component))
}

func (d *draft) replaceBuiltIns(level slog.Level, site *route.Site) slog.Level {
	if !d.time.IsZero() {
		if a := d.fields.Replace(nil, slog.Time(slog.TimeKey, d.time)); a.Key == "" {
			d.time = time.Time{}
		} else if a.Value.Kind() == slog.KindTime {
			d.time = a.Value.Time()
		}
	}
	if replaced, ok := d.fields.Replace(nil, slog.Any(slog.LevelKey, level)).Value.Any().(slog.Level); ok {
		level = replaced
	}
	if d.source != "" {
		a := d.fields.Replace(nil, slog.Any(slog.SourceKey, new(site.Source)))
		if source, ok := a.Value.Any().(*slog.Source); ok || a.Key == "" {
			d.source = route.SourceJSON(source)
		} else {
			d.source = d.fields.Value(a.Value)
		}
	}
	if a := d.fields.Replace(nil, slog.String(slog.MessageKey, d.message)); a.Key == "" {
		d.message = ""
	} else {
		d.message = a.Value.String()
	}
	return level
}

// appendLine appends what event.AppendJSON would, less the closing brace,
// without encoding the envelope again.
func (d *draft) appendLine(b []byte) []byte {
	if d.source != "" || d.traceID != "" {
		e := d.event()
		b = e.AppendJSON(b)
		return b[:len(b)-1]
	}
	b = append(b, '{')
	if !d.time.IsZero() {
		b = d.appendTime(b)
	}
	b = event.AppendString(append(b, d.route.Head...), d.message)
	if d.encoded != nil {
		b = append(append(b, `,"fields":`...), d.encoded...)
	}
	return b
}

// appendTime appends the time's member in microseconds, and a comma.
func (d *draft) appendTime(b []byte) []byte {
	if second := d.time.Unix(); second != d.second || d.secondText == nil {
		text := event.AppendTime(append(d.secondText[:0], `"time":`...), time.Unix(second, 0))
		d.second, d.secondText = second, bytes.TrimSuffix(text, []byte(`.000000Z"`))
	}
	// A leading 1 keeps the zeros, and then gives way to the point.
	b = encode.AppendUint(append(b, d.secondText...), 1e6+uint64(d.time.Nanosecond())/1e3)
	b[len(b)-len(".000000")] = '.'
	return append(b, `Z",`...)
}

// event returns the draft as an event that shares nothing with it.
func (d *draft) event() event.Event {
	e := d.route.Event
	e.Time, e.Message, e.Source, e.TraceID, e.SpanID = d.time.UTC().Add(-time.Duration(d.time.Nanosecond()%1e3)), d.message, d.source, d.traceID, d.spanID
	if !utf8.ValidString(e.Message) {
		e.Message = event.String(e.Message).Text()
	}
	if len(d.encoded) > arenaSize/4 {
		e.Fields = event.Value(d.encoded)
	} else if len(d.encoded) > 0 {
		if d.arena.Cap()-d.arena.Len() < len(d.encoded) {
			d.arena.Reset()
			d.arena.Grow(arenaSize)
		}
		d.arena.Write(d.encoded)
		e.Fields = event.Value(d.arena.String()[d.arena.Len()-len(d.encoded):])
	}
	return e
}

// emit puts a draft in the spool and, if wanted, in the attached sinks, in the
// same order in both. It returns the event's seq, or 0 if the bus did not take it.
func (c *core) emit(d *draft, wanted bool) (seq uint64) {
	shipper := c.bus.shipper
	if d.line = d.appendLine(d.line[:0]); len(d.line) > shipper.MaxLine() {
		return c.emitEvent(d.event(), wanted)
	}
	shipper.MakeRoom()
	t := d.route.Event.Type
	if !wanted || c.sinks.Idle() {
		if seq, d.line = shipper.Append(t, d.route.Subject, d.line); seq == 0 && wanted {
			c.trouble.Raise("late", errLate)
		}
		return seq
	}
	if !c.sinks.Lock() {
		c.spill(d.event())
		return 0
	}
	defer c.sinks.Unlock()
	e := c.sinks.Event()
	*e = d.event()
	e.Seq, d.line = shipper.Append(t, d.route.Subject, d.line)
	c.sinks.Write(e.Seq != 0)
	return e.Seq
}

var errLate = fmt.Errorf("dropping events, since the console is off and %w", ErrClosed)

// emitEvent is emit for the rare event that is not made from a draft, or is too long.
func (c *core) emitEvent(e event.Event, wanted bool) (seq uint64) {
	c.bus.shipper.MakeRoom()
	if !c.sinks.Lock() {
		c.spill(e)
		return 0
	}
	defer c.sinks.Unlock()
	if c.bus.shipper.AppendEvent(&e); wanted {
		*c.sinks.Event() = e
		c.sinks.Write(e.Seq != 0)
	}
	return e.Seq
}

// divert keeps an event that a subscribed sink logged off the bus, where it
// would come back to that sink.
func (c *core) divert(e event.Event) {
	if !c.sinks.Lock() {
		c.spill(e)
		return
	}
	defer c.sinks.Unlock()
	c.diverted.Add(1)
	if *c.sinks.Event() = e; !c.sinks.Write(false) {
		c.sinks.Spill(e)
	}
}

// spill writes to stderr an event that an attached sink logged.
func (c *core) spill(e event.Event) {
	c.diverted.Add(1)
	c.sinks.Spill(e)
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
	return !spared && !c.storms.Allow(site.PC, e.Level, e.Component, d.message)
}

func (c *core) summariseStorm(s storm.Summary) {
	r := slog.NewRecord(time.Now(), s.Level, fmt.Sprintf("held back %d events like: %s", s.Count, s.Message), s.PC)
	r.AddAttrs(slog.String(encode.ComponentKey, s.Component), slog.Int("held_back", s.Count), slog.Time("since", s.Since))
	(&Handler{core: c}).handle(logctx.Always(context.Background()), &r, c.routes.Site(s.PC), false)
}
