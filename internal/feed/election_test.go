package feed_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

// A switchboard dials its present address, whatever the URL names.
type switchboard struct{ atomic.Value }

func (s *switchboard) Dial(network, _ string) (net.Conn, error) {
	return net.Dial(network, s.Load().(string))
}

// The reader's node dies, and it reconnects to one that can answer nothing
// until a second is back and they have elected leaders.
func TestAReaderWaitsThroughAnElection(t *testing.T) {
	cluster := natstest.RunCluster(t, 3, natstest.JetStream)
	survivor := natstest.Connect(t, cluster[2].URL())
	natstest.CreateStream(t, survivor, 3)
	js, err := jetstream.New(survivor)
	require.NoError(t, err)
	store := func(message string) {
		t.Helper()
		require.Eventually(t, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := js.Publish(ctx, "shout.info.shop._", fmt.Appendf(nil, `{"message":%q,"run":%[1]q,"seq":1}`, message), jetstream.WithMsgID(message))
			return err == nil
		}, natstest.Patience, 50*time.Millisecond)
	}

	var (
		dialer  switchboard
		journal natstest.Output
	)
	dialer.Store(cluster[0].Addr().String())
	reader := natstest.Connect(t, cluster[0].URL(), nats.SetCustomDialer(&dialer))
	sub, err := sink.Subscribe(reader, sink.Func(func(_ context.Context, events []event.Event) error {
		for _, e := range events {
			fmt.Fprint(&journal, e.Message, ";")
		}
		return nil
	}), event.Filter{}, sink.WithGapHandler(func(sink.Gap) { fmt.Fprint(&journal, "gap;") }), sink.WithErrorHandler(func(error) {}))
	require.NoError(t, err)
	defer sub.Close()
	expect := func(want string) {
		t.Helper()
		require.Eventually(t, func() bool { return strings.Count(journal.String(), ";") >= strings.Count(want, ";") }, natstest.Patience, time.Millisecond)
		require.Equal(t, want, journal.String())
	}

	cluster[0].Stop()
	store("missed")
	cluster[1].Stop()
	asks, err := survivor.SubscribeSync("$JS.API.STREAM.>")
	require.NoError(t, err)
	require.NoError(t, survivor.Flush())
	dialer.Store(cluster[2].Addr().String())
	_, err = asks.NextMsg(natstest.Patience)
	require.NoError(t, err)
	cluster[0].Start()
	cluster[1].Start()
	expect("missed;")
	store("later")
	expect("missed;later;")
}
