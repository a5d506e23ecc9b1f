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
	var (
		seen  keySet
		extra []Member
		more  bool
	)
	i := d.readUsual(line, e)
	if i > 0 {
		seen = hasType | hasLevel | hasMessage
		i, more = nextItem(line, i)
	} else if i = skipSpace(line, 0); at(line, i) == '{' {
		i = skipSpace(line, i+1)
		more = at(line, i) != '}'
	} else {
		return errNotObject
	}
	for ; more; i, more = nextItem(line, i) {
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
