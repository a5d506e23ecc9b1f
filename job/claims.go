package job

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// A worker with short jobs takes some ahead of its free slots, so that no slot
// waits for a round trip. One with long jobs leaves the rest to other workers.
const (
	maxAhead    = 2048
	aheadWindow = 25 * time.Millisecond  // it takes about what it runs in this time
	maxIdle     = 500 * time.Millisecond // a job that has not begun by then is handed back
	// Each return counts as a delivery, so a job is handed back only so often.
	maxReturns = 3
)

// A claim is a job that the server has given to this worker.
type claim struct {
	msg        *nats.Msg
	seq        uint64
	deliveries uint64
	taken      time.Time
	renewed    time.Time
}

// claims holds a worker's jobs from their delivery to their acknowledgement.
// An acknowledgement that fails is not reported: the server delivers the job
// again when its claim lapses.
type claims struct {
	slots int
	freed chan struct{} // signals that room may have grown

	mu       sync.Mutex
	arrived  sync.Cond
	held     map[uint64]*claim // by stream sequence
	ready    []*claim          // those that have not begun, oldest first
	running  int
	closed   bool
	lowWater int // with more than this ready, there is no room worth a request

	windowStart       time.Time
	ranNow, ranBefore int // jobs that ended in this window, and the pace of the last
}

func newClaims(slots int) *claims {
	cs := &claims{slots: slots, freed: make(chan struct{}, 1), held: map[uint64]*claim{}}
	cs.arrived.L = &cs.mu
	return cs
}

// add takes a delivery. It ignores one of a job that is held already, which
// comes when a claim has lapsed in an outage.
func (cs *claims) add(c *claim) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch {
	case cs.held[c.seq] != nil:
	case cs.closed:
		_ = c.msg.Nak()
	default:
		cs.held[c.seq] = c
		cs.ready = append(cs.ready, c)
		cs.arrived.Signal()
	}
}

// begin waits for a job to run. It returns nil after close.
func (cs *claims) begin() *claim {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for len(cs.ready) == 0 {
		if cs.closed {
			return nil
		}
		cs.arrived.Wait()
	}
	c := cs.ready[0]
	cs.ready[0], cs.ready = nil, cs.ready[1:]
	cs.running++
	return c
}

// end frees the slot of a job. Its claim is kept until release.
func (cs *claims) end() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.running--
	cs.ranNow++
	if len(cs.ready) <= cs.lowWater {
		select {
		case cs.freed <- struct{}{}:
		default:
		}
	}
}

// room returns how many jobs to ask for now, and whether some of them are ahead.
func (cs *claims) room() (n int, ahead bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if elapsed := time.Since(cs.windowStart); elapsed >= aheadWindow {
		cs.ranBefore = int(time.Duration(cs.ranNow) * aheadWindow / elapsed)
		cs.windowStart, cs.ranNow = time.Now(), 0
	}
	n = cs.slots - cs.running - len(cs.ready)
	extra := min(max(max(cs.ranNow, cs.ranBefore)-cs.slots, 0), maxAhead)
	if cs.lowWater = cs.slots + extra/2; len(cs.ready) > cs.lowWater {
		return 0, false
	}
	return n + extra, extra > 0
}

// release forgets a job. Call it before answering the server, so that neither
// a renewal follows the answer nor the next delivery is ignored.
func (cs *claims) release(c *claim) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.held, c.seq)
}

// ack removes a job from the queue.
func (cs *claims) ack(c *claim) {
	cs.release(c)
	_ = c.msg.Ack()
}

// postpone returns a job to the queue, to be delivered after a delay.
func (cs *claims) postpone(c *claim, delay time.Duration) {
	cs.release(c)
	_ = c.msg.NakWithDelay(delay)
}

// keep renews the claims, and hands back idle jobs, until ctx ends.
func (cs *claims) keep(ctx context.Context, lasts time.Duration) {
	// The cap keeps claims alive if another worker shortens them.
	renewal := min(lasts/4, 2*time.Second)
	ticker := time.NewTicker(min(renewal, maxIdle) / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			cs.mu.Lock()
			if cs.running == cs.slots {
				cs.handBackLocked(func(c *claim) bool { return now.Sub(c.taken) > maxIdle && c.deliveries <= maxReturns })
			}
			for _, c := range cs.held {
				if now.Sub(c.renewed) >= renewal {
					c.renewed = now
					_ = c.msg.InProgress()
				}
			}
			cs.mu.Unlock()
		}
	}
}

// close hands back the jobs that have not begun, and any that arrive later.
func (cs *claims) close() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.closed = true
	cs.handBackLocked(func(*claim) bool { return true })
	cs.arrived.Broadcast()
}

func (cs *claims) handBackLocked(chosen func(*claim) bool) {
	var kept []*claim
	for _, c := range cs.ready {
		if chosen(c) {
			delete(cs.held, c.seq)
			_ = c.msg.Nak()
		} else {
			kept = append(kept, c)
		}
	}
	cs.ready = kept
}
