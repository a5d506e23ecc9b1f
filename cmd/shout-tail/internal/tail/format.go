package tail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"text/template"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

// A Format is text, JSON lines or a template. The zero value is text.
type Format struct {
	json     bool
	template *template.Template
}

// Set reads "text", "json", or a Go template for a [view] of each event.
func (f *Format) Set(format string) error {
	switch word := strings.ToLower(format); {
	case word == "text", word == "json":
		*f = Format{json: word == "json"}
		return nil
	case !strings.Contains(format, "{{"):
		return errors.New("use text, json, or a template such as '{{.Service}} {{.Message}}'")
	}
	t, err := template.New("format").Parse(strings.TrimSuffix(strings.ReplaceAll(format, `\t`, "\t"), `\n`))
	if err != nil {
		return err
	}
	// Other failures depend on the event, as when a blank message is sliced.
	if err := t.Execute(io.Discard, view{event: new(event.Event)}); err != nil && strings.Contains(err.Error(), "can't evaluate field") {
		return fmt.Errorf(`%w; use .Time .Type .Level .Service .Component .Host .PID .Run .Seq .Message .Source .TraceID .SpanID .Fields or .Field "name"`, err)
	}
	*f = Format{template: t}
	return nil
}

// A view is an event as a template sees it: with all its text escaped.
type view struct {
	Time                          stamp
	Type                          string
	Level                         slog.Level
	Service, Component, Host, Run string
	PID                           int
	Seq                           uint64
	Message, TraceID, SpanID      string

	event *event.Event // a pointer, so that no way of printing a view shows its raw text
}

// String returns the whole event as JSON.
func (v view) String() string { return text.Escape(string(v.event.AppendJSON(nil))) }

// Source returns "file:line".
func (v view) Source() string { return text.Escape(v.event.Location()) }

// Fields returns all the fields as JSON.
func (v view) Fields() string { return text.Escape(string(v.event.Fields)) }

// Field returns the field with a dotted name, or blank.
func (v view) Field(name string) string {
	value, _ := v.event.Fields.Get(name)
	return text.Escape(value.Text())
}

// A stamp is a time that prints to the millisecond.
type stamp struct{ time.Time }

func (s stamp) String() string {
	if s.IsZero() {
		return ""
	}
	return s.Format("2006-01-02T15:04:05.000Z07:00")
}

// A templateSink writes a template and a newline for each event.
type templateSink struct {
	w        io.Writer
	template *template.Template
	utc      bool
	lines    bytes.Buffer
}

func (s *templateSink) Write(_ context.Context, events []event.Event) (err error) {
	for _, e := range events {
		v := view{
			Time: stamp{e.Time.Local()}, Type: e.Type.String(), Level: e.Level, PID: e.PID, Seq: e.Seq,
			Service: text.Escape(e.Service), Component: text.Escape(e.Component), Host: text.Escape(e.Host), Run: text.Escape(e.Run),
			Message: text.Escape(e.Message), TraceID: text.Escape(e.TraceID), SpanID: text.Escape(e.SpanID), event: &e,
		}
		if s.utc {
			v.Time.Time = e.Time.UTC()
		}
		err = s.template.Execute(&s.lines, v)
		if s.lines.WriteByte('\n'); err != nil {
			break
		}
	}
	_, writeErr := s.lines.WriteTo(s.w)
	return errors.Join(err, writeErr)
}
