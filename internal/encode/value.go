package encode

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

const exceeded = `"!LIMIT: too deep or too large"`

func (e *Encoder) appendValue(v slog.Value, kind slog.Kind) {
	switch kind {
	case slog.KindAny:
		e.appendAny(v.Any())
	case slog.KindGroup:
		e.appendNestedGroup(v.Group())
	case slog.KindLogValuer:
		v = resolve(v)
		e.appendValue(v, v.Kind())
	default:
		e.buf = appendScalar(e.buf, v, kind)
	}
}

// appendScalar appends a value of a kind that holds no code of the user's.
func appendScalar(b []byte, v slog.Value, kind slog.Kind) []byte {
	switch kind {
	case slog.KindString:
		return event.AppendString(b, v.String())
	case slog.KindInt64:
		return appendInt(b, v.Int64())
	case slog.KindUint64:
		return AppendUint(b, v.Uint64())
	case slog.KindFloat64:
		return appendFloat(b, v.Float64(), 64)
	case slog.KindBool:
		return strconv.AppendBool(b, v.Bool())
	case slog.KindDuration:
		return appendDuration(b, v.Duration())
	}
	return append(v.Time().AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}

// appendFloat picks the notation that encoding/json does.
func appendFloat(b []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(strconv.AppendFloat(append(b, '"'), f, 'g', -1, bits), '"')
	case size >= 1e21 || size != 0 && size < 1e-6:
		return strconv.AppendFloat(b, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(b, f, 'f', -1, bits)
}

// resolve is [slog.Value.Resolve], with a panic told as all others are.
func resolve(v slog.Value) (resolved slog.Value) {
	defer func() {
		if p := recover(); p != nil {
			resolved = slog.StringValue(panicText(v.Any(), p))
		}
	}()
	for range maxDepth {
		if v.Kind() != slog.KindLogValuer {
			return v
		}
		v = v.LogValuer().LogValue()
	}
	return slog.StringValue(event.Value(exceeded).Text())
}

func panicText(x, p any) (text string) {
	if v := reflect.ValueOf(x); v.Kind() == reflect.Pointer && v.IsNil() {
		return "<nil>"
	}
	defer func() {
		if recover() != nil { // fmt gives up on a panic inside a panic
			text = "!PANIC"
		}
	}()
	return fmt.Sprint("!PANIC: ", p)
}

// appendNestedGroup writes a group that lies inside a slice, map or struct.
func (e *Encoder) appendNestedGroup(attrs []slog.Attr) {
	if e.exhausted() {
		e.buf = append(e.buf, exceeded...)
		return
	}
	// It continues in the same buffer, so that the size limit covers all.
	start, nesting := len(e.buf), e.depth+e.nesting
	inner := Encoder{Rules: Rules{Secrets: e.Secrets}, buf: append(e.buf, '{'), path: e.path, known: e.keyCache(), nesting: nesting, depth: 1}
	for i := range attrs {
		inner.Add(&attrs[i])
	}
	if e.buf = append(inner.buf, '}'); inner.mayRepeat {
		inner.buf = inner.buf[start:]
		for i := range inner.members {
			m := &inner.members[i]
			m.key, m.value, m.end, m.depth = m.key-int32(start), m.value-int32(start), m.end-int32(start), m.depth-1
		}
		e.buf = append(e.buf[:start], inner.merged()...)
	}
}

// appendAny writes a user's value. All calls of users' methods are under it.
func (e *Encoder) appendAny(x any) {
	size, nesting, visited := len(e.buf), e.nesting, len(e.path)
	defer func() {
		if p := recover(); p != nil {
			e.buf, e.path = event.AppendString(e.buf[:size], panicText(x, p)), e.path[:visited]
		}
		e.nesting = nesting
	}()
	if e.nesting++; e.nesting > maxDepth {
		e.buf = append(e.buf, exceeded...)
		return
	}
	switch x := x.(type) {
	case nil:
		e.buf = append(e.buf, "null"...)
	case slog.LogValuer, slog.Value, []slog.Attr, time.Time, time.Duration:
		v := slog.AnyValue(x)
		e.appendValue(v, v.Kind())
	case slog.Attr:
		e.appendNestedGroup([]slog.Attr{x})
	case error:
		e.buf = event.AppendString(e.buf, x.Error())
	case *url.URL:
		e.buf = event.AppendString(e.buf, x.Redacted())
	case json.Number:
		e.appendJSON([]byte(x), nil)
	case json.Marshaler:
		e.appendJSON(x.MarshalJSON())
	case encoding.TextMarshaler:
		if text, err := x.MarshalText(); err != nil {
			e.appendError(err)
		} else {
			e.buf = event.AppendString(e.buf, string(text))
		}
	default:
		v := reflect.ValueOf(x)
		e.appendPlain(v, infoOf(v.Type()))
	}
}

// speaksForItself reports whether appendAny has a case for the type.
func speaksForItself(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[slog.Value](), reflect.TypeFor[slog.Attr](), reflect.TypeFor[[]slog.Attr](),
		reflect.TypeFor[time.Duration](), reflect.TypeFor[*url.URL](), reflect.TypeFor[json.Number]():
		return true
	}
	return t.Implements(reflect.TypeFor[slog.LogValuer]()) || t.Implements(reflect.TypeFor[error]()) ||
		t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// appendJSON writes what a user's code says is JSON.
func (e *Encoder) appendJSON(text []byte, err error) {
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, bytes.ToValidUTF8(text, []byte(string(utf8.RuneError))))
	}
	if err != nil {
		e.appendError(err)
		return
	}
	// Readers limit the depth of the whole line, of which this is a part.
	const margin = 2*maxDepth + 10
	value := event.Value(compact.String())
	if len(value) > margin && !(event.Value(strings.Repeat("[", margin)) + value + event.Value(strings.Repeat("]", margin))).Valid() {
		value = exceeded
	}
	e.buf = append(e.buf, e.Secrets.Mask(value)...)
}

func (e *Encoder) appendError(err error) {
	e.buf = event.AppendString(e.buf, "!ERROR: "+err.Error())
}
