// Package logline is the one reader of log lines, shout's own and those of
// other loggers. It turns each into an event and refuses none: what it does
// not know becomes a plain message. See docs/ingest.md.
package logline

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

// A Format says how a line was understood.
type Format uint8

// The formats.
const (
	Plain  Format = iota // only text: the whole line is the message
	Cut                  // plain text too: the start of a line that was over the limit
	Shout                // one of shout's own events
	JSON                 // another logger's JSON object
	Logfmt               // key=value pairs
	Syslog               // RFC 5424, RFC 3164, or a line of a syslog file
	Text                 // a line of shout's console
)

const byteOrderMark, noBreakSpace = "\ufeff", "\u00a0"

// A Parser turns lines into events. The zero value is ready. It is not safe
// for concurrent use.
type Parser struct {
	// Defaults holds what a foreign line gets where it says nothing itself.
	// shout's own events take nothing from it.
	Defaults event.Event
	// FixedService gives every foreign line the service of Defaults. A name
	// in the line stays among its fields.
	FixedService bool
	// Location is the zone of times that name none. Nil means the local one.
	Location *time.Location

	decoder event.Decoder
	record  record
}

// Parse reads one line into e, all of which it overwrites. e's strings may
// point into line. Its Time stays that of Defaults if the line has none.
func (p *Parser) Parse(line string, e *event.Event) Format {
	if startsLikeOurs(line) && p.decodeOurs(line, e) {
		return Shout
	}
	if !utf8.ValidString(line) {
		line = strings.ToValidUTF8(line, string(utf8.RuneError))
	}
	line = strings.TrimPrefix(line, byteOrderMark) // of a file that was appended to another
	text := strings.TrimSpace(withoutColour(line))
	*e = p.Defaults
	format := p.parseKnown(text, e)
	if format == Plain && strings.Contains(text, noBreakSpace) { // as when copied from a page
		format = p.parseKnown(strings.ReplaceAll(text, noBreakSpace, " "), e)
	}
	if format == Plain {
		e.Message = strings.TrimRight(line, " \t\r\n")
	}
	return format
}

// parseKnown returns Plain, and leaves e alone, if it knows no format for text.
func (p *Parser) parseKnown(text string, e *event.Event) Format {
	if format := p.parseJSON(text, e); format != Plain {
		return format
	}
	if p.parseSyslog(text, e) {
		return Syslog
	}
	if p.parseOurText(text, e) {
		return Text
	}
	if p.parseLogfmt(text, e) {
		return Logfmt
	}
	return Plain
}

// startsLikeOurs spots the order of keys that shout writes, so that neither
// its lines nor foreign ones are scanned twice.
func startsLikeOurs(line string) bool {
	if rest, ok := strings.CutPrefix(line, `{"time":"`); ok {
		return strings.HasPrefix(rest[strings.IndexByte(rest, '"')+1:], `,"type":"`)
	}
	return strings.HasPrefix(line, `{"type":"`)
}

// decodeOurs reads a line that has a "type". It leaves rubbish in e if that
// is no event of shout's.
func (p *Parser) decodeOurs(line string, e *event.Event) bool {
	*e = event.Event{}
	return p.decoder.Decode(line, e) == nil && e.Version > 0 && e.Service != ""
}

// parseJSON returns Plain, and leaves e alone, unless text is a JSON object.
func (p *Parser) parseJSON(text string, e *event.Event) Format {
	r := &p.record
	object, ok := r.readJSON(text)
	if !ok {
		return Plain
	}
	if r.has(keyType) && r.has(keyVersion) {
		if ours := new(event.Event); p.decodeOurs(object, ours) {
			*e = *ours
			return Shout
		}
	}
	p.interpret(e)
	return JSON
}

func (p *Parser) location() *time.Location { return cmp.Or(p.Location, time.Local) }
