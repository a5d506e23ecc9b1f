package order

import (
	"math"
	"slices"
	"time"

	"github.com/shout/shout/internal/wire"
)

// Expire delivers what has waited long enough. It returns when to call it
// again, and false if nothing waits.
func (q *Sequencer) Expire(now time.Duration) (next time.Duration, holding bool) {
	next = math.MaxInt64
	for r := range q.waiting {
		for q.settle(r, now); len(r.held) > 0 && r.waitingSince()+Patience <= now; {
			q.giveUp(r, now)
		}
		if len(r.held) > 0 {
			next = min(next, r.waitingSince()+Patience)
			for _, s := range r.next() {
				if r.lacks(s, q.view) == wire.Possible {
					next = min(next, s.arrived+briefly)
				}
			}
		}
	}
	return next, len(q.waiting) > 0
}

// Conclude is for the end of a history. It stops waiting, and reports what is
// missing, except for the rest of a send that was logged since recent: that may
// still be on its way.
func (q *Sequencer) Conclude(recent time.Time) {
	for r := range q.waiting {
		for q.settle(r, math.MaxInt64); len(r.held) > 0; q.giveUp(r, math.MaxInt64) {
			s := r.held[0]
			if len(r.held) == 1 && s.more != wire.Complete && !r.lacksEarlier(s, q.view) && sample(s.parts[0]).Time.After(recent) {
				break
			}
		}
	}
}

// Rejoin tells the Sequencer that messages were lost, or that reading ends
// here, and that the caller reports that if need be. It delivers all that
// waits, and takes up each run where it next meets it.
func (q *Sequencer) Rejoin() {
	for r := range q.waiting {
		var last uint64
		for _, s := range r.held {
			last = max(last, s.order.Last)
		}
		q.release(r, last)
	}
	q.epoch++
}

// settle delivers the sends of a run that lack nothing.
func (q *Sequencer) settle(r *run, now time.Duration) {
	for len(r.held) > 0 {
		i := slices.IndexFunc(r.next(), func(s *send) bool {
			lacks := r.lacks(s, q.view)
			return lacks == wire.Complete || lacks == wire.Possible && s.arrived+briefly <= now
		})
		if i < 0 {
			return
		}
		s := r.held[i]
		if s.joined {
			r.excused = max(r.excused, s.order.Last)
		}
		q.release(r, s.order.Last)
	}
}

// giveUp stops waiting for what a run's first send lacks.
func (q *Sequencer) giveUp(r *run, now time.Duration) {
	s := r.held[0]
	gap := Gap{From: min(max(r.through, r.excused)+1, s.order.Last), To: s.order.Last}
	for i, p := range s.parts {
		if gap.Sample.Run == "" {
			gap.Sample = sample(p)
		}
		if prev := s.prevs[i]; prev > r.excused && !p.subject.seen.has(prev) {
			gap.From = min(gap.From, prev)
		}
	}
	gap.Sample.Run = r.id
	r.excused = max(r.excused, gap.To)
	if r.lacks(s, q.view) != wire.Expected { // only earlier sends were missing
		gap.To = max(gap.From, s.order.First-1)
	}
	q.memory.announce(r, span{gap.From, gap.To})
	q.config.OnGap(gap)
	q.release(r, s.order.Last)
	q.settle(r, now)
}

// release delivers a run's held events up to a seq, in order.
func (q *Sequencer) release(r *run, through uint64) {
	r.through = max(r.through, through)
	parts, reached := q.merging[:0], 0
	for ; reached < len(r.held) && r.held[reached].order.First <= r.through; reached++ {
		for _, p := range r.held[reached].parts {
			if p.line != "" {
				parts = append(parts, p)
			}
		}
	}
	q.merging = parts
	for parts.init(); len(parts) > 0 && parts[0].seq <= r.through; parts.sink(0) {
		if q.deliver(parts[0]); parts[0].line == "" {
			parts[0], parts = parts[len(parts)-1], parts[:len(parts)-1]
		}
	}
	clear(q.merging)

	kept := reached
	for i := reached - 1; i >= 0; i-- {
		s := r.held[i]
		if r.held[i] = nil; s.order.Last > r.through {
			kept--
			r.held[kept] = s
			continue
		}
		q.heldSize -= s.size
		for _, p := range s.parts {
			q.deliverAll(p) // lines whose seq is not what the header says
		}
	}
	if r.held = r.held[kept:]; len(r.held) == 0 {
		delete(q.waiting, r)
	}
}

func (r *run) waitingSince() time.Duration {
	since := r.held[0].arrived
	for _, s := range r.held {
		since = min(since, s.arrived)
	}
	return since
}

func (q *Sequencer) longestWaiting() (longest *run) {
	for r := range q.waiting {
		if longest == nil || r.held[0].arrived < longest.held[0].arrived {
			longest = r
		}
	}
	return longest
}
