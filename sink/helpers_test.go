package sink_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/wire"
	"github.com/shout/shout/sink"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // the parallel tests wait out timeouts
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/nats-io/nats-server/v2/server/ats.Register.func1"))
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), natstest.Patience)
	t.Cleanup(cancel)
	return ctx
}

// A program packs events as a handler would, and leaves sending them to the test.
type program struct {
	run    string
	seq    uint64
	packer *wire.Packer
	// clock gives each event's time; the default is the present.
	clock func(seq uint64) time.Time
}

func newProgram(run string) *program {
	return &program{run: run, packer: wire.NewPacker(run), clock: func(uint64) time.Time { return time.Now() }}
}

// event returns the next event. Types and components alternate, so that a send has six parts.
func (p *program) event() event.Event {
	p.seq++
	eventType := []event.Type{event.Info, event.Warn}[p.seq%2]
	return event.Event{
		Time: p.clock(p.seq), Type: eventType, Level: eventType.Level(), Service: "shop",
		Component: []string{"api", "db", "ui"}[p.seq%3], Host: "web-1", PID: 7, Run: p.run, Seq: p.seq,
		Message: fmt.Sprint(p.run, p.seq),
		Fields:  `{"method":"GET","path":"/orders/8123","status":200,"took":"1.5ms","user":"ada@example.com"}`,
	}
}

// send returns the messages of a send of the next n events.
func (p *program) send(n int) (messages []*nats.Msg) {
	for range n {
		e := p.event()
		p.packer.Add([]byte(e.Subject("shout")), e.Seq, append(e.AppendJSON(nil), '\n'))
	}
	for _, m := range p.packer.Pack(make([]byte, p.packer.Size())) {
		messages = append(messages, m.NATS())
	}
	return messages
}

// names returns the messages of a run's events from first to last.
func names(run string, first, last int) (messages []string) {
	for seq := first; seq <= last; seq++ {
		messages = append(messages, fmt.Sprint(run, seq))
	}
	return messages
}

func publish(t testing.TB, nc *nats.Conn, messages ...*nats.Msg) {
	t.Helper()
	for _, m := range messages {
		require.NoError(t, nc.PublishMsg(m))
	}
	require.NoError(t, nc.FlushWithContext(patient(t)))
}

// store publishes messages, and waits until the stream has them.
func store(t testing.TB, nc *nats.Conn, messages ...*nats.Msg) {
	t.Helper()
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	for _, m := range messages {
		_, err := js.PublishMsg(patient(t), m)
		require.NoError(t, err)
	}
}

func line(subject, text string) *nats.Msg { return &nats.Msg{Subject: subject, Data: []byte(text)} }

func bus(t testing.TB) *nats.Conn { return natstest.Connect(t, natstest.Run(t).URL()) }

func busWithStream(t testing.TB) (*natstest.Server, *nats.Conn, jetstream.Stream) {
	server := natstest.Run(t, natstest.JetStream)
	nc := natstest.Connect(t, server.URL())
	return server, nc, natstest.CreateStream(t, nc, 1)
}

// A recorder is a sink that keeps all it is given and told.
type recorder struct {
	// before, if set, runs first in each Write, and can fail it.
	before func(ctx context.Context, events []event.Event) error

	mu      sync.Mutex
	events  []event.Event
	writes  int
	gaps    []sink.Gap
	errs    []error
	journal []string // messages, with "gap" in its place among them
}

func (r *recorder) Write(ctx context.Context, events []event.Event) error {
	if r.before != nil {
		if err := r.before(ctx, events); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events, r.writes = append(r.events, events...), r.writes+1
	r.journal = append(r.journal, messagesOf(events)...)
	return nil
}

func (r *recorder) options(more []sink.Option) []sink.Option {
	return append([]sink.Option{
		sink.WithGapHandler(func(g sink.Gap) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.gaps, r.journal = append(r.gaps, g), append(r.journal, "gap")
		}),
		sink.WithErrorHandler(func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.errs = append(r.errs, err)
		}),
	}, more...)
}

func (r *recorder) subscribe(t testing.TB, nc *nats.Conn, f event.Filter, options ...sink.Option) *sink.Subscription {
	t.Helper()
	sub, err := sink.Subscribe(nc, r, f, r.options(options)...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = sub.Close() })
	return sub
}

func messagesOf(events []event.Event) (messages []string) {
	for _, e := range events {
		messages = append(messages, e.Message)
	}
	return messages
}

func (r *recorder) snapshot() *recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &recorder{events: r.events, writes: r.writes, gaps: r.gaps, errs: r.errs, journal: r.journal}
}

func (r *recorder) await(t testing.TB, what string, done func(*recorder) bool) *recorder {
	t.Helper()
	for deadline := time.Now().Add(natstest.Patience); ; time.Sleep(2 * time.Millisecond) {
		now := r.snapshot()
		if done(now) {
			return now
		}
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s; %d events, gaps %v, errors %v", what, len(now.events), now.gaps, now.errs)
		}
	}
}

func (r *recorder) awaitMessage(t testing.TB, message string) *recorder {
	t.Helper()
	return r.await(t, message, func(r *recorder) bool { return slices.Contains(r.journal, message) })
}

// flushed returns the journal after a Flush.
func (r *recorder) flushed(t testing.TB, sub *sink.Subscription) []string {
	t.Helper()
	require.NoError(t, sub.Flush(patient(t)))
	return r.snapshot().journal
}

func awaitDone(t testing.TB, sub *sink.Subscription) error {
	t.Helper()
	select {
	case <-sub.Done():
	case <-patient(t).Done():
		t.Fatal("the subscription did not end")
	}
	return sub.Err()
}

// A gate holds up a sink until it is opened.
type gate struct {
	entered, opened chan struct{}
	enter, open     func()
}

func newGate() *gate {
	g := &gate{entered: make(chan struct{}), opened: make(chan struct{})}
	g.enter, g.open = sync.OnceFunc(func() { close(g.entered) }), sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g *gate) pass(ctx context.Context, _ []event.Event) error {
	g.enter()
	select {
	case <-g.opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
