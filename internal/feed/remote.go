package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/conn"
)

const (
	tapCapacity = 64 << 10
	// A reconnect often means that a node has died. Until the others have elected
	// leaders they leave requests unanswered, so those are soon made again.
	electionPatience = 30 * time.Second // a round of voting takes up to 9 s, and may be split
	resumeAttempt    = 2 * time.Second
)

// A History picks the stream sequence at which a reader starts.
type History func(context.Context, *Stream) (uint64, error)

// A Remote is the Source for a connection. It listens to the live subjects,
// until history or a reconnect makes it read the stream. It then stays on the
// stream, where the past runs into the present with no seam.
type Remote struct {
	bookmark
	group   string
	tap     atomic.Pointer[tap] // nil while it reads the stream
	isLive  atomic.Bool         // it is past its history
	stop    context.CancelFunc
	stopped chan struct{}
}

// Listen returns a Source of what is published from now on. Members of one
// group share the messages, and do not make up for a lost connection.
func Listen(q *Queue, bus Bus, group string) (*Remote, error) {
	r := &Remote{bookmark: bookmark{Bus: bus, queue: q}, group: group}
	r.isLive.Store(true)
	started, earlier := time.Now(), bus.Conn.LastError()
	if err := r.subscribe(); err != nil {
		return nil, err
	}
	if bus.Conn.IsConnected() {
		_ = bus.Conn.FlushTimeout(apiPatience) // a failure shows as a lost connection
	}
	if err := bus.Conn.LastError(); !errors.Is(err, earlier) && bus.deniesSubscription(err) {
		r.unsubscribe()
		return nil, conn.Denied(err)
	}
	r.start(func(ctx context.Context) error { return r.listen(ctx, started) })
	return r, nil
}

// deniesSubscription reports whether err refuses one of the reader's subjects.
// The client tells of that only through the connection's last error and callback.
func (b Bus) deniesSubscription(err error) bool {
	return errors.Is(err, nats.ErrPermissionViolation) && slices.ContainsFunc(b.Filter.Subjects(b.Prefix), func(subject string) bool {
		return strings.Contains(err.Error(), "Subscription to "+strconv.Quote(subject))
	})
}

// Replay returns a Source of history, then HistoryEnd, then what comes later
// if follow is set. If the server can be asked now and has no stream, it fails.
func Replay(q *Queue, bus Bus, history History, follow bool) (*Remote, error) {
	r := &Remote{bookmark: bookmark{Bus: bus, queue: q}}
	var (
		s   *Stream
		err = nats.ErrDisconnected
	)
	if bus.Conn.IsConnected() {
		if s, err = r.open(context.Background()); errors.Is(err, ErrNoStream) {
			return nil, err
		}
	}
	r.start(func(ctx context.Context) error {
		for first := uint64(0); ; s, err = r.open(ctx) {
			if err == nil {
				first, err = history(ctx, s)
			}
			if err == nil {
				r.taken.Store(max(first, s.Info.State.FirstSeq, 1) - 1)
				break
			}
			if errors.Is(err, ErrNoStream) || errors.Is(err, nats.ErrPermissionViolation) || !follow && r.failures >= 2 || !r.retry(ctx, err) {
				return err
			}
		}
		if err := r.follow(ctx, s.Info.State.LastSeq, nil); err != nil {
			return err
		}
		if q.Push(Item{Kind: HistoryEnd}); !follow {
			return nil
		}
		r.isLive.Store(true)
		if err := r.followOrSubscribe(ctx, nil); err != nil {
			return err
		}
		return r.listen(ctx, time.Now())
	})
	return r, nil
}

func (r *Remote) start(run func(context.Context) error) {
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	r.stopped = make(chan struct{})
	go func() {
		defer close(r.stopped)
		err := run(ctx)
		r.unsubscribe()
		r.queue.Push(endOf(ctx, r.Conn, err))
	}()
}

// endOf returns the last item of a source that has ended with err.
func endOf(ctx context.Context, nc *nats.Conn, err error) Item {
	switch {
	case ctx.Err() != nil:
		err = nil
	case err != nil && nc.IsClosed():
		err = nats.ErrConnectionClosed
	}
	return Item{Kind: End, Err: err}
}

func (r *Remote) subscribe() error {
	t, err := openTap(r.Conn, r.Filter.Subjects(r.Prefix), r.group, tapCapacity)
	r.tap.Store(t)
	return err
}

func (r *Remote) unsubscribe() {
	if t := r.tap.Swap(nil); t != nil {
		t.unsubscribe()
		close(t.ended)
	}
}

// listen pumps the tap, and makes up for each lost connection.
func (r *Remote) listen(ctx context.Context, started time.Time) error {
	for awaitConnection(ctx, r.Conn) {
		heard := newHeard(started)
		r.pump(ctx, heard)
		if !awaitConnection(ctx, r.Conn) {
			break
		}
		if r.group == "" {
			if err := r.resume(ctx, heard); err != nil {
				return err
			}
		}
		started = time.Now()
	}
	r.pump(ctx, newHeard(started)) // what came before the end
	return nats.ErrConnectionClosed
}

// pump returns when the connection breaks.
func (r *Remote) pump(ctx context.Context, heard *heard) {
	ctx, cancel := whileConnected(ctx, r.Conn)
	defer cancel()
	var checks sync.WaitGroup
	defer checks.Wait()
	t := r.tap.Load()
	checks.Go(func() { heard.keepUp(ctx, t) })
	t.pump(r.queue, ctx.Done(), heard.note)
}

// resume goes on from the stream if there is one, and else reports the break.
func (r *Remote) resume(ctx context.Context, heard *heard) error {
	var first uint64
	for deadline := time.Now().Add(electionPatience); ; {
		r.failures = 0 // an election is not worth a report
		attempt, cancel := context.WithTimeout(ctx, resumeAttempt)
		s, err := r.open(attempt)
		cancel()
		if err == nil {
			first, err = s.SeqAt(ctx, s.serverTime(heard.allUntil()))
		}
		if err == nil {
			break
		}
		late := time.Now().After(deadline)
		if late {
			r.queue.report(err)
		}
		if late || errors.Is(err, ErrNoStream) || errors.Is(err, nats.ErrPermissionViolation) || !r.retry(ctx, err) {
			r.queue.Push(Item{Kind: Disconnected})
			return nil
		}
	}
	r.taken.Store(first - 1)
	r.unsubscribe()
	return r.followOrSubscribe(ctx, heard.isRepeat)
}

// followOrSubscribe follows the stream. If that goes, it opens a tap and returns nil.
func (r *Remote) followOrSubscribe(ctx context.Context, isRepeat func(*Item) bool) error {
	err := r.follow(ctx, forever, isRepeat)
	if !errors.Is(err, ErrNoStream) {
		return err
	}
	r.queue.report(fmt.Errorf("going on with live events only: %w", err))
	r.queue.Push(Item{Kind: Disconnected})
	return r.subscribe()
}

// Received implements [Source].
func (r *Remote) Received(ctx context.Context) error {
	if t := r.tap.Load(); t != nil {
		return t.received(ctx)
	}
	return nil
}

// Sync implements [Source].
func (r *Remote) Sync(ctx context.Context) error {
	if t := r.tap.Load(); t != nil {
		if err := roundTrip(ctx, r.Conn); err != nil {
			return err
		}
		if err := t.received(ctx); err != nil || r.tap.Load() == t {
			return err
		}
	}
	return r.sync(ctx, r.stopped)
}

// Linger implements [Source].
func (r *Remote) Linger() {
	if r.isLive.Load() && r.Conn.IsConnected() {
		linger(r)
	}
}

// Stop implements [Source].
func (r *Remote) Stop() {
	r.stop()
	<-r.stopped
}
