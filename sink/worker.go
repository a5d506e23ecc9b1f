package sink

import (
	"context"
	"math"
	"time"

	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/order"
)

const (
	// batchEvents is the size at which a batch is written though more is queued.
	batchEvents = 512
	// maxCollected is the size at which a batch is written whatever the interval.
	maxCollected = 16 << 20
	// closeGrace is how long a closing subscription waits for the rest of a send.
	closeGrace = 250 * time.Millisecond
	// inFlight is the age up to which a send that is cut off by the end of
	// history is taken to be still on its way.
	inFlight = 5 * time.Second

	never = time.Duration(math.MaxInt64)
)

// A worker is the goroutine that takes a subscription's items from the queue,
// through the sequencer and the match function, to the sink.
type worker struct {
	*Subscription
	config  *config
	ctx     context.Context // of Write
	sink    Sink
	durable *feed.Durable // the source, if it is one
	follows bool

	sequencer *order.Sequencer // whose Events are the batch
	merger    *order.Merger    // set while history is read
	matched   int              // how many of the batch have passed the match function
	collected int              // their size, if there is an interval
	due       time.Time        // when the interval is over

	popped    uint64 // position of the latest item
	unwritten uint64 // items popped since the last write
	stopAt    uint64 // position up to which to go on, once closing
	stopping  time.Time
	gaveUp    bool // a durable write was abandoned, so no later one may follow
}

func newWorker(ctx context.Context, sub *Subscription, c *config, s Sink) *worker {
	w := &worker{Subscription: sub, config: c, ctx: ctx, sink: s, follows: c.follows(), stopAt: math.MaxUint64}
	w.durable, _ = sub.source.(*feed.Durable)
	w.sequencer = order.New(order.Config{
		Filter: c.filter, Unordered: c.group != "",
		OnGap: func(g order.Gap) {
			from := &g.Sample
			gap := Gap{Cause: Missing, Service: from.Service, Host: from.Host, PID: from.PID, Run: from.Run, From: g.From, To: g.To}
			if g.Late {
				gap.Cause = Late
			}
			w.reportGap(gap)
		},
		OnMalformed: func(subject, line string, err error) {
			w.writeBeforeReport()
			w.count(func(s *Stats) { s.Malformed++ })
			c.reportMalformed(subject, line, err)
		},
	})
	if c.wantsHistory() {
		_, isLocal := sub.source.(*feed.Local)
		w.merger = &order.Merger{Last: c.last, Whole: isLocal}
	}
	return w
}

// run works until the subscription ends, and returns the failure that ended it.
func (w *worker) run() error {
	defer w.leave()
	timer := time.NewTimer(never)
	defer timer.Stop()
	var it feed.Item
	for w.ctx.Err() == nil && !w.gaveUp {
		idle := false
		for n := 0; n < batchEvents && len(w.sequencer.Events)-w.matched < batchEvents; n++ {
			if idle = !w.queue.Pop(&it); idle {
				break
			}
			if w.popped = it.Position; w.take(&it) {
				return it.Err
			}
			if w.popped >= w.stopAt {
				break
			}
		}
		sleep := never
		if next, holding := w.sequencer.Expire(it.Arrived); holding {
			sleep = next - it.Arrived
		}
		sleep = min(sleep, w.deliver())
		stop, grace := w.shouldStop()
		if stop {
			break
		}
		if idle {
			timer.Reset(min(sleep, grace))
			w.sleep(timer)
		}
	}
	return nil
}

// take deals with one item, and reports whether it is the last.
func (w *worker) take(it *feed.Item) (isLast bool) {
	switch it.Kind {
	case feed.Message:
		w.unwritten++
		w.sequencer.Add(&it.Message)
	case feed.Trouble:
		w.config.reportError(it.Err)
	case feed.Overflow:
		w.count(func(s *Stats) { s.Dropped += uint64(it.Events) })
		w.rejoin(Gap{Cause: Overflow, Events: it.Events})
	case feed.Disconnected:
		w.reportGap(Gap{Cause: Disconnected}) // no rejoin: programs may send again what reached nobody
	case feed.Expired:
		w.rejoin(Gap{Cause: Expired})
	case feed.TakenOver:
		w.sequencer.Rejoin()
	case feed.HistoryEnd:
		w.endHistory()
		return !w.follows
	case feed.End:
		if it.Err != nil && w.config.last == 0 && w.merger != nil {
			w.endHistory() // as far as it got
		}
		return true
	}
	return false
}

func (w *worker) rejoin(gap Gap) {
	w.sequencer.Rejoin()
	w.reportGap(gap)
}

func (w *worker) reportGap(gap Gap) {
	w.writeBeforeReport()
	w.count(func(s *Stats) { s.Gaps++ })
	report(w.config, w.config.onGap, gap)
}

func (w *worker) endHistory() {
	if w.sequencer.Conclude(time.Now().Add(-inFlight)); !w.follows {
		w.sequencer.Rejoin()
	}
	w.writeBatch()
	w.writeHistory(w.merger.Drain())
	w.merger = nil
}

func (w *worker) sleep(timer *time.Timer) {
	closing := w.closing
	if w.stopAt != math.MaxUint64 {
		closing = nil
	}
	select {
	case <-w.queue.Ready:
	case <-w.flushes:
	case <-timer.C:
	case <-closing:
	case <-w.ctx.Done():
	}
}

// shouldStop reports whether a closing subscription has come to a good place
// to stop: past what had arrived, and not in the middle of a send. If not, it
// says how long to wait for one.
func (w *worker) shouldStop() (stop bool, grace time.Duration) {
	select {
	case <-w.closing:
		w.stopAt = min(w.stopAt, w.queue.Pushed())
	default:
		return false, never
	}
	if w.merger == nil && w.popped < w.stopAt {
		return false, never
	}
	if w.stopping.IsZero() {
		w.stopping = time.Now()
	}
	if _, holding := w.sequencer.OldestHeld(); holding && w.merger == nil {
		grace = closeGrace
	}
	if w.durable != nil && (grace > 0 || w.durable.Owes()) {
		w.writeBatch()
		w.advance()
		grace = order.Patience // each event that is not acknowledged now comes twice
	}
	grace -= time.Since(w.stopping)
	return grace <= 0, grace
}

// leave writes what is held, but for a history that was cut short, and lets go of the source.
func (w *worker) leave() {
	if w.merger == nil && w.ctx.Err() == nil && !w.gaveUp {
		w.sequencer.Conclude(time.Now().Add(-inFlight))
		w.sequencer.Rejoin()
		w.writeBatch()
		w.advance()
	}
	w.source.Stop()
	if w.durable != nil {
		w.durable.Leave()
	}
}
