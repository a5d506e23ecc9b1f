// Package trouble reports shout's own failures: each cause once, and its end
// once. It never uses log or slog, which would lead back to the handler.
package trouble

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/shout/shout/internal/guard"
)

// ErrRecovered marks the report that a trouble has ended.
var ErrRecovered = errors.New("recovered")

const (
	maxVariants = 8 // of one cause, while it lasts
	// A cause that keeps coming and going is told this often in a minute.
	maxPerMinute = 10
	maxQueued    = 256
)

// A Reporter passes troubles to a callback, or to stderr.
// It is safe for concurrent use.
type Reporter struct {
	callback func(error)
	active   atomic.Int32 // causes that are raised

	mu     sync.Mutex
	causes map[string]*cause
	count  uint64
	last   error
	queue  []error
	idle   chan struct{} // closed when the queue has run empty; nil if it is
}

type cause struct {
	raised bool
	told   []string // innermost errors, since it was raised
	minute time.Time
	tells  int // in that minute
}

// New returns a Reporter. A callback runs in a goroutine of its own, since
// the caller may hold a lock, such as package log's, that the callback needs.
// With a nil callback, reports are on stderr before they return.
func New(callback func(error)) *Reporter {
	return &Reporter{callback: callback, causes: make(map[string]*cause)}
}

// Raise reports err, unless the same was reported since name was last cleared.
func (r *Reporter) Raise(name string, err error) {
	root := err
	for inner := root; inner != nil; inner = errors.Unwrap(inner) {
		root = inner
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count, r.last = r.count+1, err
	c := r.causes[name]
	if c == nil {
		c = new(cause)
		r.causes[name] = c
	}
	if !c.raised {
		c.raised = true
		r.active.Add(1)
	}
	if time.Since(c.minute) > time.Minute {
		c.minute, c.tells = time.Now(), 0
	}
	if len(c.told) < maxVariants && c.tells < maxPerMinute && !slices.Contains(c.told, root.Error()) {
		c.told, c.tells = append(c.told, root.Error()), c.tells+1
		r.tell(err)
	}
}

// Clear reports that a trouble has ended, if it was reported. It is cheap
// while nothing is raised.
func (r *Reporter) Clear(name, news string) {
	if r.active.Load() == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.causes[name]; c != nil && c.raised {
		if len(c.told) > 0 {
			r.tell(fmt.Errorf("%w: %s", ErrRecovered, news))
		}
		c.raised, c.told = false, nil
		r.active.Add(-1)
	}
}

// Tell reports something that happens once and has no end.
func (r *Reporter) Tell(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count, r.last = r.count+1, err
	r.tell(err)
}

// Stats returns how often something went wrong, told or not, and the last error.
func (r *Reporter) Stats() (count uint64, last error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count, r.last
}

// Wait returns when the callback has had every report, unless it is stuck.
func (r *Reporter) Wait() {
	const patience = 100 * time.Millisecond
	r.mu.Lock()
	idle := r.idle
	r.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(patience):
		}
	}
}

func (r *Reporter) tell(err error) {
	if r.callback == nil || len(r.queue) >= maxQueued {
		Print(err)
		return
	}
	if r.queue = append(r.queue, err); r.idle == nil {
		r.idle = make(chan struct{})
		go r.deliver()
	}
}

func (r *Reporter) deliver() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		err := r.queue[0]
		r.queue = r.queue[1:]
		r.mu.Unlock()
		if failure := guard.CallBackground(func() error { r.callback(err); return nil }); failure != nil {
			Print(fmt.Errorf("%w (and in the error handler: %w)", err, failure))
		}
		r.mu.Lock()
	}
	close(r.idle)
	r.idle = nil
}

// Print writes err on stderr as one line of plain text.
func Print(err error) {
	fmt.Fprintln(os.Stderr, "shout:", strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, err.Error()))
}
