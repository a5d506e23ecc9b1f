package ship

import "time"

// After a send the courier lets events gather, unless a call is waiting or there
// is enough for a full batch. A send costs a program more in system calls and
// wake-ups than a hundred events do.
const (
	minLinger, maxLinger = time.Millisecond, 3500 * time.Microsecond
	// Each message costs the broker the same, so a send of many is followed by a longer wait.
	lingerPerMessage = 15 * time.Microsecond
	// So is a small one, where the spool outlives the program.
	smallSend, smallSendLinger = 8 << 10, 2 * time.Millisecond
	// After a pause this long, nothing is likely to gather.
	longPause = 10 * time.Millisecond
)

// linger is when the courier last sent, and how long it lets events gather.
type linger struct {
	lastSend, gatherUntil time.Time
	gathering             bool
}

func (l *linger) noteSend(now time.Time, live *feed, embedded bool) {
	wait := min(minLinger+lingerPerMessage*time.Duration(live.lastMessages), maxLinger)
	switch {
	case now.Sub(l.lastSend) > longPause:
		wait = 0
	case live.lastSize < smallSend && !embedded:
		wait = max(wait, smallSendLinger)
	}
	l.lastSend, l.gatherUntil = now, now.Add(wait)
}
