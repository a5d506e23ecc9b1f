package shouttest

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

// maxListed is how many of the latest events a failure shows.
const maxListed = 50

// An Option configures a [Recorder].
type Option func(*Recorder)

// Quiet keeps events out of the test's log. Failures still list them.
func Quiet() Option { return func(r *Recorder) { r.echo = nil } }

// WithPatience sets how long [Recorder.Wait] waits. The default is 10 seconds.
func WithPatience(d time.Duration) Option { return func(r *Recorder) { r.patience = d } }

// A Recorder is a sink that keeps every event, and prints it to the test's
// log, which shows if the test fails or runs with -v. It is safe for concurrent
// use, but the methods that can fail the test belong in the test's goroutine.
type Recorder struct {
	t        testing.TB
	patience time.Duration

	mu     sync.Mutex
	echo   *text.Formatter // nil if quiet, and once the test has ended
	events []event.Event
	grown  chan struct{} // closed and replaced by each Write
}

// NewRecorder returns an empty Recorder.
func NewRecorder(t testing.TB, opts ...Option) *Recorder {
	r := &Recorder{t: t, patience: defaultPatience, echo: text.NewFormatter(), grown: make(chan struct{})}
	for _, opt := range opts {
		opt(r)
	}
	t.Cleanup(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.echo = nil // logging to a test that has ended panics
	})
	return r
}

// Logger returns a logger whose events, from debug up, are recorded before
// each call returns. It has a real handler, with the options, but no bus: so
// it leaves no goroutine or socket, and works under [testing/synctest].
func (r *Recorder) Logger(opts ...shout.Option) *slog.Logger {
	bus, stop := standIn(r.t)
	defer stop()
	h := newHandler(r.t, "", slices.Concat(bus, []shout.Option{shout.WithSink(r)}, opts))
	h.Close() // which ends the bus, and not the attached sinks
	return slog.New(h)
}

// SetDefault makes a [Recorder.Logger] the default of packages slog and log
// until the test ends. It is not for parallel tests.
func (r *Recorder) SetDefault(opts ...shout.Option) {
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	slog.SetDefault(r.Logger(opts...))
	r.t.Cleanup(func() {
		slog.SetDefault(logger)
		log.SetOutput(writer)
		log.SetFlags(flags)
	})
}

// newHandler returns a handler that touches nothing outside the test.
func newHandler(t testing.TB, url string, opts []shout.Option) *shout.Handler {
	h := shout.NewHandler(append([]shout.Option{
		shout.WithURL(url), shout.WithCredentials(""), shout.WithCA(""), shout.WithClientCert("", ""),
		shout.WithDir(t.TempDir()), shout.WithService("test"), shout.WithLevels("debug"),
		shout.WithConsole(shout.ConsoleOff),
	}, opts...)...)
	t.Cleanup(func() { h.Close() })
	return h
}

// Write implements [sink.Sink]. It never fails.
func (r *Recorder) Write(_ context.Context, events []event.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, events...)
	close(r.grown)
	r.grown = make(chan struct{})
	for i := 0; i < len(events) && r.echo != nil; i++ {
		r.t.Log(strings.TrimSuffix(string(r.echo.Append(nil, &events[i])), "\n"))
	}
	return nil
}

// since returns the events from a position on, the position after them, and a
// channel that is closed when there are more. Recorded events never change.
func (r *Recorder) since(position int) (_ []event.Event, next int, grown <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events[position:], len(r.events), r.grown
}

// Events returns the recorded events that match, oldest first.
func (r *Recorder) Events(matches ...Match) []event.Event {
	all, _, _ := r.since(0)
	return pick(all, matches)
}

// Messages returns the messages of the events that match, oldest first.
func (r *Recorder) Messages(matches ...Match) (messages []string) {
	for _, e := range r.Events(matches...) {
		messages = append(messages, e.Message)
	}
	return messages
}

// Expect returns the first event that matches. If there is none, it fails the
// test with a list of the events, and stops it.
func (r *Recorder) Expect(matches ...Match) event.Event {
	r.t.Helper()
	found := r.Events(matches...)
	if len(found) == 0 {
		r.t.Fatalf("no %s; %s", describe(matches), listing(r.Events()))
	}
	return found[0]
}

// ExpectNone fails the test with a list of the events that match, if any do.
func (r *Recorder) ExpectNone(matches ...Match) {
	r.t.Helper()
	if found := r.Events(matches...); len(found) > 0 {
		r.t.Errorf("want no %s; %s", describe(matches), listing(found))
	}
}

// Wait is [Recorder.Expect] for an event that may be yet to come.
func (r *Recorder) Wait(matches ...Match) event.Event {
	r.t.Helper()
	return r.WaitFor(1, matches...)[0]
}

// WaitFor is [Recorder.Wait] for the first n events that match.
func (r *Recorder) WaitFor(n int, matches ...Match) (found []event.Event) {
	r.t.Helper()
	timeout := time.After(r.patience)
	for position := 0; ; {
		fresh, next, grown := r.since(position)
		if found, position = append(found, pick(fresh, matches)...), next; len(found) >= n {
			return found[:n]
		}
		select {
		case <-grown:
		case <-timeout:
			r.t.Fatalf("waited %v for an %s, and got %d of %d; %s", r.patience, describe(matches), len(found), n, listing(r.Events()))
		}
	}
}

func pick(events []event.Event, matches []Match) []event.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return !passes(&e, matches) })
}

// listing shows events without their times, which only distract.
func listing(events []event.Event) string {
	list := []byte("recorded:\n")
	if len(events) == 0 {
		return "nothing was recorded"
	} else if earlier := len(events) - maxListed; earlier > 0 {
		list, events = fmt.Appendf(list, "(%d earlier events)\n", earlier), events[earlier:]
	}
	format := text.NewFormatter()
	for _, e := range events {
		e.Time = time.Time{}
		list = format.Append(list, &e)
	}
	return strings.TrimSuffix(string(list), "\n")
}
