// Package step holds the built-in steps of a route. Each is made by a function
// of its arguments, as the settings file gives them.
package step

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/shout/shout/event"
)

// A Func changes an event, or rejects it with the reason. It is called by one
// goroutine at a time.
type Func = func(e *event.Event) error

// A Name is a field, with dots reaching into groups, or a key of the envelope.
// "fields." or "event." in front insists on one or the other.
type Name struct {
	text  string
	field string // blank if it can only be the envelope's
	key   *envelopeKey
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Name) UnmarshalText(text []byte) error {
	name := strings.TrimSpace(string(text))
	*n = Name{name, name, envelope[name]}
	if path, ok := strings.CutPrefix(name, "fields."); ok {
		n.field = path
	} else if key, ok := strings.CutPrefix(name, "event."); ok && envelope[key] != nil {
		n.field, n.key = "", envelope[key]
		return nil
	}
	if slices.Contains(strings.Split(n.field, "."), "") || strings.Contains(name, ",") {
		return fmt.Errorf("%q is no field's name: write a name such as user.id, or a list such as [a, b]", name)
	}
	return nil
}

func (n Name) String() string { return n.text }

// get returns the field, or failing that the envelope's key, as `where` does.
func (n Name) get(e *event.Event) event.Value {
	if v := find(e.Fields, n.field); v != "" && n.field != "" {
		return v
	}
	if n.key != nil && n.key.get(e) != "" {
		return event.String(n.key.get(e))
	}
	return ""
}

// set writes the envelope's key if n is one, and otherwise the field.
func (n Name) set(e *event.Event, v event.Value) error {
	if n.key != nil {
		return n.key.set(e, v.Text())
	}
	e.Fields = put(e.Fields, n.field, v)
	return nil
}

// An envelopeKey is a part of the envelope that steps may change.
type envelopeKey struct {
	get func(*event.Event) string
	set func(*event.Event, string) error
}

func textKey(of func(*event.Event) *string) *envelopeKey {
	return &envelopeKey{
		func(e *event.Event) string { return *of(e) },
		func(e *event.Event, text string) error { *of(e) = text; return nil },
	}
}

var envelope = map[string]*envelopeKey{
	"message":   textKey(func(e *event.Event) *string { return &e.Message }),
	"component": textKey(func(e *event.Event) *string { return &e.Component }),
	"host":      textKey(func(e *event.Event) *string { return &e.Host }),
	"trace_id":  textKey(func(e *event.Event) *string { return &e.TraceID }),
	"span_id":   textKey(func(e *event.Event) *string { return &e.SpanID }),
	"service":   {func(e *event.Event) string { return e.Service }, setService},
	"type":      {func(e *event.Event) string { return e.Type.String() }, setLevel},
	"level":     {func(e *event.Event) string { return e.Level.String() }, setLevel},
}

func setService(e *event.Event, name string) error {
	if name == "" {
		return errors.New("the service cannot be blank")
	}
	e.Service = name
	return nil
}

// setLevel takes a type or a level, and keeps the two in agreement.
func setLevel(e *event.Event, name string) error {
	var level slog.Level
	if t, err := event.ParseType(name); err == nil && t != event.Meta {
		level = t.Level()
	} else if level.UnmarshalText([]byte(name)) != nil {
		return fmt.Errorf("%.60q is no level: use debug, info, warn, error or fatal (fields.type and fields.level name the fields)", name)
	}
	e.Type, e.Level = event.TypeOf(level), level
	return nil
}
