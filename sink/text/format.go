package text

import (
	"io"
	"strings"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/entry"
)

// margin starts each line of an event after its first.
const margin = "    | "

// A Formatter turns events into lines. It is not safe for concurrent use.
type Formatter struct {
	options
	palette
	lines entry.Encoder

	second    int64  // of the last time formatted
	stamp     []byte // its text
	firstHost string

	path   []byte // the groups around the field being written, each with a dot
	blocks []byte // text of several lines, held until the first line is done
}

// NewFormatter returns a Formatter. It uses colour only with [ColorAlways].
func NewFormatter(opts ...Option) *Formatter { return newFormatter(nil, opts) }

func newFormatter(w io.Writer, opts []Option) *Formatter {
	f := &Formatter{options: options{location: time.Local}}
	for _, opt := range opts {
		opt(&f.options)
	}
	if !f.json && f.color.Enabled(w) {
		f.palette = tintPalette()
	} else {
		f.highlight = nil
	}
	if !f.serviceColors {
		f.services = nil
	}
	return f
}

// Append appends the text of e, which ends in a newline.
func (f *Formatter) Append(b []byte, e *event.Event) []byte {
	if f.json {
		line := f.lines.Append(b, e)
		return append(escapeJSON(line[:len(line)-1], len(b)), '\n')
	}
	b = f.appendTime(b, e.Time)
	b = f.appendOrigin(b, e)
	b = f.appendType(b, e.Type)
	b = f.appendMessage(b, e.Message)
	b = f.appendFields(b, e.Fields)
	b = f.appendEnvelope(b, e)
	b = append(b, '\n')
	if f.blocks != nil {
		b, f.blocks = append(b, f.blocks...), nil
	}
	return b
}

func (f *Formatter) appendTime(b []byte, t time.Time) []byte {
	if t.IsZero() {
		return b
	}
	if second := t.Unix(); second != f.second || f.stamp == nil {
		f.second = second
		f.stamp = t.In(f.location).AppendFormat(f.faint.start(f.stamp[:0]), time.DateTime)
		f.stamp = append(f.faint.end(f.stamp), ' ')
	}
	return append(b, f.stamp...)
}

func (f *Formatter) appendOrigin(b []byte, e *event.Event) []byte {
	if f.hostIfSeveral && e.Host != f.firstHost && e.Host != "" {
		if f.firstHost == "" {
			f.firstHost = strings.Clone(e.Host)
		} else {
			f.showHost = true
		}
	}
	if f.showHost && e.Host != "" {
		b = append(appendEscaped(b, e.Host), ' ')
	}
	color := f.service(e.Service)
	b = appendEscaped(append(color.start(b), '('), e.Service)
	if e.Component != "" {
		b = appendEscaped(append(b, '/'), e.Component)
	}
	return append(color.end(append(b, ')')), ' ')
}

var labels = [...]string{"DEBUG", "INFO ", "WARN ", "ERROR", "FATAL", "META "}

func (f *Formatter) appendType(b []byte, t event.Type) []byte {
	color := f.types[t]
	b = color.start(b)
	if event.Debug <= t && t <= event.Meta {
		b = append(b, labels[t-event.Debug]...)
	} else {
		b = append(b, t.String()...)
	}
	return append(color.end(b), ':')
}

func (f *Formatter) appendMessage(b []byte, message string) []byte {
	if first, rest, found := strings.Cut(message, "\n"); found {
		message = strings.TrimSuffix(first, "\r")
		f.holdLines(rest)
	}
	if message == "" {
		return b
	}
	return f.appendText(append(b, ' '), message, "", appendEscaped)
}

// holdLines keeps the lines of s to follow the event's first, behind the margin.
func (f *Formatter) holdLines(s string) {
	for line := range strings.Lines(s) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		f.blocks = f.faint.end(append(f.faint.start(f.blocks), margin...))
		f.blocks = append(f.appendText(f.blocks, line, "", appendEscaped), '\n')
	}
}

// appendText appends s through escape, in the style base but for its highlights.
func (f *Formatter) appendText(b []byte, s string, base style, escape func([]byte, string) []byte) []byte {
	b = base.start(b)
	done := 0
	if f.highlight != nil {
		for _, at := range f.highlight.FindAllStringIndex(s, -1) {
			if at[0] < at[1] {
				b = f.match.start(escape(b, s[done:at[0]]))
				b = base.start(f.match.end(escape(b, s[at[0]:at[1]])))
				done = at[1]
			}
		}
	}
	return base.end(escape(b, s[done:]))
}
