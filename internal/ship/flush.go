package ship

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// A broker that is down is given this long to come back at Close.
	downPatience = 600 * time.Millisecond
	// DrainLimit is the longest that Close and fatal events wait.
	DrainLimit = 10 * time.Second
)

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
			why = errStalled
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

// Why events are not sent.
var (
	errStalled = errors.New("the broker does not confirm them")
	errSlow    = errors.New("the broker is too slow")
	errRefused = errors.New("the broker refuses them")
)

// unsentLocked returns nil if none of this process's own events is pending.
func (s *Shipper) unsentLocked(why error) error {
	pending := s.pendingLocked()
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
			return errStalled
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

// Stalled reports whether the broker is down or makes no progress, after a flush
// that ended with unsent.
func (s *Shipper) Stalled(unsent error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stalledLocked() || errors.Is(unsent, errStalled)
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
		lost := min(uint64(s.volatile), s.pendingLocked())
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
