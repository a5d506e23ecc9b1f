package ship

import (
	"time"

	"github.com/shout/shout/event"
)

const (
	maxWait   = 95 * time.Millisecond // of a log call, leaving 5 ms for the scheduler
	firstWait = 490 * time.Millisecond

	// A broker that owes a confirmation for this long makes no progress.
	stallAfter = 900 * time.Millisecond

	// A program is quiet or in a flood by how many of its events have not left.
	quietBacklog = 4
	floodBacklog = 256

	// An exit resets the connection, and the server may then discard what it
	// has not read. Behind a backlog of this size, an error waits until it has.
	riskyBacklog = 64 << 10
)

// pauseLocked lets go of the lock until the courier tells of progress, or for d.
func (s *Shipper) pauseLocked(d time.Duration) {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	changed := s.changed
	s.mu.Unlock()
	timer := time.NewTimer(d)
	select {
	case <-changed:
	case <-timer.C:
	}
	timer.Stop()
	s.mu.Lock()
}

func (s *Shipper) announceLocked() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

func (s *Shipper) stalledLocked() bool {
	return s.down || !s.pacing && !s.owedSince.IsZero() && time.Since(s.owedSince) > stallAfter
}

// MakeRoom slows a caller while the spool is nearly full and the broker makes
// progress. Call it before Append, holding no lock.
func (s *Shipper) MakeRoom() {
	if s.crowded.Load() {
		s.makeRoom()
	}
}

func (s *Shipper) makeRoom() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for deadline := time.Now().Add(maxWait); s.spool.Crowded() && !s.closed && !s.stalledLocked(); {
		patience := time.Until(deadline)
		if patience <= 0 {
			return
		}
		s.awaitRoomLocked(patience)
	}
}

// awaitRoomLocked pauses a caller that the spool has no room for. Progress is
// owed from then on, even by a courier that is stuck in a dial or a write and
// so cannot say that it is.
func (s *Shipper) awaitRoomLocked(d time.Duration) {
	if s.owedSince.IsZero() {
		s.owedSince = time.Now()
	}
	s.pauseLocked(d)
}

// AwaitLeft waits until the event seq has left the process, if the budget for
// its type allows and the broker is well.
func (s *Shipper) AwaitLeft(t event.Type, seq uint64) {
	b := &s.routine
	if t >= event.Error && !s.errors.spent.Load() {
		b = &s.errors
	}
	if !b.spent.Load() && !s.unheard.Load() {
		s.awaitLeft(b, seq, t >= event.Error)
	}
}

func (s *Shipper) awaitLeft(b *budget, seq uint64, isError bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	backlog := seq - min(seq, s.left)
	if s.sluggish || s.closed || s.stalledLocked() || backlog > floodBacklog && !isError {
		b.rest()
		return
	}
	start, first := time.Now(), s.starting
	deadline := start.Add(maxWait)
	if first {
		deadline = start.Add(firstWait)
	}
	s.waiters++
	s.wakeLocked()
	needsConfirming := false
	for !s.down && !s.closed && (s.left < seq || s.starting || needsConfirming && s.settled < seq) {
		patience := time.Until(deadline)
		if patience <= 0 {
			s.sluggish, s.starting = s.left < seq, false
			s.announceLocked()
			break
		}
		s.pauseLocked(patience)
		if isError && !needsConfirming && s.unsettled > riskyBacklog {
			needsConfirming = true
			s.confirmWaiters++
			s.wakeLocked()
		}
	}
	if s.waiters--; needsConfirming {
		s.confirmWaiters--
	}
	if !first {
		b.charge(start, time.Since(start), backlog <= quietBacklog)
	}
}
