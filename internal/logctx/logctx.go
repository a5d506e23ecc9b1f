// Package logctx is what a context carries for the handler.
package logctx

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/shout/shout/event"
)

// Values are a context's additions to the events logged with it. The zero
// value adds nothing.
type Values struct {
	Attrs []slog.Attr
	// Always lets events pass whatever the level. The caller must skip Enabled.
	Always bool
	Hold   *Hold
	// Relayed is another program's event, to ship in place of the record.
	Relayed *event.Event
}

type key struct{}

// Programs that use none of this do not pay for a search of their contexts.
var used, holding atomic.Bool

// With returns a context whose Values are those of ctx after change.
func With(ctx context.Context, change func(*Values)) context.Context {
	values := *From(ctx)
	change(&values)
	if used.Store(true); values.Hold != nil {
		holding.Store(true)
	}
	return context.WithValue(ctx, key{}, &values)
}

// Always returns a context whose events pass whatever the level.
func Always(ctx context.Context) context.Context {
	return With(ctx, func(v *Values) { v.Always = true })
}

// Relay returns a context with which Handle ships e, whatever its level, and
// writes it to no attached sink. e must have the handler's service.
func Relay(e *event.Event) context.Context {
	return With(context.Background(), func(v *Values) { v.Relayed = e })
}

var none Values

// From returns the Values of ctx, which may be nil. Do not change them.
func From(ctx context.Context) *Values {
	if used.Load() && ctx != nil {
		if values, ok := ctx.Value(key{}).(*Values); ok {
			return values
		}
	}
	return &none
}

// AnyHold reports whether any context has had a Hold.
func AnyHold() bool { return holding.Load() }

// The bounds of a Hold.
const (
	MaxHeld      = 256
	MaxHeldBytes = 256 << 10
)

// A Hold keeps the latest events of one request, in case it fails.
type Hold struct {
	mu      sync.Mutex
	events  []Held
	size    int
	dropped int
}

// A Held event is sent by calling Send.
type Held struct {
	Size int
	Send func()
}

// Add keeps an event, in place of the oldest if there is no room.
func (h *Hold) Add(e Held) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events, h.size = append(h.events, e), h.size+e.Size
	for len(h.events) > MaxHeld || h.size > MaxHeldBytes {
		h.size -= h.events[0].Size
		h.events[0], h.events = Held{}, h.events[1:]
		h.dropped++
	}
}

// Take empties the Hold. It returns its events, and how many more had no room.
func (h *Hold) Take() (events []Held, dropped int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	events, dropped = h.events, h.dropped
	h.events, h.size, h.dropped = nil, 0, 0
	return events, dropped
}
