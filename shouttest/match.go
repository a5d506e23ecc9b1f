package shouttest

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

// A Match picks events, and describes itself when a test fails. Where several
// are given, an event must pass them all.
type Match struct {
	description string
	test        func(*event.Event) bool
}

// Where matches the events for which test is true.
func Where(description string, test func(*event.Event) bool) Match { return Match{description, test} }

// Message matches events whose message contains part.
func Message(part string) Match {
	return Where(fmt.Sprintf("%q in the message", part), func(e *event.Event) bool { return strings.Contains(e.Message, part) })
}

// Type matches events of any of the types.
func Type(types ...event.Type) Match {
	set := event.Only(types...)
	return Where("type "+set.String(), func(e *event.Event) bool { return set.Has(e.Type) })
}

// Service matches the events of one service.
func Service(name string) Match {
	return Where(fmt.Sprintf("service %q", name), func(e *event.Event) bool { return e.Service == name })
}

// Component matches the events of one component.
func Component(name string) Match {
	return Where(fmt.Sprintf("component %q", name), func(e *event.Event) bool { return e.Component == name })
}

// Field matches events whose field at a path holds what logging value would
// put there. So Field("took", time.Second) and Field("err", err) work, and
// Field("status", 500) does not match the string "500".
func Field(path string, value any) Match {
	want := new(encode.Encoder).Value(slog.AnyValue(value))
	wanted := parsed(want)
	return Where(fmt.Sprintf("%s=%s", path, want), func(e *event.Event) bool {
		got, ok := e.Fields.Get(path)
		return ok && reflect.DeepEqual(parsed(got), wanted)
	})
}

// parsed returns v in a form that ignores the order of keys and the spelling of strings.
func parsed(v event.Value) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(v)))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return v
	}
	return value
}

func passes(e *event.Event, matches []Match) bool {
	for _, m := range matches {
		if !m.test(e) {
			return false
		}
	}
	return true
}

// describe returns a phrase such as `event with type warn and status=500`.
func describe(matches []Match) string {
	phrase, joint := "event", " with "
	for _, m := range matches {
		phrase, joint = phrase+joint+m.description, " and "
	}
	return phrase
}
