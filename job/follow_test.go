package job_test

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"net"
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

func collect(t assert.TestingT, updates iter.Seq2[job.Update, error]) (all []job.Update) {
	for u, err := range updates {
		assert.NoError(t, err)
		all = append(all, u)
	}
	return all
}

func TestEachFollowerGetsEverythingWheneverItJoins(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	slow, begun, release := blocked()
	id := f.enqueueRange(q, 3)[1]
	var followers sync.WaitGroup
	join := func() {
		followers.Go(func() {
			got := collect(t, q.Follow(f.ctx, id))
			if assert.Equal(t, []job.Kind{job.Started, job.Failed, job.Started, job.Progress, job.Logged, job.Named, job.Finished}, kinds(got)) {
				assert.Equal(t, []any{"once", "a line", event.Value("2")}, []any{got[1].Error, got[4].Event.Message, got[6].Result})
			}
		})
	}
	join()
	work(f, q, func(ctx context.Context, j *job.Job, n int) (int, error) {
		if j.Attempt() == 1 {
			return 0, errors.New("once")
		}
		j.Progress(1, 2, "")
		f.log.WarnContext(ctx, "a line")
		f.log.Info("mentions the job, but is not its line", "id", j.ID())
		defer j.Event("stored")
		return slow(ctx, j, n)
	}, noDelay, job.WithConcurrency(3))
	for receive(f, begun) != 1 {
	}
	join()
	close(release)
	f.wait(q, id)
	join()
	followers.Wait()
}

func TestFollowAllOfOneName(t *testing.T) {
	f := newFixture(t, shout.WithLevel(slog.LevelError))
	natstest.CreateStream(t, f.nc, 1)
	run := func(name string) string {
		_, j := job.Start(f.ctx, name)
		j.Finish(nil)
		return j.ID()
	}
	want := []string{run("nightly backup")}
	run("other")
	require.NoError(t, f.handler.Flush(f.ctx))

	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	var got []string
	var end error
	for u, err := range job.Follow(ctx, f.nc, "nightly backup", "") {
		if end = err; u.Final() {
			if got = append(got, u.ID); len(got) == 1 {
				want = append(want, run("nightly backup"))
			} else {
				cancel()
			}
		}
	}
	assert.Equal(t, want, got)
	assert.ErrorIs(t, end, context.Canceled)
}

func TestFollowEndsIfTheWorkerLogsElsewhere(t *testing.T) {
	f := newFixture(t)
	f.ctx = job.WithLogger(f.ctx, slog.New(slog.DiscardHandler))
	q := open[int, map[string]string](f)
	work(f, q, func(context.Context, *job.Job, int) (map[string]string, error) {
		return map[string]string{"password": "hunter2"}, nil
	})
	id, err := q.Enqueue(f.ctx, 1)
	require.NoError(t, err)
	got := collect(t, q.Follow(f.ctx, id))
	require.Equal(t, []job.Kind{job.Missed, job.Finished}, kinds(got))
	assert.Contains(t, got[1].Result, "password")
	assert.NotContains(t, got[1].Result, "hunter2")
}

func TestFollowSaysWhenTheBeginningIsGone(t *testing.T) {
	f := newFixture(t)
	natstest.CreateStream(t, f.nc, 1)
	_, j := job.Start(f.ctx, "long")
	require.NoError(t, f.handler.Flush(f.ctx))
	require.NoError(t, f.stream("SHOUT").Purge(f.ctx))
	j.Finish(nil)
	assert.Equal(t, []job.Kind{job.Missed, job.Finished}, kinds(collect(t, job.Follow(f.ctx, f.nc, "long", j.ID()))))
}

func TestFollowWithoutAStream(t *testing.T) {
	f := newFixture(t)
	_, j := job.Start(f.ctx, "long")
	require.NoError(t, f.handler.Flush(f.ctx))
	var got []job.Update
	for u, err := range job.Follow(f.ctx, f.nc, "long", j.ID()) {
		require.NoError(t, err)
		got = append(got, u)
		j.Finish(nil)
	}
	require.Equal(t, []job.Kind{job.Missed, job.Finished}, kinds(got))
	assert.Contains(t, got[0].Note, "no stream")
}

// A redirect dials one address whatever the URL names.
type redirect string

func (r redirect) Dial(network, _ string) (net.Conn, error) { return net.Dial(network, string(r)) }

func TestASharedClustersEventsAreStoredOnlyWithConsent(t *testing.T) {
	f := newFixture(t)
	f.nc = natstest.Connect(t, "nats://cluster.invalid", nats.SkipHostLookup(), nats.SetCustomDialer(redirect(f.server.Addr().String())))
	followLate := func(q *intQueue) []job.Update {
		defer work(f, q, double)()
		id := f.enqueue(q, 1)
		f.wait(q, id)
		require.NoError(t, f.handler.Flush(f.ctx))
		return collect(t, q.Follow(f.ctx, id))
	}

	got := followLate(f.open())
	require.Equal(t, []job.Kind{job.Missed, job.Missed, job.Finished}, kinds(got))
	assert.Contains(t, got[0].Note, "job.WithHistory")
	_, err := f.js().Stream(f.ctx, "SHOUT")
	require.ErrorIs(t, err, jetstream.ErrStreamNotFound)

	assert.Equal(t, []job.Kind{job.Started, job.Finished}, kinds(followLate(open[int, int](f, job.WithHistory()))))
}

func TestASlowFollowerLosesNothing(t *testing.T) {
	f := newFixture(t)
	natstest.CreateStream(t, f.nc, 1)
	const lines = 20000
	ctx, j := job.Start(f.ctx, "chatty")
	n := 0
	for _, err := range job.Follow(f.ctx, f.nc, "chatty", j.ID()) {
		require.NoError(t, err)
		if n++; n == 1 {
			for range lines {
				f.log.InfoContext(ctx, "a line")
			}
			j.Finish(nil)
			time.Sleep(time.Second)
		}
	}
	assert.Equal(t, lines+2, n)
}
