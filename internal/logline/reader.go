package logline

import (
	"io"
	"strconv"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

// defaultMaxLine is a Reader's limit unless it is given another.
const defaultMaxLine = 16 << 20

// A Reader reads events from a stream of lines, which may end in LF, CRLF or
// CR; the last needs no end, and blank ones are skipped. It also takes arrays
// of JSON objects, indented objects, syslog's counted frames, and UTF-16 that
// starts with a byte order mark.
//
// Set the exported fields before the first read. A Reader is not safe for
// concurrent use.
type Reader struct {
	Parser
	// MaxLine is the most bytes that a line may have. Of a longer one the
	// start is kept, as an event in the format Cut. Zero means defaultMaxLine.
	MaxLine int

	in     input
	frames framer
	next   frame
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader { return &Reader{in: input{source: source}} }

// Reset makes r read from another source, and forgets what is left of the last.
func (r *Reader) Reset(source io.Reader) {
	r.in, r.frames, r.next = input{source: source, chunk: r.in.chunk}, framer{}, frame{}
}

// Next reads the next event into e, as [Parser.Parse] does. After the last one
// it returns the source's error, which is io.EOF at a proper end.
func (r *Reader) Next(e *event.Event) (Format, error) {
	line, err := r.NextLine()
	if err != nil {
		return Plain, err
	}
	return r.ParseLine(line, e), nil
}

// A Line is the text of one event, not yet parsed.
type Line frame

// NextLine is the first half of Next, for a caller that parses in other goroutines.
func (r *Reader) NextLine() (Line, error) {
	for !r.Ready() {
		if r.in.err != nil {
			return Line{}, r.in.err
		}
		r.in.fill()
	}
	f := r.next
	r.next = frame{}
	return Line(f), nil
}

// ParseLine is the second half of [Reader.Next].
func (p *Parser) ParseLine(f Line, e *event.Event) Format {
	if f.cut == 0 {
		return p.Parse(f.text, e)
	}
	*e = p.Defaults
	e.Message = strings.ToValidUTF8(f.text, "\ufffd")
	e.Extra = event.Object(event.Member{Key: encode.TruncatedKey, Value: event.Value(strconv.Itoa(len(f.text) + f.cut))})
	return Cut
}

// A Tally counts the lines of a group that were in the formats Plain and Cut.
type Tally struct{ Plain, Cut int }

// NextGroup waits for one event as Next does, and adds those that are ready, up
// to limit in all. It reuses the memory of group. With an error there are none.
func (r *Reader) NextGroup(group []event.Event, limit int) (_ []event.Event, tally Tally, err error) {
	clear(group) // so that the last chunk can go while the source is quiet
	for group = group[:0]; len(group) == 0 || len(group) < limit && r.Ready(); {
		group = append(group, event.Event{})
		switch format, err := r.Next(&group[len(group)-1]); {
		case err != nil:
			return group[:0], tally, err
		case format == Plain:
			tally.Plain++
		case format == Cut:
			tally.Cut++
		}
	}
	return group, tally, nil
}

// Ready reports whether Next has an event without reading from the source. If
// not, it is time to pass on what was collected, since Next may have to wait.
func (r *Reader) Ready() bool {
	if r.MaxLine <= 0 {
		r.MaxLine = defaultMaxLine
	}
	for r.next.text == "" {
		f, ok := r.frames.next(&r.in, r.MaxLine)
		if !ok {
			return false
		}
		if !isBlank(f.text) {
			r.next = f
		}
	}
	return true
}

// isBlank also counts the padding that crashes and DOS leave in files.
func isBlank(line string) bool {
	return line == "" || line[0] != '{' && strings.Trim(line, " \t\f\x00\x1a"+byteOrderMark) == ""
}
