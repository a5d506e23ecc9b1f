// Package audience is those whom a handler serves itself: the sinks subscribed
// through it, and the listeners of its embedded server.
package audience

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shout/shout/sink"
)

const (
	// The shipper waits for a sink that is this far behind.
	maxBacklog = 8 << 20
	// A sink that finishes no write for this long is not waited for until it does.
	stuckAfter = 3 * time.Second
	// A quiet log call waits this long for the sinks to have its event.
	eagerPatience = 10 * time.Millisecond
)

// A Server is an embedded server.
type Server interface {
	HasListeners() bool
	Deliver(context.Context) (reachedAny bool)
}

// An Audience is safe for concurrent use, once Server is set.
type Audience struct {
	Server Server // nil with a URL

	mu      sync.Mutex
	members []*member
	joining int
}

type member struct {
	*sink.Subscription
	stuckAt atomic.Uint64 // one more than its progress when it was given up on
}

func (m *member) progress() uint64 {
	stats := m.Stats()
	return stats.Written + stats.Failed
}

// Join adds the subscription that subscribe makes. The audience is present
// from before that is called.
func (a *Audience) Join(subscribe func() (*sink.Subscription, error)) (*sink.Subscription, error) {
	a.mu.Lock()
	a.joining++
	a.mu.Unlock()
	sub, err := subscribe()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.joining--; err == nil {
		a.members = append(a.members, &member{Subscription: sub})
	}
	return sub, err
}

// current returns the members that have not ended, and whether one is joining.
func (a *Audience) current() (members []*member, joining bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.members = slices.DeleteFunc(a.members, func(m *member) bool {
		select {
		case <-m.Done():
			return true
		default:
			return false
		}
	})
	return slices.Clone(a.members), a.joining > 0
}

// HasSinks reports whether any sink is subscribed.
func (a *Audience) HasSinks() bool {
	members, joining := a.current()
	return joining || len(members) > 0
}

// Present reports whether anyone listens to the embedded server.
func (a *Audience) Present() bool { return a.HasSinks() || a.Server.HasListeners() }

// Serve returns when what the embedded server has read is with its listeners,
// and no working sink is far behind.
func (a *Audience) Serve(ctx context.Context, eager bool, pacing func(bool)) {
	pacing(true)
	defer pacing(false)
	a.Server.Deliver(ctx)
	members, _ := a.current()
	for _, m := range members {
		if m.stuckAt.Load() == m.progress()+1 {
			continue
		}
		if eager {
			brief, cancel := context.WithTimeout(ctx, eagerPatience)
			_ = m.Wait(brief, 0)
			cancel()
		}
		_ = m.whileWorking(ctx, stuckAfter, func(ctx context.Context) error { return m.Wait(ctx, maxBacklog) })
	}
}

var errStuck = errors.New("its Write does not return, or the broker does not answer")

// whileWorking calls wait until that succeeds, or the sink finishes no write
// for as long as patience.
func (m *member) whileWorking(ctx context.Context, patience time.Duration, wait func(context.Context) error) error {
	for {
		before := m.progress()
		turn, cancel := context.WithTimeout(ctx, patience)
		err := wait(turn)
		ranOut := turn.Err() != nil
		cancel()
		if err == nil || !ranOut || ctx.Err() != nil {
			return err
		}
		if m.progress() == before {
			m.stuckAt.Store(before + 1)
			return errStuck
		}
	}
}

// Flush returns when the sinks have written what the broker has for them.
// Unless patient, it gives up on a sink that is stuck.
func (a *Audience) Flush(ctx context.Context, patient bool) error {
	members, _ := a.current()
	errs := make([]error, len(members))
	var flushes sync.WaitGroup
	for i, m := range members {
		flushes.Go(func() {
			if patient {
				errs[i] = m.Flush(ctx)
			} else {
				errs[i] = m.whileWorking(ctx, stuckAfter, m.Flush)
			}
		})
	}
	flushes.Wait()
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("a subscribed sink is not up to date: %w", err)
	}
	return nil
}

// Close closes the subscriptions.
func (a *Audience) Close() error {
	members, _ := a.current()
	errs := make([]error, len(members))
	var closes sync.WaitGroup
	for i, m := range members {
		closes.Go(func() { errs[i] = m.Close() })
	}
	closes.Wait()
	return errors.Join(errs...)
}
