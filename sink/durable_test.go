package sink_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

var durable = sink.WithDurable("archive")

func consumerInfo(t *testing.T, stream jetstream.Stream) *jetstream.ConsumerInfo {
	c, err := stream.Consumer(patient(t), "archive")
	require.NoError(t, err)
	return c.CachedInfo()
}

func TestDurableResumesWhereItStopped(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := newProgram("a")
	var r recorder
	for range 5 {
		store(t, nc, p.send(10)...)
		sub := r.subscribe(t, nc, event.Filter{}, durable)
		store(t, nc, p.send(10)...)
		r.flushed(t, sub)
		require.NoError(t, sub.Close())
	}
	assert.Equal(t, names("a", 1, 100), r.journal)
}

func TestDurableClosedUnderLoadKeepsOrder(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := newProgram("a")
	for range 40 {
		store(t, nc, p.send(1500)...)
	}
	var r recorder
	for written := 0; written < 60000; written = len(r.events) {
		sub := r.subscribe(t, nc, event.Filter{}, durable)
		r.await(t, "more events", func(r *recorder) bool { return len(r.events) > written })
		require.NoError(t, sub.Close())
	}
	assert.True(t, slices.Equal(names("a", 1, 60000), r.journal), "%d events, gaps %v", len(r.events), r.gaps)
}

func TestSinceAppliesToANewDurableOnly(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := newProgram("a")
	store(t, nc, p.send(2)...)
	var r recorder
	require.NoError(t, r.subscribe(t, nc, event.Filter{}, durable, sink.WithSince(time.Now())).Close())
	store(t, nc, p.send(4)...)
	sub := r.subscribe(t, nc, event.Filter{Types: event.Problems}, durable, sink.WithSince(time.Now()))
	assert.Equal(t, []string{"a3", "a5"}, r.flushed(t, sub))
}

func TestDurableRetriesTheSameBatchAndAcknowledgesAfter(t *testing.T) {
	_, nc, stream := busWithStream(t)
	p, g := newProgram("a"), newGate()
	var attempts [][]string
	r := recorder{before: func(ctx context.Context, events []event.Event) error {
		switch attempts = append(attempts, messagesOf(events)); len(attempts) {
		case 1:
			return errors.New("down")
		case 2:
			panic("still down")
		}
		return g.pass(ctx, events)
	}}
	sub := r.subscribe(t, nc, event.Filter{}, durable)
	store(t, nc, p.send(1)...)
	<-g.entered
	store(t, nc, p.send(5)...)
	assert.Zero(t, consumerInfo(t, stream).AckFloor.Consumer)
	assert.ErrorContains(t, sub.Stats().Failure, "still down")
	g.open()
	assert.Equal(t, names("a", 1, 6), r.flushed(t, sub))
	assert.Equal(t, [][]string{{"a1"}, {"a1"}, {"a1"}}, attempts[:3])
	assert.Equal(t, sink.Stats{Written: 6, Errors: 2}, sub.Stats())
	require.NoError(t, sub.Close())
	assert.Zero(t, consumerInfo(t, stream).NumAckPending)
}

func TestDurableClosedWhileFailingLeavesItsEvents(t *testing.T) {
	_, nc, _ := busWithStream(t)
	p := newProgram("a")
	store(t, nc, p.send(3)...)
	since := sink.WithSince(time.Now())
	store(t, nc, p.send(9)...)
	failing := recorder{before: func(context.Context, []event.Event) error { return errors.New("down") }}
	sub := failing.subscribe(t, nc, event.Filter{}, durable, since)
	failing.await(t, "a failure", func(r *recorder) bool { return len(r.errs) > 0 })
	require.NoError(t, sub.Close())

	var r recorder
	assert.Equal(t, names("a", 4, 12), r.flushed(t, r.subscribe(t, nc, event.Filter{}, durable)))
}

func TestStandbyTakesOverFromADeadReaderInOrder(t *testing.T) {
	t.Parallel()
	server, nc, stream := busWithStream(t)
	p, g, doomedConn := newProgram("a"), newGate(), natstest.Connect(t, server.URL())
	doomed := recorder{before: func(ctx context.Context, events []event.Event) error {
		if events[0].Seq > 6 {
			return g.pass(ctx, events)
		}
		return nil
	}}
	defer g.open()
	first := doomed.subscribe(t, doomedConn, event.Filter{}, durable)
	store(t, nc, p.send(6)...)
	doomed.flushed(t, first)
	var standby recorder
	second := standby.subscribe(t, nc, event.Filter{}, durable)
	store(t, nc, p.send(6)...)
	<-g.entered
	assert.Empty(t, standby.snapshot().journal)

	doomedConn.Close()
	store(t, nc, p.send(6)...)
	assert.Equal(t, names("a", 7, 18), standby.flushed(t, second))
	assert.Eventually(t, func() bool { return consumerInfo(t, stream).NumAckPending == 0 }, natstest.Patience, 10*time.Millisecond)
	assert.Len(t, standby.snapshot().journal, 12)
}

// The sink hangs for longer than the server waits for an acknowledgement or a pull.
func TestLongFailureCausesNoRepeats(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]sink.Option{"standby": {durable}, "group": {durable, sink.WithGroup("g")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, nc, _ := busWithStream(t)
			p, g := newProgram("a"), newGate()
			stuck := recorder{before: g.pass}
			first := stuck.subscribe(t, nc, event.Filter{}, options...)
			for range 20 {
				store(t, nc, p.send(2000)...)
			}
			<-g.entered
			var other recorder
			second := other.subscribe(t, nc, event.Filter{}, options...)
			time.Sleep(6500 * time.Millisecond)
			assert.NotZero(t, first.Stats().Lag)
			g.open()
			got, want := slices.Concat(stuck.flushed(t, first), other.flushed(t, second)), names("a", 1, 40000)
			if name == "group" {
				assert.NotEmpty(t, other.journal)
				slices.Sort(got)
				slices.Sort(want)
			}
			assert.True(t, slices.Equal(want, got), "%d events", len(got))
		})
	}
}

func TestDurableOutlastsABrokerRestartAndANewStream(t *testing.T) {
	t.Parallel()
	server, nc, _ := busWithStream(t)
	p := newProgram("a")
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{}, durable)
	store(t, nc, p.send(6)...)
	server.Stop()
	server.Start()
	other := natstest.Connect(t, server.URL())
	store(t, other, p.send(6)...)
	r.awaitMessage(t, "a12")

	js, _ := jetstream.New(other)
	require.NoError(t, js.DeleteStream(patient(t), "SHOUT"))
	natstest.CreateStream(t, other, 1)
	for range 3 {
		store(t, other, p.send(6)...)
	}
	assert.Equal(t, names("a", 1, 30), r.flushed(t, sub))
}

func TestDurableReportsWhatRetentionTook(t *testing.T) {
	_, nc, stream := busWithStream(t)
	p := newProgram("a")
	var r recorder
	store(t, nc, p.send(1)...)
	sub := r.subscribe(t, nc, event.Filter{}, durable)
	r.flushed(t, sub)
	require.NoError(t, sub.Close())
	store(t, nc, p.send(6)...)
	info, err := stream.Info(patient(t))
	require.NoError(t, err)
	info.Config.MaxMsgs = 1
	js, _ := jetstream.New(nc)
	_, err = js.UpdateStream(patient(t), info.Config)
	require.NoError(t, err)
	store(t, nc, p.send(1)...)

	assert.Equal(t, []string{"a1", "gap", "a8"}, r.flushed(t, r.subscribe(t, nc, event.Filter{}, durable)))
	assert.Equal(t, sink.Expired, r.gaps[0].Cause)
}

func TestDurableCannotTurnIntoAGroup(t *testing.T) {
	_, nc, _ := busWithStream(t)
	var r recorder
	r.subscribe(t, nc, event.Filter{}, durable)
	_, err := sink.Subscribe(nc, &r, event.Filter{}, durable, sink.WithGroup("g"))
	assert.ErrorContains(t, err, "durable archive: it exists")
}

// These are the permissions that docs/subscribing.md lists.
func TestReadersNeedFewPermissions(t *testing.T) {
	broker := natstest.Run(t, natstest.JetStream, func(o *server.Options) {
		o.Users = []*server.User{{Username: "admin", Password: "a"}, {Username: "reader", Password: "r", Permissions: &server.Permissions{
			Publish: &server.SubjectPermission{Allow: []string{
				"$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO.SHOUT", "$JS.API.CONSUMER.*.SHOUT.>", "$JS.API.CONSUMER.MSG.NEXT.SHOUT.*", "$JS.ACK.>",
			}},
		}}, {Username: "writer", Password: "w", Permissions: &server.Permissions{
			Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
		}}}
	})
	admin, reader := natstest.Connect(t, broker.URL(), nats.UserInfo("admin", "a")), natstest.Connect(t, broker.URL(), nats.UserInfo("reader", "r"))
	natstest.CreateStream(t, admin, 1)
	store(t, admin, newProgram("a").send(6)...)
	var r recorder
	sub := r.subscribe(t, reader, event.Filter{}, durable)
	assert.Equal(t, names("a", 1, 6), r.flushed(t, sub))
	require.NoError(t, sub.Close())
	assert.Equal(t, names("a", 5, 6), history(t, reader, event.Filter{}, sink.WithLast(2)))
	require.NoError(t, reader.Flush())
	assert.NoError(t, reader.LastError())

	writer := natstest.Connect(t, broker.URL(), nats.UserInfo("writer", "w"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	_, err := sink.Subscribe(writer, &r, event.Filter{})
	assert.ErrorIs(t, err, nats.ErrPermissionViolation)
	assert.ErrorContains(t, err, "nats://TOKEN@host")
	assert.Zero(t, writer.NumSubscriptions())
}
