// Package feed gets a reader's messages from where they are (a connection, the
// local programs, a stream or a durable consumer) into one bounded queue.
package feed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/order"
	"github.com/shout/shout/internal/wire"
)

const (
	// liveCapacity is the size at which a queue drops its oldest live messages.
	liveCapacity = 64 << 20
	// storedCapacity is the size at which a stream is no longer read ahead.
	storedCapacity = 4 << 20
	// itemCost is what an item takes besides its body.
	itemCost = 256
)

// A Kind tells what an Item is.
type Kind uint8

// The kinds.
const (
	Message      Kind = iota
	Trouble           // Err is to be reported
	Overflow          // Events were dropped here, because the reader was slow
	Disconnected      // messages may be missing here
	Expired           // the stream had let go of messages that were due here
	TakenOver         // another reader has dealt with the messages that were due here
	HistoryEnd        // what follows is live
	End               // nothing follows; Err says why, if it is a failure
)

// An Item is a message, or a notice in its place among the messages. Its
// Position is the size of all that was pushed, itself included.
type Item struct {
	Kind Kind
	order.Message
	Err    error
	Events int

	droppable bool
}

func (it *Item) size() int { return len(it.Body) + itemCost }

// ItemOf returns the item for a message, whose data must not change afterwards.
func ItemOf(m *nats.Msg) Item {
	return Item{Message: order.Message{
		Subject: m.Subject,
		Order:   m.Header.Get(wire.OrderHeader),
		Body:    unsafe.String(unsafe.SliceData(m.Data), len(m.Data)),
	}}
}

// A Source fills a Queue.
type Source interface {
	// Received returns once all that the connection has received is queued.
	Received(ctx context.Context) error
	// Sync returns once all that the server has for the reader is queued.
	Sync(ctx context.Context) error
	// Pending returns how many messages the server is known to hold for the reader.
	Pending() uint64
	// Linger waits briefly for messages that are on their way, and that no
	// stream keeps for a later reader.
	Linger()
	// Stop ends the Source.
	Stop()
}

func linger(s Source) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Sync(ctx) // what has not come by then is left, like what is sent later
}

// ErrStopped is returned by the methods of a Source that has ended.
var ErrStopped = errors.New("the subscription has ended")

// A Queue holds items for one reader. Any goroutine may push.
type Queue struct {
	// Ready gets a signal after each push.
	Ready chan struct{}
	room  chan struct{}
	start time.Time

	mu          sync.Mutex
	items       []Item
	head        int
	size        int
	pushed      uint64
	paused      time.Duration
	pausedSince time.Time
}

// NewQueue returns an empty Queue.
func NewQueue() *Queue {
	return &Queue{Ready: make(chan struct{}, 1), room: make(chan struct{}, 1), start: time.Now()}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Push adds an item and returns its Position. It never waits.
func (q *Queue) Push(it Item) uint64 {
	q.mu.Lock()
	q.size += it.size()
	q.pushed += uint64(it.size())
	it.Position, it.Arrived = q.pushed, q.nowLocked()
	if len(q.items) == cap(q.items) && q.head > len(q.items)/2 {
		q.items, q.head = slices.Delete(q.items, 0, q.head), 0
	}
	q.items = append(q.items, it)
	if it.droppable && q.size > liveCapacity {
		q.dropOldestLocked()
	}
	q.mu.Unlock()
	signal(q.Ready)
	return it.Position
}

func (q *Queue) report(err error) { q.Push(Item{Kind: Trouble, Err: err}) }

// dropOldestLocked makes room for a good many more items, and leaves a notice.
func (q *Queue) dropOldestLocked() {
	kept, rest := q.items[:0], q.items[q.head:]
	for ; q.size > liveCapacity*7/8 && len(rest) > 1; rest = rest[1:] {
		it := rest[0]
		if !it.droppable {
			kept = append(kept, it)
			continue
		}
		if len(kept) == 0 || kept[len(kept)-1].Kind != Overflow {
			kept = append(kept, Item{Kind: Overflow})
			q.size += itemCost
		}
		notice := &kept[len(kept)-1]
		notice.Position, notice.Arrived = it.Position, it.Arrived
		notice.Events += strings.Count(strings.TrimSuffix(it.Body, "\n"), "\n") + 1
		q.size -= it.size()
	}
	kept = append(kept, rest...)
	clear(q.items[len(kept):])
	q.items, q.head = kept, 0
}

// Pop moves the oldest item to it, and reports whether there was one. If
// not, it is an empty item that has arrived now.
func (q *Queue) Pop(it *Item) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.head == len(q.items) {
		*it = Item{}
		it.Arrived = q.nowLocked()
		return false
	}
	*it, q.items[q.head] = q.items[q.head], Item{}
	q.head++
	if q.size -= it.size(); q.size < storedCapacity && !q.pausedSince.IsZero() {
		signal(q.room)
	}
	return true
}

// Pushed returns the Position of the latest item.
func (q *Queue) Pushed() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.pushed
}

// Len returns the number of items.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items) - q.head
}

// nowLocked reads the clock of the items' arrivals. It stands still while a
// source waits for room, since a part that was not asked for is not overdue.
func (q *Queue) nowLocked() time.Duration {
	if !q.pausedSince.IsZero() {
		return q.pausedSince.Sub(q.start) - q.paused
	}
	return time.Since(q.start) - q.paused
}

// awaitRoom reports whether there is room to read a stream ahead, after
// waiting up to patience for it. One goroutine may call it.
func (q *Queue) awaitRoom(ctx context.Context, patience time.Duration) bool {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for !q.resume() {
		select {
		case <-q.room:
		case <-timeout.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// resume reports whether there is room, and runs or stops the clock to match.
func (q *Queue) resume() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	room := q.size < storedCapacity
	switch paused := !q.pausedSince.IsZero(); {
	case room && paused:
		q.paused += time.Since(q.pausedSince)
		q.pausedSince = time.Time{}
	case !room && !paused:
		q.pausedSince = time.Now()
	}
	return room
}
