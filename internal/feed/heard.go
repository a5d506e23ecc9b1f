package feed

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/shout/shout/internal/ctxtime"
)

const (
	// checkEvery is how often a busy listener makes sure that it is up to date.
	checkEvery = 2 * time.Second
	// transit is the time allowed from a stream to a listener's server.
	transit = time.Second
	// maxHeard bounds the messages that are remembered by their hash.
	maxHeard = 1 << 18
)

var hashSeed = maphash.MakeSeed()

// A heard is what a live listener needs in order to go on from a stream: a
// time before which it has missed nothing, and what it has had since then of
// the messages that carry no number by which to tell a repeat.
type heard struct {
	active chan struct{}

	mu       sync.Mutex
	until    time.Time
	messages []heardMessage
	counts   map[uint64]int // by hash; made by the first isRepeat
}

type heardMessage struct {
	hash uint64
	at   time.Time
}

func newHeard(started time.Time) *heard {
	return &heard{active: make(chan struct{}, 1), until: started}
}

func hashOf(it *Item) uint64 {
	return maphash.String(hashSeed, it.Subject) ^ maphash.String(hashSeed, it.Body)
}

func (h *heard) note(it *Item) {
	signal(h.active)
	if it.Order != "" {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.messages) == maxHeard {
		h.messages = slices.Delete(h.messages, 0, maxHeard/4)
	}
	h.messages = append(h.messages, heardMessage{hashOf(it), time.Now()})
}

// keepUp moves the time on after each round trip. The time of a message's
// arrival would not do: a suspended process reads old messages when it wakes.
func (h *heard) keepUp(ctx context.Context, t *tap) {
	for {
		select {
		case <-h.active:
		case <-ctx.Done():
			return
		}
		if !ctxtime.Sleep(ctx, checkEvery) {
			return
		}
		until := time.Now().Add(-transit)
		if roundTrip(ctx, t.nc) != nil || t.received(ctx) != nil || ctx.Err() != nil {
			continue
		}
		h.mu.Lock()
		h.until = until
		h.messages = slices.DeleteFunc(h.messages, func(m heardMessage) bool { return m.at.Before(until) })
		h.mu.Unlock()
	}
}

func (h *heard) allUntil() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.until
}

// isRepeat reports whether a message from the stream was heard live. Listening
// must have ended.
func (h *heard) isRepeat(it *Item) bool {
	if h.counts == nil {
		h.counts = make(map[uint64]int)
		for _, m := range h.messages {
			h.counts[m.hash]++
		}
		h.messages = nil
	}
	if it.Order != "" || len(h.counts) == 0 {
		return false
	}
	hash := hashOf(it)
	n := h.counts[hash]
	if h.counts[hash] = n - 1; n <= 1 {
		delete(h.counts, hash)
	}
	return n > 0
}
