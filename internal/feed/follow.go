package feed

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ctxtime"
)

// A Bus is the connection, and the part of it that a reader wants.
type Bus struct {
	Conn   *nats.Conn
	Prefix string
	Filter event.Filter
}

// Stream returns the stream that stores the reader's subjects, or [ErrNoStream].
func (b Bus) Stream(ctx context.Context) (*Stream, error) {
	return FindStream(ctx, b.Conn, b.Prefix, b.Filter)
}

// A bookmark is how far a reader has got in a stream. It outlasts consumers.
type bookmark struct {
	Bus
	queue    *Queue
	taken    atomic.Uint64 // every message up to this sequence is queued
	consumer atomic.Pointer[consumer]
	created  time.Time // of the stream
	upToDate time.Time // when the reader last had nothing left to read
	failures int       // in a row
}

// open finds the stream again, and notices if it has lost the reader's place.
func (b *bookmark) open(ctx context.Context) (*Stream, error) {
	s, err := b.Stream(ctx)
	if err != nil {
		return nil, err
	}
	if created := s.Info.Created; !created.Equal(b.created) && !s.Info.State.FirstTime.Before(created) {
		b.taken.Store(0) // it was deleted and made again
	}
	b.created = s.Info.Created
	b.taken.Store(min(b.taken.Load(), s.Info.State.LastSeq))
	return s, nil
}

// checkExpiry reports it if retention has overtaken a reader that got to a sequence.
func (b *bookmark) checkExpiry(s *Stream, reached uint64) {
	state := &s.Info.State
	if reached+1 >= state.FirstSeq {
		return
	}
	b.taken.Store(state.FirstSeq - 1)
	if b.upToDate.IsZero() || state.Msgs == 0 || state.FirstTime.After(s.serverTime(b.upToDate)) {
		b.queue.Push(Item{Kind: Expired})
	}
}

// pulled notes that a request has ended well.
func (b *bookmark) pulled(c *consumer) {
	if b.failures = 0; c.pending.Load() == 0 {
		b.upToDate = time.Now()
	}
}

// retry waits after a failure, and reports whether to try again. A failure is
// reported only if it lasts, since an election or a reconnect is routine.
func (b *bookmark) retry(ctx context.Context, err error) bool {
	if ctx.Err() != nil || b.Conn.IsClosed() {
		return false
	}
	if b.failures++; b.failures == 3 {
		b.queue.report(err)
	}
	return ctxtime.Sleep(ctx, min(50*time.Millisecond<<min(b.failures-1, 5), time.Second)) && awaitConnection(ctx, b.Conn)
}

// awaitConnection reports false if ctx ends or the connection closes first.
func awaitConnection(ctx context.Context, nc *nats.Conn) bool {
	changes := nc.StatusChanged(nats.CONNECTED, nats.CLOSED)
	defer nc.RemoveStatusListener(changes)
	for !nc.IsConnected() {
		if nc.IsClosed() {
			return false
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}

// whileConnected returns a context that also ends when the connection breaks.
func whileConnected(ctx context.Context, nc *nats.Conn) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	changes := nc.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	if !nc.IsConnected() {
		cancel()
	}
	go func() {
		defer nc.RemoveStatusListener(changes)
		select {
		case <-changes:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// pace waits until the queue has room, and calls idle now and then meanwhile.
func (b *bookmark) pace(ctx context.Context, idle func()) error {
	for !b.queue.awaitRoom(ctx, pullExpiry) && ctx.Err() == nil {
		idle()
	}
	return ctx.Err()
}

// sync returns once all that the stream holds now is queued, or stopped is closed.
func (b *bookmark) sync(ctx context.Context, stopped <-chan struct{}) error {
	var last *uint64
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if c := b.consumer.Load(); c != nil {
			if more, _ := c.hasMore(ctx); !more {
				return nil
			}
			if last == nil {
				if s, err := b.Stream(ctx); err == nil {
					last = &s.Info.State.LastSeq
				}
			}
			reached := b.taken.Load()
			// Without acknowledgements the floor is what the server has sent, which may not be here yet.
			if info := c.api.CachedInfo(); info.Config.Durable != "" {
				reached = max(reached, info.AckFloor.Stream)
			}
			if last != nil && reached >= *last {
				return nil
			}
		}
		select {
		case <-time.After(pause):
		case <-stopped:
			return ErrStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Pending implements [Source].
func (b *bookmark) Pending() uint64 {
	if c := b.consumer.Load(); c != nil {
		return c.pending.Load()
	}
	return 0
}

// follow queues the stream's messages after the bookmark, through any outage,
// up to the sequence last. It fails if the stream is gone or reading must end.
func (b *bookmark) follow(ctx context.Context, last uint64, isRepeat func(*Item) bool) error {
	take := func(m *Stored) {
		if it := ItemOf(m.Msg); isRepeat == nil || !isRepeat(&it) {
			b.queue.Push(it)
		}
		b.taken.Store(m.Seq)
	}
	for {
		err := b.followOnce(ctx, last, take)
		if last != forever && errors.Is(err, nats.ErrPermissionViolation) {
			return err
		}
		// While a cluster starts, it can deny a stream that it has.
		if err == nil || errors.Is(err, ErrNoStream) && b.failures >= 5 || !b.retry(ctx, err) {
			return err
		}
	}
}

// forever is the last sequence of a reader that does not stop.
const forever = ^uint64(0)

func (b *bookmark) followOnce(ctx context.Context, last uint64, take func(*Stored)) error {
	ctx, cancel := whileConnected(ctx, b.Conn)
	defer cancel()
	s, err := b.open(ctx)
	if err != nil {
		return err
	}
	if taken := b.taken.Load(); taken > 0 {
		b.checkExpiry(s, taken)
	}
	pace := func() error { return b.pace(ctx, func() {}) }
	if last != forever {
		if err = s.Read(ctx, b.taken.Load()+1, last, pace, take); err == nil {
			b.taken.Store(max(b.taken.Load(), last))
		}
		return err
	}
	c, err := s.from(ctx, b.taken.Load()+1)
	if err != nil {
		return err
	}
	defer c.close()
	b.consumer.Store(c)
	defer b.consumer.Store(nil)
	for {
		if err := pace(); err != nil {
			return err
		}
		_, err := c.pull(ctx, pullMessages, func(m *Stored) error {
			if !m.follows {
				return errSkipped
			}
			take(m)
			return nil
		})
		if err != nil {
			return err
		}
		b.pulled(c)
	}
}
