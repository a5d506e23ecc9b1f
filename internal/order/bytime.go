package order

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shout/shout/event"
)

// A source is one process's stream of events.
type source struct {
	run, host, service string
	pid                int
}

func sourceOf(e *event.Event) source {
	if e.Run != "" {
		return source{run: e.Run}
	}
	return source{host: e.Host, service: e.Service, pid: e.PID}
}

// ByTime returns the indexes of events, merged by time. Each source keeps the
// order that it has in events, also where its clock went back. An event with
// no time stays behind the one before it.
func ByTime(events []event.Event) []int {
	type key struct {
		micros int64
		index  int
	}
	keys := make([]key, len(events))
	latest := make(map[source]*int64)
	var (
		current source
		clock   *int64
	)
	for i := range events {
		e := &events[i]
		micros := e.Time.UnixMicro()
		if e.Time.IsZero() && i > 0 {
			micros = keys[i-1].micros
		}
		if from := sourceOf(e); clock == nil || from != current {
			if current, clock = from, latest[from]; clock == nil {
				clock = new(micros)
				latest[from] = clock
			}
		}
		*clock = max(*clock, micros)
		keys[i] = key{*clock, i}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.micros != b.micros {
			return cmp.Compare(a.micros, b.micros)
		}
		return a.index - b.index
	})
	indexes := make([]int, len(keys))
	for i, k := range keys {
		indexes[i] = k.index
	}
	return indexes
}

// Detach gives e text of its own, so that keeping it does not keep the whole
// message that it came in.
func Detach(e *event.Event) {
	for _, s := range [...]*string{
		&e.Service, &e.Component, &e.Host, &e.Run, &e.Message, &e.TraceID, &e.SpanID,
		(*string)(&e.Fields), (*string)(&e.Source), (*string)(&e.Extra),
	} {
		*s = strings.Clone(*s)
	}
}

// Size estimates the memory that e takes.
func Size(e *event.Event) int {
	const envelope = 448 // the struct, and the keys that every line has
	return envelope + len(e.Message) + len(e.Fields) + len(e.Source) + len(e.Extra)
}
