package otlp

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/shout/shout/event"
)

// maxDepth is how deep fields keep their structure. Below it they go as JSON
// text, since many receivers refuse a message that nests 100 deep.
const maxDepth = 20

// An encoder makes the bodies of requests.
type encoder struct{ message }

type resource struct {
	service, host string
	pid           int
}

// request returns an ExportLogsServiceRequest, which is valid until the next
// call. Each process has one resource in it, with its events in order.
func (c *encoder) request(events []event.Event) []byte {
	var resources []resource
	eventsOf := map[resource][]*event.Event{}
	for i := range events {
		e := &events[i]
		r := resource{e.Service, e.Host, e.PID}
		earlier := eventsOf[r]
		if earlier == nil {
			resources = append(resources, r)
		}
		eventsOf[r] = append(earlier, e)
	}
	c.message = c.message[:0]
	now := time.Now()
	for _, r := range resources {
		c.nest(requestResourceLogs, func() {
			c.nest(resourceLogsResource, func() { c.resource(r) })
			for rest := eventsOf[r]; len(rest) > 0; {
				c.nest(resourceLogsScopeLogs, func() { rest = c.scope(rest, now) })
			}
		})
	}
	return c.message
}

func (c *encoder) resource(r resource) {
	if r.service != "" {
		c.pair(resourceAttributes, "service.name", func() { c.text(valueString, r.service) })
	}
	if r.host != "" {
		c.pair(resourceAttributes, "host.name", func() { c.text(valueString, r.host) })
	}
	if r.pid != 0 {
		c.pair(resourceAttributes, "process.pid", func() { c.varint(valueInt, uint64(r.pid)) })
	}
}

// scope encodes the first events, up to another component, and returns the rest.
func (c *encoder) scope(events []*event.Event, now time.Time) []*event.Event {
	component := events[0].Component
	c.nest(scopeLogsScope, func() { c.text(scopeName, component) })
	for ; len(events) > 0 && events[0].Component == component; events = events[1:] {
		c.nest(scopeLogsRecords, func() { c.record(events[0], now) })
	}
	return events
}

func (c *encoder) record(e *event.Event, now time.Time) {
	if seconds := e.Time.Unix(); 0 <= seconds && seconds < math.MaxInt64/1_000_000_000 {
		c.fixed64(recordTime, uint64(e.Time.UnixNano()))
	}
	c.fixed64(recordObservedTime, uint64(now.UnixNano()))
	level := e.Level
	if event.TypeOf(level) != e.Type {
		level = e.Type.Level()
	}
	c.varint(recordSeverity, uint64(min(max(level, -8), 15)+9)) // OTLP's 1 to 24, with 9 for info
	c.text(recordSeverityText, e.Type.String())
	c.nest(recordBody, func() { c.text(valueString, e.Message) })

	c.members(recordAttributes, e.Fields, 0)
	c.id(e, recordTraceID, "trace_id", e.TraceID, 16)
	c.id(e, recordSpanID, "span_id", e.SpanID, 8)
	c.source(e)
	if e.Extra != "" {
		c.ownAttribute(e, "shout.extra", func() { c.value(e.Extra, 0) })
	}
	if e.Run != "" && e.Seq != 0 {
		c.ownAttribute(e, "log.record.uid", func() { c.text(valueString, e.Run+"-"+strconv.FormatUint(e.Seq, 10)) })
	}
}

// id encodes a trace or span id, as an attribute if it is not OpenTelemetry's.
func (c *encoder) id(e *event.Event, field protowire.Number, key, id string, size int) {
	if id == "" {
		return
	}
	if raw, err := hex.DecodeString(id); err == nil && len(raw) == size {
		c.bytes(field, raw)
	} else {
		c.ownAttribute(e, key, func() { c.text(valueString, id) })
	}
}

var sourceKeys = map[string]string{"file": "code.file.path", "line": "code.line.number", "function": "code.function.name"}

func (c *encoder) source(e *event.Event) {
	if e.Source != "" && e.Source.Kind() != event.KindObject {
		c.ownAttribute(e, sourceKeys["file"], func() { c.value(e.Source, 0) })
	}
	for key, value := range e.Source.Members() {
		name, ok := sourceKeys[key]
		if !ok {
			name = "shout.source." + key
		}
		c.ownAttribute(e, name, func() { c.value(value, 0) })
	}
}

// ownAttribute gives way to a field of the same name, as keys must be unique.
func (c *encoder) ownAttribute(e *event.Event, key string, value func()) {
	if strings.Contains(string(e.Fields), key) {
		for field := range e.Fields.Members() {
			if field == key {
				return
			}
		}
	}
	c.pair(recordAttributes, key, value)
}

func (c *encoder) pair(field protowire.Number, key string, value func()) {
	c.nest(field, func() {
		c.text(pairKey, key)
		c.nest(pairValue, value)
	})
}

func (c *encoder) members(field protowire.Number, object event.Value, depth int) {
	for key, value := range object.Members() {
		c.pair(field, key, func() { c.value(value, depth) })
	}
}

// value encodes the contents of an AnyValue.
func (c *encoder) value(v event.Value, depth int) {
	switch kind := v.Kind(); {
	case kind == event.KindNull:
	case kind == event.KindBool:
		c.varint(valueBool, protowire.EncodeBool(v == "true"))
	case kind == event.KindNumber:
		c.number(v)
	case kind == event.KindObject && depth < maxDepth:
		c.nest(valuePairs, func() { c.members(listItems, v, depth+1) })
	case kind == event.KindArray && depth < maxDepth:
		c.nest(valueArray, func() {
			for element := range v.Elements() {
				c.nest(listItems, func() { c.value(element, depth+1) })
			}
		})
	default:
		c.text(valueString, v.Text())
	}
}

// number keeps as text what neither an int64 nor a float64 would keep.
func (c *encoder) number(v event.Value) {
	if strings.ContainsAny(string(v), ".eE") {
		if f, ok := v.Float(); ok {
			c.fixed64(valueDouble, math.Float64bits(f))
			return
		}
	} else if n, ok := v.Int(); ok {
		c.varint(valueInt, uint64(n))
		return
	}
	c.text(valueString, string(v))
}
