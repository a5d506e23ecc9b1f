package job_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/job"
)

func TestEveryWaiterGetsTheResult(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	ids := f.enqueueRange(q, 200)
	var waiters sync.WaitGroup
	for _, q := range []*intQueue{q, q, f.open()} {
		for i, id := range ids {
			waiters.Go(func() {
				result, err := q.Wait(f.ctx, id)
				assert.NoError(t, err)
				assert.Equal(t, 2*i, result)
			})
		}
	}
	work(f, q, double)
	waiters.Wait()
	f.requireEmpty()
	f.requireDoubled(f.open(), ids)
}

func TestWaitGivesWhatTheLogHides(t *testing.T) {
	type login struct{ Password, Blob string }
	f := newFixture(t)
	q := open[int, login](f)
	want := login{"hunter2", strings.Repeat("é\n,\"result\":", 50000)}
	work(f, q, func(context.Context, *job.Job, int) (login, error) { return want, nil })
	id, err := q.Enqueue(f.ctx, 0)
	require.NoError(t, err)
	got, err := q.Wait(f.ctx, id)
	require.NoError(t, err)
	assert.True(t, want == got)
	assert.False(t, strings.Contains(string(f.events.all()[1].Event.Fields), "hunter2"))
}

func TestWaitForNoSuchJob(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	_, other := job.Start(f.ctx, "never queued")
	for _, id := range []string{"", "*", "nonsense.>", other.ID()} {
		_, err := q.Wait(f.ctx, id)
		assert.ErrorIs(t, err, job.ErrUnknown, id)
	}

	ctx, cancel := context.WithTimeout(f.ctx, 1500*time.Millisecond)
	defer cancel()
	_, err := q.Wait(ctx, f.enqueue(q, 1))
	assert.ErrorIs(t, err, context.DeadlineExceeded, "a job with no worker is not unknown")
}

func TestAStaleJobIsDropped(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	stale, fresh := f.enqueue(q, 1, job.WithExpiry(-time.Second)), f.enqueue(q, 2, job.WithExpiry(time.Hour))
	work(f, q, double, job.WithConcurrency(1))
	_, err := q.Wait(f.ctx, stale)
	assert.ErrorIs(t, err, job.ErrExpired)
	assert.Equal(t, 4, f.wait(q, fresh))
	assert.Equal(t, []job.Kind{job.Expired, job.Started, job.Finished}, kinds(f.events.all()))
	assert.Empty(t, kept(f, q))
	f.requireEmpty()
}

func TestKeptJobsCanBeRetriedOrDiscarded(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	var mended atomic.Bool
	work(f, q, func(ctx context.Context, j *job.Job, n int) (int, error) {
		if !mended.Load() {
			return 0, fmt.Errorf("wrapped: %w", job.Permanent(errors.New("broken")))
		}
		return double(ctx, j, n)
	}, job.WithConcurrency(1))
	first, second := f.enqueue(q, 21), f.enqueue(q, 22)
	assert.Equal(t, 1, failureOf(f, q, second).Attempts)

	all := kept(f, q)
	require.Len(t, all, 2)
	assert.Equal(t, []string{first, "wrapped: broken", "21"}, []string{all[0].ID, all[0].Message, string(all[0].Payload)})

	mended.Store(true)
	again, err := q.Retry(f.ctx, first)
	require.NoError(t, err)
	assert.Equal(t, 42, f.wait(q, again))
	require.NoError(t, q.Discard(f.ctx, second))
	assert.Empty(t, kept(f, q))
	assert.ErrorIs(t, q.Discard(f.ctx, second), job.ErrUnknown)
}

func TestWhatCannotBeReadIsKept(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	_, err := f.js().Publish(f.ctx, "shoutjob.queue.work", []byte(`{"by":"hand"}`))
	require.NoError(t, err)
	id, err := open[string, int](f).Enqueue(f.ctx, "no number")
	require.NoError(t, err)
	work(f, q, double, job.WithConcurrency(1))

	assert.Contains(t, failureOf(f, q, id).Message, "cannot decode the payload")
	all := kept(f, q)
	require.Len(t, all, 2)
	assert.Equal(t, `{"by":"hand"}`, string(all[0].Payload))
	assert.Contains(t, all[0].Message, "not made by Enqueue")
	f.requireEmpty()
}

func TestAJobOfALaterFormatIsLeftForANewerWorker(t *testing.T) {
	f := newFixture(t)
	troubles := make(chan error, 10)
	q := open[int, int](f, job.WithErrorHandler(func(err error) { troubles <- err }))
	_, err := f.js().Publish(f.ctx, "shoutjob.queue.work", []byte(`{"version":2,"id":"0tqx2k1abcdefg2307"}`+"\n1"))
	require.NoError(t, err)
	stop := work(f, q, double)
	assert.ErrorContains(t, receive(f, troubles), "format version 2")
	stop()
	assert.EqualValues(t, 1, f.stream("SHOUT_JOBS").CachedInfo().State.Msgs)
	assert.Empty(t, f.events.all())
}

func TestSizeLimits(t *testing.T) {
	f := newFixture(t)
	q := open[string, string](f)
	work(f, q, func(_ context.Context, _ *job.Job, s string) (string, error) {
		if len(s) > 10 {
			return "", job.Permanent(errors.New(strings.Repeat("\x00", 2<<20)))
		}
		return strings.Repeat("x", 2<<20), nil
	})
	_, err := q.Enqueue(f.ctx, strings.Repeat("x", 1<<20))
	assert.ErrorContains(t, err, "the payload is 1048578 bytes as JSON, and the server allows 1015808")

	id, err := q.Enqueue(f.ctx, "small")
	require.NoError(t, err)
	assert.Contains(t, failureOf(f, q, id).Message, "the result is 2097154 bytes")

	id, err = q.Enqueue(f.ctx, strings.Repeat("x", 1015808-2))
	require.NoError(t, err)
	assert.Less(t, len(failureOf(f, q, id).Message), 2000)
	assert.Equal(t, 1015808, len(kept(f, q)[1].Payload), "the largest job is kept whole beside the largest error")
}

func TestAFullQueueRefusesJobsAndDrains(t *testing.T) {
	f := newFixture(t)
	f.open()
	config := f.stream("SHOUT_JOBS").CachedInfo().Config
	config.MaxMsgs = 3
	_, err := f.js().UpdateStream(f.ctx, config)
	require.NoError(t, err)

	q := f.open()
	ids := f.enqueueRange(q, 3)
	_, err = q.Enqueue(f.ctx, 4)
	assert.ErrorContains(t, err, "maximum messages exceeded")

	var calls atomic.Int32
	work(f, q, func(ctx context.Context, j *job.Job, n int) (int, error) {
		if calls.Add(1) == 1 {
			return 0, errors.New("fails while there is no room for a retry")
		}
		return double(ctx, j, n)
	}, noDelay, job.WithConcurrency(1), job.WithClaim(500*time.Millisecond))
	f.requireDoubled(q, ids)
}

func TestNamesAndPrefixesAreApart(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	otherName, err := job.Open[int, int](f.ctx, f.nc, "other")
	require.NoError(t, err)
	otherPrefix := open[int, int](f, job.WithPrefix("acme.logs"))
	for factor, q := range []*intQueue{q, otherName, otherPrefix} {
		work(f, q, func(_ context.Context, _ *job.Job, n int) (int, error) { return factor * n, nil })
	}
	for factor, q := range []*intQueue{q, otherName, otherPrefix} {
		assert.Equal(t, factor*7, f.wait(q, f.enqueue(q, 7)))
	}
	for info := range f.js().ListStreams(f.ctx).Info() {
		if strings.Contains(info.Config.Name, "JOBS") {
			assert.NotRegexp(t, `^(shout|acme\.logs)\.`, info.Config.Subjects[0])
		}
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	t.Parallel()
	ctx, plain := patient(t), natstest.Connect(t, natstest.Run(t).URL())
	_, err := job.Open[int, int](ctx, plain, "work")
	assert.ErrorIs(t, err, job.ErrNoJetStream)
	for _, name := range []string{"", "a.b", "a b", "*", strings.Repeat("x", 65)} {
		_, err = job.Open[int, int](ctx, plain, name)
		assert.ErrorContains(t, err, "bad queue name", name)
	}
	_, err = job.Open[int, int](ctx, nil, "work")
	assert.ErrorContains(t, err, "needs a connection")

	small := natstest.Run(t, natstest.JetStream, func(o *server.Options) { o.JetStreamMaxStore = 1 << 20 })
	_, err = job.Open[int, int](ctx, natstest.Connect(t, small.URL()), "work")
	assert.ErrorContains(t, err, "insufficient storage")
}

func TestAFullServerIsNoReasonForFewerReplicas(t *testing.T) {
	t.Parallel()
	room := int64(4 << 30)
	cluster := natstest.RunCluster(t, 3, natstest.JetStream, func(o *server.Options) {
		o.JetStreamMaxStore, o.JetStreamMaxMemory, room = room, 1<<20, room/4 // the third has too little
	})
	_, err := job.Open[int, int](patient(t), natstest.Connect(t, cluster.URL()), "work")
	assert.ErrorContains(t, err, "insufficient storage")
}
