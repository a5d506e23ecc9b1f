package web

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/shout/shout/event"
)

const (
	outboxBytes = 8 << 20
	noticeBytes = 8 << 10
	// maxSeconds bounds the seconds counted for a client that reads nothing.
	maxSeconds = 10_000
)

// An outbox is the sink of one live feed. It never makes its writer wait: past
// its limits it lets the oldest events go, and notes what they were.
type outbox struct {
	limit     int           // of events held
	allowance *rate.Limiter // nil if there is none
	wake      chan struct{} // has a value when there may be something to take

	mu sync.Mutex
	parcel
}

// A parcel is what has come since the last take.
type parcel struct {
	events  []event.Event
	bytes   int
	skipped skipped
	notices []byte
	unsaid  int                   // notices that found no room
	seconds map[int64]*typeCounts // of all events, skipped or not
}

type skipped struct {
	Count int       `json:"count"`
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
}

func newParcel() parcel { return parcel{seconds: make(map[int64]*typeCounts)} }

// newOutbox returns an outbox that gives out perSecond events a second on
// average, and as many at once. Zero sets no such limit.
func newOutbox(perSecond int) *outbox {
	o := &outbox{limit: math.MaxInt, wake: make(chan struct{}, 1), parcel: newParcel()}
	if perSecond > 0 {
		o.limit, o.allowance = perSecond, rate.NewLimiter(rate.Limit(perSecond), perSecond)
	}
	return o
}

// Write implements sink.Sink.
func (o *outbox) Write(_ context.Context, events []event.Event) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.signal()
	for i := range events {
		o.count(&events[i])
		o.events = append(o.events, events[i])
		o.bytes += sizeOf(&events[i])
		for len(o.events) > o.limit || o.bytes > outboxBytes && len(o.events) > 1 {
			o.skipOldest()
		}
	}
	return nil
}

func sizeOf(e *event.Event) int {
	const envelope = 256
	return envelope + len(e.Message) + len(e.Fields) + len(e.Extra) + len(e.Source)
}

func (p *parcel) skipOldest() {
	e := &p.events[0]
	p.skipped.Count++
	if !e.Time.IsZero() && (p.skipped.From.IsZero() || e.Time.Before(p.skipped.From)) {
		p.skipped.From = e.Time
	}
	if e.Time.After(p.skipped.To) {
		p.skipped.To = e.Time
	}
	p.bytes -= sizeOf(e)
	*e = event.Event{}
	p.events = p.events[1:]
}

func (p *parcel) count(e *event.Event) {
	if e.Time.IsZero() {
		return
	}
	counts := p.seconds[e.Time.Unix()]
	if counts == nil {
		if len(p.seconds) == maxSeconds {
			return
		}
		counts = new(typeCounts)
		p.seconds[e.Time.Unix()] = counts
	}
	counts.add(e.Type)
}

func (o *outbox) notify(n notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.notices) < noticeBytes {
		o.notices = appendRecord(o.notices, "notice", n)
	} else {
		o.unsaid++
	}
	o.signal()
}

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// take empties the outbox, and appends its records to b.
func (o *outbox) take(b []byte) []byte {
	o.mu.Lock()
	p := o.parcel
	o.parcel = newParcel()
	o.mu.Unlock()

	if o.allowance != nil {
		now := time.Now()
		for allowed := int(o.allowance.TokensAt(now)); len(p.events) > allowed; {
			p.skipOldest()
		}
		o.allowance.AllowN(now, len(p.events))
	}
	b = append(b, p.notices...)
	if p.unsaid > 0 {
		b = appendRecord(b, "notice", notice{fmt.Sprintf("and %d more such notices", p.unsaid)})
	}
	if p.skipped.Count > 0 {
		b = appendRecord(b, "skipped", p.skipped)
	}
	for i := range p.events {
		b = appendEvent(b, &p.events[i])
	}
	for _, second := range slices.Sorted(maps.Keys(p.seconds)) {
		b = appendRecord(b, "counts", struct {
			Time  time.Time          `json:"time"`
			Types map[event.Type]int `json:"types"`
		}{time.Unix(second, 0).UTC(), p.seconds[second].byType()})
	}
	return b
}
