package job_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/job"
)

type (
	intQueue = job.Queue[int, int]
	intFunc  = func(context.Context, *job.Job, int) (int, error)
)

var noDelay = job.WithBackoff(0, 0)

func double(_ context.Context, _ *job.Job, n int) (int, error) { return 2 * n, nil }

// A recorder is an attached sink that keeps the updates of jobs.
type recorder struct {
	mu      sync.Mutex
	updates []job.Update
}

func (r *recorder) Write(_ context.Context, events []event.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range events {
		if u, ok := job.UpdateOf(&events[i]); ok {
			r.updates = append(r.updates, u)
		}
	}
	return nil
}

func (r *recorder) all() []job.Update {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.updates)
}

func kinds(updates []job.Update) (kinds []job.Kind) {
	for _, u := range updates {
		kinds = append(kinds, u.Kind)
	}
	return kinds
}

// A fixture is a server with JetStream, and a context whose jobs log to it.
type fixture struct {
	*testing.T
	ctx     context.Context
	server  *natstest.Server
	nc      *nats.Conn
	handler *shout.Handler
	log     *slog.Logger
	events  *recorder
}

func newFixture(t *testing.T, opts ...shout.Option) *fixture {
	t.Parallel()
	f := &fixture{T: t, server: natstest.Run(t, natstest.JetStream), events: new(recorder)}
	f.nc = natstest.Connect(t, f.server.URL())
	f.handler = shout.NewHandler(append([]shout.Option{
		shout.WithURL(f.server.URL()), shout.WithDir(t.TempDir()), shout.WithSink(f.events), shout.WithErrorHandler(func(error) {}),
	}, opts...)...)
	t.Cleanup(func() { f.handler.Close() })
	f.log = slog.New(f.handler)
	f.ctx = job.WithLogger(patient(t), f.log)
	return f
}

// patient returns a context that ends when a test has surely hung.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 2*natstest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func open[P, R any](f *fixture, opts ...job.Option) *job.Queue[P, R] {
	f.Helper()
	q, err := job.Open[P, R](f.ctx, f.nc, "work", append([]job.Option{job.WithErrorHandler(func(error) {})}, opts...)...)
	require.NoError(f, err)
	return q
}

func (f *fixture) open() *intQueue { return open[int, int](f) }

// work runs a worker until stop is called, or the test ends.
func work[P, R any](f *fixture, q *job.Queue[P, R], do func(context.Context, *job.Job, P) (R, error), opts ...job.WorkOption) (stop func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	done := make(chan error, 1)
	go func() { done <- q.Work(ctx, do, opts...) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(f, <-done)
	})
	f.Cleanup(stop)
	return stop
}

func (f *fixture) enqueue(q *intQueue, n int, opts ...job.EnqueueOption) string {
	f.Helper()
	id, err := q.Enqueue(f.ctx, n, opts...)
	require.NoError(f, err)
	return id
}

// enqueueRange enqueues the payloads 0 to n-1.
func (f *fixture) enqueueRange(q *intQueue, n int) (ids []string) {
	for i := range n {
		ids = append(ids, f.enqueue(q, i))
	}
	return ids
}

func (f *fixture) wait(q *intQueue, id string) int {
	f.Helper()
	result, err := q.Wait(f.ctx, id)
	require.NoError(f, err)
	return result
}

func (f *fixture) requireDoubled(q *intQueue, ids []string) {
	f.Helper()
	for i, id := range ids {
		require.Equal(f, 2*i, f.wait(q, id))
	}
}

func failureOf[P, R any](f *fixture, q *job.Queue[P, R], id string) (failure *job.Error) {
	f.Helper()
	_, err := q.Wait(f.ctx, id)
	require.ErrorAs(f, err, &failure)
	return failure
}

func kept[P, R any](f *fixture, q *job.Queue[P, R]) (all []job.Kept) {
	f.Helper()
	for k, err := range q.Kept(f.ctx) {
		require.NoError(f, err)
		all = append(all, k)
	}
	return all
}

func (f *fixture) js() jetstream.JetStream {
	js, err := jetstream.New(f.nc)
	require.NoError(f, err)
	return js
}

func (f *fixture) stream(name string) jetstream.Stream {
	f.Helper()
	stream, err := f.js().Stream(f.ctx, name)
	require.NoError(f, err)
	return stream
}

func (f *fixture) eventually(what string, condition func() bool) {
	f.Helper()
	require.Eventually(f, condition, natstest.Patience, 10*time.Millisecond, what)
}

func (f *fixture) requireEmpty() {
	f.Helper()
	f.eventually("the queue should run empty", func() bool {
		stream, err := f.js().Stream(f.ctx, "SHOUT_JOBS")
		return err == nil && stream.CachedInfo().State.Msgs == 0
	})
}

func receive[T any](f *fixture, c <-chan T) T {
	f.Helper()
	select {
	case v := <-c:
		return v
	case <-f.ctx.Done():
		require.FailNow(f, "nothing was received")
		panic("unreachable")
	}
}
