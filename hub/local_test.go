//go:build !shout_noembed

package hub_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/natstest"
)

const toFile = "routes: [{name: all, filter: {types: all}, sinks: [{file: DIR/all.log}]}]\n"

func (s *site) program() (*shout.Handler, func(from, to int)) {
	h := shout.NewHandler(shout.WithURL(""), shout.WithDir(s.dir), shout.WithService("local"), shout.WithConsole(shout.ConsoleOff))
	s.t.Cleanup(func() { h.Close() })
	log := slog.New(h)
	return h, func(from, to int) {
		for n := from; n < to; n++ {
			log.Log(context.Background(), slog.Level(n%3*4), fmt.Sprint("line ", n), "component", fmt.Sprint("c", n%5))
		}
	}
}

// storedLines counts the events in the stream as they are, repeats included.
func storedLines(t *testing.T, nc *nats.Conn) (n int) {
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	stream, err := js.Stream(t.Context(), "SHOUT")
	require.NoError(t, err)
	for seq := range stream.CachedInfo().State.LastSeq {
		m, err := stream.GetMsg(t.Context(), seq+1)
		require.NoError(t, err)
		if !strings.HasPrefix(m.Subject, "shout.meta.") {
			n += strings.Count(string(m.Data), "\n")
		}
	}
	return n
}

func TestLocalProgramIsCollectedOnceAcrossRestarts(t *testing.T) {
	s := newSite(t, toFile)
	_, log := s.program()
	const each = 1000
	for round := range 3 {
		base := round * 3 * each
		log(base, base+each) // before the hub starts
		var meanwhile sync.WaitGroup
		meanwhile.Go(func() {
			for n := base + each; n < base+2*each; n += 10 {
				log(n, n+10)
				time.Sleep(time.Millisecond)
			}
		})
		h := s.start()
		meanwhile.Wait()
		log(base+2*each, base+3*each)
		s.awaitFile("all.log", numbered(0, base+3*each)...)
		nc := reader(t, h)
		assert.Equal(t, base+3*each, storedLines(t, nc))
		assert.Zero(t, s.status().Routes[0].Sinks[0].Errors, "no gap is reported")
		nc.Close()
		require.NoError(t, h.Close())
	}
}

func TestMarksOfVersion1(t *testing.T) {
	s := newSite(t, toFile)
	require.NoError(t, s.start().Close())
	program, log := s.program()
	var run string
	probe, err := program.Subscribe(sinkOf(func(e event.Event) { run = e.Run }), event.Filter{})
	require.NoError(t, err)
	log(0, 5)
	require.NoError(t, program.Flush(patient(t)))
	require.NoError(t, probe.Close())
	marks := fmt.Sprintf(`{"version":1,"runs":{%q:{"pid":1,"seq":3}}}`, run)
	require.NoError(t, os.WriteFile(s.path("hub/collected.json"), []byte(marks), 0o600))
	s.start()
	s.awaitFile("all.log", numbered(3, 5)...)
}

func TestShortLivedProgramsAndTheirCrashes(t *testing.T) {
	s := newSite(t, toFile)
	s.start()
	var want []string
	for range 5 {
		require.NoError(t, s.child("hello").Run())
		want = append(want, "hello")
	}
	s.awaitFile("all.log", want...)
	require.Error(t, s.child("crash").Run())
	await(t, "the crash", func() bool { return len(s.file("all.log")) == 7 })
	crash := s.file("all.log")[6]
	assert.Equal(t, event.Fatal, crash.Type)
	assert.Contains(t, crash.Message, "made-up failure")
}

func TestRequestsReachLocalPrograms(t *testing.T) {
	s := newSite(t, toFile)
	nc := reader(t, s.start())
	program, _ := s.program()
	assert.Equal(t, "local", ask(t, nc, control.RollCallSubject("shout"), "").Service)
	assert.NotEmpty(t, ask(t, nc, control.LeaseSubject("shout"), debugLease).Leased)
	slog.New(program).Debug("on demand")
	s.awaitFile("all.log", "on demand")
	assert.Equal(t, 1, s.status().Connections.Local)
}

func TestLocalProgramsOnASharedCluster(t *testing.T) {
	cluster := natstest.Run(t, natstest.JetStream, func(o *server.Options) { o.MaxPayload = 4096 })
	s := newSite(t, toFile+"history: {max_size: 16MiB}")
	s.start(hub.WithURL(cluster.URL()))
	program, log := s.program()
	log(0, 1)
	s.awaitFile("all.log", "line 0")
	slog.New(program).Info("line 1", "large", strings.Repeat("x", 10000))
	log(2, 2000)
	s.awaitFile("all.log", numbered(0, 2000)...)

	nc := natstest.Connect(t, cluster.URL())
	_, err := nc.Request(control.LeaseSubject("shout"), []byte(debugLease), natstest.Patience)
	assert.ErrorIs(t, err, nats.ErrNoResponders, "the program has not agreed to leases from a cluster")
	assert.Empty(t, ask(t, nc, control.RollCallSubject("shout"), "").Leased)
}

func TestCollectingCanBeTurnedOff(t *testing.T) {
	s := newSite(t, toFile+"collect: false")
	s.start()
	require.NoError(t, s.child("hello").Run())
	s.send("ingested")
	s.awaitFile("all.log", "ingested")
}
