// Package levels decides which events a handler takes: by its own level, by
// the level of a component, or by a lease.
package levels

import (
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
)

const maxLeases = 64

// A Spec is a base level and the levels of components.
type Spec struct {
	Base       slog.Leveler // nil means Info
	Components map[string]slog.Level
}

// Parse reads a spec such as "warn,db=debug".
func Parse(text string) (Spec, error) {
	spec := Spec{Components: make(map[string]slog.Level)}
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		equals := strings.LastIndexByte(part, '=')
		level, err := parseLevel(strings.TrimSpace(part[equals+1:]))
		if err != nil {
			return Spec{}, err
		}
		if equals < 0 {
			spec.Base = level
		} else {
			spec.Components[strings.TrimSpace(part[:equals])] = level
		}
	}
	return spec, nil
}

func parseLevel(name string) (level slog.Level, err error) {
	switch strings.ToLower(name) {
	case "warning":
		return slog.LevelWarn, nil
	case "fatal":
		return event.LevelFatal, nil
	}
	if level.UnmarshalText([]byte(name)) != nil {
		return 0, fmt.Errorf("unknown level %q: use debug, info, warn, error or fatal, as in warn,db=debug", name)
	}
	return level, nil
}

func name(level slog.Level) string { return strings.ToLower(level.String()) }

// Levels are the levels of one handler. They are safe for concurrent use.
type Levels struct {
	floor   atomic.Int64 // the lowest level that anything but dynamic wants
	dynamic slog.Leveler // the base, if it can change
	// selective stays set after the last lease has lapsed, since a call that
	// the lease enabled may still be on its way.
	selective atomic.Bool
	spec      Spec
	leases    atomic.Pointer[[]lease]

	mu    sync.Mutex // for changes to leases
	timer *time.Timer
}

type lease struct {
	control.Lease
	until time.Time
}

// Init sets the levels. Call it once, before any other method.
func (l *Levels) Init(spec Spec) {
	if spec.Base == nil {
		spec.Base = slog.LevelInfo
	}
	if _, fixed := spec.Base.(slog.Level); !fixed {
		l.dynamic = spec.Base
	}
	l.spec = spec
	l.selective.Store(len(spec.Components) > 0)
	l.store(nil)
}

// Enabled reports whether an event at level is wanted of any component.
func (l *Levels) Enabled(level slog.Level) bool {
	return int64(level) >= l.floor.Load() || l.dynamic != nil && level >= l.dynamic.Level()
}

// Selective reports whether Enabled can be true of an event that is not wanted.
func (l *Levels) Selective() bool { return l.selective.Load() }

// Wanted reports whether the handler's own levels let an event pass.
func (l *Levels) Wanted(component string, level slog.Level) bool {
	if least, ok := l.spec.Components[component]; ok {
		return level >= least
	}
	return level >= l.spec.Base.Level()
}

// Leased reports whether a lease asks for an event.
func (l *Levels) Leased(component string, level slog.Level) bool {
	leases := *l.leases.Load()
	for i := range leases {
		if level >= leases[i].Level && leases[i].Components.Match(component) {
			return true
		}
	}
	return false
}

// Lease takes, renews or ends a lease. Past maxLeases, the oldest goes.
func (l *Levels) Lease(request control.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.selective.Store(true)
	lasts := time.Duration(min(request.Seconds, control.MaxLease.Seconds()) * float64(time.Second))
	leases := slices.DeleteFunc(slices.Clone(*l.leases.Load()), func(old lease) bool { return old.ID == request.ID })
	leases = append(leases, lease{request, time.Now().Add(lasts)})
	l.store(leases[max(0, len(leases)-maxLeases):])
}

// EndLeases ends them all.
func (l *Levels) EndLeases() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.store(nil)
}

// store puts in force those of leases that have not lapsed.
func (l *Levels) store(leases []lease) {
	leases = slices.DeleteFunc(leases, func(l lease) bool { return time.Until(l.until) <= 0 })
	floor, next := slog.Level(math.MaxInt), control.MaxLease
	if l.dynamic == nil {
		floor = l.spec.Base.Level()
	}
	for _, level := range l.spec.Components {
		floor = min(floor, level)
	}
	for _, lease := range leases {
		floor, next = min(floor, lease.Level), min(next, time.Until(lease.until))
	}
	l.leases.Store(&leases)
	l.floor.Store(int64(floor))
	if l.timer != nil {
		l.timer.Stop()
	}
	if len(leases) > 0 {
		l.timer = time.AfterFunc(next, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.store(slices.Clone(*l.leases.Load()))
		})
	}
}

// Describe returns the handler's own levels, and those of its leases, in the
// form that Parse reads.
func (l *Levels) Describe() (own, leased string) {
	parts := []string{name(l.spec.Base.Level())}
	for _, component := range slices.Sorted(maps.Keys(l.spec.Components)) {
		parts = append(parts, component+"="+name(l.spec.Components[component]))
	}
	var extra []string
	for _, lease := range *l.leases.Load() {
		for _, component := range lease.Components {
			extra = append(extra, component+"="+name(lease.Level))
		}
		if len(lease.Components) == 0 {
			extra = append(extra, name(lease.Level))
		}
	}
	slices.Sort(extra)
	return strings.Join(parts, ","), strings.Join(slices.Compact(extra), ",")
}
