package roster

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
)

const (
	sweepEvery = 250 * time.Millisecond
	// relinkTime is how long a local link may be down before its program is
	// silent. A program cuts off a slow listener, which then links again.
	relinkTime = 2 * time.Second
	// longestNap is the pause between sweeps beyond which we were suspended.
	longestNap = 2 * time.Second
)

// Watch keeps the roster up from a channel until ctx ends. It returns once it
// has subscribed and called the roll, which it does again after a reconnect.
// One roster can watch many channels.
func (r *Roster) Watch(ctx context.Context, c Channel) error {
	backlog := 1 << 15
	if c.Run != "" {
		backlog = 64
	}
	news, inbox := make(chan *nats.Msg, backlog), c.Conn.NewInbox()
	ctx, stop := context.WithCancel(ctx)
	for _, subject := range append(event.Filter{Types: event.Only(event.Meta)}.Subjects(c.Prefix), inbox) {
		sub, err := c.Conn.ChanSubscribe(subject, news)
		if err != nil {
			stop()
			return err
		}
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}
	// If this is lost, heartbeats tell the same later.
	callRoll := func() { _ = c.Conn.PublishRequest(control.RollCallSubject(c.Prefix), inbox, nil) }
	callRoll()
	go func() {
		defer stop()
		r.listen(ctx, c, news, callRoll)
	}()
	return nil
}

func (r *Roster) listen(ctx context.Context, c Channel, news <-chan *nats.Msg, callRoll func()) {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	lastSweep, reconnects := time.Now(), c.Conn.Stats().Reconnects
	for {
		select {
		case <-ctx.Done():
			return
		case msg := <-news:
			r.read(msg)
		case <-c.Done:
			for len(news) > 0 {
				r.read(<-news)
			}
			r.expect(c.Run, time.Now().Add(relinkTime))
			select {
			case <-ctx.Done():
			case <-time.After(relinkTime):
				r.sweep(time.Now())
			}
			return
		case <-ticker.C:
			if !c.Conn.IsConnected() {
				continue
			}
			now, count := time.Now(), c.Conn.Stats().Reconnects
			if count != reconnects || now.Sub(lastSweep) > longestNap {
				r.excuse(now)
				callRoll()
			}
			r.sweep(now)
			lastSweep, reconnects = now, count
		}
	}
}

func (r *Roster) read(msg *nats.Msg) {
	for p := range presences(msg) {
		r.hear(p, time.Now())
	}
}

// presences yields the meta events in a message.
func presences(msg *nats.Msg) iter.Seq[control.Presence] {
	return func(yield func(control.Presence) bool) {
		for line := range strings.Lines(string(msg.Data)) {
			e, err := event.Decode(line)
			if p, ok := control.PresenceOf(&e); err == nil && ok && !yield(p) {
				return
			}
		}
	}
}
