package collect

import (
	"cmp"
	"math"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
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
			p.repack(wire.Events(send...))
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

// forward returns once the stream has the messages as they are, has refused them for good,
// or Close has given up.
func (p *program) forward(messages []*nats.Msg) {
	var (
		lost  uint64
		cause error
	)
	for i, err := range p.uplink.Deliver(p.ctx, messages) {
		switch m := messages[i]; {
		case err == nil:
			p.stored.Add(countEvents(m))
		case ingest.IsTooLarge(err):
			p.repack(wire.Events(m)) // the limit has just been lowered
		default:
			lost, cause = lost+countEvents(m), err
		}
	}
	if cause != nil {
		p.giveUpOn(lost, cause)
		return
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
	if p.ctx.Err() == nil && !p.gaveUp {
		p.marks.advance(p.link.Run, seq)
	}
}

func (p *program) giveUpOn(events uint64, cause error) {
	p.gaveUp = true
	p.dropped.Add(events)
	p.config.Log.Error("cannot store a local program's events", "pid", p.link.PID, "events", events, "error", cause)
}

// repack stores events in new messages, under their own run and seq.
func (p *program) repack(events []event.Event) {
	if len(events) == 0 {
		return
	}
	if err := p.repacker.Write(p.ctx, events); err != nil {
		p.giveUpOn(uint64(len(events)), err)
		return
	}
	p.stored.Add(uint64(len(events)))
	p.advance(events[len(events)-1].Seq)
}
