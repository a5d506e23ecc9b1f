package wire

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
)

// HeaderRoom is more than the headers of a packed message take, given a run
// of up to 64 bytes. Subtract it from a server's payload limit.
const HeaderRoom = 416

// maxRemembered bounds the subjects whose last seq a Packer remembers.
const maxRemembered = 8192

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Message is one part of a send, ready to publish.
type Message struct {
	Subject string
	ID      string // for Nats-Msg-Id: equal IDs mean equal bodies
	Order   string // for OrderHeader
	Body    []byte
	Events  int
}

// NATS returns m as a NATS message, which shares its body.
func (m *Message) NATS() *nats.Msg {
	values := []string{m.ID, m.Order}
	return &nats.Msg{
		Subject: m.Subject,
		Data:    m.Body,
		Header:  nats.Header{nats.MsgIdHdr: values[:1:1], OrderHeader: values[1:]},
	}
}

// A Packer groups the events of one run into sends. The run must belong to
// one service, and hold no space. A Packer is not safe for concurrent use.
type Packer struct {
	// Aside, if set, names subjects whose parts will not go out with the
	// rest of their send. Readers are told to expect none of them.
	Aside func(subject string) bool

	order    Order
	size     int
	subjects map[string]*part
	parts    []*part // of the open send
	lines    []line
	scratch  []byte
}

// A part is a subject, with what the open send has on it.
type part struct {
	subject, component string
	hash               uint64
	eventType          event.Type
	prev, first, last  uint64
	size, events       int
	body               []byte
	aside              bool
}

type line struct {
	part *part
	text []byte
}

// NewPacker returns a Packer for a run.
func NewPacker(run string) *Packer {
	return &Packer{order: Order{Run: run}, subjects: make(map[string]*part)}
}

// Add puts an event's line, with its newline, in the open send. seq must be
// higher than the last one, and text must stay unchanged until Pack.
func (p *Packer) Add(subject []byte, seq uint64, text []byte) {
	pt := p.subjects[string(subject)]
	if pt == nil {
		pt = &part{subject: string(subject)}
		pt.eventType, _, pt.component, _ = SplitSubject(pt.subject)
		pt.hash = hashToken(pt.component)
		p.subjects[pt.subject] = pt
	}
	if len(p.lines) == 0 {
		p.order.First = seq
	}
	if pt.events == 0 {
		pt.first = seq
		p.parts = append(p.parts, pt)
	}
	pt.last, p.order.Last = seq, seq
	pt.events++
	pt.size += len(text)
	p.size += len(text)
	p.lines = append(p.lines, line{pt, text})
}

// Size returns the bytes in the open send. No body will be larger.
func (p *Packer) Size() int { return p.size }

// Parts returns the number of subjects in the open send.
func (p *Packer) Parts() int { return len(p.parts) }

// Pack ends the open send, and returns its messages in the order in which to
// publish them. Their bodies are cut from buf, which must hold Size bytes.
func (p *Packer) Pack(buf []byte) []Message {
	slices.SortFunc(p.parts, func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.component, b.component), cmp.Compare(a.eventType, b.eventType))
	})
	p.order.partsByType = [numTypes]uint32{}
	for _, pt := range p.parts {
		pt.body, buf = buf[:0:pt.size], buf[pt.size:cap(buf)]
		pt.aside = p.Aside != nil && p.Aside(pt.subject)
		if !pt.aside && pt.eventType != event.Meta {
			p.order.partsByType[pt.eventType-event.Debug]++
		}
	}
	for _, l := range p.lines {
		l.part.body = append(l.part.body, l.text...)
	}

	messages := make([]Message, len(p.parts))
	var later upcoming
	for i, pt := range slices.Backward(p.parts) {
		messages[i] = p.message(pt, &later)
		if !pt.aside {
			later.prepend(pt)
		}
	}
	for _, pt := range p.parts {
		if t := pt.eventType; !pt.aside && t != event.Meta {
			p.order.prevByType[t-event.Debug] = max(p.order.prevByType[t-event.Debug], pt.last)
		}
		pt.prev, pt.size, pt.events, pt.body = pt.last, 0, 0, nil
	}
	if len(p.subjects) > maxRemembered {
		clear(p.subjects)
	}
	clear(p.lines)
	p.parts, p.lines, p.size = p.parts[:0], p.lines[:0], 0
	return messages
}

func (p *Packer) message(pt *part, later *upcoming) Message {
	order := p.order
	order.Prev = pt.prev
	if pt.aside {
		order.partsByType = [numTypes]uint32{}
	} else {
		order.beyond, order.upcoming = later.beyond, string(later.entries)
	}
	b := append(append(p.scratch[:0], order.Run...), '.')
	b = append(strconv.AppendUint(b, pt.first, 32), '.')
	b = append(strconv.AppendUint(b, pt.last, 32), '.')
	b = strconv.AppendUint(b, uint64(crc32.Checksum(pt.body, castagnoli)), 32)
	idLength := len(b)
	p.scratch = order.append(b)
	both := string(p.scratch)
	return Message{Subject: pt.subject, ID: both[:idLength], Order: both[idLength:], Body: pt.body, Events: pt.events}
}

// upcoming builds the list of later parts, from the last part to the first.
type upcoming struct {
	entries   []byte
	beyond    event.Types
	component string        // of the first entry
	types     []event.Types // of each entry, the last one first
}

func (u *upcoming) prepend(pt *part) {
	const entrySize = 1 + hashDigits
	if len(u.types) == 0 || u.component != pt.component {
		if len(u.types) == maxUpcoming {
			u.beyond |= u.types[0]
			u.types, u.entries = u.types[1:], u.entries[:len(u.entries)-entrySize]
		}
		u.component, u.types = pt.component, append(u.types, 0)
		u.entries = slices.Insert(u.entries, 0, make([]byte, entrySize)...)
	}
	types := &u.types[len(u.types)-1]
	*types |= event.Only(pt.eventType) & event.All
	appendUpcoming(u.entries[:0], *types, pt.hash)
}
