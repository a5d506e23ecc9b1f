package file

import (
	"os"
	"time"
)

// A lockKind is a kind of advisory lock. A lock lasts until its file is closed.
type lockKind bool

const (
	shared    lockKind = false
	exclusive lockKind = true
)

// lockPatience bounds the wait for a lock, whose holder may be suspended.
const lockPatience = time.Second

// waitForLock reports whether it got the lock in time.
func waitForLock(file *os.File, kind lockKind) bool {
	deadline := time.Now().Add(lockPatience)
	for pause := 20 * time.Microsecond; !tryLock(file, kind); pause = min(2*pause, 5*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
