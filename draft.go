package shout

import (
	"context"
	"log/slog"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/attached"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/entry"
	"github.com/shout/shout/internal/logctx"
	"github.com/shout/shout/internal/otelids"
	"github.com/shout/shout/internal/route"
	"github.com/shout/shout/internal/spool"
)

const (
	maxPooled = 256 << 10
	arenaSize = 16 << 10
)

// A draft is an event in the making. Drafts are pooled.
type draft struct {
	entry.Call
	route   *route.Route
	record  spool.Sealed
	encoded []byte // the fields, in record

	batch  attached.Batch
	fields encode.Encoder
	routes route.Cache
	spans  otelids.Reader
	// arena is only ever appended to, so that sinks may keep the strings cut
	// from it, while one allocation serves many events.
	arena strings.Builder
}

func (c *core) release(d *draft) {
	d.Message, d.batch[0].Message = "", ""
	if cap(d.record)+d.fields.Footprint() <= maxPooled {
		c.drafts.Put(d)
	}
}

// compose fills a draft from a record. It calls users' methods, so no lock may be held.
func (h *Handler) compose(ctx context.Context, d *draft, r *slog.Record, site *route.Site, extra *logctx.Values) {
	level := r.Level
	d.Time, d.Message, d.Source = r.Time, r.Message, ""
	if h.source {
		d.Source = site.SourceJSON
	}
	if h.rules.ReplaceAttr != nil {
		level = d.replaceBuiltIns(level, site)
	}
	d.TraceID, d.SpanID = d.spans.IDs(ctx)
	b := append(entry.Begin(spool.Begin(d.record), &d.Call), entry.FieldsKey...)
	start := len(b)
	b, component := d.fields.AppendRecord(b, r, &site.Plan, &h.scope, extra.Attrs, site.Component)
	if d.encoded = b[start:]; len(b) == start {
		b = b[:start-len(entry.FieldsKey)]
	}
	usual := h.usual
	if usual == nil {
		usual = &site.Usual
	}
	d.route = h.routes.Route(&d.routes, usual, level, component)
	d.record = spool.Seal(b, d.route.Event.Type, spool.Entry, d.route.Key)
}

func (d *draft) replaceBuiltIns(level slog.Level, site *route.Site) slog.Level {
	if !d.Time.IsZero() {
		if a := d.fields.Replace(nil, slog.Time(slog.TimeKey, d.Time)); a.Key == "" {
			d.Time = time.Time{}
		} else if a.Value.Kind() == slog.KindTime {
			d.Time = a.Value.Time()
		}
	}
	if replaced, ok := d.fields.Replace(nil, slog.Any(slog.LevelKey, level)).Value.Any().(slog.Level); ok {
		level = replaced
	}
	if d.Source != "" {
		a := d.fields.Replace(nil, slog.Any(slog.SourceKey, new(site.Source)))
		if source, ok := a.Value.Any().(*slog.Source); ok || a.Key == "" {
			d.Source = route.SourceJSON(source)
		} else {
			d.Source = d.fields.Value(a.Value)
		}
	}
	if a := d.fields.Replace(nil, slog.String(slog.MessageKey, d.Message)); a.Key == "" {
		d.Message = ""
	} else {
		d.Message = a.Value.String()
	}
	return level
}

// fill makes e the draft's event, which shares nothing with it.
func (d *draft) fill(e *event.Event) {
	*e = d.route.Event
	e.Time = d.Time.UTC().Add(-time.Duration(d.Time.Nanosecond() % 1e3))
	e.Message, e.Source, e.TraceID, e.SpanID = d.Message, d.Source, d.TraceID, d.SpanID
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
}

func (d *draft) event() (e event.Event) {
	d.fill(&e)
	return e
}
