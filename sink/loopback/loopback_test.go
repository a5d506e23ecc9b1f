package loopback_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/loopback"
)

func TestEventsGoRoundOnce(t *testing.T) {
	nc := natstest.Connect(t, natstest.Run(t).URL())
	sub, err := nc.SubscribeSync("logs.warn.shop._")
	require.NoError(t, err)
	hop := func(name string, e event.Event) ([]event.Event, error) {
		s := loopback.New(nc, name, loopback.WithPrefix("logs"))
		defer s.Close()
		given := []event.Event{e}
		err := s.Write(t.Context(), given)
		require.Equal(t, e, given[0], "the caller's events are not changed")
		require.NoError(t, nc.Flush())
		var published []event.Event
		for n, _, _ := sub.Pending(); n > 0; n-- {
			m, err := sub.NextMsg(natstest.Patience)
			require.NoError(t, err)
			e, err := event.Decode(string(m.Data[:len(m.Data)-1]))
			require.NoError(t, err)
			published = append(published, e)
		}
		return published, err
	}

	e := event.Event{
		Time: time.Unix(1e9, 0).UTC(), Type: event.Warn, Level: event.Warn.Level(), Service: "shop", Version: 1,
		Run: "original", Seq: 7, Message: "m", Fields: `{"token":"as it was"}`, Extra: `{"x":1}`,
	}
	published, err := hop("a", e)
	require.NoError(t, err)
	require.Len(t, published, 1)
	assert.NotEqual(t, e.Run, published[0].Run)
	e.Run, e.Seq, e.Extra = published[0].Run, 1, `{"x":1,"via":["a"]}`
	assert.Equal(t, e, published[0])

	for i := range 3 {
		published, err = hop(fmt.Sprint("other", i), published[0])
		require.NoError(t, err)
		require.Len(t, published, 1)
		again, err := hop("a", published[0])
		require.NoError(t, err)
		assert.Empty(t, again)
	}
	published, err = hop("fifth", published[0])
	assert.ErrorAs(t, err, new(*sink.RejectedError))
	assert.Empty(t, published)
}

func TestContract(t *testing.T) {
	shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
		nc := natstest.Connect(t, natstest.Run(t).URL())
		sub, err := nc.SubscribeSync("shout.>")
		require.NoError(t, err)
		var published strings.Builder
		return shouttest.Fixture{Sink: loopback.New(nc, "a"), Concurrent: true, Stored: func() string {
			for n, _, _ := sub.Pending(); n > 0; n-- {
				m, err := sub.NextMsg(natstest.Patience)
				require.NoError(t, err)
				published.Write(m.Data)
			}
			return published.String()
		}}
	})
}
