package event

import (
	"strings"
	"time"
)

// A Decoder reads many lines faster than [Decode], by remembering what a
// program's events have in common: the minute of their time, and the stretch
// from "type" to "run". The zero value is ready. It is not safe for
// concurrent use, nor with its copies, which share what it remembers.
type Decoder struct {
	minute [len(`{"time":"2006-01-02T15:04:`)]byte // the start of a line
	unix   int64                                   // what that stands for
	last   *head
	heads  map[string]*head
}

// A head is the remembered stretch of a line, and what it decodes to.
type head struct {
	text  string
	event Event
}

const (
	maxHeads      = 4096
	maxHeadLength = 512
	messageKey    = `,"message":`
)

// readUsual reads a line for as far as it is laid out as AppendJSON would, and
// returns the index after the last value read. It returns 0, and leaves e
// alone, unless it gets past the message.
func (d *Decoder) readUsual(line string, e *Event) int {
	if d == nil {
		return 0
	}
	nanos, i := d.readTime(line)
	if i == 0 {
		return 0
	}
	h := d.headAt(line[i:])
	if h == nil {
		return 0
	}
	start := i + len(h.text)
	if i = skipString(line, start); i < 0 {
		return 0
	}
	from := &h.event
	e.Time, e.Message = time.Unix(d.unix, int64(nanos)).UTC(), Value(line[start:i]).Text()
	e.Type, e.Level, e.Service, e.Component = from.Type, from.Level, from.Service, from.Component
	e.Host, e.PID, e.Version = from.Host, from.PID, from.Version
	if from.Run != "" {
		e.Run = from.Run
	}

	const fieldsKey, seqKey = `,"fields":`, `,"seq":`
	if strings.HasPrefix(line[i:], `,"trace_id":`) {
		i = readText(line, i, `,"trace_id":`, &e.TraceID)
		i = readText(line, i, `,"span_id":`, &e.SpanID)
	}
	if strings.HasPrefix(line[i:], fieldsKey+"{") {
		start = i + len(fieldsKey)
		if end := skipValue(line, start, 1); end > 0 {
			e.Fields, i = Value(line[start:end]), end
		}
	}
	if strings.HasPrefix(line[i:], seqKey) {
		start = i + len(seqKey)
		if seq, end := readDigits(line, start); at(line, end) == '}' && end > start && line[start] != '0' {
			e.Seq, i = seq, end
		}
	}
	return i
}

// readText reads the string after key, if those come at i, and returns the index after them.
func readText(line string, i int, key string, to *string) int {
	if start := i + len(key); strings.HasPrefix(line[i:], key) {
		if end := skipString(line, start); end > 0 {
			*to, i = Value(line[start:end]).Text(), end
		}
	}
	return i
}

// readDigits returns the number of up to 18 digits at i, and the index after it.
func readDigits(s string, i int) (n uint64, end int) {
	for s = s[:min(len(s), i+18)]; i < len(s) && s[i]-'0' <= 9; i++ {
		n = n*10 + uint64(s[i]-'0')
	}
	return n, i
}

// readTime reads a leading time in UTC with six or nine decimals. It returns
// the nanoseconds since d.unix, and the index of the next key or 0.
func (d *Decoder) readTime(line string) (nanos uint64, next int) {
	const key, zone, point = `{"time":"`, `Z",`, len(d.minute) + 2
	if at(line, point) != '.' || line[:len(key)] != key {
		return 0, 0
	}
	if line[:len(d.minute)] != string(d.minute[:]) {
		t, err := time.Parse("2006-01-02T15:04:", line[len(key):len(d.minute)])
		if err != nil {
			return 0, 0
		}
		copy(d.minute[:], line)
		d.unix = t.Unix()
	}
	seconds, secondsEnd := readDigits(line, len(d.minute))
	nanos, end := readDigits(line, point+1)
	if end == point+7 {
		nanos *= 1000
	} else if end != point+10 {
		return 0, 0
	}
	if secondsEnd != point || seconds > 59 || !strings.HasPrefix(line[end:], zone) {
		return 0, 0
	}
	return seconds*1e9 + nanos, end + len(zone)
}

// headAt returns the head that rest starts with, or nil. It ends with messageKey.
func (d *Decoder) headAt(rest string) *head {
	if d.last != nil && strings.HasPrefix(rest, d.last.text) {
		return d.last
	}
	const ending = `ge":` // found sooner than the key, whose first byte is everywhere
	end := strings.Index(rest[:min(len(rest), maxHeadLength)], ending) + len(ending)
	if !strings.HasPrefix(rest, `"type":"`) || !strings.HasSuffix(rest[:end], messageKey) {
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
// which makes sure that it sets the keys of a head and no other.
func newHead(text string) *head {
	line := "{" + text + `""}`
	e, err := Decode(line)
	only := Event{
		Type: e.Type, Level: e.Level, Service: e.Service, Component: e.Component,
		Host: e.Host, PID: e.PID, Version: e.Version, Run: e.Run,
	}
	if err != nil || string(only.AppendJSON(nil)) != line {
		return nil
	}
	return &head{text, only}
}
