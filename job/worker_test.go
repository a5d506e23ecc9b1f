package job_test

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/job"
)

// blocked returns work that tells when it has begun, and doubles once released.
func blocked() (do intFunc, begun chan int, release chan struct{}) {
	begun, release = make(chan int, 1000), make(chan struct{})
	return func(ctx context.Context, j *job.Job, n int) (int, error) {
		begun <- n
		select {
		case <-release:
			return double(ctx, j, n)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}, begun, release
}

func TestFailuresAreRetriedWithBackoffThenKept(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	work(f, q, func(_ context.Context, j *job.Job, _ int) (int, error) {
		j.Finish("ignored")
		switch j.Attempt() {
		case 1:
			return 0, errors.New("plain")
		case 2:
			runtime.Goexit()
		}
		panic("boom")
	}, job.WithAttempts(3), job.WithConcurrency(1), job.WithBackoff(100*time.Millisecond, time.Minute))
	id := f.enqueue(q, 1)

	failure := failureOf(f, q, id)
	assert.EqualError(t, failure, "job "+id+" failed on attempt 3: panic: boom")
	assert.Contains(t, failure.Stack, "worker_test.go")
	assert.Len(t, kept(f, q), 1)
	f.requireEmpty()

	got := f.events.all()
	require.Equal(t, []job.Kind{job.Started, job.Failed, job.Started, job.Failed, job.Started, job.Failed}, kinds(got))
	for i, want := range []event.Type{event.Warn, event.Warn, event.Error} {
		u := got[2*i+1]
		assert.Equal(t, []any{id, i + 1, want, i == 2}, []any{u.ID, u.Attempt, u.Event.Type, u.Final()})
	}
	assert.Greater(t, got[2].Event.Time.Sub(got[1].Event.Time), 70*time.Millisecond)
	assert.Greater(t, got[4].Event.Time.Sub(got[3].Event.Time), 150*time.Millisecond)
}

func TestJobsThatWaitForARetryHoldUpNoOther(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	f.enqueueRange(q, 1100)
	work(f, q, func(_ context.Context, _ *job.Job, n int) (int, error) {
		if n >= 0 {
			return 0, errors.New("later")
		}
		return n, nil
	}, job.WithBackoff(time.Hour, time.Hour))
	f.eventually("all should fail once", func() bool { return len(f.events.all()) == 2200 })
	assert.Equal(t, -1, f.wait(q, f.enqueue(q, -1)))
}

func TestABusyWorkerLeavesJobsToOthers(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	ids := f.enqueueRange(q, 20)
	do, begun, release := blocked()
	work(f, q, do, job.WithConcurrency(3))
	assert.ElementsMatch(t, []int{0, 1, 2}, []int{receive(f, begun), receive(f, begun), receive(f, begun)})

	work(f, q, double)
	assert.Equal(t, 38, f.wait(q, ids[19]))
	assert.Empty(t, begun, "no more than three at once")
	close(release)
	f.requireDoubled(q, ids)
}

func TestJobsTakenAheadAreHandedBack(t *testing.T) {
	for _, how := range []string{"when a long job blocks them", "at shutdown"} {
		t.Run(how, func(t *testing.T) {
			f := newFixture(t)
			q := f.open()
			ids := f.enqueueRange(q, 600)
			slow, begun, release := blocked()
			stop := work(f, q, func(ctx context.Context, j *job.Job, n int) (int, error) {
				if n == 300 {
					return slow(ctx, j, n)
				}
				return double(ctx, j, n)
			}, job.WithConcurrency(1), job.WithClaim(time.Hour))
			receive(f, begun)
			if how == "at shutdown" {
				go stop()
			}
			work(f, q, func(_ context.Context, j *job.Job, _ int) (int, error) { return j.Attempt(), nil })
			for _, id := range ids[301:] {
				require.Equal(t, 1, f.wait(q, id), "handing back costs no attempt")
			}
			close(release)
		})
	}
}

func TestALongJobKeepsItsClaim(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	const claim = time.Second
	do, begun, release := blocked()
	work(f, q, do, job.WithClaim(claim))
	work(f, q, do, job.WithClaim(claim))
	id := f.enqueue(q, 1)
	receive(f, begun)
	time.Sleep(3 * claim)
	close(release)
	assert.Equal(t, 2, f.wait(q, id))
	assert.Empty(t, begun)
}

func TestShutdownLetsRunningJobsFinish(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	ids := f.enqueueRange(q, 2)
	do, begun, release := blocked()
	ctx, cancel := context.WithCancel(f.ctx)
	done := make(chan error, 1)
	go func() { done <- q.Work(ctx, do, job.WithConcurrency(1)) }()
	receive(f, begun)
	cancel()
	time.Sleep(300 * time.Millisecond)
	assert.Empty(t, done)
	close(release)
	require.NoError(t, receive(f, done))

	assert.Equal(t, []job.Kind{job.Started, job.Finished}, kinds(f.events.all()))
	assert.Equal(t, 0, f.wait(q, ids[0]))
	work(f, q, double)
	f.requireDoubled(q, ids)
}

func TestAJobThatKillsWorkersIsKept(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	id := f.enqueue(q, 1)
	consumer, err := f.stream("SHOUT_JOBS").CreateConsumer(f.ctx, jetstream.ConsumerConfig{Durable: "work", FilterSubject: "shoutjob.queue.work"})
	require.NoError(t, err)
	for range 30 {
		msg, err := consumer.Next()
		require.NoError(t, err)
		require.NoError(t, msg.Nak())
	}
	work(f, q, double)
	assert.Contains(t, failureOf(f, q, id).Message, "kills its workers")
	assert.Len(t, kept(f, q), 1)
}

func TestAWorkerAndAWaiterOutliveTheServer(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	ids := f.enqueueRange(q, 5)
	do, begun, release := blocked()
	work(f, q, do, job.WithConcurrency(2), job.WithClaim(time.Second))
	receive(f, begun)
	waited := make(chan error, 1)
	go func() {
		_, err := q.Wait(f.ctx, ids[4])
		waited <- err
	}()

	f.server.Stop()
	close(release)
	f.server.Start()
	require.NoError(t, receive(f, waited))
	f.requireDoubled(q, ids)
	f.requireEmpty()
}

func TestAWorkerBringsBackADeletedStream(t *testing.T) {
	f := newFixture(t)
	troubles := make(chan error, 100)
	q := open[int, int](f, job.WithErrorHandler(func(err error) { troubles <- err }))
	work(f, q, double)
	f.wait(q, f.enqueue(q, 1))
	f.requireEmpty()
	require.NoError(t, f.js().DeleteStream(f.ctx, "SHOUT_JOBS"))
	assert.ErrorContains(t, receive(f, troubles), "cannot take jobs")
	f.requireEmpty()
	assert.Equal(t, 4, f.wait(q, f.enqueue(q, 2)))
}

func TestWorkEndsWithItsConnection(t *testing.T) {
	f := newFixture(t)
	q := f.open()
	id := f.enqueue(q, 1)
	err := q.Work(f.ctx, func(context.Context, *job.Job, int) (int, error) {
		f.nc.Close()
		return 0, nil
	})
	assert.ErrorContains(t, err, "connection closed")
	assert.ErrorContains(t, err, "will run again")
	_, err = q.Wait(f.ctx, id)
	assert.ErrorContains(t, err, "connection closed")
}

func TestBadWorkOptions(t *testing.T) {
	f := newFixture(t)
	for name, option := range map[string]job.WorkOption{
		"WithConcurrency": job.WithConcurrency(0), "WithAttempts": job.WithAttempts(0),
		"WithBackoff": job.WithBackoff(time.Hour, time.Second), "WithClaim": job.WithClaim(time.Millisecond),
	} {
		assert.ErrorContains(t, f.open().Work(f.ctx, double, option), name)
	}
}

func TestAClusterLosesNoJobWithItsLeader(t *testing.T) {
	t.Parallel()
	cluster := natstest.RunCluster(t, 3, natstest.JetStream)
	f := &fixture{T: t, nc: natstest.Connect(t, cluster.URL()), ctx: job.WithLogger(patient(t), slog.New(slog.DiscardHandler))}
	q := f.open()
	ids := f.enqueueRange(q, 100)
	info := f.stream("SHOUT_JOBS").CachedInfo()
	require.Equal(t, 3, info.Config.Replicas)

	var stopped atomic.Bool
	work(f, q, func(ctx context.Context, j *job.Job, n int) (int, error) {
		if n == 50 && !stopped.Swap(true) {
			for _, s := range cluster {
				if s.Name() == info.Cluster.Leader {
					s.Stop()
				}
			}
		}
		return double(ctx, j, n)
	}, job.WithClaim(2*time.Second))
	f.requireDoubled(q, ids)
}
