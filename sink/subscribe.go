package sink

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/local"
	"github.com/shout/shout/internal/search"
)

var errNilSink = errors.New("cannot subscribe a nil sink")

// Subscribe writes the events on nc that pass f to s, until the subscription or
// the connection is closed. A filter with no types takes [event.Common].
//
// Each program's events come in the order logged, and once. nc need not be
// connected yet; if it is, the server knows of the subscription when Subscribe
// returns. After a lost connection the subscription goes on from the stream,
// or reports a gap if there is none.
func Subscribe(nc *nats.Conn, s Sink, f event.Filter, options ...Option) (*Subscription, error) {
	c, err := newConfig(s, f, options)
	switch {
	case err != nil:
		return nil, err
	case s == nil:
		return nil, errNilSink
	case nc == nil || nc.IsClosed():
		return nil, nats.ErrConnectionClosed
	}
	var (
		bus    = c.bus(nc)
		queue  = feed.NewQueue()
		source feed.Source
	)
	switch {
	case c.durable != "":
		source, err = feed.Consume(queue, bus, feed.DurableConfig{
			Name: c.durable, Since: c.bounds.Since, Interval: c.interval, Shared: c.group != "",
		})
	case c.wantsHistory():
		source, err = feed.Replay(queue, bus, c.historyStart, c.follows())
	default:
		source, err = feed.Listen(queue, bus, c.group)
	}
	if err != nil {
		return nil, err
	}
	return start(c, s, queue, source), nil
}

// SubscribeLocal is [Subscribe] for all programs of this user that have no URL,
// as they come and go. History is what the running programs remember.
func SubscribeLocal(s Sink, f event.Filter, options ...Option) (*Subscription, error) {
	c, err := newConfig(s, f, options)
	switch {
	case err != nil:
		return nil, err
	case s == nil:
		return nil, errNilSink
	case c.durable != "" || c.hasAfter:
		return nil, fmt.Errorf("local programs: %w", ErrNoStream)
	}
	queue := feed.NewQueue()
	source, err := feed.FollowLocal(queue, feed.LocalConfig{
		Dir: c.dir, Prefix: c.prefix, Filter: c.filter, Group: c.group, History: c.wantsHistory(),
		OnLink: func(link local.Link) {
			if c.onLink == nil {
				return
			}
			if err := call(c.onLink, Link{link.Run, link.PID, link.Conn, link.Done, link.Initial}); err != nil {
				queue.Push(feed.Item{Kind: feed.Trouble, Err: fmt.Errorf("the link handler failed: %w", err)})
			}
		},
	})
	if err != nil {
		return nil, err
	}
	return start(c, s, queue, source), nil
}

func (c *config) bus(nc *nats.Conn) feed.Bus {
	return feed.Bus{Conn: nc, Prefix: c.prefix, Filter: c.filter}
}

// historyStart returns a sequence from which the stream holds the history that
// is wanted. It may hold more, and what is wrong there is reported when it is read.
func (c *config) historyStart(ctx context.Context, stream *feed.Stream) (uint64, error) {
	cursor, err := c.bounds.Start(ctx, stream)
	if err != nil || c.last == 0 {
		return cursor.First, err
	}
	s := search.New(stream, cursor, search.Config{
		Filter:      c.filter,
		Select:      func(events []event.Event) []event.Event { return c.keepMatches(events, func(error) {}) },
		OnMalformed: func(string, string, error) {},
	})
	for wanted := c.last; !s.Cursor.Done() && !s.Cursor.Late; {
		events, err := s.Next(ctx, wanted)
		if wanted -= len(events); err != nil || wanted == 0 {
			return s.Lowest, err
		}
	}
	return min(s.Lowest, cursor.Turn+1), nil
}
