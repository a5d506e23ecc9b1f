package ingest

import (
	"hash/maphash"
	"maps"
	"time"

	"github.com/shout/shout/event"
)

// A stream keeps each of its subjects in memory, and readers each run, so a
// service or component with an id in its name must not make one for every line.
const (
	maxServices   = 10_000
	maxComponents = 4096    // pairs of type and component, of one service
	maxSubjects   = 250_000 // such pairs, of all services
	// A service that has been silent for forgetAfter gives up its place.
	forgetAfter = 24 * time.Hour
)

// A census decides which names get subjects of their own. It keeps only their hashes.
type census struct {
	seed     maphash.Seed
	services map[uint64]*service
	subjects int
	now      time.Time // as of the last call of advance
	sweepAt  time.Time
}

type service struct {
	heard    time.Time
	subjects map[uint64]struct{}
}

func newCensus() *census {
	return &census{seed: maphash.MakeSeed(), services: make(map[uint64]*service)}
}

// advance sets the time, and now and then forgets the silent services.
func (c *census) advance(now time.Time) {
	if c.now = now; now.Before(c.sweepAt) {
		return
	}
	c.sweepAt = now.Add(time.Minute)
	maps.DeleteFunc(c.services, func(_ uint64, s *service) bool {
		silent := now.Sub(s.heard) > forgetAfter
		if silent {
			c.subjects -= len(s.subjects)
		}
		return silent
	})
}

// admit counts e's service and component. One for which there is no room
// becomes a field.
func (c *census) admit(e *event.Event) {
	name := maphash.String(c.seed, e.Service)
	s := c.services[name]
	if s == nil {
		if len(c.services) >= maxServices && e.Service != unnamedService {
			e.Service, e.Fields = unnamedService, withField(e.Fields, "service", e.Service)
			c.admit(e)
			return
		}
		s = &service{subjects: make(map[uint64]struct{})}
		c.services[name] = s
	}
	s.heard = c.now
	if e.Component == "" {
		return
	}
	subject := maphash.String(c.seed, e.Component) + uint64(e.Type)
	if _, known := s.subjects[subject]; known {
		return
	}
	if len(s.subjects) >= maxComponents || c.subjects >= maxSubjects {
		e.Component, e.Fields = "", withField(e.Fields, "component", e.Component)
		return
	}
	s.subjects[subject] = struct{}{}
	c.subjects++
}

// withField adds text to an object, under key or a longer one that is free.
func withField(object event.Value, key, text string) event.Value {
	var members []event.Member
	taken := make(map[string]bool)
	for key, value := range object.Members() {
		members, taken[key] = append(members, event.Member{Key: key, Value: value}), true
	}
	for taken[key] {
		key += "_"
	}
	return event.Object(append(members, event.Member{Key: key, Value: event.String(text)})...)
}
