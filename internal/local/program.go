package local

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/shout/shout/internal/dirs"
)

var processStart = time.Now()

// A Door is a program's socket.
type Door struct{ *socket }

var _ net.Listener = Door{}

// Open makes the socket of a run, whose id has at most 12 characters, and
// clears away those of dead programs.
func Open(root dirs.Root, run string) (Door, error) {
	var errs []error
	for _, dir := range candidates(root) {
		s, err := listen(dir, run, programSuffix)
		if err == nil {
			clearStale(dir)
			return Door{s}, nil
		}
		errs = append(errs, err)
	}
	return Door{}, fmt.Errorf("no directory for local sockets: %w", errors.Join(errs...))
}

// clearStale removes what dead programs and listeners left. It dials only the
// likely dead, since a dial boots a live program's server.
func clearStale(dir string) {
	for _, mark := range peersIn(dir, behindSuffix) {
		if !exists(mark.pid) {
			_ = os.Remove(mark.path)
		}
	}
	for _, p := range append(peersIn(dir, programSuffix), peersIn(dir, listenerSuffix)...) {
		suspect := !exists(p.pid)
		if p.pid == os.Getpid() { // in a container, each start has the same pid
			info, err := os.Lstat(p.path)
			suspect = err == nil && info.ModTime().Before(processStart.Add(-time.Second))
		}
		if suspect {
			if c, err := p.dial(); err == nil {
				c.Close()
			}
		}
	}
}

// MarkBehind records whether the program holds messages that a listener's
// process has not taken. If their link ends so, the listener learns of the loss.
func (d Door) MarkBehind(listener int, behind bool) {
	dir, name := filepath.Split(d.path)
	program, _ := peerAt(dir, name, programSuffix)
	if path := program.behindMark(listener); !behind {
		_ = os.Remove(path)
	} else if listener > 0 {
		_ = os.WriteFile(path, nil, 0o600) // without it, the next event shows the gap
	}
}

// Knock tells the waiting listeners of the door, and returns when they have
// all come in, or after patience. It does not wait for one that is dead or
// suspended. The door must be accepting connections.
func (d Door) Knock(patience time.Duration) {
	dir, name := filepath.Split(d.path)
	deadline := time.Now().Add(patience)
	var knocks sync.WaitGroup
	for _, listener := range peersIn(dir, listenerSuffix) {
		if Suspended(listener.pid) {
			continue
		}
		knocks.Go(func() {
			c, err := listener.dial()
			if err != nil {
				return
			}
			defer c.Close()
			_ = c.SetDeadline(deadline)
			if _, err := io.WriteString(c, name+"\n"); err == nil {
				_, _ = io.Copy(io.Discard, c)
			}
		})
	}
	knocks.Wait()
}
