package roster

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/natstest"
)

func presence(state, run string, heartbeat float64) control.Presence {
	return control.Presence{State: state, Service: run, Run: run, Time: time.Now(), Status: control.Status{Started: time.Unix(1e9, 0), Heartbeat: heartbeat}}
}

func TestChanges(t *testing.T) {
	var changes []string
	r := Roster{OnChange: func(p control.Presence, was string) { changes = append(changes, p.Run+": "+was+">"+p.State) }}
	start := time.Now()
	after := func(seconds time.Duration) time.Time { return start.Add(seconds * time.Second) }

	r.hear(presence(control.Started, "a", 30), start)
	r.hear(presence(control.Alive, "b", 30), start)
	r.hear(presence(control.Alive, "a", 30), after(30))
	r.sweep(after(74))
	require.Len(t, changes, 2, "two heartbeats may be missed")
	r.sweep(after(76))
	r.hear(presence(control.Stopped, "a", 30), after(80))
	r.hear(presence(control.Alive, "a", 30), after(81))
	require.Len(t, r.Snapshot(), 1)
	assert.Equal(t, Silent, r.Snapshot()[0].State)

	r.hear(presence(control.Alive, "b", 30), after(90))
	r.excuse(after(1000))
	r.sweep(after(1001))
	assert.Equal(t, []string{"a: >started", "b: >alive", "b: alive>silent", "a: alive>stopped", "b: silent>alive"}, changes)

	r.sweep(after(2000))
	r.sweep(after(6000))
	assert.Empty(t, r.entries)
}

func TestWatchCallsTheRollAgainAfterAReconnect(t *testing.T) {
	server := natstest.Run(t)
	nc := natstest.Connect(t, server.URL())
	_, err := nc.Subscribe(control.RollCallSubject("shout"), func(m *nats.Msg) {
		e := presence(control.Alive, "shop", 0.2).Event()
		assert.NoError(t, m.Respond(e.AppendJSON(nil)))
	})
	require.NoError(t, err)

	states := make(chan string, 100)
	r := Roster{OnChange: func(p control.Presence, _ string) { states <- p.State }}
	expect := func(want string) {
		select {
		case state := <-states:
			require.Equal(t, want, state)
		case <-time.After(natstest.Patience):
			require.Fail(t, "the program never became "+want)
		}
	}
	require.NoError(t, r.Watch(t.Context(), Channel{Conn: nc, Prefix: "shout"}))
	expect(control.Alive)
	expect(Silent)
	server.Stop()
	server.Start()
	expect(control.Alive)
}

func TestParseLease(t *testing.T) {
	lease, err := ParseLease("shop,cart/db", []string{"web-*"}, "DEBUG-4", time.Minute)
	require.NoError(t, err)
	reset, err := ParseLease("shop, cart/db", []string{"web-*"}, "reset", time.Minute)
	require.NoError(t, err)
	assert.Equal(t, control.Lease{
		ID: reset.ID, Services: []string{"shop", "cart"}, Components: []string{"db"}, Hosts: []string{"web-*"}, Level: -8, Seconds: 60,
	}, lease)
	assert.Zero(t, reset.Seconds)

	_, err = ParseLease("shop", nil, "loud", time.Minute)
	assert.ErrorContains(t, err, "use debug")
	_, err = ParseLease("shop", nil, "debug", 25*time.Hour)
	assert.ErrorContains(t, err, "at most 24h")
	_, err = ParseLease("/db", nil, "debug", time.Minute)
	assert.ErrorContains(t, err, "name a service")
}
