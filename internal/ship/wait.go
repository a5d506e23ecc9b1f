package ship

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shout/shout/event"
)

const (
	maxWait   = 95 * time.Millisecond // of a log call, leaving 5 ms for the scheduler
	firstWait = 490 * time.Millisecond

	// A broker that owes a confirmation for this long makes no progress.
	stallAfter = 900 * time.Millisecond
	// One that is down is given this long to come back at Close.
	downPatience = 600 * time.Millisecond
	// DrainLimit is the longest that Close and fatal events wait.
	DrainLimit = 10 * time.Second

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

// Stalled reports whether the broker is down, or makes no progress.
func (s *Shipper) Stalled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stalledLocked()
}

// Answers reports whether the broker answers a ping before it would count as stalled.
func (s *Shipper) Answers() bool {
	s.mu.Lock()
	nc, connected := s.conn, s.stats.Connected
	s.mu.Unlock()
	if !connected {
		return false
	}
	answered := make(chan bool, 1)
	go func() { answered <- nc.FlushTimeout(stallAfter) == nil }() // its timeout does not cover the client's lock
	select {
	case ok := <-answered:
		return ok
	case <-time.After(stallAfter):
		return false
	}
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

// Flush waits until the events so far, and what dead processes left, are
// confirmed. If ctx has no deadline, it waits for up to DrainLimit while the
// broker makes progress, and for less than a second when it does not.
func (s *Shipper) Flush(ctx context.Context) error {
	_, patient := ctx.Deadline()
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.announceLocked()
	})()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unheard.Load() {
		return nil
	}
	s.confirmWaiters++
	defer func() { s.confirmWaiters-- }()
	s.wakeLocked()

	start, target := time.Now(), s.seq
	lastProgress, done := start, s.stats.Delivered+s.stats.Recovered+s.refused
	for s.settled < target || s.recovering || s.retrying || s.untold > 0 {
		if s.untold > 0 {
			target = s.seq + 1 // the warning that is to come
		}
		now := time.Now()
		if d := s.stats.Delivered + s.stats.Recovered + s.refused; d != done || s.pacing {
			lastProgress, done = now, d
		}
		patience := stallAfter
		if s.down {
			patience = downPatience
		}
		patience = min(patience-now.Sub(lastProgress), DrainLimit-now.Sub(start))
		var why error
		switch {
		case ctx.Err() != nil:
			why = ctx.Err()
		case s.ctx.Err() != nil:
			why = ErrClosed
		case patient:
			patience = time.Second
		case patience <= 0 && now.Sub(start) >= DrainLimit:
			why = errSlow
		case patience <= 0:
			why = ErrStalled
		}
		if why != nil {
			return s.unsentLocked(why)
		}
		s.pauseLocked(patience)
	}
	if s.refused > 0 {
		return s.unsentLocked(errRefused)
	}
	return nil
}

// ErrStalled is why events are not sent while the broker is down or makes no progress.
var ErrStalled = errors.New("the broker does not confirm them")

var (
	errSlow    = errors.New("the broker is too slow")
	errRefused = errors.New("the broker refuses them")
)

// unsentLocked returns nil if none of this process's own events is pending.
func (s *Shipper) unsentLocked(why error) error {
	pending := s.stats.Logged - s.stats.Delivered - s.stats.Dropped
	if pending == 0 {
		return nil
	}
	return fmt.Errorf("%d events are not sent: %w", pending, why)
}

// Recover waits until what dead processes left is sent, for as long as the
// broker is up and makes progress.
func (s *Shipper) Recover(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.recovering {
		if s.down || !s.owedSince.IsZero() && time.Since(s.owedSince) > DrainLimit {
			return ErrStalled
		}
		if s.pauseLocked(maxWait); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if s.anyRefused {
		return errRefused
	}
	return nil
}

// Drain refuses further events, and flushes.
func (s *Shipper) Drain() error {
	s.mu.Lock()
	if s.unheard.Load() {
		s.skipLocked()
	}
	s.closed = true
	s.announceLocked()
	s.mu.Unlock()
	return s.Flush(context.Background())
}

// Stop ends the courier, after Drain. What is pending stays on disk for the
// next start; what was only in memory is counted as dropped, and returned.
func (s *Shipper) Stop() (lost uint64) {
	s.stop()
	stopped := make(chan uint64, 1)
	go func() {
		s.tasks.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.volatile += s.spool.Close()
		lost := min(uint64(s.volatile), s.stats.Logged-s.stats.Delivered-s.stats.Dropped)
		s.stats.Dropped += lost
		s.stats.Connected = false
		s.announceLocked()
		stopped <- lost
	}()
	select {
	case lost = <-stopped:
	case <-time.After(time.Second): // a borrowed connection is stuck in a write
	}
	return lost
}
