package entry

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

// So many heads are remembered, with names of up to so many bytes.
const maxHeads, maxNames = 4096, 512

// A head is what the lines of one run, level and component have in common.
type head struct {
	event   event.Event // with no more than is in text
	text    []byte      // from "type" to where the message's value goes
	subject []byte
}

func newHead(e *event.Event) *head {
	bare := event.Event{Type: e.Type, Level: e.Level, Service: e.Service, Component: e.Component, Host: e.Host, PID: e.PID, Version: e.Version, Run: e.Run}
	return &head{event: bare, text: bytes.TrimSuffix(bare.AppendJSON(nil)[1:], []byte(`""}`))}
}

// A clock starts lines, and remembers the text of the last one's second.
type clock struct {
	second int64
	text   [len(`{"time":"2006-01-02T15:04:05.000000Z",`)]byte
}

func (c *clock) appendStart(b []byte, second int64, micros uint32) []byte {
	if second != c.second || c.text[0] == 0 {
		copy(c.text[:], append(event.AppendTime([]byte(`{"time":`), time.Unix(second, 0)), ','))
		c.second = second
	}
	b = append(b, c.text[:]...)
	encode.PutMicros((*[6]byte)(b[len(b)-len(`000000Z",`):]), micros)
	return b
}

// AppendEnd ends a line that lacks its seq, its closing brace and its newline.
func AppendEnd(b []byte, seq uint64) []byte {
	return append(encode.AppendUint(append(b, `,"seq":`...), seq), '}', '\n')
}

// An Expander turns the entries of one run into lines. It is not safe for
// concurrent use.
type Expander struct {
	origin event.Event
	prefix string
	heads  map[string]*head // by key
	clock  clock
}

// NewExpander returns an Expander for the service, host, pid and run of origin.
func NewExpander(origin event.Event, prefix string) *Expander {
	return &Expander{origin: origin, prefix: prefix, heads: make(map[string]*head)}
}

// Append appends an entry's line with its newline, and returns its subject too.
func (x *Expander) Append(b []byte, seq uint64, key, data []byte) (_, subject []byte) {
	h := x.heads[string(key)]
	if h == nil {
		h = x.learn(key)
	}
	if len(data) < timeSize { // no log call wrote this
		data = Begin(nil, &Call{Message: string(data)})
	}
	if micros := int64(binary.LittleEndian.Uint64(data)); micros == noTime {
		b = append(b, '{')
	} else {
		t := time.UnixMicro(micros)
		b = x.clock.appendStart(b, t.Unix(), uint32(t.Nanosecond())/1e3)
	}
	return AppendEnd(append(append(b, h.text...), data[timeSize:]...), seq), h.subject
}

func (x *Expander) learn(key []byte) *head {
	if len(x.heads) == maxHeads {
		clear(x.heads)
	}
	e := x.origin
	e.Level, e.Component = parseKey(key)
	e.Type = event.TypeOf(e.Level)
	h := newHead(&e)
	h.subject = []byte(e.Subject(x.prefix))
	if len(key) <= maxNames {
		x.heads[string(key)] = h
	}
	return h
}
