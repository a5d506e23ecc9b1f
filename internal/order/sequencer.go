// Package order turns the messages of the bus into events: each run's in seq
// order, with repeats dropped and gaps reported. It does no I/O and reads no clock.
package order

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/wire"
)

const (
	// Patience is the longest that events wait for a missing part.
	Patience = 2 * time.Second
	// briefly is how long they wait for a part that may not exist.
	briefly = 50 * time.Millisecond
	// maxHeld bounds the bytes that wait. Past it the longest wait is cut short.
	maxHeld = 32 << 20
	// partCost is what a held part takes besides its text.
	partCost = 384
)

// A Message is one message of the bus.
type Message struct {
	Subject string
	Order   string // the value of wire.OrderHeader, or blank
	Body    string
	// After, if not 0, says that the run's events up to this seq come in other
	// messages, though the header does not show them.
	After uint64
	// Position rises from one message to the next; see [Sequencer.OldestHeld].
	Position uint64
	// Arrived is on the same clock as the times given to [Sequencer.Expire].
	Arrived time.Duration
}

// A Gap is a stretch of a run in which events did not come in their turn.
type Gap struct {
	Sample   event.Event // one of the run's, to tell whose it is
	From, To uint64
	Late     bool // the events are here, after later ones; else they are missing
}

// A Config sets up a Sequencer.
type Config struct {
	// Filter is the one whose subjects the messages come from.
	Filter event.Filter
	// Unordered passes events on as they come, and only drops repeats.
	Unordered bool
	// OnGap and OnMalformed are called in their place among the events: those
	// before are in Events, which they may take.
	OnGap       func(Gap)
	OnMalformed func(subject, line string, err error)
}

// A Sequencer orders the messages of one reader. It is not safe for concurrent use.
type Sequencer struct {
	// Events are those that are ready. The caller takes them, and cuts the slice back.
	Events []event.Event
	// Repeats counts the events dropped as repeats.
	Repeats uint64

	config   Config
	view     view
	decoder  event.Decoder
	memory   memory
	epoch    int
	waiting  map[*run]struct{}
	heldSize int
	merging  partHeap
}

// New returns a Sequencer that has seen nothing.
func New(config Config) *Sequencer {
	q := &Sequencer{config: config, epoch: 1, waiting: make(map[*run]struct{})}
	q.memory.runs = make(map[string]*run)
	q.view.types = config.Filter.Wanted() & event.All
	for _, component := range config.Filter.Components {
		q.view.components = append(q.view.components, event.Token(component))
	}
	slices.Sort(q.view.components)
	q.view.components = slices.Compact(q.view.components)
	return q
}

// Add takes a message, and appends to Events whatever that makes ready.
func (q *Sequencer) Add(m *Message) {
	o, ok := wire.ParseOrder(m.Order)
	if !ok {
		q.addLoose(m)
		return
	}
	r := q.memory.run(o.Run)
	p := q.fresh(r, &o, m)
	if q.config.Unordered {
		q.deliverAll(p)
		return
	}
	joins := r.epoch != q.epoch
	if joins && (m.After == 0 || r.epoch != 0) {
		r.excused = max(r.excused, o.First-1)
	}
	r.epoch = q.epoch
	if late := (span{p.seq, min(o.Last, r.through)}); p.seq != 0 && p.seq <= late.last && !r.announced.covers(late) {
		late = span{min(late.first, o.First), r.through} // more is likely to follow
		q.memory.announce(r, late)
		q.config.OnGap(Gap{Sample: sample(p), From: late.first, To: late.last, Late: true})
	}
	if o.Last <= r.through {
		q.deliverAll(p)
		return
	}

	s, isNew := r.send(&o, m.Arrived)
	if isNew {
		s.joined, s.after = joins, m.After
	}
	if p.line != "" || !s.has(p.subject) {
		if o.Parts(event.All) > 0 {
			s.counted++
		}
		s.parts, s.prevs = append(s.parts, p), append(s.prevs, o.Prev)
		s.size += len(m.Body) + partCost
		q.heldSize += len(m.Body) + partCost
	}
	if more := o.More(q.view.types, q.view.components, p.subject.component); s.more != wire.Complete {
		s.more = more
	}
	q.waiting[r] = struct{}{}
	q.settle(r, m.Arrived)
	for q.heldSize > maxHeld {
		q.giveUp(q.longestWaiting(), m.Arrived)
	}
}

// addLoose delivers the lines of a message that has no order header.
func (q *Sequencer) addLoose(m *Message) {
	defaults := newSubject(m.Subject)
	for line, rest := cutLine(strings.TrimPrefix(m.Body, "\ufeff")); line != ""; line, rest = cutLine(rest) {
		e := q.decode(&q.decoder, defaults, line)
		if e == nil || e.Run == "" || e.Seq == 0 {
			continue
		}
		r := q.memory.run(e.Run)
		if sub := q.memory.subject(r, m.Subject); !sub.seen.has(e.Seq) {
			q.memory.see(r, sub, span{e.Seq, e.Seq})
		} else {
			q.Events = q.Events[:len(q.Events)-1]
			q.Repeats++
		}
	}
}

// fresh returns the lines of m that are no repeats, and marks them as seen.
func (q *Sequencer) fresh(r *run, o *wire.Order, m *Message) *part {
	sub := q.memory.subject(r, m.Subject)
	p := &part{subject: sub, at: m.Position, rest: m.Body, decoder: q.decoder}
	covered := span{o.First, o.Last}
	if sub.seen.overlaps(covered) {
		var kept strings.Builder
		for p.advance(); p.line != ""; p.advance() {
			if sub.seen.has(p.seq) {
				q.Repeats++
			} else {
				kept.WriteString(p.line)
				kept.WriteByte('\n')
			}
		}
		p.rest = kept.String()
	}
	if o.Prev != 0 {
		covered.first = o.Prev + 1
	}
	q.memory.see(r, sub, covered)

	if last, ok := finalSeq(strings.TrimSuffix(m.Body, "\n")); ok {
		sub.highest = max(sub.highest, min(last, o.Last))
	}
	p.advance()
	return p
}

// decode decodes a line onto the end of Events. It returns nil if the line is
// no event, or one that the filter does not take.
func (q *Sequencer) decode(decoder *event.Decoder, sub *subject, line string) *event.Event {
	n := len(q.Events)
	q.Events = append(q.Events, event.Event{})
	e := &q.Events[n]
	e.Type, e.Level, e.Service = sub.eventType, sub.eventType.Level(), sub.service
	if sub.component != "_" {
		e.Component = sub.component
	}
	err := decoder.Decode(line, e)
	if e.Service == "" {
		e.Service = sub.service
	}
	if err == nil && q.config.Filter.Match(e) {
		return e
	}
	if q.Events = q.Events[:n]; err != nil {
		q.config.OnMalformed(sub.name, line, err)
	}
	return nil
}

// deliver delivers a part's next line.
func (q *Sequencer) deliver(p *part) {
	q.decode(&p.decoder, p.subject, p.line)
	if p.advance(); p.line == "" {
		q.decoder = p.decoder
	}
}

func (q *Sequencer) deliverAll(p *part) {
	for p.line != "" {
		q.deliver(p)
	}
}

func sample(p *part) event.Event {
	e, _ := event.Decode(p.line)
	if e.Service == "" {
		e.Service = p.subject.service
	}
	return e
}

// OldestHeld returns the lowest Position of a message that is not wholly
// delivered, and false if there is none.
func (q *Sequencer) OldestHeld() (position uint64, holding bool) {
	position = math.MaxUint64
	for r := range q.waiting {
		for _, s := range r.held {
			position = min(position, s.parts[0].at)
		}
	}
	return position, len(q.waiting) > 0
}
