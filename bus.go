package shout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/audience"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/levels"
	"github.com/shout/shout/internal/presence"
	"github.com/shout/shout/internal/ship"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/sink"
)

// localHistory is how much of its spool a program with no URL keeps for "shout-tail -since".
const localHistory = 2 << 20

// A bus is a handler's way to NATS: embedded, by URL, or on the program's own
// connection.
type bus struct {
	origin      event.Event
	prefix      string
	destination string // as conn.Destination names it, or blank
	crashes     string // the service's directory of crash reports, or blank
	trouble     *trouble.Reporter
	shipper     *ship.Shipper
	beacon      *presence.Beacon
	audience    *audience.Audience
	fault       error       // why there is no bus, if there is none
	hungUp      atomic.Bool // Close has ended the connection ahead of the subscriptions

	server interface { // nil unless it is embedded
		Conn() (*nats.Conn, error)
		Close()
	}
}

// openBus returns a bus even with an error: one that takes no events.
func openBus(c *config, origin event.Event, lv *levels.Levels, reporter *trouble.Reporter) (*bus, error) {
	b := &bus{origin: origin, prefix: c.bus.Prefix, trouble: reporter, audience: new(audience.Audience)}
	client, destination, err := c.destination()
	b.destination = destination
	isLocal := destination == conn.LocalDestination
	shipping := ship.Config{Origin: origin, Prefix: b.prefix, SpoolSize: c.spoolSize, WaitWhenFull: c.waitWhenFull, Trouble: reporter}
	if isLocal {
		shipping.History = localHistory
	} else {
		shipping.Connected = b.greet
	}
	if state, stateErr := c.bus.Dir.State(); stateErr == nil && destination != "" {
		b.crashes = filepath.Join(state, dirs.Crashes, destination, event.Token(origin.Service))
		if !isLocal {
			shipping.Dir = filepath.Join(state, dirs.Spools, destination, event.Token(origin.Service))
		}
	} else if destination != "" && !isLocal {
		reporter.Tell(fmt.Errorf("spooling in memory, where a crash would lose what is not yet sent: %w", stateErr))
	}
	b.shipper = ship.New(shipping)
	b.beacon = presence.New(presence.Config{Origin: origin, Prefix: b.prefix, Levels: lv, Leasable: isLocal || c.leasable, Shipper: b.shipper})
	switch {
	case err != nil:
	case c.nc != nil:
		b.shipper.Borrow(c.nc)
	case isLocal:
		err = b.embed(c.bus.Dir)
	default:
		b.shipper.Dial(client, c.bus.String())
	}
	if b.fault = err; err != nil {
		_ = b.shipper.Drain()
	}
	return b, err
}

// greet is called at each connection to a cluster.
func (b *bus) greet(nc *nats.Conn) {
	if b.beacon.Attach(nc) {
		b.beacon.Announce(control.Started)
	} else {
		b.beacon.Announce(control.Alive)
	}
}

func (b *bus) conn() (*nats.Conn, error) {
	const firstAttempt = time.Minute // far more than one takes
	if b.fault != nil {
		return nil, b.fault
	}
	if b.server != nil {
		if _, err := b.server.Conn(); err != nil && !errors.Is(err, net.ErrClosed) {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), firstAttempt)
	defer cancel()
	return b.shipper.Conn(ctx)
}

func (b *bus) subscribe(s sink.Sink, filter event.Filter, options []sink.Option) (*sink.Subscription, error) {
	nc, err := b.conn()
	if err != nil {
		return nil, err
	}
	cause := fmt.Sprintf("subscribed sink (%T)", s)
	defaults := []sink.Option{
		sink.WithPrefix(b.prefix),
		sink.WithErrorHandler(func(err error) {
			if !b.hungUp.Load() || !errors.Is(err, nats.ErrConnectionClosed) {
				b.trouble.Raise(cause, fmt.Errorf("%s: %w", cause, err))
			}
		}),
	}
	return b.audience.Join(func() (*sink.Subscription, error) {
		b.shipper.SetHeard(true)
		return sink.Subscribe(nc, s, filter, append(defaults, options...)...)
	})
}

func (b *bus) flush(ctx context.Context) error {
	start := time.Now()
	if err := b.shipper.Flush(ctx); err != nil {
		return err
	}
	if _, patient := ctx.Deadline(); !patient && !b.responsive(nil) {
		return nil
	}
	return b.flushSinks(ctx, start)
}

// responsive reports whether subscribed sinks can still get their events, after
// a flush that ended with unsent.
func (b *bus) responsive(unsent error) bool {
	switch {
	case b.server != nil:
		return true
	case b.shipper.Stalled(unsent):
		return false
	case unsent == nil && b.audience.HasSinks(): // a broker that owes nothing may be frozen unnoticed
		return b.shipper.Answers()
	}
	return true
}

func (b *bus) flushSinks(ctx context.Context, start time.Time) error {
	_, patient := ctx.Deadline()
	if !patient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, start.Add(ship.DrainLimit))
		defer cancel()
	}
	return b.audience.Flush(ctx, patient)
}

func (b *bus) close() error {
	start := time.Now()
	unsent := b.shipper.Drain()
	responsive := b.responsive(unsent)
	var unwritten error
	if unsent == nil && responsive {
		unwritten = b.flushSinks(context.Background(), start)
	}
	b.beacon.Stop(unsent == nil && responsive)
	stop := sync.OnceValue(b.shipper.Stop)
	if !responsive { // or the subscriptions would wait on the stuck connection
		b.hungUp.Store(true)
		stop()
	}
	unwritten = cmp.Or(unwritten, b.audience.Close())
	switch lost := stop(); {
	case lost > 0:
		unsent = errors.Join(unsent, fmt.Errorf("%d events were only in memory, and are lost", lost))
	case unsent != nil:
		unsent = fmt.Errorf("%w; they stay in the spool for the next start, or for shout recover", unsent)
	}
	if b.server != nil {
		b.server.Close()
	}
	return errors.Join(unsent, unwritten)
}
