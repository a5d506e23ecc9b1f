package shouttest

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

// A Bus is a real NATS server on a loopback port, with the stream that history
// and durable subscriptions need. It ends with the test. Its methods fail the
// test in place of returning errors, so call them in the test's goroutine.
type Bus struct {
	t      testing.TB
	server *natstest.Server

	handlers      []*shout.Handler
	subscriptions []*sink.Subscription
}

// NewBus starts a Bus.
func NewBus(t testing.TB) *Bus {
	t.Helper()
	b := &Bus{t: t, server: natstest.Run(t, natstest.JetStream)}
	nc := b.Connect()
	defer nc.Close()
	natstest.CreateStream(t, nc, 1)
	return b
}

// URL returns the bus's address, which a child process takes as SHOUT_URL.
func (b *Bus) URL() string { return b.server.URL() }

// Connect returns a new connection.
func (b *Bus) Connect() *nats.Conn {
	b.t.Helper()
	return natstest.Connect(b.t, b.URL())
}

// Handler returns a new handler that sends its events, from debug up, to the
// bus. Its service is "test" unless an option says otherwise.
func (b *Bus) Handler(opts ...shout.Option) *shout.Handler {
	quickReturn := shout.WithNATSOptions(nats.ReconnectWait(20 * time.Millisecond))
	h := newHandler(b.t, b.URL(), append([]shout.Option{quickReturn}, opts...))
	b.handlers = append(b.handlers, h)
	return h
}

// Subscribe feeds a sink from the bus. It misses nothing that is logged after
// the call. Unlike [sink.Subscribe] it needs no connection, and no Close.
func (b *Bus) Subscribe(s sink.Sink, f event.Filter, opts ...sink.Option) *sink.Subscription {
	b.t.Helper()
	sub, err := sink.Subscribe(b.Connect(), s, f, opts...)
	if err != nil {
		b.t.Fatalf("cannot subscribe: %v", err)
	}
	b.t.Cleanup(func() { sub.Close() })
	b.subscriptions = append(b.subscriptions, sub)
	b.flush(sub.Flush)
	return sub
}

// Record returns a Recorder of all the events from now on, debug included.
func (b *Bus) Record(opts ...Option) *Recorder {
	b.t.Helper()
	r := NewRecorder(b.t, opts...)
	b.Subscribe(r, event.Filter{Types: event.All})
	return r
}

// Flush returns when what the bus's handlers have logged has been written to
// its subscribed sinks and recorders.
func (b *Bus) Flush() {
	b.t.Helper()
	for _, h := range b.handlers {
		b.flush(h.Flush)
	}
	for _, sub := range b.subscriptions {
		select {
		case <-sub.Done():
		default:
			b.flush(sub.Flush)
		}
	}
}

func (b *Bus) flush(flush func(context.Context) error) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), natstest.Patience)
	defer cancel()
	if err := flush(ctx); err != nil {
		b.t.Fatalf("cannot flush: %v", err)
	}
}

// Stop stops the server, for a test of an outage.
func (b *Bus) Stop() { b.server.Stop() }

// Start starts the server again after Stop, with its address and its history.
func (b *Bus) Start() {
	b.t.Helper()
	b.server.Start()
}
