package query

import (
	"strings"

	"github.com/shout/shout/event"
)

// A term gives a value for each event.
type term func(*event.Event) operand

// envelope has the keys of an event's line that are not its fields.
var envelope = map[string]term{
	"time": func(e *event.Event) operand {
		if e.Time.IsZero() {
			return operand{}
		}
		return operand{kind: instant, n: e.Time.UnixMicro()}
	},
	"type":      func(e *event.Event) operand { return operand{eventType, int64(e.Type), e.Type.String()} },
	"level":     func(e *event.Event) operand { return operand{kind: level, n: int64(e.Level)} },
	"service":   func(e *event.Event) operand { return textOperand(e.Service) },
	"component": func(e *event.Event) operand { return textOperand(e.Component) },
	"host":      func(e *event.Event) operand { return textOperand(e.Host) },
	"message":   func(e *event.Event) operand { return textOperand(e.Message) },
	"pid":       func(e *event.Event) operand { return intOperand(int64(e.PID)) },
	"version":   func(e *event.Event) operand { return intOperand(int64(e.Version)) },
	"seq":       func(e *event.Event) operand { return ifSet(intOperand(int64(e.Seq))) },
	"run":       func(e *event.Event) operand { return ifSet(textOperand(e.Run)) },
	"trace_id":  func(e *event.Event) operand { return ifSet(textOperand(e.TraceID)) },
	"span_id":   func(e *event.Event) operand { return ifSet(textOperand(e.SpanID)) },
	"source":    func(e *event.Event) operand { return operandOf(e.Source) },
}

func ifSet(o operand) operand {
	if o.n == 0 && o.text == "" {
		return operand{}
	}
	return o
}

// lookup returns the term for a dotted name: a field, or failing that a key of
// the envelope. "fields." and "event." in front insist on one or the other.
func lookup(path string) term {
	if path == "fields" {
		return func(e *event.Event) operand { return operandOf(e.Fields) }
	}
	if path, ok := strings.CutPrefix(path, "fields."); ok {
		return func(e *event.Event) operand { return member(e.Fields, path) }
	}
	if key, ok := strings.CutPrefix(path, "event."); ok && inEnvelope(key) != nil {
		return inEnvelope(key)
	}
	otherwise := inEnvelope(path)
	if otherwise == nil {
		otherwise = func(e *event.Event) operand { return member(e.Extra, path) }
	}
	return func(e *event.Event) operand {
		if v, ok := e.Fields.Get(path); ok {
			return operandOf(v)
		}
		return otherwise(e)
	}
}

func inEnvelope(path string) term {
	if path, ok := strings.CutPrefix(path, "source."); ok {
		return func(e *event.Event) operand { return member(e.Source, path) }
	}
	return envelope[path]
}

func member(object event.Value, path string) operand {
	v, _ := object.Get(path)
	return operandOf(v)
}

// index returns of[key]: an object's member, or an array's element, counted
// from the end if the key is negative.
func index(of, key operand) operand {
	switch {
	case of.kind == object && key.kind == text:
		return member(event.Value(of.text), key.text)
	case of.kind == array && key.kind == integer:
		if key.n < 0 {
			key.n += length(of).n
		}
		for element := range event.Value(of.text).Elements() {
			if key.n == 0 {
				return operandOf(element)
			}
			key.n--
		}
	}
	return operand{}
}
