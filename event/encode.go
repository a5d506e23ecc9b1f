package event

import (
	"encoding/binary"
	"log/slog"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// AppendJSON appends the event as one JSON object, with no newline.
func (e *Event) AppendJSON(b []byte) []byte {
	b = append(b, '{')
	if !e.Time.IsZero() {
		b = append(AppendTime(append(b, `"time":`...), e.Time), ',')
	}
	b = append(append(b, `"type":"`...), e.Type.String()...)
	b = append(append(b, `","level":"`...), levelName(e.Level)...)
	b = AppendString(append(b, `","service":`...), e.Service)
	b = AppendString(append(b, `,"component":`...), e.Component)
	b = AppendString(append(b, `,"host":`...), e.Host)
	b = strconv.AppendInt(append(b, `,"pid":`...), int64(e.PID), 10)
	b = strconv.AppendInt(append(b, `,"version":`...), int64(max(e.Version, Version)), 10)
	if e.Run != "" {
		b = AppendString(append(b, `,"run":`...), e.Run)
	}
	b = AppendString(append(b, `,"message":`...), e.Message)
	if e.Source != "" {
		b = append(append(b, `,"source":`...), e.Source...)
	}
	if e.TraceID != "" {
		b = AppendString(append(b, `,"trace_id":`...), e.TraceID)
	}
	if e.SpanID != "" {
		b = AppendString(append(b, `,"span_id":`...), e.SpanID)
	}
	if len(e.Fields) > len("{}") {
		b = append(append(b, `,"fields":`...), e.Fields...)
	}
	for key, value := range e.Extra.Members() {
		b = append(append(AppendString(append(b, ','), key), ':'), value...)
	}
	if e.Seq != 0 {
		b = strconv.AppendUint(append(b, `,"seq":`...), e.Seq, 10)
	}
	return append(b, '}')
}

// MarshalJSON implements [encoding/json.Marshaler].
func (e Event) MarshalJSON() ([]byte, error) { return e.AppendJSON(nil), nil }

var levelNames = [...]string{"DEBUG", "INFO", "WARN", "ERROR", "ERROR+4"}

func levelName(level slog.Level) string {
	if t := TypeOf(level); t.Level() == level {
		return levelNames[t-Debug]
	}
	return level.String()
}

// AppendTime appends t as a JSON string in RFC 3339, in UTC, with six decimals,
// or nine if it needs them. A time outside the years 0 to 9999, which that
// format cannot hold, is written as the nearest one inside them.
func AppendTime(b []byte, t time.Time) []byte {
	const first, last = -62167219200, 253402300799
	seconds, nanos := min(max(t.Unix(), first), last), uint(t.Nanosecond())
	year, month, day := time.Unix(seconds, 0).UTC().Date()
	clock, micros := uint((seconds-first)%86400), nanos/1000

	b = append(b, `"0000-00-00T00:00:00.000000`...)
	text := (*[27]byte)(b[len(b)-27:])
	put := func(at int, n uint) { text[at], text[at+1] = byte('0'+n/10), byte('0'+n%10) }
	put(1, uint(year)/100)
	put(3, uint(year)%100)
	put(6, uint(month))
	put(9, uint(day))
	put(12, clock/3600)
	put(15, clock/60%60)
	put(18, clock%60)
	put(21, micros/10000)
	put(23, micros/100%100)
	put(25, micros%100)
	if rest := nanos % 1000; rest != 0 {
		b = append(b, byte('0'+rest/100), byte('0'+rest/10%10), byte('0'+rest%10))
	}
	return append(b, 'Z', '"')
}

// AppendString appends s as a JSON string. Each byte that is not valid UTF-8
// becomes U+FFFD.
func AppendString(b []byte, s string) []byte {
	start, n := len(b), len(s)
	b = slices.Grow(b, n+2)[:start+n+2]
	text := b[start+1:]
	b[start], text[n] = '"', '"'
	// The last bytes are taken in two pieces that may overlap, and not one by one.
	var found uint64
	switch {
	case n > 16:
		for rest := s; len(rest) > 16; rest = rest[16:] {
			if (unusual(word(rest))|unusual(word(rest[8:])))&highs != 0 {
				return append(appendEscaped(b[:start+1], s, n-len(rest)), '"')
			}
		}
		copy(text, s)
		found = unusual(word(s[n-16:])) | unusual(word(s[n-8:]))
	case n >= 8:
		first, last := word(s), word(s[n-8:])
		binary.LittleEndian.PutUint64(text, first)
		binary.LittleEndian.PutUint64(text[n-8:], last)
		found = unusual(first) | unusual(last)
	case n >= 4:
		first, last := halfWord(s), halfWord(s[n-4:])
		binary.LittleEndian.PutUint32(text, first)
		binary.LittleEndian.PutUint32(text[n-4:], last)
		found = unusual(uint64(first) | uint64(last)<<32)
	case n > 0:
		text[0], text[n/2], text[n-1] = s[0], s[n/2], s[n-1]
		found = unusual(uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])*(ones>>16<<16))
	}
	if found&highs != 0 {
		return append(appendEscaped(b[:start+1], s, max(n-16, 0)), '"')
	}
	return b
}

// appendEscaped appends s, of which the first i bytes need no escape.
func appendEscaped(b []byte, s string, i int) []byte {
	const hex = "0123456789abcdef"
	checkRunes := !utf8.ValidString(s[i:])
	start := 0
	for i = skipPlain(s, i, checkRunes); i < len(s); i = skipPlain(s, i, checkRunes) {
		c := s[i]
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size
				continue
			}
		}
		b = append(b, s[start:i]...)
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, '\\', 'n')
		case c == '\r':
			b = append(b, '\\', 'r')
		case c == '\t':
			b = append(b, '\\', 't')
		case c < ' ':
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			b = append(b, string(utf8.RuneError)...)
		}
		i++
		start = i
	}
	return append(b, s[start:]...)
}

func halfWord(s string) uint32 { return binary.LittleEndian.Uint32([]byte(s[:4])) }
