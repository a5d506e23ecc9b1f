package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/internal/ctxtime"
)

// A job that kills its workers must not do so for ever. Past suspectDeliveries
// it is put off at random every other time, which parts it from the jobs that
// died beside it. Past maxDeliveries it fails without being run.
const (
	suspectDeliveries = 6
	maxDeliveries     = 30
)

// Work runs the queue's jobs with f until ctx ends. It then hands back those
// that have not begun, lets the others finish, and returns nil. It rides out
// outages, and returns an error if it cannot start or the connection is closed.
//
// A job's context has the values of ctx but does not end with it. If f returns
// an error or panics, the job is tried again after a delay, unless the error is
// [Permanent] or the attempts are used up: then it is kept for inspection.
// Jobs begin in about the order in which they came.
func (q *Queue[P, R]) Work(ctx context.Context, f func(ctx context.Context, j *Job, payload P) (R, error), opts ...WorkOption) error {
	p, err := newPolicy(opts)
	if err != nil {
		return err
	}
	jobs := context.WithoutCancel(ctx)
	w := &worker{
		store: q.store, policy: p, outlet: outletOf(jobs), jobs: jobs, userFunc: f,
		claims: newClaims(p.concurrency), endings: make(chan ending, maxUnsettled),
	}
	w.call = func(ctx context.Context, j *Job, data []byte) (any, []byte, error) {
		var payload P
		if err := json.Unmarshal(data, &payload); err != nil {
			return nil, nil, Permanent(fmt.Errorf("cannot decode the payload: %w", err))
		}
		result, err := f(ctx, j, payload)
		if err != nil {
			return nil, nil, err
		}
		if data, err = json.Marshal(result); err != nil {
			return nil, nil, Permanent(fmt.Errorf("cannot encode the result: %w", err))
		}
		return result, data, Permanent(w.checkSize("result", data))
	}
	return w.run(ctx)
}

type worker struct {
	*store
	policy
	outlet   outlet
	claims   *claims
	endings  chan ending
	runners  sync.WaitGroup
	userFunc any
	call     func(ctx context.Context, j *Job, payload []byte) (result any, encoded []byte, err error)

	jobs     context.Context // never ends
	storing  context.Context // ends when shutdown has waited too long for the server
	claimFor time.Duration
	calling  atomic.Int64 // runners that are in userFunc
}

func (w *worker) run(ctx context.Context) (err error) {
	puller := &puller{store: w.store, claims: w.claims, claim: w.claim}
	if w.claimFor, err = puller.join(ctx); err != nil {
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	w.keepEvents(ctx)
	var giveUp context.CancelFunc
	w.storing, giveUp = context.WithCancel(context.Background())
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer giveUp()

	keeper.Go(func() { w.claims.keep(w.storing, w.claimFor) })
	abandoned := make(chan int)
	go func() { abandoned <- w.settle(w.storing) }()
	for range w.concurrency {
		w.runners.Go(w.serve)
	}
	err = puller.run(ctx)

	keeper.Go(func() { w.outwait(giveUp) })
	w.runners.Wait()
	close(w.endings)
	if n := <-abandoned; n > 0 {
		return errors.Join(err, fmt.Errorf("job: queue %s: the outcomes of %d jobs could not be stored, so they will run again", w.name, n))
	}
	if w.nc.IsConnected() {
		// The acknowledgements must leave before the program does.
		return errors.Join(err, w.explain("acknowledge the last jobs", w.nc.FlushTimeout(patience)))
	}
	return err
}

// outwait calls giveUp once shutdown has had nothing but the server to wait
// for, for as long as patience.
func (w *worker) outwait(giveUp func()) {
	for last := time.Now(); w.storing.Err() == nil; ctxtime.Sleep(w.storing, retryGap) {
		if w.calling.Load() > 0 {
			last = time.Now()
		} else if time.Since(last) > patience {
			giveUp()
		}
	}
}

// serve runs one job after another.
func (w *worker) serve() {
	for c := w.claims.begin(); c != nil; c = w.claims.begin() {
		w.handle(c)
	}
}

// handle decides what becomes of a delivered job.
func (w *worker) handle(c *claim) {
	defer w.claims.end()
	data := c.msg.Data
	c.msg.Data = nil // the claim outlives the need for it
	t, err := decodeTicket(data)
	if errors.Is(err, errForeign) {
		t = ticket{id: newID(), payload: data}
	}
	j := &Job{outlet: w.outlet, name: w.name, id: t.id, attempt: t.failures + 1, queued: true, began: time.Now()}
	switch {
	case errors.Is(err, errForeign):
		w.fail(c, t, j, failure{message: err.Error()}, true)
	case err != nil: // a newer worker may read it
		w.trouble.Raise("version", w.explain("take a job", err))
		w.claims.postpone(c, time.Minute)
	case !t.expires.IsZero() && j.began.After(t.expires):
		j.send(j.began, slog.LevelWarn, string(Expired), nil)
		w.endings <- ending{c, outcome{id: t.id, kind: Expired}}
	case t.due.After(j.began):
		w.claims.postpone(c, t.due.Sub(j.began))
	case c.deliveries > maxDeliveries:
		w.fail(c, t, j, failure{message: fmt.Sprintf("delivered %d times without an outcome: it may be what kills its workers", maxDeliveries)}, true)
	case c.deliveries > suspectDeliveries && c.deliveries%2 == 1:
		w.claims.postpone(c, rand.N(2*w.claimFor))
	default:
		w.attempt(c, t, j)
	}
}

func (w *worker) attempt(c *claim, t ticket, j *Job) {
	returned := false
	defer func() {
		if returned {
			return
		}
		w.calling.Add(-1)
		p := recover()
		w.fail(c, t, j, interrupted(p), false)
		if p == nil { // runtime.Goexit takes this runner with it
			w.runners.Go(w.serve)
		}
	}()
	w.calling.Add(1)
	result, encoded, err := w.call(j.start(w.jobs, nil), j, t.payload)
	w.calling.Add(-1)
	returned = true

	if err != nil {
		w.fail(c, t, j, failureOf(err, w.userFunc), errors.As(err, new(permanentError)))
		return
	}
	w.endings <- ending{c, outcome{id: t.id, kind: Finished, attempt: j.attempt, took: j.finish(result), result: encoded}}
}

// fail puts a job that failed back in the queue, or among the kept ones. The
// count of failures travels in the job, since the server's count of deliveries
// also grows when a worker dies or hands a job back.
func (w *worker) fail(c *claim, t ticket, j *Job, f failure, permanent bool) {
	t.failures++
	delay := w.backoff(t.failures)
	if permanent || t.failures >= w.attempts {
		t.failure = f
		took := j.fail(slog.LevelError, f)
		if w.put(c, w.subject("failed", t.id), t, delay) {
			w.endings <- ending{c, outcome{id: t.id, kind: Failed, attempt: t.failures, took: took, failure: f}}
		}
		return
	}
	t.due = time.Now().Add(delay)
	j.fail(slog.LevelWarn, f, slog.Duration(keyRetryIn, delay.Round(time.Millisecond)))
	if w.put(c, w.queueSubject, t, delay) {
		w.claims.ack(c)
	}
}

// put stores a failed job anew. If it cannot, the job stays in the queue as it
// was, to be tried after the delay.
func (w *worker) put(c *claim, subject string, t ticket, delay time.Duration) bool {
	_, err := w.js.Publish(w.storing, subject, t.encode(), jetstream.WithMsgID(fmt.Sprint(t.id, ".", t.failures)))
	if err != nil {
		w.trouble.Raise("failures", w.explain("store a failed job, which stays in the queue", err))
		w.claims.postpone(c, max(delay, w.claimFor))
		return false
	}
	w.trouble.Clear("failures", "job: failed jobs are stored again")
	return true
}
