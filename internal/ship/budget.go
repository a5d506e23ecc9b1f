package ship

import (
	"sync/atomic"
	"time"
)

const (
	budgetStart = 5 * time.Millisecond
	budgetShare = 50 // one part in this many of the time that passes is added
	budgetCap   = 50 * time.Millisecond

	// A wait takes microseconds unless the machine is busy. What a quiet
	// program's takes beyond usualWait comes out of a slack first, so that a
	// hiccup does not cost it its last lines.
	usualWait  = 250 * time.Microsecond
	slackStart = 100 * time.Millisecond
	slackShare = 500

	// A spent budget is looked at again after this long, or when it has refilled.
	minRest = 5 * time.Millisecond
)

// A budget is the time that log calls may spend waiting for their events to
// leave. The zero value is full. The shipper's lock guards all but spent.
type budget struct {
	spent atomic.Bool // all that a call in a flood looks at

	charged     time.Time // the end of the last wait that was charged
	used, slack time.Duration
	reopen      *time.Timer
}

// charge takes a wait off the budget. Waits that overlap are paid for once.
func (b *budget) charge(start time.Time, took time.Duration, quiet bool) {
	end := start.Add(took)
	if !b.charged.IsZero() {
		passed := max(end.Sub(b.charged), 0)
		took = min(took, passed)
		b.used = max(b.used-passed/budgetShare, budgetStart-budgetCap)
		b.slack = max(b.slack-passed/slackShare, 0)
	}
	var excused time.Duration
	if quiet {
		excused = min(max(took-usualWait, 0), slackStart-b.slack)
	}
	b.charged, b.slack, b.used = end, b.slack+excused, b.used+took-excused
	if debt := b.used - budgetStart; debt > 0 {
		b.closeFor(debt * budgetShare)
	}
}

// rest keeps callers off the slow path for a moment, while waiting is useless.
func (b *budget) rest() { b.closeFor(0) }

func (b *budget) closeFor(d time.Duration) {
	b.spent.Store(true)
	if d = max(d, minRest); b.reopen == nil {
		b.reopen = time.AfterFunc(d, func() { b.spent.Store(false) })
	} else {
		b.reopen.Reset(d)
	}
}
