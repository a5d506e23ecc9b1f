package sink_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

var yesterday = time.Now().Add(-24 * time.Hour).Truncate(time.Second)

func second(n int) time.Time { return yesterday.Add(time.Duration(n) * time.Second) }

// ticking returns a program whose event n is at second step*n+offset of yesterday.
func ticking(run string, step, offset int) *program {
	p := newProgram(run)
	p.clock = func(seq uint64) time.Time { return second(step*int(seq) + offset) }
	return p
}

func history(t *testing.T, nc *nats.Conn, f event.Filter, options ...sink.Option) []string {
	t.Helper()
	var r recorder
	require.NoError(t, awaitDone(t, r.subscribe(t, nc, f, append(options, sink.WithoutFollow())...)))
	assert.Empty(t, r.errs)
	return r.journal
}

func TestHistoryIsMergedByTimeAndCutToSize(t *testing.T) {
	_, nc, _ := busWithStream(t)
	all := event.Filter{}
	assert.Empty(t, history(t, nc, all))
	assert.Empty(t, history(t, nc, all, sink.WithLast(3)))

	store(t, nc, slices.Concat(ticking("a", 2, 0).send(4), ticking("b", 2, 1).send(4))...)
	assert.Equal(t, []string{"a1", "b1", "a2", "b2", "a3", "b3", "a4", "b4"}, history(t, nc, all))
	assert.Equal(t, []string{"b3", "a4", "b4"}, history(t, nc, all, sink.WithLast(3)))
	assert.Len(t, history(t, nc, all, sink.WithLast(100)), 8)
	assert.Equal(t, []string{"a2", "b2", "a3"}, history(t, nc, all, sink.WithSince(second(4)), sink.WithUntil(second(6))))
	assert.Equal(t, []string{"b2", "a3"}, history(t, nc, all, sink.WithLast(2), sink.WithUntil(second(6))))
	assert.Equal(t, []string{"a3", "b3"}, history(t, nc, event.Filter{Types: event.Problems}, sink.WithLast(2)))
	assert.Equal(t, []string{"a3", "a4"}, history(t, nc, all, sink.WithLast(2), sink.WithMatch(func(e *event.Event) bool { return e.Run == "a" })))
	assert.Empty(t, history(t, nc, all, sink.WithSince(time.Now().Add(time.Hour))))
}

func TestSourceKeepsItsOrderWhenItsClockGoesBack(t *testing.T) {
	_, nc, _ := busWithStream(t)
	store(t, nc, ticking("a", -1, 0).send(20)...)
	assert.Equal(t, names("a", 1, 20), history(t, nc, event.Filter{}))
	assert.Equal(t, names("a", 18, 20), history(t, nc, event.Filter{}, sink.WithLast(3)))
}

func TestLastIsExactOverManyWindows(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := ticking("a", 1, 0)
	for range 200 {
		store(t, nc, p.send(10)...)
	}
	for _, n := range []int{1, 205, 213, 1070, 1999} {
		assert.Equal(t, names("a", 2001-n, 2000), history(t, nc, event.Filter{}, sink.WithLast(n)))
	}
}

func TestGapInHistoryIsReported(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := ticking("a", 1, 0)
	first, _, third := p.send(2), p.send(2), p.send(2)
	store(t, nc, slices.Concat(first, third)...)
	assert.ElementsMatch(t, []string{"a1", "a2", "gap", "a5", "a6"}, history(t, nc, event.Filter{}))
}

func TestHistoryJoinsTheLiveFeed(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := newProgram("a")
	store(t, nc, p.send(10)...)
	split := p.send(10)
	store(t, nc, split[:3]...)
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{}, sink.WithSince(yesterday))
	store(t, nc, split[3:]...)
	for range 50 {
		store(t, nc, p.send(10)...)
	}
	assert.Equal(t, names("a", 1, 520), r.flushed(t, sub))
}

func TestUntilEndsTheLiveFeed(t *testing.T) {
	t.Parallel()
	_, nc, _ := busWithStream(t)
	until, p := time.Now().Add(time.Second), newProgram("a")
	p.clock = func(seq uint64) time.Time { return until.Add(time.Duration(seq-2) * time.Millisecond) }
	store(t, nc, p.send(1)...)
	g := newGate()
	r := recorder{before: g.pass}
	sub := r.subscribe(t, nc, event.Filter{}, sink.WithUntil(until))
	<-g.entered
	backlog := ticking("b", 0, 0) // more than the reader fetches ahead
	for range 15 {
		store(t, nc, backlog.send(2000)...)
	}
	store(t, nc, p.send(3)...)
	time.Sleep(time.Until(until.Add(3500 * time.Millisecond)))
	g.open()
	require.NoError(t, awaitDone(t, sub))
	assert.Len(t, r.journal, 30002)
	assert.Equal(t, "a2", r.journal[len(r.journal)-1])
}

// A switchedDialer connects only while it is on.
type switchedDialer struct {
	net.Dialer
	off atomic.Bool
}

func (d *switchedDialer) Dial(network, address string) (net.Conn, error) {
	if d.off.Load() {
		return nil, net.ErrClosed
	}
	return d.Dialer.Dial(network, address)
}

func TestReconnectResumesFromTheStream(t *testing.T) {
	for name, options := range map[string][]sink.Option{"live": nil, "history": {sink.WithLast(1)}} {
		t.Run(name, func(t *testing.T) {
			server, nc, _ := busWithStream(t)
			var dialer switchedDialer
			reader, p := natstest.Connect(t, server.URL(), nats.SetCustomDialer(&dialer)), newProgram("a")
			store(t, nc, p.send(3)...)
			var r recorder
			sub := r.subscribe(t, reader, event.Filter{}, options...)
			want := r.flushed(t, sub)
			require.Len(t, want, len(options))

			for range 2 {
				first := int(p.seq) + 1
				plain := line("shout.info.a.b", `{"message":"plain"}`)
				store(t, nc, append(p.send(3), plain)...)
				r.flushed(t, sub)
				dialer.off.Store(true)
				server.Stop()
				server.Start()
				store(t, natstest.Connect(t, server.URL()), append(p.send(3), plain)...)
				dialer.off.Store(false)
				want = slices.Concat(want, names("a", first, first+2), []string{"plain"}, names("a", first+3, first+5), []string{"plain"})
				r.await(t, "the backlog", func(r *recorder) bool { return len(r.journal) >= len(want) })
				assert.Equal(t, want, r.flushed(t, sub))
				require.Eventually(t, nc.IsConnected, natstest.Patience, time.Millisecond)
			}
		})
	}
}

func TestSlowReaderOfHistoryLosesNothing(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p, g := newProgram("a"), newGate()
	r := recorder{before: g.pass}
	sub := r.subscribe(t, nc, event.Filter{}, sink.WithSince(yesterday))
	store(t, nc, p.send(1)...)
	<-g.entered
	for range 20 {
		store(t, nc, p.send(2000)...)
	}
	g.open()
	assert.Equal(t, names("a", 1, 40001), r.flushed(t, sub))
}

func TestDeletedStreamLeavesTheLiveFeed(t *testing.T) {
	t.Parallel()
	_, nc, _ := busWithStream(t)
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{}, sink.WithLast(1))
	r.flushed(t, sub)
	js, _ := jetstream.New(nc)
	require.NoError(t, js.DeleteStream(patient(t), "SHOUT"))
	assert.ErrorIs(t, r.awaitMessage(t, "gap").errs[0], sink.ErrNoStream)
	publish(t, nc, newProgram("a").send(2)...)
	assert.Equal(t, []string{"gap", "a1", "a2"}, r.flushed(t, sub))
}

func TestStreamOfOtherSubjectsIsNoHistory(t *testing.T) {
	nc := natstest.Connect(t, natstest.Run(t, natstest.JetStream).URL())
	js, _ := jetstream.New(nc)
	_, err := js.CreateStream(patient(t), jetstream.StreamConfig{Name: "INFO", Subjects: []string{"shout.info.>"}})
	require.NoError(t, err)
	_, err = sink.Subscribe(nc, &recorder{}, event.Filter{}, sink.WithLast(1))
	assert.ErrorIs(t, err, sink.ErrNoStream)
	assert.Empty(t, history(t, nc, event.Filter{Types: event.Only(event.Info)}))
}

// searchAll pages through a search, and returns its matches oldest first.
func searchAll(t *testing.T, nc *nats.Conn, f event.Filter, pageSize int, options ...sink.Option) (found []string) {
	t.Helper()
	var last sink.Page
	for more := true; more; more = last.Next != "" {
		before := len(found)
		for page, err := range sink.Search(patient(t), nc, f, append(options, sink.WithLast(pageSize), sink.WithCursor(last.Next))...) {
			require.NoError(t, err)
			require.GreaterOrEqual(t, page.Done, last.Done)
			found, last = append(found, messagesOf(page.Events)...), page
		}
		if last.Next != "" {
			require.Equal(t, pageSize, len(found)-before)
		}
	}
	assert.Equal(t, last.Total, last.Done)
	slices.Reverse(found)
	return found
}

func TestSearchPagesThroughWhatHistoryShows(t *testing.T) {
	_, nc, _ := busWithStream(t)
	assert.Empty(t, searchAll(t, nc, event.Filter{}, 0))
	a, b := ticking("a", 2, 0), ticking("b", 2, 1)
	for range 100 {
		store(t, nc, slices.Concat(a.send(10), b.send(10))...)
	}
	for _, f := range []event.Filter{{}, {Types: event.Problems}, {Components: []string{"db"}}} {
		for _, pageSize := range []int{0, 167} {
			assert.Equal(t, history(t, nc, f), searchAll(t, nc, f, pageSize))
		}
	}
	// These events were all stored long after their time.
	assert.Equal(t, []string{"a5", "b5", "a6"}, searchAll(t, nc, event.Filter{}, 2, sink.WithSince(second(10)), sink.WithUntil(second(12))))
}

func TestSearchPagesThroughEqualLines(t *testing.T) {
	_, nc, _ := busWithStream(t)
	store(t, nc, line("shout.info.a.b", strings.Repeat("{\"message\":\"same\"}\n", 7)))
	assert.Len(t, searchAll(t, nc, event.Filter{}, 2), 7)
}

func TestSubscriptionGoesOnWhereASearchBegan(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := newProgram("a")
	store(t, nc, p.send(4)...)
	var head uint64
	for page, err := range sink.Search(patient(t), nc, event.Filter{}) {
		require.NoError(t, err)
		head = page.Head
	}
	store(t, nc, p.send(4)...)
	assert.Equal(t, names("a", 5, 8), searchAll(t, nc, event.Filter{}, 0, sink.WithAfter(head)))
	var r recorder
	assert.Equal(t, names("a", 5, 8), r.flushed(t, r.subscribe(t, nc, event.Filter{}, sink.WithAfter(head))))
}

func TestCancelledSearchLeavesNothingBehind(t *testing.T) {
	_, nc, stream := busWithStream(t)
	p := newProgram("a")
	for range 100 {
		store(t, nc, p.send(6)...)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range sink.Search(ctx, nc, event.Filter{}) {
		errs = append(errs, err)
		cancel()
	}
	assert.Equal(t, []error{nil, context.Canceled}, errs)
	assert.Eventually(t, func() bool {
		info, err := stream.Info(patient(t))
		return err == nil && info.State.Consumers == 0
	}, natstest.Patience, time.Millisecond)
}

func TestSearchRefusesABadCursor(t *testing.T) {
	_, nc, _ := busWithStream(t)
	var errs []error
	for _, err := range sink.Search(patient(t), nc, event.Filter{}, sink.WithCursor("AAAA")) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	assert.EqualError(t, errs[0], "not a cursor of a search in this stream")
}
