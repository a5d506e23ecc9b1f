package tail

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/glob"
)

// A picker chooses fields by their dotted names. Naming a group names all
// that is in it.
type picker struct{ keep, hide glob.Patterns }

func newPicker(keep, hide []string) picker {
	p := picker{hide: slices.Clone(hide)}
	for _, name := range keep {
		if rest, excludes := strings.CutPrefix(name, "!"); excludes {
			p.hide = append(p.hide, rest)
		} else {
			p.keep = append(p.keep, name)
		}
	}
	return p
}

func (p picker) hides(name string) bool { return len(p.hide) > 0 && p.hide.Match(name) }

// apply also picks among the keys of the envelope that a text line shows as fields.
func (p picker) apply(e *event.Event) {
	e.Fields, e.Extra = p.pick(e.Fields, "", false), p.pick(e.Extra, "", false)
	for _, key := range [...]struct {
		name  string
		value *string
	}{{"source", (*string)(&e.Source)}, {"trace_id", &e.TraceID}, {"span_id", &e.SpanID}} {
		if *key.value != "" && (p.hides(key.name) || !p.keep.Match(key.name)) {
			*key.value = ""
		}
	}
}

// pick returns what is left of an object, or blank. kept is set inside a
// group that was named.
func (p picker) pick(object event.Value, prefix string, kept bool) event.Value {
	members := make([]event.Member, 0, 16)
	for key, value := range object.Members() {
		name := prefix + key
		keep := kept || p.keep.Match(name)
		switch {
		case p.hides(name):
			continue
		case value.Kind() == event.KindObject && value != "{}":
			value = p.pick(value, name+".", keep)
		case !keep:
			continue
		}
		if value != "" {
			members = append(members, event.Member{Key: key, Value: value})
		}
	}
	if len(members) == 0 {
		return ""
	}
	return event.Object(members...)
}

// summarizeMeta gives a meta event the fields that a person wants of it.
func summarizeMeta(e *event.Event) {
	if e.Type != event.Meta {
		return
	}
	p, ok := control.PresenceOf(e)
	if !ok {
		return
	}
	count := func(n uint64) event.Value { return event.Value(strconv.FormatUint(n, 10)) }
	members := []event.Member{
		{Key: "host", Value: event.String(p.Host)},
		{Key: "pid", Value: event.Value(strconv.Itoa(p.PID))},
		{Key: "level", Value: event.String(p.Level)},
	}
	if p.State == control.Alive || p.State == control.Stopped {
		members = append(members,
			event.Member{Key: "uptime", Value: event.String(p.Time.Sub(p.Started).Round(time.Second).String())},
			event.Member{Key: "logged", Value: count(p.Logged)},
			event.Member{Key: "pending", Value: count(p.Pending)},
			event.Member{Key: "dropped", Value: count(p.Dropped)})
	}
	e.Fields = event.Object(members...)
}
