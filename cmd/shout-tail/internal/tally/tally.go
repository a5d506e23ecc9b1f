// Package tally counts events by service and type, and finds the commonest
// messages, in bounded memory.
package tally

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shout/shout/event"
)

const (
	window      = 10 // the seconds over which a live rate is taken
	maxRows     = 10_000
	maxMessages = 20_000
	maxText     = 200
	topMessages = 10
	otherRow    = "(others)"
)

// A Tally is a sink that counts. It is safe for concurrent use.
type Tally struct {
	mu          sync.Mutex
	started     time.Time
	history     bool
	first, last time.Time // of the events
	rows        map[key]*counter
	messages    map[key]*uint64
	pruned      bool
}

type key struct {
	service string
	kind    event.Type
	message string
}

// A counter has a total, and a count for each recent second since the start.
type counter struct {
	total   uint64
	seconds [window + 1]struct{ second, count int64 }
}

// New returns an empty Tally. With history, events from before now are left
// out of the live rates.
func New(history bool) *Tally {
	return &Tally{started: time.Now(), history: history, rows: make(map[key]*counter), messages: make(map[key]*uint64)}
}

// Write counts the events.
func (t *Tally) Write(_ context.Context, events []event.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	second := int64(time.Since(t.started) / time.Second)
	for i := range events {
		e := &events[i]
		if !e.Time.IsZero() && (t.first.IsZero() || e.Time.Before(t.first)) {
			t.first = e.Time
		}
		if e.Time.After(t.last) {
			t.last = e.Time
		}
		k := key{service: clip(e.Service), kind: e.Type}
		row := t.row(k)
		row.total++
		if slot := &row.seconds[second%(window+1)]; !t.history || !e.Time.Before(t.started) {
			if slot.second != second {
				slot.second, slot.count = second, 0
			}
			slot.count++
		}
		k.message = clip(e.Message)
		t.countMessage(k)
	}
	return nil
}

func clip(s string) string {
	if len(s) <= maxText {
		return s
	}
	return strings.ToValidUTF8(s[:maxText], "")
}

func (k key) clone() key { return key{strings.Clone(k.service), k.kind, strings.Clone(k.message)} }

func (t *Tally) row(k key) *counter {
	row := t.rows[k]
	if row == nil && len(t.rows) >= maxRows {
		k.service = otherRow
		row = t.rows[k]
	}
	if row == nil {
		row = new(counter)
		t.rows[k.clone()] = row
	}
	return row
}

// countMessage forgets the rarer half of the messages when there are too many.
func (t *Tally) countMessage(k key) {
	if count := t.messages[k]; count != nil {
		*count++
		return
	}
	if len(t.messages) == maxMessages {
		counts := slices.SortedFunc(maps.Values(t.messages), func(a, b *uint64) int { return cmp.Compare(*a, *b) })
		median := *counts[len(counts)/2]
		maps.DeleteFunc(t.messages, func(_ key, count *uint64) bool { return *count <= median })
		t.pruned = true
	}
	t.messages[k.clone()] = new(uint64(1))
}

// A Report is the counts at one moment.
type Report struct {
	Total    uint64    `json:"total"`
	Rate     float64   `json:"rate"`    // events a second
	Seconds  float64   `json:"seconds"` // what the rates are taken over
	Rows     []Row     `json:"rows"`
	Messages []Message `json:"messages"`
	// Approximate is set once rare messages have been forgotten, after which
	// a message's count may be too low.
	Approximate bool `json:"approximate,omitempty"`
}

// A Row is the events of one service and type.
type Row struct {
	Service string     `json:"service"`
	Type    event.Type `json:"type"`
	Count   uint64     `json:"count"`
	Rate    float64    `json:"rate"`
}

// A Message is one of the commonest, by its first 200 bytes.
type Message struct {
	Service string     `json:"service"`
	Type    event.Type `json:"type"`
	Message string     `json:"message"`
	Count   uint64     `json:"count"`
}

// Live returns the counts, with the rates at which events came lately.
func (t *Tally) Live() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	elapsed := time.Since(t.started).Seconds()
	from := max(int64(elapsed)-window, 0)
	return t.report(elapsed-float64(from), func(c *counter) (recent uint64) {
		for _, slot := range c.seconds {
			if slot.second >= from {
				recent += uint64(slot.count)
			}
		}
		return recent
	})
}

// Whole returns the counts, with rates from the first event's time to the last's.
func (t *Tally) Whole() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.report(t.last.Sub(t.first).Seconds(), func(c *counter) uint64 { return c.total })
}

func (t *Tally) report(seconds float64, inSpan func(*counter) uint64) Report {
	r := Report{Seconds: max(seconds, 1), Rows: []Row{}, Messages: []Message{}, Approximate: t.pruned}
	for k, c := range t.rows {
		row := Row{k.service, k.kind, c.total, float64(inSpan(c)) / r.Seconds}
		r.Rows, r.Total, r.Rate = append(r.Rows, row), r.Total+row.Count, r.Rate+row.Rate
	}
	slices.SortFunc(r.Rows, byName)
	for k, count := range t.messages {
		r.Messages = append(r.Messages, Message{k.service, k.kind, k.message, *count})
	}
	slices.SortFunc(r.Messages, func(a, b Message) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Message, b.Message), strings.Compare(a.Service, b.Service), cmp.Compare(a.Type, b.Type))
	})
	r.Messages = r.Messages[:min(len(r.Messages), topMessages)]
	return r
}
