// Package route remembers what is the same for many events: what a call site
// is, and the envelope of each level and component.
package route

import (
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/callsite"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/entry"
	"github.com/shout/shout/internal/guard"
)

// A Route is the fixed part of the events of one level and component.
type Route struct {
	Event event.Event // with no time, message or fields
	Key   []byte      // of its entries
}

// A Table holds the sites of one handler. It is safe for concurrent use.
type Table struct {
	origin event.Event
	recent [1024]atomic.Pointer[Site] // by a hash of the pc
	all    sync.Map                   // pc to *Site
}

// NewTable returns a table for the service, host, pid and run of origin.
func NewTable(origin event.Event) *Table { return &Table{origin: origin} }

// A Site is a place that logs.
type Site struct {
	callsite.Site
	PC         uintptr
	SourceJSON event.Value

	Plan   encode.Plan
	Usual  Usual
	exit   atomic.Int32
	checks atomic.Int32
	inSink atomic.Bool
}

// Site returns the site of a record's PC, which may be 0.
func (t *Table) Site(pc uintptr) *Site {
	slot := &t.recent[uint32(pc)*0x9e3779b1>>22]
	if s := slot.Load(); s != nil && s.PC == pc {
		return s
	}
	found, ok := t.all.Load(pc)
	if !ok {
		s := &Site{Site: callsite.At(pc), PC: pc}
		s.SourceJSON = SourceJSON(&s.Source)
		found, _ = t.all.LoadOrStore(pc, s)
	}
	slot.Store(found.(*Site))
	return found.(*Site)
}

// SourceJSON returns an event's source, or nothing if there is none.
func SourceJSON(s *slog.Source) event.Value {
	if s == nil || *s == (slog.Source{}) {
		return ""
	}
	return event.Object(
		event.Member{Key: "function", Value: event.String(s.Function)},
		event.Member{Key: "file", Value: event.String(s.File)},
		event.Member{Key: "line", Value: event.Value(strconv.Itoa(s.Line))},
	)
}

// InSink reports whether the site is being run by a subscribed sink or by the
// error handler. That takes a walk of the stack, so a site that has never been
// is only sampled: a loop that it feeds still ends after a few turns.
func (s *Site) InSink() bool { return guard.Active() && s.checkStack() }

func (s *Site) checkStack() bool {
	const alwaysChecked, thenOneIn = 16, 128
	if !s.inSink.Load() && s.checks.Load() >= alwaysChecked && rand.Uint32()%thenOneIn != 0 {
		return false
	}
	if guard.InBackground() {
		s.inSink.Store(true)
		return true
	}
	s.checks.Store(min(s.checks.Load()+1, alwaysChecked))
	return false
}

// A Cache holds routes for one goroutine at a time. The zero value is ready.
type Cache struct{ routes map[key]*Route }

type key struct {
	level     slog.Level
	component string
}

const maxCached = 4096

// Usual holds the first route of each type that a site or a logger took,
// which is most likely the next one too.
type Usual [event.Meta - event.Debug]atomic.Pointer[Route]

// Route returns the route of a level and component.
func (t *Table) Route(cache *Cache, usual *Usual, level slog.Level, component string) *Route {
	slot := &usual[event.TypeOf(level)-event.Debug]
	first := slot.Load()
	if first != nil && first.Event.Level == level && first.Event.Component == component {
		return first
	}
	r := cache.routes[key{level, component}]
	if r == nil {
		if cache.routes == nil || len(cache.routes) == maxCached {
			cache.routes = make(map[key]*Route)
		}
		r = t.newRoute(level, strings.Clone(component))
		cache.routes[key{level, r.Event.Component}] = r
	}
	if first == nil {
		slot.Store(r)
	}
	return r
}

func (t *Table) newRoute(level slog.Level, component string) *Route {
	e := t.origin
	e.Type, e.Level, e.Component = event.TypeOf(level), level, component
	return &Route{Event: e, Key: entry.Key(level, component)}
}
