// Package ingest takes events that no handler logged onto the bus: a
// [Publisher] numbers and stores them, and a [Server] receives them over HTTP,
// WebSocket and TCP. See docs/ingest.md.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

// maxBatch is the size at which a batch takes no more. One fills while
// another is on its way, so a Publisher holds about twice as much. It is a little
// under the usual limit on a message, so that a service's share is one send.
const maxBatch = 960 << 10

// unnamedService is for events that come with none.
const unnamedService = "unknown"

// ErrClosed is the error of events that a closed Publisher did not get confirmed.
var ErrClosed = errors.New("the publisher is closed")

// PublisherOptions are a Publisher's settings. The zero value works.
type PublisherOptions struct {
	// Prefix starts each subject. Blank means [event.DefaultPrefix].
	Prefix string
	// NeedStream makes only a stream's ack count as confirmation. Without it,
	// where no stream takes the subjects, it is enough that the server has read
	// the events.
	NeedStream bool
	// AfterFlush, if set, is called when a server with no stream has read a
	// batch. The batch is confirmed, and the next one sent, once it returns.
	AfterFlush func(context.Context, []*nats.Msg)
	// OnTrouble, if set, is told when events start to be held up or refused,
	// and nil when they flow again. It must not block.
	OnTrouble func(error)
}

// PublisherStats count events. Pending ones are being sent, or sent again.
type PublisherStats struct {
	Confirmed uint64 `json:"confirmed"`
	Pending   uint64 `json:"pending"`
	Failed    uint64 `json:"failed"` // refused for good, or given up at Close
}

// A Publisher sends events to the bus, in batches that all its callers share.
// It tries again until they are confirmed, and meanwhile makes callers wait.
// Events of one service from one goroutine keep their order.
//
// Each event gets the Publisher's own run and seq, unless it has usable ones,
// so that sending it twice is harmless. One with no time gets the present, meta
// events lose their type, secrets are masked, and one that is too large for the
// server is shortened.
type Publisher struct {
	secrets atomic.Pointer[encode.Secrets]
	wake    chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	batcher batcher
	last    *batch        // the latest that has events
	room    chan struct{} // closed when callers that wait should look again
	closed  bool
	stats   PublisherStats
}

// NewPublisher returns a Publisher on nc, which need not be connected yet and
// stays the caller's to close.
func NewPublisher(nc *nats.Conn, options PublisherOptions) *Publisher {
	link := NewUplink(nc, options)
	ctx, stop := context.WithCancel(context.Background())
	p := &Publisher{
		wake: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{}),
		batcher: newBatcher(link.options.Prefix), room: make(chan struct{}),
	}
	p.SetSecrets(encode.DefaultSecrets)
	go p.send(ctx, link)
	return p
}

// SetSecrets replaces the names of the fields whose values are masked.
func (p *Publisher) SetSecrets(names []string) { p.secrets.Store(encode.NewSecrets(names)) }

// A Receipt stands for the events of one call of Publish.
type Receipt struct {
	Shortened int // how many of them were too large
	outcome   *outcome
}

type outcome struct {
	done chan struct{}
	err  error
}

// Wait returns nil once the events are confirmed. An error of the server's may
// be about other events of the same batch.
func (r Receipt) Wait(ctx context.Context) error {
	if r.outcome == nil {
		return nil
	}
	select {
	case <-r.outcome.done:
		return r.outcome.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Publish queues all the events, or with an error none. It waits only for room.
// It changes them, but does not keep them.
func (p *Publisher) Publish(ctx context.Context, events []event.Event) (Receipt, error) {
	if len(events) == 0 {
		return Receipt{}, nil
	}
	secrets, now := p.secrets.Load(), time.Now()
	for i := range events {
		Admit(&events[i], secrets, now)
	}
	p.mu.Lock()
	for !p.closed && !p.batcher.hasRoom() {
		room := p.room
		p.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
			return Receipt{}, context.Cause(ctx)
		}
		p.mu.Lock()
	}
	defer p.mu.Unlock()
	if p.closed {
		return Receipt{}, ErrClosed
	}
	p.batcher.census.advance(now)
	p.last = p.batcher.open
	receipt := Receipt{outcome: p.last.outcome}
	for i := range events {
		if shortened := p.batcher.add(&events[i]); shortened {
			receipt.Shortened++
		}
	}
	p.stats.Pending += uint64(len(events))
	select {
	case p.wake <- struct{}{}:
	default:
	}
	return receipt, nil
}

// Admit gives an event from outside a time and a service if it has none, takes
// the type meta from it, and masks its secrets.
func Admit(e *event.Event, secrets *encode.Secrets, now time.Time) {
	if e.Time.IsZero() {
		e.Time = now
	}
	if e.Type == event.Meta {
		e.Type, e.Seq = event.TypeOf(e.Level), 0
	}
	e.Service = cmp.Or(e.Service, unnamedService)
	e.Fields, e.Extra = secrets.Mask(e.Fields), secrets.Mask(e.Extra)
}

// Write returns once the events are confirmed, which makes a Publisher a sink.
func (p *Publisher) Write(ctx context.Context, events []event.Event) error {
	receipt, err := p.Publish(ctx, append([]event.Event(nil), events...))
	if err != nil {
		return err
	}
	return receipt.Wait(ctx)
}

// Stats returns the counts so far.
func (p *Publisher) Stats() PublisherStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}

// Close takes no more events, waits until ctx ends for those that are pending,
// and returns an error if it had to give any up.
func (p *Publisher) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	p.announceRoomLocked()
	var last Receipt
	if p.stats.Pending > 0 {
		last.outcome = p.last.outcome
	}
	p.mu.Unlock()
	err := last.Wait(ctx)
	p.stop()
	<-p.stopped
	return err
}

func (p *Publisher) announceRoomLocked() {
	close(p.room)
	p.room = make(chan struct{})
}

// send takes one batch at a time, so that a batch grows for as long as the
// one before it takes, and one that is sent again is not overtaken.
func (p *Publisher) send(ctx context.Context, link *Uplink) {
	defer close(p.stopped)
	defer link.Close()
	link.connect(ctx)
	for ended := false; ; {
		p.mu.Lock()
		b := p.batcher.seal(link.maxBody)
		p.announceRoomLocked()
		p.mu.Unlock()

		failed, err := b.deliver(ctx, link)

		p.mu.Lock()
		p.stats.Pending -= uint64(b.events)
		p.stats.Confirmed += uint64(b.events - failed)
		p.stats.Failed += uint64(failed)
		p.batcher.recycle(b)
		p.mu.Unlock()
		b.outcome.err = err
		close(b.outcome.done)

		if ended {
			return
		}
		select {
		case <-p.wake:
		case <-ctx.Done():
			ended = true // once more, to fail what is left
		}
	}
}
