package sink

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/internal/order"
)

// The pause before a durable subscription tries a Write again doubles between these.
const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// deliver writes the batch unless it is to wait for the interval, and returns
// how long it may wait.
func (w *worker) deliver() time.Duration {
	w.mu.Lock()
	flushing := w.flushTo > w.written && w.flushTo <= w.popped
	w.stats.Lag = w.unwritten
	w.mu.Unlock()
	defer w.advance()
	if w.config.interval > 0 && w.merger == nil && !flushing {
		if w.matchNew(); w.matched > 0 && w.due.IsZero() {
			w.due = time.Now().Add(w.config.interval)
		}
		if left := time.Until(w.due); left > 0 && w.collected < maxCollected {
			return left
		}
	}
	w.writeBatch()
	return never
}

// matchNew runs the match function on the events that have joined the batch.
func (w *worker) matchNew() {
	added := w.sequencer.Events[w.matched:]
	kept := w.config.keepMatches(added, func(err error) {
		w.count(func(s *Stats) { s.Failed++ })
		w.config.reportError(err)
	})
	w.matched += len(kept)
	w.sequencer.Events = w.sequencer.Events[:w.matched]
	if w.config.interval == 0 && w.merger == nil {
		return
	}
	for i := range kept {
		if w.collected += order.Size(&kept[i]); 2*len(kept) < len(added) {
			order.Detach(&kept[i])
		}
	}
}

// writeBeforeReport keeps a report in its place among the events.
func (w *worker) writeBeforeReport() {
	if w.config.interval == 0 {
		w.writeBatch()
	}
}

// writeBatch passes the batch on: to the merger during history, else to the sink.
func (w *worker) writeBatch() {
	w.matchNew()
	batch := w.sequencer.Events
	if w.merger != nil {
		w.writeHistory(w.merger.Add(batch))
	} else if len(batch) > 0 {
		w.write(batch)
	}
	clear(batch)
	w.sequencer.Events, w.matched, w.collected, w.due, w.unwritten = batch[:0], 0, 0, time.Time{}, 0
}

func (w *worker) writeHistory(events []event.Event) {
	for batch := range slices.Chunk(events, 2*batchEvents) {
		w.write(batch)
	}
}

// write calls the sink: once, or for a durable subscription until it succeeds.
func (w *worker) write(batch []event.Event) {
	for pause := firstRetry; !w.gaveUp; pause = min(2*pause, lastRetry) {
		err := w.ctx.Err()
		if err == nil {
			err = guard.CallBackground(func() error { return w.sink.Write(w.ctx, batch) })
		}
		failed, retry := 0, false
		if rejected, ok := errors.AsType[*RejectedError](err); ok {
			failed = min(max(rejected.Count, 0), len(batch))
		} else if err != nil {
			failed, retry = len(batch), w.durable != nil
		}
		w.count(func(s *Stats) {
			if s.Failure = err; err != nil {
				s.Errors++
			}
			if !retry {
				s.Written += uint64(len(batch) - failed)
				s.Failed += uint64(failed)
			}
		})
		if err != nil && w.ctx.Err() == nil {
			w.config.reportError(fmt.Errorf("sink %T: %w", w.sink, err))
		}
		if !retry {
			return
		}
		select {
		case <-time.After(pause):
		case <-w.closing:
			w.gaveUp = true // the stream keeps the events
		}
	}
}

// advance tells those who wait, and a durable consumer, how far the sink has got.
func (w *worker) advance() {
	if w.gaveUp {
		return
	}
	position := w.popped
	if oldest, holding := w.sequencer.OldestHeld(); holding {
		position = oldest - 1
	}
	allWritten := w.merger == nil && len(w.sequencer.Events) == 0
	if allWritten && w.durable != nil {
		w.durable.Written(position)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.passed = position; allWritten {
		w.written = position
	}
	w.stats.Repeats, w.stats.Lag = w.sequencer.Repeats, w.unwritten
	if w.moved != nil {
		close(w.moved)
		w.moved = nil
	}
}

func (w *worker) count(change func(*Stats)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.stats)
}
