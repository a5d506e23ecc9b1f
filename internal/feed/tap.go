package feed

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
)

// A tap is core subscriptions that share a channel. That keeps the order of
// arrival across them, and what has arrived outlives the connection.
type tap struct {
	nc       *nats.Conn
	subs     []*nats.Subscription
	messages chan *nats.Msg
	barriers chan chan struct{}
	ended    chan struct{}
	dropped  int
}

func openTap(nc *nats.Conn, subjects []string, group string, capacity int) (*tap, error) {
	t := &tap{
		nc: nc, messages: make(chan *nats.Msg, capacity),
		barriers: make(chan chan struct{}), ended: make(chan struct{}),
	}
	for _, subject := range subjects {
		sub, err := nc.ChanQueueSubscribe(subject, group, t.messages)
		if err != nil {
			t.unsubscribe()
			return nil, err
		}
		t.subs = append(t.subs, sub)
	}
	return t, nil
}

func (t *tap) unsubscribe() {
	for _, sub := range t.subs {
		_ = sub.Unsubscribe() // fails only on a closed connection
	}
}

// pump moves messages to the queue until stop is closed, and then those that
// have arrived. It shows each to note, if that is set.
func (t *tap) pump(q *Queue, stop <-chan struct{}, note func(*Item)) {
	push := func(m *nats.Msg) {
		it := ItemOf(m)
		if it.droppable = true; note != nil {
			note(&it)
		}
		q.Push(it)
	}
	drain := func() {
		n := len(t.messages)
		for range n {
			push(<-t.messages)
		}
		if n > cap(t.messages)/2 && t.overflowed() {
			q.Push(Item{Kind: Overflow})
		}
	}
	for {
		select {
		case m := <-t.messages:
			push(m)
			drain()
		case passed := <-t.barriers:
			drain()
			close(passed)
		case <-stop:
			drain()
			return
		}
	}
}

// overflowed reports whether the client has dropped more messages.
func (t *tap) overflowed() bool {
	before := t.dropped
	t.dropped = 0
	for _, sub := range t.subs {
		n, _ := sub.Dropped()
		t.dropped += n
	}
	return t.dropped > before
}

// received returns once what has arrived is queued, or the tap has ended.
func (t *tap) received(ctx context.Context) error {
	passed := make(chan struct{})
	select {
	case t.barriers <- passed:
		<-passed
	case <-t.ended:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// roundTrip returns once the server has dealt with all that was sent before,
// and all that it had for this connection has arrived.
func roundTrip(ctx context.Context, nc *nats.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // the client insists on a deadline
	defer cancel()
	return nc.FlushWithContext(ctx)
}
