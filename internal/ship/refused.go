package ship

import (
	"bytes"
	"fmt"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/spool"
	"github.com/shout/shout/internal/wire"
)

// Refused messages are tried again after this long, and a second later for
// each MiB of them.
const refusalPause = 3 * time.Second

// refusals holds the messages on subjects that the broker refuses, in a spool
// of their own, so that they hold up no others and are not lost either.
type refusals struct {
	subjects map[string]bool
	reported map[string]bool
	spool    *spool.Spool
	feed     *feed
	seq      uint64
	events   uint64    // of this process, in the spool
	since    time.Time // of the first refusal after the last pass
	replayTo uint64
	toldAt   time.Time
}

func (r *refusals) has(subject string) bool { return r.subjects[subject] }

func (r *refusals) replaying() bool { return r.replayTo != 0 }

// retrying reports whether a pass has messages whose fate is not known yet.
func (r *refusals) retrying() bool { return r.replaying() || r.feed != nil && len(r.feed.sends) > 0 }

// mayTell paces the warnings of lost events, which a refusal could make endless.
func (r *refusals) mayTell(now time.Time, urgent bool) bool {
	if !urgent && now.Sub(r.toldAt) < time.Second {
		return false
	}
	r.toldAt = now
	return true
}

// park sets a flight aside, and refuses its subject if there is a cause. It
// reports false if the flight has to wait for room.
func (c *courier) park(f *flight, cause error, now time.Time) bool {
	r := &c.refusals
	if r.subjects == nil {
		r.subjects, r.reported = make(map[string]bool), make(map[string]bool)
	}
	if r.subjects[f.Subject] = true; cause != nil {
		r.reported[f.Subject] = true
		c.config.Trouble.Raise("refused", fmt.Errorf("%s refuses events, keeping them for later: %w", c.name, cause))
	}
	t, _, _, _ := wire.SplitSubject(f.Subject)
	record := spool.Record{Type: t, Kind: spool.Message, Key: []byte(f.Subject), Data: parked(f.parcel)}
	sealed := record.Seal()

	s := c.Shipper
	s.mu.Lock()
	if r.spool == nil {
		r.spool = s.store.New(fmt.Sprint(s.config.Origin.Run, "-refused", now.UnixNano()), 0)
		r.feed = c.newFeed(r.spool, s.config.Origin, nil)
	}
	if r.since.IsZero() {
		r.since = now
	}
	// They may fill half of the store, of which debug and info get three quarters.
	share := s.store.Capacity() / 2
	if t < event.Warn {
		share -= share / 4
	}
	kept := (r.spool.Size() < share || r.replaying()) && r.spool.Append(sealed, r.seq+1) == nil
	switch {
	case kept:
		if r.seq++; !f.foreign {
			r.events += uint64(f.Events)
		}
	case f.foreign && !s.config.WaitWhenFull:
		s.stats.Damaged += uint64(f.Events)
		s.untold += uint64(f.Events)
	case s.config.WaitWhenFull:
		s.mu.Unlock()
		c.resend(f)
		return false
	case f.Subject == s.lossSubject: // a warning of this loss would go the same way, for ever
		s.stats.Dropped += uint64(f.Events)
	default:
		s.lostLocked(f.Events)
	}
	s.mu.Unlock()
	if !kept {
		c.config.Trouble.Raise("refused", fmt.Errorf("dropping events that %s refuses: %w", c.name, spool.ErrFull))
	}
	c.settle(f, false)
	return true
}

// parked returns a parcel as the data of a record: whose it is, its id and its
// order, each ended by a tab, and then its body.
func parked(p parcel) []byte {
	return append(fmt.Appendf(nil, "%t\t%s\t%s\t", p.foreign, p.ID, p.Order), p.Body...)
}

func unpark(r *spool.Record) parcel {
	parts := append(bytes.SplitN(r.Data, []byte{'\t'}, 4), nil, nil, nil)
	return parcel{foreign: string(parts[0]) == "true", Message: wire.Message{
		Subject: string(r.Key), ID: string(parts[1]), Order: string(parts[2]),
		Body: bytes.Clone(parts[3]), Events: r.Events(),
	}}
}

// taken notes that a parcel has left the spool to be tried again.
func (r *refusals) taken(p parcel) {
	if !p.foreign {
		r.events -= uint64(p.Events)
	}
}

// accepted notes that a subject has got through.
func (r *refusals) accepted(c *courier, subject string) {
	if len(r.reported) > 0 && !r.has(subject) {
		if delete(r.reported, subject); len(r.reported) == 0 {
			c.config.Trouble.Clear("refused", c.name+" takes the events that it refused")
		}
	}
}

// retryRefused starts and ends the passes over the refused messages. In a pass
// every subject gets another chance; what is refused again goes to the back.
func (c *courier) retryRefused(now time.Time) {
	r := &c.refusals
	if r.spool == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch pause := refusalPause + time.Duration(r.spool.Size()>>20)*time.Second; {
	case r.replaying():
		if r.spool.ReadSeq() >= r.replayTo || !r.spool.HasUnread() {
			r.replayTo = 0
		}
	case !r.since.IsZero() && now.Sub(r.since) >= pause:
		clear(r.subjects)
		r.replayTo, r.since, c.moved = r.seq, time.Time{}, true
	case r.since.IsZero() && r.spool.Empty() && len(r.feed.sends) == 0:
		r.spool.Close()
		r.spool, r.feed, r.seq, r.events = nil, nil, 0, 0
	}
}
