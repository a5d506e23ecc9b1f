// Package collect copies the events of this user's local programs into the
// stream, and passes roll calls and leases the other way.
package collect

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/local"
)

// Config is all that a Collector needs.
type Config struct {
	Conn       *nats.Conn // to the server with the stream
	Root       dirs.Root
	Prefix     string
	MarksFile  string
	MaxMessage int // the stream's limit, or 0
	// Leases passes leases on. A local program takes any that reaches it, so set
	// this only where all who can send one may also read its debug events.
	Leases bool
	Gone   func() // called when a program's link has ended; must not block
	Log    *slog.Logger
}

func (c Config) storing() ingest.PublisherOptions {
	return ingest.PublisherOptions{Prefix: c.Prefix, NeedStream: true}
}

// Stats are a Collector's counts.
type Stats struct {
	Programs        int
	Stored, Dropped uint64 // events
}

// A Collector follows every local program.
type Collector struct {
	config   Config
	repacker *ingest.Publisher // for lines that cannot go in the message they came in
	marks    *marks
	follower *local.Follower
	ctx      context.Context // ends when Close gives up
	giveUp   context.CancelFunc
	links    sync.WaitGroup

	programs, queued atomic.Int64 // queued is in bytes
	stored, dropped  atomic.Uint64
}

// Start returns once the programs that run now are linked.
func Start(config Config) (*Collector, error) {
	c := &Collector{config: config, marks: openMarks(config.MarksFile, config.Log)}
	c.ctx, c.giveUp = context.WithCancel(context.Background())
	c.repacker = ingest.NewPublisher(config.Conn, config.storing())
	c.repacker.SetSecrets(nil) // each program has masked what it wants to
	var err error
	if c.follower, err = local.Follow(config.Root, c.attach); err != nil {
		c.giveUp()
		c.marks.close()
		return nil, errors.Join(err, c.repacker.Close(c.ctx))
	}
	return c, nil
}

// Stats returns the counts so far.
func (c *Collector) Stats() Stats {
	return Stats{int(c.programs.Load()), c.stored.Load(), c.dropped.Load()}
}

// Close leaves the programs, and stores what came from them until ctx ends.
func (c *Collector) Close(ctx context.Context) error {
	defer c.giveUp()
	defer context.AfterFunc(ctx, c.giveUp)()
	c.follower.Close()
	c.links.Wait()
	c.marks.close()
	return c.repacker.Close(ctx)
}

func (c *Collector) attach(link local.Link) {
	p := &program{Collector: c, link: link, inbox: nats.NewInbox(), received: make(chan *nats.Msg, 1<<14)}
	for _, subject := range []string{c.config.Prefix + ".>", p.inbox} {
		if _, err := link.Conn.ChanSubscribe(subject, p.received); err != nil {
			return // it is gone already
		}
	}
	stopRelay := c.relay(link.Conn)
	// If these fail the link has ended, and what it brought is stored all the same.
	_ = link.Conn.PublishRequest(control.HistorySubject(c.config.Prefix), p.inbox, nil)
	c.programs.Add(1)
	c.links.Go(func() {
		p.run()
		stopRelay()
		c.programs.Add(-1)
		c.config.Gone()
	})
	_ = link.Conn.Flush()
}

// relay passes requests on to a program, and its answers back. The subject of
// an answer ends in the one that it is for.
func (c *Collector) relay(program *nats.Conn) (stop func()) {
	bus, answers := c.config.Conn, nats.NewInbox()+"."
	_, _ = program.Subscribe(answers+">", func(answer *nats.Msg) {
		if len(answer.Data) > 0 { // not the server's "no responders"
			_ = bus.Publish(strings.TrimPrefix(answer.Subject, answers), answer.Data)
		}
	})
	subjects := []string{control.RollCallSubject(c.config.Prefix)}
	if c.config.Leases {
		subjects = append(subjects, control.LeaseSubject(c.config.Prefix))
	}
	var subscriptions []*nats.Subscription
	for _, subject := range subjects {
		sub, err := bus.Subscribe(subject, func(request *nats.Msg) {
			if request.Reply != "" {
				request.Reply = answers + request.Reply
			}
			_ = program.PublishRequest(subject, request.Reply, request.Data)
		})
		if err == nil {
			subscriptions = append(subscriptions, sub)
		}
	}
	return func() {
		for _, sub := range subscriptions {
			_ = sub.Unsubscribe()
		}
	}
}
