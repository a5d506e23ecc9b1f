package collect

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ingest"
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
)

// A program is one link's events on their way into the stream.
type program struct {
	*Collector
	link     local.Link
	uplink   *ingest.Uplink
	inbox    string         // of the request for history
	received chan *nats.Msg // live messages and history, in their order of arrival
	gaveUp   bool           // on some events, which a later hub can still get from the history
}

// run returns when the link has ended and all that it brought is stored.
func (p *program) run() {
	mark := p.marks.hold(p.link.Run, p.link.PID)
	defer p.marks.release(p.link.Run)
	p.uplink = ingest.NewUplink(p.config.Conn, p.config.storing())
	defer p.uplink.Close()

	past, live := p.join(mark)
	batches, done := make(chan []*nats.Msg), make(chan struct{})
	go func() {
		defer close(done)
		p.repack(past)
		p.storeAll(batches)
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
			for _, e := range wire.Events(m) {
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
