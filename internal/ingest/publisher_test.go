package ingest_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A bus is a server with the stream, and a publisher on it.
type bus struct {
	*ingest.Publisher
	t      *testing.T
	server *natstest.Server
	nc     *nats.Conn
	stream jetstream.Stream
}

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), natstest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func newPublisher(t *testing.T, nc *nats.Conn, options ingest.PublisherOptions) *ingest.Publisher {
	p := ingest.NewPublisher(nc, options)
	t.Cleanup(func() { _ = p.Close(t.Context()) })
	return p
}

func newBus(t *testing.T, options ...natstest.Option) *bus {
	b := &bus{t: t, server: natstest.Run(t, append(options, natstest.JetStream)...)}
	b.nc = natstest.Connect(t, b.server.URL())
	b.stream = natstest.CreateStream(t, b.nc, 1)
	b.Publisher = newPublisher(t, b.nc, ingest.PublisherOptions{})
	return b
}

func decode(t *testing.T, body []byte) (events []event.Event) {
	for line := range strings.Lines(string(body)) {
		e, err := event.Decode(line)
		require.NoError(t, err)
		events = append(events, e)
	}
	return events
}

func (b *bus) messages() (all []*jetstream.RawStreamMsg) {
	ctx := patiently(b.t)
	info, err := b.stream.Info(ctx)
	require.NoError(b.t, err)
	for seq := range info.State.LastSeq {
		msg, err := b.stream.GetMsg(ctx, seq+1)
		require.NoError(b.t, err)
		all = append(all, msg)
	}
	return all
}

func (b *bus) stored() (events []event.Event) {
	for _, msg := range b.messages() {
		events = append(events, decode(b.t, msg.Data)...)
	}
	return events
}

func (b *bus) storedTexts() (texts []string) {
	for _, e := range b.stored() {
		texts = append(texts, e.Message)
	}
	return texts
}

func TestEachServiceIsNumberedInARunOfItsOwn(t *testing.T) {
	b := newBus(t)
	const senders, each = 8, 2000
	var wg sync.WaitGroup
	ctx := patiently(t)
	for sender := range senders {
		wg.Go(func() {
			for i := range each {
				_, err := b.Publish(ctx, []event.Event{{Service: fmt.Sprint("s", sender%2), PID: sender, Message: fmt.Sprint(i)}})
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
	require.NoError(t, b.Close(ctx))
	assert.Equal(t, ingest.PublisherStats{Confirmed: senders * each}, b.Stats())

	lastSeq, sent := map[string]uint64{}, map[int]int{}
	for _, e := range b.stored() {
		require.Equal(t, lastSeq[e.Run]+1, e.Seq)
		require.Equal(t, fmt.Sprint(sent[e.PID]), e.Message)
		require.False(t, e.Time.IsZero())
		lastSeq[e.Run] = e.Seq
		sent[e.PID]++
	}
	require.Len(t, lastSeq, 2)
	for _, seq := range lastSeq {
		assert.EqualValues(t, senders*each/2, seq)
	}
	_, err := b.Publish(t.Context(), []event.Event{{}})
	assert.ErrorIs(t, err, ingest.ErrClosed)
}

func TestEventsAreMadeFitForTheBus(t *testing.T) {
	b := newBus(t, func(o *server.Options) { o.MaxPayload = 4096 })
	receipt, err := b.Publish(patiently(t), []event.Event{
		{Type: event.Meta, Run: "other", Seq: 9, Message: "stopped"},
		{Fields: `{"user":{"Password":"p"},"n":1}`, Extra: `{"api_key":"k"}`},
		{Message: strings.Repeat("é", 5000)},
		{Run: "two words", Seq: 1},
	})
	require.NoError(t, err)
	require.NoError(t, receipt.Wait(patiently(t)))
	assert.Equal(t, 1, receipt.Shortened)

	got := b.stored()
	require.Len(t, got, 4)
	assert.Equal(t, event.Info, got[0].Type)
	assert.EqualValues(t, `{"user":{"Password":"[REDACTED]"},"n":1}{"api_key":"[REDACTED]"}`, got[1].Fields+got[1].Extra)
	assert.Contains(t, got[2].Extra, "truncated")
	for i, e := range got {
		assert.Equal(t, fmt.Sprint("unknown ", got[1].Run, " ", i+1), fmt.Sprint(e.Service, " ", e.Run, " ", e.Seq))
	}
}

func TestOwnNumbersAreKeptAndNoHeaderVouchesForMissingOnes(t *testing.T) {
	b := newBus(t)
	var events []event.Event
	for _, seq := range []uint64{5, 6, 9, 10, 2} {
		events = append(events, event.Event{Time: time.Unix(1, 0), Service: "s", Run: "theirs", Seq: seq})
	}
	require.NoError(t, b.Write(patiently(t), events))
	require.NoError(t, b.Write(patiently(t), events))

	var stretches []string
	for _, msg := range b.messages() {
		order, ok := wire.ParseOrder(msg.Header.Get(wire.OrderHeader))
		require.True(t, ok)
		stretches = append(stretches, fmt.Sprint(order.Run, " ", order.First, order.Last, order.Prev, len(decode(t, msg.Data))))
	}
	assert.Equal(t, []string{"theirs 5 6 0 2", "theirs 9 10 0 2", "theirs 2 2 0 1"}, stretches)
}

func TestNothingIsLostOrRepeatedWhenTheServerRestarts(t *testing.T) {
	b := newBus(t)
	const total = 30_000
	var want []string
	ctx := patiently(t)
	for i := range total {
		if i == total/2 {
			b.server.Stop()
			b.server.Start()
		}
		want = append(want, fmt.Sprint(i))
		_, err := b.Publish(ctx, []event.Event{{Message: want[i]}})
		require.NoError(t, err)
	}
	require.NoError(t, b.Close(ctx))
	assert.Equal(t, want, b.storedTexts())
}

func TestWithNoStreamTheServersWordIsEnough(t *testing.T) {
	s := natstest.New(t)
	nc := natstest.Connect(t, s.URL(), nats.RetryOnFailedConnect(true))
	sub, err := nc.SubscribeSync("logs.>")
	require.NoError(t, err)
	trouble := make(chan error, 8)
	p := newPublisher(t, nc, ingest.PublisherOptions{Prefix: "logs", OnTrouble: func(err error) { trouble <- err }})
	require.Error(t, <-trouble)
	s.Start()

	require.NoError(t, p.Write(patiently(t), []event.Event{{Type: event.Warn, Service: "a.b", Message: "m"}}))
	assert.NoError(t, <-trouble)
	msg, err := sub.NextMsg(natstest.Patience)
	require.NoError(t, err)
	assert.Equal(t, "logs.warn.a_b._", msg.Subject)
}

func TestASubscribersAnswerIsNoAck(t *testing.T) {
	nc := natstest.Connect(t, natstest.Run(t).URL())
	answered := make(chan struct{}, 16)
	_, err := nc.Subscribe("shout.>", func(msg *nats.Msg) {
		assert.NoError(t, msg.Respond([]byte("{}")))
		answered <- struct{}{}
	})
	require.NoError(t, err)
	p := newPublisher(t, nc, ingest.PublisherOptions{NeedStream: true})
	receipt, err := p.Publish(patiently(t), []event.Event{{}})
	require.NoError(t, err)
	<-answered

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	assert.Error(t, p.Close(ctx))
	assert.ErrorIs(t, receipt.Wait(patiently(t)), ingest.ErrClosed)
	assert.Equal(t, ingest.PublisherStats{Failed: 1}, p.Stats())
}

func TestAForbiddenSubjectFailsAndHoldsUpNoOther(t *testing.T) {
	for _, withStream := range []bool{true, false} {
		s := natstest.Run(t, natstest.JetStream, func(o *server.Options) {
			o.Users = []*server.User{{Username: "u", Password: "p", Permissions: &server.Permissions{
				Publish: &server.SubjectPermission{Deny: []string{"shout.*.a.*", "shout.*.c.*"}},
			}}}
		})
		nc := natstest.Connect(t, s.URL(), nats.UserInfo("u", "p"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		if withStream {
			natstest.CreateStream(t, nc, 1)
		}
		p := newPublisher(t, nc, ingest.PublisherOptions{})
		err := p.Write(patiently(t), []event.Event{{Service: "a"}, {Service: "b"}, {Service: "c"}})
		assert.ErrorIs(t, err, nats.ErrPermissionViolation)
		assert.NoError(t, p.Write(patiently(t), []event.Event{{Service: "b"}}))
		assert.Equal(t, ingest.PublisherStats{Confirmed: 2, Failed: 2}, p.Stats())
	}
}

func TestMemoryIsBoundedWithManyRuns(t *testing.T) {
	p := newPublisher(t, natstest.Connect(t, natstest.Run(t).URL()), ingest.PublisherOptions{})
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, ctx := heap(), patiently(t)
	for i := range 60_000 {
		_, err := p.Publish(ctx, []event.Event{{Service: fmt.Sprint(i), Run: fmt.Sprint(i), Seq: 1}})
		require.NoError(t, err)
	}
	require.NoError(t, p.Write(ctx, []event.Event{{}}))
	assert.Less(t, heap()-before, 30<<20)
}

func TestServicesWithoutEndBecomeFields(t *testing.T) {
	b := newBus(t)
	var events []event.Event
	for i := range 30_000 {
		events = append(events, event.Event{Service: fmt.Sprint("request-", i)})
	}
	require.NoError(t, b.Write(patiently(t), events))
	info, err := b.stream.Info(patiently(t))
	require.NoError(t, err)
	assert.EqualValues(t, 10_001, info.State.NumSubjects)

	last, err := b.stream.GetLastMsgForSubject(patiently(t), "shout.*.unknown._")
	require.NoError(t, err)
	demoted := decode(t, last.Data)
	assert.EqualValues(t, `{"service":"request-29999"}`, demoted[len(demoted)-1].Fields)
	assert.EqualValues(t, 20_000, demoted[len(demoted)-1].Seq)
}

func TestComponentsWithoutEndBecomeFields(t *testing.T) {
	nc := natstest.Connect(t, natstest.Run(t).URL())
	blank, err := nc.SubscribeSync("shout.info.shop._")
	require.NoError(t, err)
	var events []event.Event
	for i := range 4097 {
		events = append(events, event.Event{Service: "shop", Component: fmt.Sprint("request-", i), Fields: `{"n":1}`})
	}
	events = append(events, events[0], event.Event{Service: "shop", Component: "late", Fields: `{"component":1}`})
	require.NoError(t, newPublisher(t, nc, ingest.PublisherOptions{}).Write(patiently(t), events))

	m, err := blank.NextMsg(natstest.Patience)
	require.NoError(t, err)
	demoted := decode(t, m.Data)
	require.Len(t, demoted, 2, "a component that has a subject keeps it")
	assert.EqualValues(t, `{"n":1,"component":"request-4096"}`, demoted[0].Fields)
	assert.EqualValues(t, `{"component":1,"component_":"late"}`, demoted[1].Fields)
}
