package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/internal/order"
)

// closeTimeout is how long Close gives the sink.
const closeTimeout = 5 * time.Second

// Stats counts what a subscription has done.
type Stats struct {
	Written   uint64 // events that the sink has stored
	Failed    uint64 // events given up on, because the sink failed or rejected them
	Dropped   uint64 // events dropped because the sink was too slow
	Repeats   uint64 // events that came again, and were left out
	Malformed uint64 // lines that were no event
	Gaps      uint64
	Errors    uint64 // failed calls of Write
	// Failure is the error of the latest Write, or nil if that succeeded.
	Failure error
	// Lag is the number of messages, each a batch of events, that wait to be
	// written: here and, as far as is known, in the stream.
	Lag uint64
}

// A Subscription feeds one sink from the bus. Its methods are safe for concurrent use.
type Subscription struct {
	queue  *feed.Queue
	source feed.Source

	flushes    chan struct{}
	closing    chan struct{}
	beginClose func()
	abort      context.CancelFunc // cancels the context of Write
	done       chan struct{}
	err        error // set before done is closed

	mu    sync.Mutex
	stats Stats // with the Lag of what has left the queue
	// The items up to these positions of the queue are dealt with: written or
	// given up on, or for passed also collected until the interval is over.
	written, passed uint64
	flushTo         uint64
	moved           chan struct{} // if set, closed when those positions move
}

func start(c *config, s Sink, queue *feed.Queue, source feed.Source) *Subscription {
	sub := &Subscription{
		queue: queue, source: source,
		flushes: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	sub.beginClose = sync.OnceFunc(func() {
		go func() {
			source.Linger()
			close(sub.closing)
		}()
	})
	var ctx context.Context
	ctx, sub.abort = context.WithCancel(context.Background())
	w := newWorker(ctx, sub, c, s)
	go func() {
		defer close(sub.done)
		defer sub.abort()
		if until := c.bounds.Until; !until.IsZero() && w.follows {
			defer time.AfterFunc(time.Until(until)+order.Patience, func() {
				_ = sub.Flush(ctx) // the reader may be far behind; a failure shows in Err
				sub.beginClose()
			}).Stop()
		}
		sub.err = w.run()
	}()
	return sub
}

// Flush returns once all that the server had for the subscription at the call
// is written or given up on, whatever the interval.
func (s *Subscription) Flush(ctx context.Context) error {
	if err := s.source.Sync(ctx); err != nil && !errors.Is(err, feed.ErrStopped) {
		select {
		case <-s.done:
			return s.err
		default:
			return err
		}
	}
	mark := s.queue.Pushed()
	s.mu.Lock()
	s.flushTo = max(s.flushTo, mark)
	s.mu.Unlock()
	select {
	case s.flushes <- struct{}{}:
	default:
	}
	return cmp.Or(s.await(ctx, &s.written, mark), s.Err())
}

// Wait returns once at most backlog bytes, of what the connection had received
// at the call, are still to be written, or the subscription has ended. Events
// that only wait for the interval do not count. It makes no round trip, so a
// publisher can use it to keep pace with the sink.
func (s *Subscription) Wait(ctx context.Context, backlog int) error {
	if err := s.source.Received(ctx); err != nil {
		return err
	}
	mark := s.queue.Pushed()
	return s.await(ctx, &s.passed, mark-min(mark, uint64(max(backlog, 0))))
}

// await returns once a position has reached mark, or the subscription has ended.
func (s *Subscription) await(ctx context.Context, position *uint64, mark uint64) error {
	for {
		s.mu.Lock()
		reached := *position >= mark
		if !reached && s.moved == nil {
			s.moved = make(chan struct{})
		}
		moved := s.moved
		s.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-moved:
		case <-s.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stats returns the counts so far.
func (s *Subscription) Stats() Stats {
	s.mu.Lock()
	stats := s.stats
	s.mu.Unlock()
	stats.Lag += uint64(s.queue.Len()) + s.source.Pending()
	return stats
}

// Done is closed when the subscription has ended, and calls the sink no more:
// after Close, at the end of a history that it does not follow, or on failure.
func (s *Subscription) Done() <-chan struct{} { return s.done }

// Err returns the failure that ended the subscription, or nil.
func (s *Subscription) Err() error {
	select {
	case <-s.done:
		return s.err
	default:
		return nil
	}
}

// Close is Shutdown with five seconds to spare.
func (s *Subscription) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return s.Shutdown(ctx)
}

// Shutdown writes what has arrived, and ends the subscription. If ctx ends
// first, it cancels the context of the sink's Write and returns an error. It
// may be called again, and from a sink or handler, where it does not wait.
func (s *Subscription) Shutdown(ctx context.Context) error {
	s.beginClose()
	if guard.InBackground() {
		time.AfterFunc(closeTimeout, s.abort)
		return nil
	}
	select {
	case <-s.done:
		return nil
	case <-ctx.Done():
	}
	lag := s.Stats().Lag
	s.abort()
	return fmt.Errorf("closed a subscription with %d messages not written: %w", lag, ctx.Err())
}
