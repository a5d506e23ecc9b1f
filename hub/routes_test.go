package hub_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/memory"
)

func TestFilterThenStepsThenSinks(t *testing.T) {
	s := newSite(t, `
routes:
  - name: errors
    filter: {types: problems, where: status >= 500}
    steps:
      - rename: {usr: user}
      - require: user
      - keep: user
    sinks:
      - file: DIR/{service}.log
      - memory: errors
`)
	s.start()
	s.send(
		`{"level":"info","msg":"not a problem","status":500,"usr":1}`, `{"level":"error","msg":"not ours","status":404,"usr":1}`,
		`{"level":"error","msg":"nobody","status":500}`, `{"time":"2001-01-01T00:00:00Z","level":"warn","msg":"old","status":503,"usr":1}`)
	s.awaitFile("ingest.log", "old")
	s.awaitPool("errors", "old")
	assert.EqualValues(t, `{"user":1}`, s.file("ingest.log")[0].Fields)

	rejected := s.pool("rejected")
	require.Equal(t, []string{"nobody"}, messages(rejected))
	assert.EqualValues(t, `{"rejected":{"route":"errors","step":"require","reason":"user is missing"},"status":500}`, rejected[0].Fields)
	await(t, "the metrics", func() bool {
		counts := s.ok("GET", "/metrics", "")
		return strings.Contains(counts, `shout_route_rejected_events_total{route="errors",sink="file"} 1`) &&
			strings.Contains(counts, `shout_route_written_events_total{route="errors",sink="memory"} 1`)
	})
	assert.Len(t, decode(t, s.ok("DELETE", "/hub/pools/errors", "")), 1)
	assert.Empty(t, s.pool("errors"))
}

// A flaky sink fails until it is up.
type flaky struct {
	up             atomic.Bool
	got            *memory.Sink
	opened, closed atomic.Int32
}

func newFlaky() (*flaky, hub.Option) {
	f := &flaky{got: memory.New()}
	return f, hub.WithSink("flaky", func(args struct{ Refuse bool }) (sink.Sink, error) {
		if args.Refuse {
			return nil, errors.New("cannot open")
		}
		f.opened.Add(1)
		return f, nil
	})
}

func (f *flaky) Write(ctx context.Context, events []event.Event) error {
	if !f.up.Load() {
		return errors.New("it is down")
	}
	return f.got.Write(ctx, events)
}

func (f *flaky) Close() error {
	f.closed.Add(1)
	return nil
}

func TestSinkThatIsDownHoldsUpNoOtherAndCatchesUp(t *testing.T) {
	down, withFlaky := newFlaky()
	s := newSite(t, "routes: [{name: a, steps: [{rate_limit: {events: 200, per: 1000w}}], sinks: [flaky, {file: DIR/a.log}]}]")
	h := s.start(withFlaky)
	s.send(numbered(0, 100)...)
	s.awaitFile("a.log", numbered(0, 100)...)
	await(t, "retries", func() bool { return s.status().Routes[0].Sinks[0].Errors >= 3 })
	status := s.status().Routes[0].Sinks[0]
	assert.Equal(t, []any{true, "it is down", true}, []any{status.Failing, status.LastError, status.Lag > 0})
	assert.Zero(t, status.Rejected, "a retry does not run the steps again")

	require.NoError(t, h.Close())
	s.start(withFlaky)
	s.send(numbered(100, 200)...)
	down.up.Store(true)
	awaitMessages(t, numbered(0, 200), down.got.Events)
	s.awaitFile("a.log", numbered(0, 200)...)
	await(t, "the lag to go", func() bool {
		status := s.status().Routes[0].Sinks[0]
		return status.Lag == 0 && !status.Failing
	})
}

func TestSinkThatIsRemovedWhileBehindIsReportedAndCanGoOn(t *testing.T) {
	const route = "routes: [{name: a, sinks: [flaky]}]"
	down, withFlaky := newFlaky()
	s, log := newSite(t, route), new(natstest.Output)
	h := s.start(withFlaky, hub.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
	s.send("owed")
	await(t, "a failure", func() bool { return s.status().Routes[0].Sinks[0].Failing })
	s.configure("routes: []")
	require.NoError(t, h.Reload())
	assert.Regexp(t, "removed before it has written all its events.* route=a sink=flaky", log.String())

	down.up.Store(true)
	s.configure(route)
	require.NoError(t, h.Reload())
	awaitMessages(t, []string{"owed"}, down.got.Events)
}

func TestReloadLosesNoConnectionOrEvent(t *testing.T) {
	steady, withFlaky := newFlaky()
	steady.up.Store(true)
	version := func(n int) string {
		return fmt.Sprintf(`
ingest: {max_connections: %d}
history: {max_age: %[1]dh}
routes:
  - {name: steady, sinks: [flaky]}
  - {name: a, filter: {types: %s}, steps: [{set: {v: %[1]d}}], sinks: [{file: DIR/a.log}, {memory: {name: a, max_events: 99999}}]}
`, 10+n, []string{"all", "info"}[n%2])
	}
	s := newSite(t, version(0))
	h := s.start(withFlaky)
	nc := reader(t, h)
	c, err := net.Dial("tcp", strings.TrimPrefix(h.URL(), "http://"))
	require.NoError(t, err)
	defer c.Close()

	const rounds, each = 10, 500
	for n := range rounds {
		s.configure(version(n))
		_, err := fmt.Fprintln(c, strings.Join(numbered(n*each, (n+1)*each), "\n"))
		require.NoError(t, err)
		require.NoError(t, h.Reload())
	}
	s.awaitFile("a.log", numbered(0, rounds*each)...)
	s.awaitPool("a", numbered(0, rounds*each)...)
	awaitMessages(t, numbered(0, rounds*each), steady.got.Events)
	assert.EqualValues(t, 1, steady.opened.Load(), "a route that is the same is not touched")
	assert.Zero(t, nc.Stats().Reconnects)
	assert.EqualValues(t, 19, streamConfig(t, nc, "SHOUT").MaxAge.Hours())
	await(t, "counts that outlast reloads", func() bool { return s.status().Routes[1].Sinks[0].Written == rounds*each })

	s.configure("routes: [{name: new, sinks: [{memory: new}]}]")
	require.NoError(t, h.Reload())
	s.send("later")
	s.awaitPool("new", "later")
	assert.EqualValues(t, 1, steady.closed.Load())
	assert.Equal(t, []string{"new", "rejected"}, s.status().Pools)
}

func TestBadReloadKeepsTheOldSettings(t *testing.T) {
	f, withFlaky := newFlaky()
	s := newSite(t, toPool)
	h := s.start(withFlaky)
	var sent []string
	for settings, want := range map[string]string{
		"routs: []":      `hub.yaml: line 2: unknown key "routs": did you mean "routes"?`,
		"collect: false": "a change of collect needs a restart",
		"routes: [{name: a, sinks: [flaky]}, {name: b, sinks: [{flaky: {refuse: true}}]}]": "route b, sink flaky: cannot open",
	} {
		s.configure(settings)
		require.ErrorContains(t, h.Reload(), want)
		assert.Contains(t, s.status().ReloadError, want)
		sent = append(sent, "still routed")
		s.send("still routed")
		s.awaitPool("all", sent...)
	}
	assert.Equal(t, []int32{1, 1}, []int32{f.opened.Load(), f.closed.Load()})
	s.configure(toPool)
	require.NoError(t, h.Reload())
	assert.Empty(t, s.status().ReloadError)
}

func TestLoopbackCannotLoop(t *testing.T) {
	s := newSite(t, `
routes:
  - {name: a, steps: [{set: {a: 1}}], sinks: [loopback, {memory: a}]}
  - {name: b, steps: [{set: {b: 1}}], sinks: [loopback]}
  - {name: all, sinks: [{memory: all}]}
`)
	s.start()
	s.send("x")
	s.awaitPool("all", "x", "x", "x", "x", "x")
	await(t, "the routes to rest", func() bool {
		routes := s.status().Routes
		return routes[0].Sinks[0].Lag+routes[0].Sinks[1].Lag+routes[1].Sinks[0].Lag == 0
	})
	assert.EqualValues(t, 5, s.status().Stream.Messages)
	var paths []string
	for _, e := range s.pool("all") {
		paths = append(paths, string(e.Extra+e.Fields))
	}
	assert.ElementsMatch(t, []string{
		``, `{"via":["a"]}{"a":1}`, `{"via":["b"]}{"b":1}`, `{"via":["a","b"]}{"a":1,"b":1}`, `{"via":["b","a"]}{"b":1,"a":1}`,
	}, paths)
	s.awaitPool("a", "x", "x")
}

func TestStepOfTheUsersOwn(t *testing.T) {
	type args struct {
		Suffix string `shout:"main,required"`
	}
	withStep := hub.WithStep("append", func(a args) (hub.Step, error) {
		return func(e *event.Event) error {
			if e.Message == "poison" {
				panic("oops")
			}
			e.Message += a.Suffix
			return nil
		}, nil
	})
	s := newSite(t, "routes: [{name: a, steps: [{append: {sufix: x}}], sinks: [text]}]")
	_, err := hub.Check(s.path("hub.yaml"), withStep)
	require.ErrorContains(t, err, `did you mean "suffix"?`)

	s.configure("routes: [{name: a, steps: [{append: '!'}], sinks: [{memory: a}]}]")
	s.start(withStep)
	s.send("one", "poison", "two")
	s.awaitPool("a", "one!", "two!")
	reason, _ := s.pool("rejected")[0].Fields.Get("rejected.reason")
	assert.Equal(t, "panic: oops", reason.Text())
}

func TestLossToTheStreamsLimitsIsReported(t *testing.T) {
	const route = "routes: [{name: a, sinks: [{file: DIR/a.log}]}]\n"
	s := newSite(t, route)
	h := s.start()
	s.send("first")
	s.awaitFile("a.log", "first")
	s.configure("history: {max_size: 2MiB}")
	require.NoError(t, h.Reload())
	s.send(numbered(0, 30000)...)

	s.configure(route + "history: {max_size: 2MiB}")
	require.NoError(t, h.Reload())
	await(t, "the report and the rest", func() bool {
		status := s.status().Routes[0].Sinks[0]
		return status.Errors > 0 && status.Written > 0 && status.Lag == 0
	})
	assert.Less(t, len(s.file("a.log")), 30000)
}

func TestRenamedRouteMissesNothing(t *testing.T) {
	s := newSite(t, "routes: [{name: old, sinks: [{file: DIR/a.log}]}]")
	h := s.start()
	s.configure("routes: [{name: new, sinks: [{file: DIR/a.log}]}]")
	s.send(numbered(0, 50000)...)
	require.NoError(t, h.Reload())
	s.send("after")
	s.awaitFile("a.log", append(numbered(0, 50000), "after")...)
}
