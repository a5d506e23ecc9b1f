package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ctxtime"
)

const reconnectWait = 200 * time.Millisecond

// An Audience is the listeners of an embedded server.
type Audience interface {
	// Present reports whether anyone listens.
	Present() bool
	// Serve returns once what the server has read has gone on to the listeners.
	// eager says that a log call is waiting. While it waits for a slow sink
	// that makes progress, it calls pacing(true).
	Serve(ctx context.Context, eager bool, pacing func(bool))
}

// A link is a connection, and what the courier can learn of it.
type link struct {
	nc       *nats.Conn
	name     string   // for messages
	dialer   *dialer  // nil unless the connection is our own, to a URL
	audience Audience // nil unless the server is embedded
	ended    chan struct{}
	unwatch  func() bool

	denialsMu sync.Mutex
	denials   []error // from the client's callback
	reported  chan struct{}

	// Only takeDenials uses these.
	lastSeen error
	taken    []error
}

// Dial starts the shipper on a connection of its own. name is for messages.
func (s *Shipper) Dial(options nats.Options, name string) {
	s.starting = true
	s.tasks.Go(func() {
		c := newCourier(s)
		defer c.close()
		for s.ctx.Err() == nil {
			l, err := s.dial(options, name)
			if err == nil {
				c.run(l)
				err = l.nc.LastError()
				l.close()
			}
			if s.ctx.Err() == nil { // the client gave up for good, as some errors make it
				c.setDown(fmt.Errorf("no connection to %s: %w", name, cmp.Or(err, nats.ErrConnectionClosed)))
				ctxtime.Sleep(s.ctx, reconnectWait)
			}
		}
	})
}

// Borrow starts the shipper on the program's connection, whose callbacks it
// leaves alone.
func (s *Shipper) Borrow(nc *nats.Conn) {
	s.starting = true
	s.start(&link{nc: nc, name: "the program's NATS connection"})
}

// Serve starts the shipper on a connection to an embedded server.
func (s *Shipper) Serve(nc *nats.Conn, audience Audience) {
	s.start(&link{nc: nc, name: "the embedded server", audience: audience})
}

func (s *Shipper) start(l *link) {
	s.tasks.Go(func() {
		c := newCourier(s)
		defer c.close()
		if c.run(l); s.ctx.Err() == nil {
			c.setDown(fmt.Errorf("%s is closed", l.name))
		}
	})
}

// ClientOptions are the defaults for a shipper's own connection.
func ClientOptions(service string) []nats.Option {
	return []nats.Option{
		nats.Name("shout " + event.Token(service)),
		// Slower than shout's readers, so that they are back first.
		nats.ReconnectWait(reconnectWait),
		nats.ReconnectJitter(reconnectWait, time.Second),
	}
}

func (s *Shipper) dial(user nats.Options, name string) (*link, error) {
	l := &link{name: name, dialer: &dialer{ctx: s.ctx, options: user}, ended: make(chan struct{}), reported: make(chan struct{}, 1)}
	failed := func(err error) {
		// ErrNoServers hides the cause, which the next attempt tells.
		if err != nil && s.ctx.Err() == nil && !errors.Is(err, nats.ErrNoServers) {
			s.config.Trouble.Raise("connection", fmt.Errorf("no connection to %s, keeping events for later: %w", name, err))
		}
	}
	o := user
	o.CustomDialer, o.SkipHostLookup = l.dialer, true // the client's own look-up cannot be cancelled
	o.RetryOnFailedConnect, o.NoCallbacksAfterClientClose = true, false
	o.ReconnectBufSize, o.WriteBufferSize = -1, 1 // the spool is the only buffer
	o.ReconnectErrCB = func(nc *nats.Conn, err error) {
		if failed(err); user.ReconnectErrCB != nil {
			user.ReconnectErrCB(nc, err)
		}
	}
	o.AsyncErrorCB = func(nc *nats.Conn, sub *nats.Subscription, err error) {
		// A sink may subscribe before the first connection, and hear of no denial.
		if strings.Contains(err.Error(), `Subscription to "`+s.config.Prefix+".") {
			s.config.Trouble.Raise("subscription", fmt.Errorf("a subscribed sink gets nothing from %s: %w", name, err))
		}
		if l.noteError(err); user.AsyncErrorCB != nil {
			user.AsyncErrorCB(nc, sub, err)
		}
	}
	o.ClosedCB = func(nc *nats.Conn) {
		if close(l.ended); user.ClosedCB != nil {
			user.ClosedCB(nc)
		}
	}
	l.unwatch = context.AfterFunc(s.ctx, l.dialer.hangUp)
	var err error
	if l.nc, err = o.Connect(); err != nil {
		l.unwatch()
	}
	return l, err
}

func (l *link) close() {
	l.nc.Close()
	l.unwatch()
	select {
	case <-l.ended:
	case <-time.After(stallAfter / 2): // a user's callback is stuck
	}
}

// socket returns the socket if publishing writes through to it, or else nil.
func (l *link) socket() *socket {
	if l.dialer == nil {
		return nil
	}
	return l.dialer.current.Load()
}

// epoch changes whenever the client has a new socket.
func (l *link) epoch() uint64 { return l.nc.Stats().Reconnects }

func (l *link) noteError(err error) {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	l.denialsMu.Lock()
	defer l.denialsMu.Unlock()
	if l.denials = append(l.denials, err); len(l.denials) > 4*maxFlights {
		l.denials = slices.Delete(l.denials, 0, maxFlights) // of requests, while no event is sent
	}
	select {
	case l.reported <- struct{}{}:
	default:
	}
}

// takeDenials returns the permission errors that came before the last flush
// returned, and whether those are all. The client records the last one at once,
// and passes each to its callback a little later; of a borrowed connection only
// the last is known.
func (l *link) takeDenials(ctx context.Context) (denials []error, all bool) {
	last := l.nc.LastError()
	if !errors.Is(last, nats.ErrPermissionViolation) || errors.Is(last, l.lastSeen) {
		last = nil
	} else {
		l.lastSeen = last
	}
	if l.dialer == nil {
		if last == nil {
			return nil, true
		}
		return []error{last}, false
	}
	for {
		l.denialsMu.Lock()
		denials, l.denials = append(denials, l.denials...), nil
		l.denialsMu.Unlock()
		if last == nil || slices.Contains(denials, last) || slices.Contains(l.taken, last) {
			l.taken = denials
			return denials, true
		}
		select {
		case <-l.reported:
		case <-time.After(stallAfter):
			return append(denials, last), false
		case <-ctx.Done():
			return nil, false
		}
	}
}

// deniedSubject returns the subject that a permission error quotes.
func deniedSubject(err error) string {
	_, rest, _ := strings.Cut(err.Error(), `"`)
	subject, _, _ := strings.Cut(rest, `"`)
	return subject
}
