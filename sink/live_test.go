package sink_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

func TestEventsComeInTheOrderLoggedAndOnce(t *testing.T) {
	nc, p := bus(t), newProgram("a")
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{})
	for n := 1; n <= 40; n++ {
		send := p.send(n)
		publish(t, nc, slices.Concat(send, send)...)
	}
	assert.Equal(t, names("a", 1, 820), r.flushed(t, sub))
	assert.Equal(t, sink.Stats{Written: 820, Repeats: 820}, sub.Stats())
}

func TestBrokerDoesTheFiltering(t *testing.T) {
	server := natstest.Run(t)
	reader := natstest.Connect(t, server.URL())
	var r recorder
	sub := r.subscribe(t, reader, event.Filter{Types: event.Problems, Components: []string{"db"}})
	publish(t, natstest.Connect(t, server.URL()), newProgram("a").send(14)...)
	assert.Equal(t, []string{"a1", "a7", "a13"}, r.flushed(t, sub))
	assert.EqualValues(t, 1, reader.Stats().InMsgs)
}

func TestLongListsOfNamesTakeFewSubjects(t *testing.T) {
	nc := bus(t)
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{
		Services: append(names("s", 1, 100), "shop"), Components: append(names("c", 1, 100), "db"),
	})
	publish(t, nc, newProgram("a").send(8)...)
	assert.Equal(t, []string{"a1", "a4", "a7"}, r.flushed(t, sub))
	assert.Equal(t, 4, nc.NumSubscriptions())
}

func TestMissingPartIsReportedAndStillDelivered(t *testing.T) {
	t.Parallel()
	nc, p := bus(t), newProgram("a")
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{})
	first, second, third := p.send(2), p.send(2), p.send(2)
	publish(t, nc, slices.Concat(first, third, newProgram("b").send(1))...)
	got := r.awaitMessage(t, "a6")
	assert.Equal(t, []sink.Gap{{Cause: sink.Missing, Service: "shop", Host: "web-1", PID: 7, Run: "a", From: 3, To: 4}}, got.gaps)
	publish(t, nc, second...)
	assert.Equal(t, []string{"a1", "a2", "b1", "gap", "a5", "a6", "a3", "a4"}, r.flushed(t, sub))
}

func TestForeignLines(t *testing.T) {
	nc := bus(t)
	var r recorder
	var malformed []string
	sub := r.subscribe(t, nc, event.Filter{}, sink.WithMalformedHandler(func(e *sink.MalformedError) {
		malformed = append(malformed, e.Subject+" "+e.Line)
		assert.NotContains(t, e.Error(), "\x1b")
	}))
	const numbered = `{"message":"numbered","run":"r","seq":4,"service":"other"}`
	publish(t, nc,
		line("shout.warn.cron.backup", "\ufeff{\"message\":\"twice\"}\r\n\r\nplain \x1b[2J\n{\"message\":\"twice\"}"),
		line("shout.info.other._", numbered), line("shout.info.other._", numbered),
		line("shout.debug.cron._", `{"message":"not common"}`))
	assert.Equal(t, []string{"twice", "twice", "numbered"}, r.flushed(t, sub))
	assert.Equal(t, event.Event{Type: event.Warn, Level: slog.LevelWarn, Service: "cron", Component: "backup", Message: "twice"}, r.events[0])
	assert.Empty(t, r.events[2].Component)
	assert.Equal(t, []string{"shout.warn.cron.backup plain \x1b[2J"}, malformed)
}

func TestFindingsWithNoHandlerGoToTheErrorHandler(t *testing.T) {
	nc := bus(t)
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{})
	publish(t, nc, line("shout.info.a.b", "junk"))
	r.flushed(t, sub)
	require.Len(t, r.errs, 1)
	assert.EqualError(t, r.errs[0], `a line on "shout.info.a.b" is no event: "junk"`)
}

func TestSubscriberNeverAnswers(t *testing.T) {
	nc := bus(t)
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{})
	m := newProgram("a").send(1)[0]
	m.Reply = "reply"
	publish(t, nc, m)
	assert.Len(t, r.flushed(t, sub), 1)
	assert.EqualValues(t, 1, nc.Stats().OutMsgs)
}

func TestFailingSinkHarmsNothingElse(t *testing.T) {
	nc, p := bus(t), newProgram("a")
	var healthy recorder
	failing := recorder{before: func(_ context.Context, events []event.Event) error {
		assert.True(t, guard.InBackground() && guard.Active())
		switch events[0].Seq {
		case 1:
			panic("boom")
		case 2:
			return errors.New("disk full")
		case 3:
			return &sink.RejectedError{Count: 1, Err: errors.New("too old")}
		}
		return nil
	}}
	good, bad := healthy.subscribe(t, nc, event.Filter{}), failing.subscribe(t, nc, event.Filter{})
	for _, n := range []int{1, 1, 2, 1} {
		publish(t, nc, p.send(n)...)
		failing.flushed(t, bad)
	}
	assert.Equal(t, names("a", 1, 5), healthy.flushed(t, good))
	assert.Equal(t, []string{"a5"}, failing.journal)
	assert.Equal(t, sink.Stats{Written: 2, Failed: 3, Errors: 3}, bad.Stats())
	assert.ErrorContains(t, errors.Join(failing.errs...), "panic: boom\nsink *sink_test.recorder: disk full")
}

func TestPanickingCallbacksHarmNothing(t *testing.T) {
	nc := bus(t)
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{},
		sink.WithMatch(func(e *event.Event) bool { return 1/(int(e.Seq)-2) < 2 }),
		sink.WithMalformedHandler(func(*sink.MalformedError) { panic("one") }),
		sink.WithErrorHandler(func(error) { panic("two") }))
	publish(t, nc, append(newProgram("a").send(3), line("shout.info.a.b", "junk"))...)
	assert.Equal(t, []string{"a1", "a3"}, r.flushed(t, sub))
	assert.Equal(t, sink.Stats{Written: 2, Failed: 1, Malformed: 1}, sub.Stats())
}

type hourly struct{ recorder }

func (*hourly) Interval() time.Duration { return time.Hour }

func TestIntervalCollects(t *testing.T) {
	nc, p := bus(t), newProgram("a")
	var own hourly
	slow, err := sink.Subscribe(nc, &own, event.Filter{})
	require.NoError(t, err)
	var timed recorder
	timed.subscribe(t, nc, event.Filter{}, sink.WithInterval(20*time.Millisecond))

	for range 3 {
		publish(t, nc, p.send(2)...)
		require.NoError(t, slow.Wait(patient(t), 0))
	}
	timed.awaitMessage(t, "a6")
	assert.Zero(t, own.snapshot().writes)
	assert.Equal(t, names("a", 1, 6), own.flushed(t, slow))
	publish(t, nc, p.send(2)...)
	require.NoError(t, slow.Close())
	assert.Equal(t, names("a", 1, 8), own.journal)
	assert.Equal(t, 2, own.writes)
}

func TestWaitPacesAPublisher(t *testing.T) {
	nc, p, g := bus(t), newProgram("a"), newGate()
	r := recorder{before: g.pass}
	sub := r.subscribe(t, nc, event.Filter{})
	publish(t, nc, p.send(100)...)
	require.NoError(t, sub.Wait(patient(t), 1<<20))

	soon, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, sub.Wait(soon, 1<<10), context.DeadlineExceeded)
	assert.NotZero(t, sub.Stats().Lag)
	g.open()
	require.NoError(t, sub.Wait(patient(t), 0))
	assert.Len(t, r.snapshot().events, 100)
}

func TestSlowSinkLosesTheOldestAndIsTold(t *testing.T) {
	nc, g := bus(t), newGate()
	r := recorder{before: g.pass}
	sub := r.subscribe(t, nc, event.Filter{})
	publish(t, nc, line("shout.info.a.b", `{"message":"first"}`))
	<-g.entered
	const sent = 160
	padding := strings.Repeat("x", 512<<10)
	for i := range sent {
		publish(t, nc, line("shout.info.a.b", fmt.Sprintf(`{"message":"m%d","fields":{"pad":%q}}`, i+1, padding)))
	}
	require.NoError(t, sub.Wait(patient(t), 1<<30))
	g.open()
	journal := r.flushed(t, sub)
	dropped := int(sub.Stats().Dropped)
	assert.Equal(t, []sink.Gap{{Cause: sink.Overflow, Events: dropped}}, r.gaps)
	assert.Equal(t, slices.Concat([]string{"first", "gap"}, names("m", dropped+1, sent)), journal)
	assert.Less(t, dropped, sent/2)
}

func TestGroupSharesTheEvents(t *testing.T) {
	nc, p := bus(t), newProgram("a")
	var one, two recorder
	first, second := one.subscribe(t, nc, event.Filter{}, sink.WithGroup("g")), two.subscribe(t, nc, event.Filter{}, sink.WithGroup("g"))
	for range 20 {
		publish(t, nc, p.send(6)...)
	}
	assert.ElementsMatch(t, names("a", 1, 120), slices.Concat(one.flushed(t, first), two.flushed(t, second)))
	assert.NotEmpty(t, one.journal)
	assert.NotEmpty(t, two.journal)
}

func TestSubscribeBeforeTheBrokerIsUp(t *testing.T) {
	server := natstest.New(t)
	nc := natstest.Connect(t, server.URL(), nats.RetryOnFailedConnect(true))
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{})
	server.Start()
	require.Eventually(t, nc.IsConnected, natstest.Patience, time.Millisecond)
	publish(t, nc, newProgram("a").send(3)...)
	assert.Equal(t, names("a", 1, 3), r.flushed(t, sub))
}

func TestReconnectWithNoStreamIsAGap(t *testing.T) {
	server, p := natstest.Run(t), newProgram("a")
	nc := natstest.Connect(t, server.URL())
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{})
	before := p.send(2)
	publish(t, nc, before...)
	r.flushed(t, sub)
	server.Stop()
	server.Start()
	assert.Equal(t, sink.Disconnected, r.awaitMessage(t, "gap").gaps[0].Cause)
	publish(t, nc, append(before, p.send(2)...)...)
	assert.Equal(t, []string{"a1", "a2", "gap", "a3", "a4"}, r.flushed(t, sub))
}

func TestClosedConnectionEndsTheSubscription(t *testing.T) {
	nc, g := bus(t), newGate()
	r := recorder{before: g.pass}
	sub := r.subscribe(t, nc, event.Filter{})
	publish(t, nc, newProgram("a").send(9)...)
	nc.Close()
	g.open()
	assert.ErrorIs(t, awaitDone(t, sub), nats.ErrConnectionClosed)
	assert.Equal(t, names("a", 1, 9), r.journal)
}

func TestCloseWritesWhatWasPublished(t *testing.T) {
	nc := bus(t)
	var r recorder
	sub := r.subscribe(t, nc, event.Filter{})
	for _, m := range newProgram("a").send(2000) {
		require.NoError(t, nc.PublishMsg(m))
	}
	var closers sync.WaitGroup
	for range 3 {
		closers.Go(func() { assert.NoError(t, sub.Close()) })
		closers.Go(func() { assert.NoError(t, sub.Flush(patient(t))) })
	}
	closers.Wait()
	assert.Equal(t, names("a", 1, 2000), r.journal)
	assert.Zero(t, nc.NumSubscriptions())
	assert.NoError(t, sub.Wait(patient(t), 0))
}

func TestShutdownGivesUpOnAStuckSink(t *testing.T) {
	nc, g := bus(t), newGate()
	r := recorder{before: g.pass}
	sub := r.subscribe(t, nc, event.Filter{})
	publish(t, nc, newProgram("a").send(1)...)
	<-g.entered
	soon, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	assert.ErrorContains(t, sub.Shutdown(soon), "1 messages not written")
	assert.NoError(t, awaitDone(t, sub))
	assert.EqualValues(t, 1, sub.Stats().Failed)
}

func TestSinkMayCloseItsSubscription(t *testing.T) {
	nc, own := bus(t), make(chan *sink.Subscription, 1)
	r := recorder{before: func(context.Context, []event.Event) error { return (<-own).Close() }}
	sub := r.subscribe(t, nc, event.Filter{})
	own <- sub
	publish(t, nc, newProgram("a").send(1)...)
	assert.NoError(t, awaitDone(t, sub))
	assert.Equal(t, []string{"a1"}, r.journal)
}

func TestBadOptionsAreNamed(t *testing.T) {
	nc, now := bus(t), time.Now()
	for want, options := range map[string][]sink.Option{
		"bad subject prefix":       {sink.WithPrefix("a b")},
		"bad durable or group":     {sink.WithDurable("a.b")},
		"no negative value":        {sink.WithLast(-1)},
		"before it starts":         {sink.WithSince(now), sink.WithUntil(now.Add(-time.Hour))},
		"takes only WithSince":     {sink.WithDurable("d"), sink.WithLast(1)},
		"only if it is durable":    {sink.WithGroup("g"), sink.WithSince(now)},
		"run `shout serve`":        {sink.WithLast(1)},
		"no stream stores these e": {sink.WithDurable("d")},
	} {
		_, err := sink.Subscribe(nc, &recorder{}, event.Filter{}, options...)
		assert.ErrorContains(t, err, want)
	}
}
