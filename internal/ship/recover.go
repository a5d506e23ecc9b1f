package ship

import (
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/spool"
)

// recovery is the sending of the spools that dead processes of this service
// left, one after the other.
type recovery struct {
	waiting  []spool.Orphan
	lookedAt time.Time
	caughtUp bool
}

// recover closes the orphan that has been sent, and opens the next.
func (c *courier) recover(now time.Time) {
	s, o := c.Shipper, &c.orphans
	if c.recovered != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if f := c.recovered; len(f.sends) == 0 && !f.spool.HasUnread() {
			f.spool.Release(f.spool.ReadSeq())
			f.spool.Close()
			c.recovered, c.moved = nil, true
		}
		return
	}
	if len(o.waiting) == 0 {
		if o.caughtUp = !o.lookedAt.IsZero(); now.Sub(o.lookedAt) < idleCheck || s.config.Dir == "" {
			return
		}
		o.waiting, o.lookedAt = s.store.FindOrphans(), now
	}
	var opened *spool.Spool
	for opened == nil && len(o.waiting) > 0 {
		opened, o.waiting = s.store.Open(o.waiting[0]), o.waiting[1:]
	}
	o.caughtUp, c.moved = opened == nil, true
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store.Count(o.waiting); opened != nil {
		s.store.Adopt(opened)
		c.recovered = c.newFeed(opened, c.originOf(opened), c.refusals.has)
		c.recovered.foreign = true
	}
}

// originOf returns the process that left a spool. If the spool can no longer
// say, its events go out with no host and pid.
func (c *courier) originOf(orphan *spool.Spool) event.Event {
	origin, err := event.Decode(string(orphan.Origin()))
	if err != nil {
		return event.Event{Service: c.config.Origin.Service, Run: orphan.Name()}
	}
	return origin
}
