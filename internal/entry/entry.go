// Package entry is the short form in which a log call leaves its event in the
// spool, and the quick way to an event's line.
//
// An entry holds only what differs between the events of one run. Its key is
// the level as a varint, and the component. Its data is the time, as
// microseconds in eight bytes, and the line from the message's value to the
// end of the fields. That is less than half of a usual line to check, copy and
// keep on disk.
package entry

import (
	"encoding/binary"
	"log/slog"
	"math"
	"time"

	"github.com/shout/shout/event"
)

const (
	timeSize = 8
	noTime   = math.MinInt64

	// FieldsKey goes between what [Begin] appends and the fields, if there are any.
	FieldsKey = `,"fields":`
)

// Key returns the key of the entries of a level and component.
func Key(level slog.Level, component string) []byte {
	return append(binary.AppendVarint(nil, int64(level)), event.String(component).Text()...)
}

func parseKey(key []byte) (level slog.Level, component string) {
	n, size := binary.Varint(key)
	return slog.Level(n), string(key[max(size, 0):])
}

// A Call is what a log call gives its event, but for the fields.
type Call struct {
	Time            time.Time
	Message         string
	Source          event.Value
	TraceID, SpanID string
}

// Begin appends an entry's data as far as its fields.
func Begin(b []byte, c *Call) []byte {
	const farthest = 1 << 40 // seconds; far beyond the years that a line can hold
	micros := int64(noTime)
	if !c.Time.IsZero() {
		micros = min(max(c.Time.Unix(), -farthest), farthest)*1e6 + int64(uint32(c.Time.Nanosecond())/1e3)
	}
	b = event.AppendString(binary.LittleEndian.AppendUint64(b, uint64(micros)), c.Message)
	if c.Source != "" || c.TraceID != "" || c.SpanID != "" {
		b = appendContext(b, c.Source, c.TraceID, c.SpanID)
	}
	return b
}

func appendContext(b []byte, source event.Value, traceID, spanID string) []byte {
	if source != "" {
		b = append(append(b, `,"source":`...), source...)
	}
	if traceID != "" {
		b = event.AppendString(append(b, `,"trace_id":`...), traceID)
	}
	if spanID != "" {
		b = event.AppendString(append(b, `,"span_id":`...), spanID)
	}
	return b
}
