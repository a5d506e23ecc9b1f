// Package event defines shout's event: its JSON line, its NATS subject, and
// the filter that selects it. The format is specified in docs/event.md.
package event

import (
	"log/slog"
	"time"
)

// Version is the schema version that this package writes.
const Version = 1

// An Event is one log line. It is a plain value: copies share nothing that
// can change, so it may be kept and passed between goroutines. The strings of
// a decoded event point into the text it came from, and keep that in memory.
type Event struct {
	Time  time.Time // zero if the record had none
	Type  Type
	Level slog.Level

	Service   string
	Component string
	Host      string
	PID       int

	Version int
	Run     string // identifies one handler's life; blank if unknown
	Seq     uint64 // the event's number in its run, from 1; 0 if unnumbered

	Message string
	Fields  Value // an object, or blank if there are none

	Source  Value // slog's source object, or what ReplaceAttr made of it
	TraceID string
	SpanID  string

	Extra Value // an object of the top-level keys that this version does not know
}

// Location returns the event's source as "file:line", or "" if it has none.
func (e *Event) Location() string {
	file, hasFile := e.Source.Get("file")
	line, hasLine := e.Source.Get("line")
	if hasFile && hasLine {
		return file.Text() + ":" + line.Text()
	}
	return e.Source.Text()
}
