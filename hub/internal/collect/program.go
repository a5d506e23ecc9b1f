package collect

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/local"
	"github.com/shout/shout/internal/wire"
)

const (
	// maxQueued bounds the bytes that wait for the stream, from all programs.
	maxQueued = 128 << 20
	// historyWait is how long a program may take over its history, and joinWait
	// how long over the send that it was making meanwhile.
	historyWait, joinWait = 2 * time.Second, 100 * time.Millisecond
	// The most that is sent before its acks are awaited.
	maxUnacked, maxUnackedBytes = 256, 4 << 20

	errCodeMessageTooLarge jetstream.ErrorCode = 10054
)

// A program is one link's events on their way into the stream.
type program struct {
	*Collector
	link     local.Link
	inbox    string         // of the request for history
	received chan *nats.Msg // live messages and history, in their order of arrival
}

// run returns when the link has ended and all that it brought is stored.
func (p *program) run() {
	mark := p.marks.hold(p.link.Run, p.link.PID)
	defer p.marks.release(p.link.Run)

	past, live := p.join(mark)
	batches, done := make(chan []*nats.Msg), make(chan struct{})
	go func() {
		defer close(done)
		if p.repack(past) {
			p.marks.advance(p.link.Run, past[len(past)-1].Seq)
		}
		for batch := range batches {
			p.store(batch)
		}
	}()
	p.pump(live, batches)
	close(batches)
	<-done
}

// next returns the next message, or nil if the link has ended or time is up.
func (p *program) next(timeout <-chan time.Time) *nats.Msg {
	select {
	case m := <-p.received:
		return m
	case <-timeout:
	case <-p.link.Done:
		if len(p.received) > 0 {
			return <-p.received
		}
	}
	return nil
}

// join returns the program's history after mark, and the live messages that
// have come so far, with no event in both. History gives way to the first send
// that reaches beyond it, since a send is stored whole.
func (p *program) join(mark uint64) (past []event.Event, live []*nats.Msg) {
	var (
		oldest, end uint64 = math.MaxUint64, 0
		complete    bool
	)
	reachesBeyond := func(m *nats.Msg) bool { return orderOf(m).Last > end }
	for timeout := time.After(historyWait); !complete || !slices.ContainsFunc(live, reachesBeyond); {
		m := p.next(timeout)
		if m == nil {
			break
		}
		switch {
		case m.Subject != p.inbox:
			live = append(live, m)
		case len(m.Data) == 0:
			complete, timeout = true, time.After(joinWait)
		default:
			for _, e := range decode(m.Data) {
				if oldest, end = min(oldest, e.Seq), max(end, e.Seq); e.Seq > mark {
					past = append(past, e)
				}
			}
		}
	}
	if i := slices.IndexFunc(live, reachesBeyond); i >= 0 {
		end = min(end, orderOf(live[i]).First-1)
	}
	past = slices.DeleteFunc(past, func(e event.Event) bool { return e.Seq > end })
	live = slices.DeleteFunc(live, func(m *nats.Msg) bool {
		order := orderOf(m)
		return order.First >= oldest && order.Last <= end
	})
	return past, live
}

// orderOf returns the zero Order for a message that has none, such as a meta event.
func orderOf(m *nats.Msg) wire.Order {
	order, _ := wire.ParseOrder(m.Header.Get(wire.OrderHeader))
	return order
}

func decode(lines []byte) (events []event.Event) {
	var decoder event.Decoder
	for line := range strings.Lines(string(lines)) {
		var e event.Event
		if decoder.Decode(strings.TrimSpace(line), &e) == nil {
			events = append(events, e)
		}
	}
	return events
}

// pump keeps taking messages from the link, and hands them on in batches.
func (p *program) pump(first []*nats.Msg, batches chan<- []*nats.Msg) {
	var (
		queue   []*nats.Msg
		dropped bool
	)
	add := func(m *nats.Msg) {
		switch {
		case m.Subject == p.inbox: // history that came too late
		case p.queued.Load() < maxQueued:
			p.queued.Add(int64(m.Size()))
			queue = append(queue, m)
		default:
			if p.dropped.Add(countEvents(m)); !dropped {
				p.config.Log.Error("the stream is too far behind: dropping a local program's events", "pid", p.link.PID)
			}
			dropped = true
		}
	}
	for _, m := range first {
		add(m)
	}
	for ended := p.link.Done; ended != nil || len(queue)+len(p.received) > 0; {
		out, n := batches, 0
		for size := 0; n < min(len(queue), maxUnacked) && size < maxUnackedBytes; n++ {
			size += len(queue[n].Data)
		}
		if n == 0 {
			out = nil
		}
		select {
		case m := <-p.received:
			add(m)
		case out <- queue[:n:n]:
			queue = queue[n:]
		case <-ended:
			ended = nil
		}
	}
}

func countEvents(m *nats.Msg) uint64 { return uint64(max(bytes.Count(m.Data, []byte{'\n'}), 1)) }

// store returns once the stream has the messages, or Close has given up.
func (p *program) store(batch []*nats.Msg) {
	var size, through uint64
	for _, m := range batch {
		size += uint64(m.Size())
		_, _, component, _ := wire.SplitSubject(m.Subject)
		if order := orderOf(m); order.More(event.All, nil, component) == wire.Complete {
			through = max(through, order.Last)
		}
	}
	defer p.queued.Add(-int64(size))
	defer clear(batch) // the queue shares its array
	for left := p.attempt(batch); len(left) > 0; left = p.attempt(left) {
		select {
		case <-time.After(250 * time.Millisecond):
		case <-p.ctx.Done():
			p.config.Log.Error("gave up on a local program's events", "pid", p.link.PID, "messages", len(left))
			return
		}
	}
	p.marks.advance(p.link.Run, through)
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
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		switch {
		case err == nil:
			p.stored.Add(countEvents(m))
		case errors.Is(err, nats.ErrMaxPayload), refused && refusal.ErrorCode == errCodeMessageTooLarge:
			p.repack(decode(m.Data))
		default:
			failed = append(failed, m)
		}
	}
	return failed
}

// repack stores events in new messages, under their own run and seq, and
// reports whether it stored any.
func (p *program) repack(events []event.Event) bool {
	if err := p.repacker.Write(p.ctx, events); err != nil {
		p.dropped.Add(uint64(len(events)))
		p.config.Log.Error("cannot store a local program's events", "pid", p.link.PID, "events", len(events), "error", err)
		return false
	}
	p.stored.Add(uint64(len(events)))
	return len(events) > 0
}
