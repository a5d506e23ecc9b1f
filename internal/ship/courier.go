package ship

import (
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/wire"
)

const (
	// What is in flight is held in memory, to be sent again if need be.
	maxInFlight = 4 << 20
	maxFlights  = 4096

	// idleCheck is how often a courier with nothing to do tidies up.
	idleCheck = 10 * time.Second
)

// A courier is the goroutine that sends. Only it touches these fields.
type courier struct {
	*Shipper
	*link
	session

	live, recovered *feed
	orphans         recovery
	refusals        refusals
	coverage        coverage

	flights  []*flight // in the order packed; settled ones are swept out
	awaiting map[uint64]*flight
	inFlight int // bytes
	unsent   int // flights
	lastID   uint64
	linger
	reviewAt   time.Time // when a flight next needs a look; zero if none does
	tally      tally
	moved      bool // something has changed that the next step must act on
	closing    bool
	unanswered bool // a borrowed connection looks up, but its last round had no answer

	inbox   string
	answers chan *nats.Msg
	rounds  chan round
	lookups chan lookup
	helpers sync.WaitGroup
	message nats.Msg
}

// A session is what holds for one socket.
type session struct {
	up         bool
	epochAt    uint64
	wasDown    bool
	since      time.Time
	maxPayload int
	pipe
}

// A tally is what has happened since the shipper was last told.
type tally struct {
	delivered, recovered uint64
	progressed           bool
}

func newCourier(s *Shipper) *courier {
	c := &courier{
		Shipper: s, awaiting: make(map[uint64]*flight),
		rounds: make(chan round, 1), lookups: make(chan lookup, 1),
	}
	c.live = c.newFeed(s.spool, s.config.Origin, c.refusals.has)
	c.message.Header = nats.Header{nats.MsgIdHdr: {""}, wire.OrderHeader: {""}}
	return c
}

// run sends on a link until the shipper stops or the link is closed for good.
func (c *courier) run(l *link) {
	c.link, c.up, c.inbox = l, false, ""
	status := l.nc.StatusChanged()
	defer l.nc.RemoveStatusListener(status)
	if l.audience == nil {
		c.inbox, c.answers = l.nc.NewInbox()+".", make(chan *nats.Msg, 2*maxFlights)
		if sub, err := l.nc.ChanSubscribe(c.inbox+"*", c.answers); err == nil {
			defer func() { _ = sub.Unsubscribe() }()
		}
	}
	c.mu.Lock()
	c.conn = l.nc
	c.announceLocked()
	c.mu.Unlock()
	defer c.endSession()

	timer := time.NewTimer(idleCheck)
	defer timer.Stop()
	for c.ctx.Err() == nil && c.checkConnection() {
		if rest := c.step(time.Now()); rest > 0 {
			timer.Reset(rest)
		} else {
			continue
		}
		answers := c.answers
		if c.gathering {
			answers = nil // they can wait for the timer, which saves a wake-up for each
		}
		select {
		case <-c.ctx.Done():
		case <-c.wake:
		case <-timer.C:
		case s := <-status:
			if s != nats.CONNECTED { // before any call that would wait for the client's lock
				c.setDown(nil)
			}
		case m := <-answers:
			c.answer(m)
		case r := <-c.rounds:
			c.rounds <- r // for step, which takes the answers that came before it first
		case result := <-c.lookups:
			c.learn(result)
		}
	}
}

// checkConnection notices a new socket, or none. It reports false if the
// client is closed.
func (c *courier) checkConnection() bool {
	nc := c.nc
	switch status := nc.Status(); {
	case status == nats.CLOSED:
		return false
	case status != nats.CONNECTED && status != nats.DRAINING_SUBS:
		var err error
		if c.dialer == nil {
			err = fmt.Errorf("%s is down, keeping events for later", c.name)
		}
		c.setDown(err)
	case !c.up || c.epoch() != c.epochAt:
		wasDown := c.wasDown || c.up
		c.endSession()
		c.session = session{
			up: true, epochAt: c.epoch(), wasDown: wasDown, since: time.Now(),
			maxPayload: int(nc.MaxPayload()), pipe: c.renewed(c.audience != nil),
		}
		c.startLookup()
		if c.config.Connected != nil {
			c.config.Connected(nc)
		}
		c.mu.Lock()
		c.down, c.sluggish, c.owedSince, c.stats.Connected = false, false, time.Time{}, true
		c.mu.Unlock()
		if !c.unanswered {
			c.config.Trouble.Clear("connection", "connected to "+c.name)
		}
	}
	return true
}

func (c *courier) setDown(err error) {
	if err != nil {
		c.config.Trouble.Raise("connection", err)
	}
	c.mu.Lock()
	c.down, c.starting, c.stats.Connected = true, false, false
	c.announceLocked()
	c.mu.Unlock()
	c.up, c.wasDown = false, true
}

// endSession forgets what held for the last socket: all in flight goes again.
func (c *courier) endSession() {
	c.cancelHelpers()
	for _, f := range c.flights {
		c.resend(f)
	}
	c.coverage.forgetSession()
}

func (c *courier) cancelHelpers() {
	if c.cancel != nil {
		c.cancel()
	}
	c.helpers.Wait()
	for len(c.rounds) > 0 {
		<-c.rounds
	}
	for len(c.lookups) > 0 {
		<-c.lookups
	}
}

// step does what can be done now, and returns how long the courier may rest.
func (c *courier) step(now time.Time) time.Duration {
	if !c.up {
		c.gathering = false
		c.cancelHelpers()
		return time.Second // a status change wakes it; this is in case one is missed
	}
	hasRound := len(c.rounds) > 0
	for len(c.answers) > 0 {
		c.answer(<-c.answers)
	}
	if hasRound {
		c.finishRound(<-c.rounds, now)
	}
	if !c.reviewAt.IsZero() && !now.Before(c.reviewAt) {
		c.review(now)
	}
	c.retryRefused(now)
	c.recover(now)

	demand := c.report(now)
	c.gathering = !demand.eager && !demand.confirm && c.live.caughtUp && now.Before(c.gatherUntil)
	sent := c.publish(now)
	if c.unsent == 0 && c.hasRoom() {
		sent = c.pack(demand.unread && !c.gathering) && c.publish(now) || sent
	}
	if sent {
		c.noteSend(now, c.live, c.audience != nil)
		c.report(now)
	}
	rest := c.confirm(now, demand)
	switch {
	case sent || c.moved:
		c.moved = false
		return 0
	case c.gathering:
		return min(rest, c.gatherUntil.Sub(now))
	case !c.reviewAt.IsZero():
		rest = min(rest, max(c.reviewAt.Sub(now), time.Millisecond))
	}
	if c.refusals.spool != nil {
		rest = min(rest, time.Second)
	}
	return c.doze(now, rest)
}

// A demand is what the log calls want of the courier.
type demand struct {
	unread  bool
	eager   bool // one waits for its event to leave
	confirm bool // one waits for confirmation, or for room
	closing bool
}

// report tells the shipper what has happened, and returns what it wants.
func (c *courier) report(now time.Time) demand {
	s := c.Shipper
	s.mu.Lock()
	s.stats.Delivered += c.tally.delivered
	s.stats.Recovered += c.tally.recovered
	s.stats.Stored = c.coverage.anyStream()
	for _, f := range [...]*feed{c.live, c.recovered, c.refusals.feed} {
		f.releaseLocked()
	}
	// Seqs that were dropped are not waited for.
	settled := c.live.spool.ReadSeq()
	if !s.spool.HasUnread() {
		settled = s.seq
	}
	left := settled
	if len(c.live.sends) > 0 {
		settled = c.live.released
	}
	if c.socket() == nil {
		left = max(settled, c.live.read)
	} else if c.unsent > 0 {
		left = settled
	}
	s.sluggish = s.sluggish && left <= s.left
	s.left, s.settled = max(s.left, left), settled
	s.unsettled, s.refused, s.anyRefused = c.inFlight, c.refusals.events, c.refusals.spool != nil
	s.retrying = c.refusals.retrying()
	s.recovering = s.recovering && !c.orphans.caughtUp || c.recovered != nil
	s.starting = s.starting && s.recovering
	if c.inFlight == 0 {
		s.owedSince = time.Time{}
	} else if c.tally.progressed || s.owedSince.IsZero() {
		s.owedSince = now
	}
	s.gaugeLocked()
	hadLoss := s.untold > 0 && !s.spool.Crowded() && (c.tally.progressed || c.inFlight == 0) && c.refusals.mayTell(now, s.confirmWaiters > 0)
	if hadLoss {
		s.tellLossLocked()
	}
	c.tally = tally{}
	s.announceLocked()
	d := demand{unread: s.spool.HasUnread(), eager: s.waiters > 0, closing: s.closed}
	d.confirm = s.confirmWaiters > 0 || s.spool.Crowded() || c.recovered != nil
	dropped := s.stats.Dropped
	s.mu.Unlock()
	if hadLoss {
		c.config.Trouble.Clear("full", fmt.Sprintf("the spool has room again; %d events were dropped in all", dropped))
	}
	c.closing = d.closing
	return d
}

// doze asks to be woken by the next event, if one could be sent.
func (c *courier) doze(now time.Time, rest time.Duration) time.Duration {
	s := c.Shipper
	canSend := c.unsent == 0 && c.hasRoom() && !c.refusals.replaying()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spool.HasUnread() && canSend && !s.unheard.Load() {
		return 0
	}
	if c.audience != nil && c.inFlight == 0 && !c.audience.Present() {
		s.unheard.Store(true)
	}
	if now.Sub(c.lastSend) >= idleCheck {
		s.spool.Trim()
	}
	s.asleep = canSend
	return rest
}

// close lets go of the spools that the courier opened.
func (c *courier) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recovered != nil {
		c.recovered.spool.Close()
	}
	if c.refusals.spool != nil {
		c.volatile += c.refusals.spool.Close()
	}
}
