// Package otelids reads OpenTelemetry's trace and span ids from a context
// without importing it. OpenTelemetry keeps the span under a key of a private
// type; the first context that has one gives that key away.
package otelids

import (
	"context"
	"encoding/hex"
	"reflect"
	"runtime/debug"
	"slices"
	"sync/atomic"
)

const tracePackage = "go.opentelemetry.io/otel/trace"

// linked is false if the program surely has no OpenTelemetry, which then costs nothing.
var linked = func() bool {
	info, ok := debug.ReadBuildInfo()
	return !ok || len(info.Deps) == 0 || slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == tracePackage })
}()

var spanKey atomic.Pointer[any]

// A Reader remembers the last span, since one tends to log several lines.
// The zero value is ready. It is not safe for concurrent use.
type Reader struct {
	span            any // a pointer, or nil
	traceID, spanID string
}

// IDs returns the ids of the span in ctx in hexadecimal, or blanks.
func (r *Reader) IDs(ctx context.Context) (traceID, spanID string) {
	if !linked || ctx == nil || ctx == context.Background() {
		return "", ""
	}
	return r.read(ctx)
}

func (r *Reader) read(ctx context.Context) (traceID, spanID string) {
	defer func() { _ = recover() }() // a span of some other shape has no ids
	key := spanKey.Load()
	if key == nil {
		if key = findKey(reflect.ValueOf(ctx)); key == nil {
			return "", ""
		}
		spanKey.Store(key)
	}
	span := ctx.Value(*key)
	switch span {
	case nil:
		return "", ""
	case r.span:
		return r.traceID, r.spanID
	}
	v := reflect.ValueOf(span)
	ids := v.MethodByName("SpanContext").Call(nil)[0]
	if trace := ids.FieldByName("traceID"); !trace.IsZero() {
		traceID, spanID = hexOf(trace), hexOf(ids.FieldByName("spanID"))
	}
	if v.Kind() == reflect.Pointer {
		*r = Reader{span, traceID, spanID}
	}
	return traceID, spanID
}

func hexOf(array reflect.Value) string {
	var id [16]byte
	for i := range array.Len() {
		id[i] = byte(array.Index(i).Uint())
	}
	return hex.EncodeToString(id[:array.Len()])
}

// findKey looks for the span's key from a context up through its parents.
func findKey(ctx reflect.Value) *any {
	for ctx.Kind() == reflect.Interface || ctx.Kind() == reflect.Pointer {
		ctx = ctx.Elem()
	}
	if ctx.Kind() != reflect.Struct || ctx.NumField() == 0 {
		return nil
	}
	isStandard := ctx.Type().PkgPath() == "context"
	if isStandard && ctx.Type().Name() == "valueCtx" {
		if key := ctx.FieldByName("key").Elem(); key.Type().PkgPath() == tracePackage && key.CanInt() && key.Int() == 0 {
			return new(reflect.Zero(key.Type()).Interface())
		}
	}
	if isStandard {
		return findKey(ctx.Field(0))
	}
	if parent, ok := ctx.Type().FieldByName("Context"); ok && parent.Anonymous {
		return findKey(ctx.FieldByIndex(parent.Index))
	}
	return nil
}
