package ship

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shout/shout/internal/ctxtime"
)

// The courier learns that the server has read its messages by rounds of ping
// and pong, one at a time, while it goes on sending.

const (
	// A quiet program's events share a round for this long.
	roundPause = 100 * time.Millisecond
	// A round that takes longer ends the connection; the next one gets twice as long.
	firstRoundPatience = 5 * time.Second
	maxRoundPatience   = 80 * time.Second

	// The window bounds the bytes that the server has not provably read. It
	// follows the link's speed, so that a slow link still shows progress.
	minWindow   = 32 << 10
	firstWindow = 256 << 10
	// An embedded server queues only a few MiB for each listener.
	embeddedWindow = 1 << 20
	quickRound     = stallAfter / 4
)

// A pipe is the state of the rounds on one socket.
type pipe struct {
	window, maxWindow int
	unread            int       // bytes that no finished round covers
	uncovered         int       // messages that no started round covers
	uncoveredSince    time.Time // zero until the step after the first is written
	inRound           bool
	patience          time.Duration
	allowed           map[string]bool // subjects that have passed, on a borrowed connection

	// helping ends the goroutines that work for this socket.
	helping context.Context
	cancel  context.CancelFunc
}

// A round is the outcome of one ping.
type round struct {
	through    uint64 // the id of the last publish before it
	liveSeq    uint64 // the live feed had been written up to here
	bytes      int
	took       time.Duration
	err        error
	denials    []error
	allDenials bool
}

func (p pipe) renewed(embedded bool) pipe {
	next := pipe{window: firstWindow, maxWindow: maxInFlight, patience: max(p.patience, firstRoundPatience)}
	if embedded {
		next.window, next.maxWindow = embeddedWindow, embeddedWindow
	} else if p.patience > firstRoundPatience {
		next.window = minWindow
	}
	next.allowed = make(map[string]bool)
	next.helping, next.cancel = context.WithCancel(context.Background())
	return next
}

func (p *pipe) wrote(bytes int) {
	p.unread += bytes
	p.uncovered++
}

// confirm starts a round if one is due, and returns when to ask again.
func (c *courier) confirm(now time.Time, d demand) time.Duration {
	if c.inRound || c.uncovered == 0 || !c.up {
		return idleCheck
	}
	if c.uncoveredSince.IsZero() {
		c.uncoveredSince = now
	}
	// Without a socket to write through to, only a round shows that an event has left.
	pressing := d.confirm || d.eager && c.socket() == nil || c.audience != nil || c.coverage.state == asking ||
		c.unread >= c.window/4 || len(c.flights) >= maxFlights/4
	if !pressing && len(c.flights) == 0 { // a stream has acknowledged them all
		c.unread, c.uncovered, c.uncoveredSince = 0, 0, time.Time{}
		return idleCheck
	}
	if wait := roundPause - now.Sub(c.uncoveredSince); !pressing && wait > 0 {
		return wait
	}
	r := round{through: c.lastID, bytes: c.unread}
	if n := len(c.live.sends); n > 0 && c.unsent == 0 {
		r.liveSeq = c.live.sends[n-1].last
	}
	c.inRound, c.uncovered, c.uncoveredSince = true, 0, time.Time{}
	l, helping, patience, epoch := c.link, c.helping, c.patience, c.epochAt
	c.helpers.Go(func() {
		ctx, cancel := context.WithTimeout(helping, patience)
		defer cancel()
		if r.err = l.nc.FlushWithContext(ctx); r.err == nil {
			r.took = time.Since(now)
			r.denials, r.allDenials = l.takeDenials(helping)
			if l.epoch() != epoch { // the pong may have come on another socket
				r.err = errReconnected
			} else if l.audience != nil {
				l.audience.Serve(helping, d.eager, c.setPacing)
			}
		}
		c.rounds <- r
	})
	return idleCheck
}

var errReconnected = errors.New("reconnected")

func (s *Shipper) setPacing(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pacing, s.owedSince = on, time.Now()
}

func (c *courier) finishRound(r round, now time.Time) {
	c.inRound, c.moved = false, true
	if r.err != nil {
		if errors.Is(r.err, context.DeadlineExceeded) {
			c.config.Trouble.Raise("connection", fmt.Errorf("%s does not answer, keeping events for later", c.name))
			if c.patience = min(2*c.patience, maxRoundPatience); c.dialer != nil {
				c.dialer.hangUp()
			}
			c.unanswered = c.dialer == nil
		}
		c.setDown(nil)
		ctxtime.Sleep(c.ctx, retryPause/10) // for the client to notice too
		return
	}
	c.unread -= r.bytes
	switch {
	case r.took < quickRound && r.bytes >= c.window/4:
		c.window, c.patience = min(2*c.window, c.maxWindow), firstRoundPatience
	case r.took > 2*quickRound && r.bytes >= c.window/2:
		c.window = max(c.window/2, minWindow)
	}

	denied := make(map[string]error)
	for _, err := range r.denials {
		subject := deniedSubject(err)
		if denied[subject] = err; strings.HasPrefix(subject, "$JS.") || c.inbox != "" && strings.HasPrefix(subject, c.inbox) {
			c.coverage.forbid()
		}
	}
	deniedEvent := len(denied) > 0 && slices.ContainsFunc(c.flights, func(f *flight) bool { return denied[f.Subject] != nil })
	for _, f := range c.flights {
		switch err := denied[f.Subject]; {
		case f.state != written:
		case err != nil:
			c.park(f, err, now)
		case f.id > r.through:
		case !r.allDenials && (deniedEvent || !c.allowed[f.Subject]):
			c.resend(f) // its own denial may be hidden behind the last one
		default:
			f.state, f.at = read, now
			if c.dialer == nil && len(c.allowed) < maxSubjects {
				c.allowed[f.Subject] = true
			}
		}
	}
	c.live.read = max(c.live.read, r.liveSeq)
	c.review(now)
}
