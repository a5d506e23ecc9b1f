package collect

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ctxtime"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/wire"
)

// storeAll stores the batches, one whole send or more at a time. A send with a
// part that is too large for the stream is packed anew, all of it, since its
// parts' headers speak of each other.
func (p *program) storeAll(batches <-chan []*nats.Msg) {
	var ready, send []*nats.Msg
	endSend := func() {
		limit := min(int(p.config.Conn.MaxPayload()), cmp.Or(p.config.MaxMessage, math.MaxInt))
		if slices.ContainsFunc(send, func(m *nats.Msg) bool { return m.Size()-len(m.Subject)-len(m.Reply) > limit }) {
			p.forward(ready)
			p.repack(eventsOf(send...))
			ready = nil
		} else {
			ready = append(ready, send...)
		}
		send = nil
	}
	for batch := range batches {
		size := 0
		for _, m := range batch {
			size += m.Size()
			order := orderOf(m)
			if len(send) > 0 && orderOf(send[0]).First != order.First { // the rest of it was dropped
				endSend()
			}
			if send = append(send, m); endsSend(m) {
				endSend()
			}
		}
		p.forward(ready)
		ready = nil
		clear(batch) // the queue shares its array
		p.queued.Add(-int64(size))
	}
	endSend()
	p.forward(ready)
}

func endsSend(m *nats.Msg) bool {
	_, _, component, _ := wire.SplitSubject(m.Subject)
	order := orderOf(m)
	return order.More(event.All, nil, component) == wire.Complete
}

// eventsOf returns the events of a send's parts, in the order logged.
func eventsOf(parts ...*nats.Msg) (events []event.Event) {
	var decoder event.Decoder
	for _, m := range parts {
		for line := range strings.Lines(string(m.Data)) {
			var e event.Event
			if decoder.Decode(strings.TrimSpace(line), &e) == nil {
				events = append(events, e)
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events
}

// forward returns once the stream has the messages as they are, or Close has given up.
func (p *program) forward(messages []*nats.Msg) {
	for left := p.attempt(messages); len(left) > 0; left = p.attempt(left) {
		if !ctxtime.Sleep(p.ctx, 250*time.Millisecond) {
			p.config.Log.Error("gave up on a local program's events", "pid", p.link.PID, "messages", len(left))
			return
		}
	}
	for _, m := range slices.Backward(messages) {
		if last := orderOf(m).Last; last > 0 && endsSend(m) {
			p.advance(last)
			break
		}
	}
}

// advance moves the run's mark, unless events before it may have been given up.
func (p *program) advance(seq uint64) {
	if p.ctx.Err() == nil {
		p.marks.advance(p.link.Run, seq)
	}
}

// attempt publishes each message once, and returns those to try again.
func (p *program) attempt(batch []*nats.Msg) (failed []*nats.Msg) {
	acks, errs := make([]jetstream.PubAckFuture, len(batch)), make([]error, len(batch))
	for i, m := range batch {
		acks[i], errs[i] = p.js.PublishMsgAsync(&nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data})
	}
	for i, m := range batch {
		err := errs[i]
		if err == nil {
			select {
			case <-acks[i].Ok():
			case err = <-acks[i].Err():
			case <-p.ctx.Done():
				err = p.ctx.Err()
			}
		}
		switch {
		case err == nil:
			p.stored.Add(countEvents(m))
		case ingest.IsTooLarge(err):
			p.repack(eventsOf(m)) // the limit has just been lowered
		default:
			failed = append(failed, m)
		}
	}
	return failed
}

// repack stores events in new messages, under their own run and seq.
func (p *program) repack(events []event.Event) {
	if len(events) == 0 {
		return
	}
	if err := p.repacker.Write(p.ctx, events); err != nil {
		p.dropped.Add(uint64(len(events)))
		p.config.Log.Error("cannot store a local program's events", "pid", p.link.PID, "events", len(events), "error", err)
		return
	}
	p.stored.Add(uint64(len(events)))
	p.advance(events[len(events)-1].Seq)
}
