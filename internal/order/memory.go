package order

import (
	"container/list"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/wire"
)

// What is remembered of runs is bounded by these estimates, in bytes. That is
// room for 10,000 runs with 25 subjects each.
const (
	maxMemory   = 64 << 20
	runCost     = 512
	subjectCost = 224
	spanCost    = 32
)

// A subject is what a reader knows of one subject of a run.
type subject struct {
	name               string
	eventType          event.Type
	service, component string // tokens
	seen               ranges
	highest            uint64 // seq of an event that was seen
}

func newSubject(name string) *subject {
	sub := &subject{name: name}
	sub.eventType, sub.service, sub.component, _ = wire.SplitSubject(name)
	return sub
}

// A memory holds the runs that were heard from most recently.
type memory struct {
	runs   map[string]*run
	recent list.List // of *run, the latest first
	size   int
}

// run returns the run with an id, new if it is not remembered.
func (m *memory) run(id string) *run {
	if front := m.recent.Front(); front != nil && m.size <= maxMemory {
		if r := front.Value.(*run); r.id == id {
			return r
		}
	}
	for m.size > maxMemory {
		oldest := m.recent.Remove(m.recent.Back()).(*run)
		delete(m.runs, oldest.id)
		m.size -= oldest.size
	}
	r := m.runs[id]
	if r == nil {
		r = &run{id: strings.Clone(id), subjects: make(map[string]*subject)}
		r.place = m.recent.PushFront(r)
		m.runs[r.id] = r
		m.charge(r, runCost+len(id))
	}
	m.recent.MoveToFront(r.place)
	return r
}

func (m *memory) subject(r *run, name string) *subject {
	sub := r.subjects[name]
	if sub == nil {
		sub = newSubject(name)
		r.subjects[name] = sub
		m.charge(r, subjectCost+len(name))
	}
	return sub
}

// see records that a subject has no unseen event in s.
func (m *memory) see(r *run, sub *subject, s span) {
	before := len(sub.seen)
	sub.seen = sub.seen.add(s)
	m.charge(r, (len(sub.seen)-before)*spanCost)
}

// announce records that a gap was reported.
func (m *memory) announce(r *run, s span) {
	before := len(r.announced)
	r.announced = r.announced.add(s)
	m.charge(r, (len(r.announced)-before)*spanCost)
}

func (m *memory) charge(r *run, bytes int) {
	if m.runs[r.id] == r { // a forgotten run can still have events held
		r.size += bytes
		m.size += bytes
	}
}
