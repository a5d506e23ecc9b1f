package shout_test

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/natstest"
)

func presenceIn(t *testing.T) func(*nats.Msg, error) control.Presence {
	return func(m *nats.Msg, err error) control.Presence {
		require.NoError(t, err)
		e, err := event.Decode(string(m.Data))
		require.NoError(t, err)
		p, ok := control.PresenceOf(&e)
		require.True(t, ok)
		return p
	}
}

func TestPresenceAndLeases(t *testing.T) {
	for _, optIn := range []shout.Option{nil, shout.WithRemoteLevels()} {
		s, own, presence := natstest.Run(t), new(tape), presenceIn(t)
		nc := natstest.Connect(t, s.URL())
		meta, err := nc.SubscribeSync("shout.meta.shop.*")
		require.NoError(t, err)
		bus := listen(t, nc)
		h, log := open(t, shout.WithURL(s.URL()), shout.WithSink(own), optIn)
		assert.Equal(t, control.Started, presence(meta.NextMsg(natstest.Patience)).State)
		assert.Equal(t, "info", presence(nc.Request(control.RollCallSubject("shout"), nil, natstest.Patience)).Level)

		lease := func(seconds float64) control.Presence {
			request, err := json.Marshal(control.Lease{ID: "1", Components: []string{"d*"}, Level: slog.LevelDebug, Seconds: seconds})
			require.NoError(t, err)
			return presence(nc.Request(control.LeaseSubject("shout"), request, natstest.Patience))
		}
		assert.Equal(t, optIn != nil, lease(3600).Leasable)
		log.Debug("leased", "component", "db")
		log.Debug("not leased", "component", "api")
		lease(0.01)
		eventually(t, func() bool { return !h.Enabled(t.Context(), slog.LevelDebug) }, "the lease lapses")
		log.Info("last")
		require.NoError(t, h.Flush(patient(t)))
		require.NoError(t, h.Close())

		want := []string{"last"}
		assert.Equal(t, want, own.messages())
		if optIn != nil {
			want = []string{"leased", "last"}
		}
		bus.await(t, len(want))
		assert.Equal(t, want, bus.messages())
		stopped := presence(meta.NextMsg(natstest.Patience))
		assert.Equal(t, []any{control.Stopped, uint64(len(want))}, []any{stopped.State, stopped.Logged})
	}
}
