package tail

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"strconv"
	"text/template"
	"text/template/parse"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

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
func (v *view) String() string { return text.Escape(string(v.event.AppendJSON(nil))) }

// Source returns "file:line".
func (v *view) Source() string { return text.Escape(v.event.Location()) }

// Fields returns all the fields as JSON.
func (v *view) Fields() string { return text.Escape(string(v.event.Fields)) }

// Field returns the field with a dotted name, or blank.
func (v *view) Field(name string) string {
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

// A piece is a part of a template's output.
type piece func(*view) string

// The actions that need no reflection, which is most of what a template costs:
// those that are only a name, and those that pass it one text.
var (
	names = map[string]piece{
		".Time":      func(v *view) string { return v.Time.String() },
		".Type":      func(v *view) string { return v.Type },
		".Level":     func(v *view) string { return v.Level.String() },
		".Service":   func(v *view) string { return v.Service },
		".Component": func(v *view) string { return v.Component },
		".Host":      func(v *view) string { return v.Host },
		".Run":       func(v *view) string { return v.Run },
		".PID":       func(v *view) string { return strconv.Itoa(v.PID) },
		".Seq":       func(v *view) string { return strconv.FormatUint(v.Seq, 10) },
		".Message":   func(v *view) string { return v.Message },
		".TraceID":   func(v *view) string { return v.TraceID },
		".SpanID":    func(v *view) string { return v.SpanID },
		".Source":    (*view).Source,
		".Fields":    (*view).Fields,
	}
	calls = map[string]func(*view, string) string{
		".Field":       (*view).Field,
		".Time.Format": func(v *view, layout string) string { return v.Time.Format(layout) },
	}
)

// piecesOf returns nil unless t has only text and such actions.
func piecesOf(t *template.Template) (pieces []piece) {
	for _, node := range t.Root.Nodes {
		p := pieceOf(node)
		if p == nil {
			return nil
		}
		pieces = append(pieces, p)
	}
	return pieces
}

func pieceOf(node parse.Node) piece {
	if literal, ok := node.(*parse.TextNode); ok {
		text := string(literal.Text)
		return func(*view) string { return text }
	}
	action, ok := node.(*parse.ActionNode)
	if !ok || len(action.Pipe.Decl) > 0 || len(action.Pipe.Cmds) > 1 {
		return nil
	}
	words := action.Pipe.Cmds[0].Args
	argument, isText := words[len(words)-1].(*parse.StringNode)
	if call := calls[words[0].String()]; call != nil && isText && len(words) == 2 {
		return func(v *view) string { return call(v, argument.Text) }
	}
	return names[action.Pipe.String()]
}

// A templateSink writes a template and a newline for each event.
type templateSink struct {
	w        io.Writer
	template *template.Template
	pieces   []piece // if not nil, they stand for the template
	utc      bool
	lines    bytes.Buffer
}

func (s *templateSink) Write(_ context.Context, events []event.Event) (err error) {
	v := new(view)
	for i := 0; i < len(events) && err == nil; i++ {
		e := &events[i]
		*v = view{
			Time: stamp{e.Time.Local()}, Type: e.Type.String(), Level: e.Level, PID: e.PID, Seq: e.Seq,
			Service: text.Escape(e.Service), Component: text.Escape(e.Component), Host: text.Escape(e.Host), Run: text.Escape(e.Run),
			Message: text.Escape(e.Message), TraceID: text.Escape(e.TraceID), SpanID: text.Escape(e.SpanID), event: e,
		}
		if s.utc {
			v.Time.Time = e.Time.UTC()
		}
		if s.pieces == nil {
			err = s.template.Execute(&s.lines, v)
		}
		for _, p := range s.pieces {
			s.lines.WriteString(p(v))
		}
		s.lines.WriteByte('\n')
	}
	_, writeErr := s.lines.WriteTo(s.w)
	return errors.Join(err, writeErr)
}
