package event

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

var (
	errNotObject = errors.New("not an event: not one JSON object on one line")
	errNoMessage = errors.New(`not an event: no "message" key`)
)

// Decode reads one event line. Only "message" is required: "type" and "level"
// each default from the other, and a null counts as absent. Unknown keys are
// kept in Extra, and bytes that are not UTF-8 become U+FFFD.
func Decode(line string) (Event, error) {
	var e Event
	err := (*Decoder)(nil).Decode(line, &e)
	return e, err
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (e *Event) UnmarshalJSON(data []byte) (err error) {
	*e, err = Decode(strings.ReplaceAll(string(data), "\n", " "))
	return err
}

// A Decoder reads many lines faster than [Decode], by remembering the stretch
// from "type" to "run" that a program's events have in common, and the minute
// of their time. The zero value is ready. It is not safe for concurrent use.
type Decoder struct {
	last  *head
	heads map[string]*head

	minuteText [len(`"time":"2006-01-02T15:04:`)]byte
	minute     int64 // in Unix seconds
}

// A head is the remembered stretch of a line, and what it decodes to.
type head struct {
	text  string
	event Event
}

const (
	maxHeads      = 4096
	maxHeadLength = 512
)

// keySet records which keys a line had, of those that matter when absent.
type keySet uint8

const (
	hasType keySet = 1 << iota
	hasLevel
	hasMessage
)

// Decode reads a line as [Decode] does, into e. Keys that the line lacks keep
// the values that e has, so pass a zero Event, or one that holds defaults.
func (d *Decoder) Decode(line string, e *Event) error {
	line = strings.TrimSuffix(line, "\n")
	if !utf8.ValidString(line) {
		line = strings.ToValidUTF8(line, string(utf8.RuneError))
	}
	i := skipSpace(line, 0)
	if at(line, i) != '{' {
		return errNotObject
	}
	var (
		seen  keySet
		extra []Member
	)
	i = skipSpace(line, i+1)
	more := at(line, i) != '}'
	if t, ok := d.timeAt(line[i:]); ok {
		e.Time = t
		i, more = nextItem(line, i+len(usualTime))
	}
	for ; more; i, more = nextItem(line, i) {
		if h := d.headAt(line[i:]); h != nil {
			from := &h.event
			e.Type, e.Level, e.Service, e.Component = from.Type, from.Level, from.Service, from.Component
			e.Host, e.PID, e.Version, e.Run = from.Host, from.PID, from.Version, from.Run
			seen |= hasType | hasLevel
			i += len(h.text)
			continue
		}
		keyEnd := skipString(line, i)
		start := skipColon(line, keyEnd)
		end := skipValue(line, start, 1)
		if end < 0 {
			return errNotObject
		}
		key, value := Value(line[i:keyEnd]).Text(), Value(line[start:end])
		switch known, ok := e.set(key, value, &seen); {
		case !ok:
			return fmt.Errorf("not an event: %q cannot be %.40s", key, value)
		case !known:
			extra = append(extra, Member{key, value})
		}
		i = end
	}
	switch {
	case at(line, i) != '}' || skipSpace(line, i+1) != len(line):
		return errNotObject
	case seen&hasMessage == 0:
		return errNoMessage
	case seen&(hasType|hasLevel) == hasType:
		e.Level = e.Type.Level()
	case seen&(hasType|hasLevel) == hasLevel:
		e.Type = TypeOf(e.Level)
	}
	if extra != nil {
		e.Extra = Object(extra...)
	}
	return nil
}

// set stores one top-level key. It reports whether the key is known, and
// whether the value suits it.
func (e *Event) set(key string, v Value, seen *keySet) (known, ok bool) {
	if v == "null" {
		return true, true
	}
	var err error
	text := func(to *string) (bool, bool) {
		*to = v.Text()
		return true, v[0] == '"'
	}
	switch key {
	case "time":
		e.Time, err = time.Parse(time.RFC3339, v.Text())
		e.Time = e.Time.UTC()
	case "type":
		*seen |= hasType
		e.Type, err = ParseType(v.Text())
	case "level":
		*seen |= hasLevel
		e.Level, err = parseLevel(v.Text())
	case "service":
		return text(&e.Service)
	case "component":
		return text(&e.Component)
	case "host":
		return text(&e.Host)
	case "pid":
		e.PID, err = strconv.Atoi(string(v))
	case "version":
		e.Version, err = strconv.Atoi(string(v))
	case "run":
		return text(&e.Run)
	case "seq":
		e.Seq, err = strconv.ParseUint(string(v), 10, 64)
	case "message":
		*seen |= hasMessage
		return text(&e.Message)
	case "fields":
		e.Fields = v
		return true, v[0] == '{'
	case "source":
		e.Source = v
	case "trace_id":
		return text(&e.TraceID)
	case "span_id":
		return text(&e.SpanID)
	default:
		return false, true
	}
	return true, err == nil
}

func parseLevel(name string) (level slog.Level, err error) {
	if t, err := ParseType(name); err == nil {
		return t.Level(), nil
	}
	err = level.UnmarshalText([]byte(name))
	return level, err
}

const usualTime = `"time":"2006-01-02T15:04:05.000000Z"`

// timeAt reads the time that rest starts with, if it has the form of usualTime.
func (d *Decoder) timeAt(rest string) (time.Time, bool) {
	const seconds = len(d.minuteText)
	if d == nil || len(rest) < len(usualTime) || rest[:8] != `"time":"` || rest[seconds+2] != '.' || rest[seconds+9:seconds+11] != `Z"` {
		return time.Time{}, false
	}
	if rest[:seconds] != string(d.minuteText[:]) {
		minute, err := time.Parse("2006-01-02T15:04:", rest[8:seconds])
		if err != nil {
			return time.Time{}, false
		}
		copy(d.minuteText[:], rest)
		d.minute = minute.Unix()
	}
	var micros int64
	for i := seconds; i < seconds+9; i++ {
		if digit := rest[i] - '0'; digit <= 9 {
			micros = micros*10 + int64(digit)
		} else if i != seconds+2 {
			return time.Time{}, false
		}
	}
	return time.UnixMicro(d.minute*1e6 + micros).UTC(), micros < 60e6
}

// headAt returns the head that rest starts with, or nil.
func (d *Decoder) headAt(rest string) *head {
	if d == nil || !strings.HasPrefix(rest, `"type":"`) {
		return nil
	}
	if d.last != nil && strings.HasPrefix(rest, d.last.text) {
		return d.last
	}
	// The end of `,"message":`, since a search is quicker from a rare first byte.
	end := strings.Index(rest[:min(len(rest), maxHeadLength)], `ge":`) - len(`,"messa`)
	if end < 0 {
		return nil
	}
	h, tried := d.heads[rest[:end]]
	if !tried {
		if d.heads == nil || len(d.heads) == maxHeads {
			d.heads = make(map[string]*head)
		}
		text := strings.Clone(rest[:end])
		h = newHead(text)
		d.heads[text] = h
	}
	if h != nil {
		d.last = h
	}
	return h
}

// newHead returns nil unless text is a whole head as AppendJSON writes it,
// which makes sure that it sets the eight keys of a head and no other.
func newHead(text string) *head {
	line := "{" + text + `,"message":""}`
	e, err := Decode(line)
	only := Event{
		Type: e.Type, Level: e.Level, Service: e.Service, Component: e.Component,
		Host: e.Host, PID: e.PID, Version: e.Version, Run: e.Run,
	}
	if err != nil || e.Run == "" || string(only.AppendJSON(nil)) != line {
		return nil
	}
	return &head{text, only}
}
