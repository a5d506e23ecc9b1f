//go:build !shout_noembed

package sink_test

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

// A localProgram is a handler with no URL that logs numbered events.
type localProgram struct {
	*shout.Handler
	name   string
	logged int
}

func startLocal(t *testing.T, dir, name string) *localProgram {
	h := shout.NewHandler(shout.WithURL(""), shout.WithDir(dir), shout.WithService(name), shout.WithConsole(shout.ConsoleOff))
	t.Cleanup(func() { _ = h.Close() })
	return &localProgram{Handler: h, name: name}
}

func (p *localProgram) log(n int) {
	for logger := slog.New(p.Handler); n > 0; n-- {
		p.logged++
		logger.Info(fmt.Sprint(p.name, p.logged), "component", []string{"api", "d.b", "d b"}[p.logged%3])
	}
}

func (r *recorder) subscribeLocal(t *testing.T, dir string, f event.Filter, options ...sink.Option) *sink.Subscription {
	sub, err := sink.SubscribeLocal(r, f, r.options(append(options, sink.WithDir(dir)))...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = sub.Close() })
	return sub
}

func TestLocalProgramsAreFollowedAsTheyComeAndGo(t *testing.T) {
	dir, g, links := t.TempDir(), newGate(), make(chan sink.Link, 2)
	early := startLocal(t, dir, "a")
	early.log(3)
	r := recorder{before: g.pass}
	sub := r.subscribeLocal(t, dir, event.Filter{}, sink.WithLinkHandler(func(link sink.Link) { links <- link }))
	early.log(3)
	require.NoError(t, early.Close())
	<-g.entered
	late := startLocal(t, dir, "b")
	late.log(500)
	require.NoError(t, late.Close())

	first, second := <-links, <-links
	assert.True(t, first.Initial && !second.Initial)
	<-second.Done
	g.open() // only now that both have gone
	assert.ElementsMatch(t, slices.Concat(names("a", 4, 6), names("b", 1, 500)), r.flushed(t, sub))
	assert.Empty(t, r.errs)
}

func TestLocalHistoryIsMergedByTime(t *testing.T) {
	dir := t.TempDir()
	a, b := startLocal(t, dir, "a"), startLocal(t, dir, "b")
	for range 3 {
		a.log(1)
		time.Sleep(time.Millisecond) // so that the times differ
		b.log(1)
		time.Sleep(time.Millisecond)
	}
	history := func(f event.Filter, options ...sink.Option) []string {
		var r recorder
		require.NoError(t, awaitDone(t, r.subscribeLocal(t, dir, f, append(options, sink.WithoutFollow())...)))
		return r.journal
	}
	assert.Equal(t, []string{"a1", "b1", "a2", "b2", "a3", "b3"}, history(event.Filter{}))
	assert.Equal(t, []string{"b2", "a3", "b3"}, history(event.Filter{}, sink.WithLast(3)))
	assert.Equal(t, []string{"b1"}, history(event.Filter{Services: []string{"b"}, Components: []string{"d.b"}}))
}

func TestLocalHistoryJoinsTheLiveFeedUnderLoad(t *testing.T) {
	dir := t.TempDir()
	p, logging := startLocal(t, dir, "a"), make(chan struct{})
	p.log(100)
	go func() {
		defer close(logging)
		for range 100 {
			p.log(50)
			time.Sleep(200 * time.Microsecond)
		}
	}()
	var r recorder
	sub := r.subscribeLocal(t, dir, event.Filter{}, sink.WithSince(yesterday))
	<-logging
	require.NoError(t, p.Flush(patient(t)))
	assert.Equal(t, names("a", 1, 5100), r.flushed(t, sub))
}

func TestLocalProgramsHaveNoStream(t *testing.T) {
	_, err := sink.SubscribeLocal(&recorder{}, event.Filter{}, sink.WithDir(t.TempDir()), durable)
	assert.ErrorIs(t, err, sink.ErrNoStream)
}
