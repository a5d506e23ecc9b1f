// Package storm limits how often one call site may log.
package storm

import (
	"log/slog"
	"sync"
	"time"
)

// A Summary tells of the events that a site had held back.
type Summary struct {
	PC        uintptr
	Level     slog.Level // the highest
	Component string
	Message   string // the last
	Count     int
	Since     time.Time
}

// A Limiter lets a number of events from each site pass in each period.
// It is safe for concurrent use.
type Limiter struct {
	Events    int
	Per       time.Duration
	Summarise func(Summary) // called at the end of a period that held some back

	sites sync.Map // pc to *site
}

type site struct {
	mu     sync.Mutex
	start  time.Time
	passed int
	held   Summary
	timer  *time.Timer
}

// Allow reports whether an event may pass, and counts it if not.
func (l *Limiter) Allow(pc uintptr, level slog.Level, component, message string) bool {
	found, ok := l.sites.Load(pc)
	if !ok {
		found, _ = l.sites.LoadOrStore(pc, new(site))
	}
	s, now := found.(*site), time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.start) >= l.Per {
		s.start, s.passed = now, 0
	}
	if s.passed < l.Events {
		s.passed++
		return true
	}
	if s.held.Count == 0 {
		s.held = Summary{PC: pc, Level: level, Since: now}
		s.timer = time.AfterFunc(l.Per-now.Sub(s.start), func() { l.summarise(s) })
	}
	s.held.Count++
	s.held.Level, s.held.Component, s.held.Message = max(s.held.Level, level), component, message
	return false
}

func (l *Limiter) summarise(s *site) {
	s.mu.Lock()
	held := s.held
	if s.held = (Summary{}); held.Count > 0 {
		s.timer.Stop()
	}
	s.mu.Unlock()
	if held.Count > 0 {
		l.Summarise(held)
	}
}

// Flush sends the summaries that are owed.
func (l *Limiter) Flush() {
	l.sites.Range(func(_, s any) bool {
		l.summarise(s.(*site))
		return true
	})
}
