// Package roster knows which programs are logging, from their meta events and
// from roll calls, and sends them leases.
package roster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shout/shout/internal/control"
)

// Silent is the state of a program that left without a word, or is stuck or
// cut off: it has missed two heartbeats, or its socket has closed.
const Silent = "silent"

const (
	usualHeartbeat = 30 * time.Second
	keepSilent     = time.Hour
	keepStopped    = time.Minute // so that a late answer does not bring it back
	maxPrograms    = 100_000
)

// A Program is the last that was heard from one run of a program.
type Program struct {
	State   string    `json:"state"` // control.Started, control.Alive or Silent
	Service string    `json:"service"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Run     string    `json:"run"`
	Uptime  float64   `json:"uptime"` // seconds, by its own clock, when last heard
	Heard   time.Time `json:"heard"`  // by our clock
	control.Status
}

// ProgramOf returns a presence that was heard just now as a Program.
func ProgramOf(p control.Presence) Program {
	return Program{p.State, p.Service, p.Host, p.PID, p.Run, p.Time.Sub(p.Started).Seconds(), time.Now(), p.Status}
}

// A Roster is who is there. The zero value is ready; see [Roster.Watch].
// It is safe for concurrent use.
type Roster struct {
	// OnChange, if set, is told when a program is first heard, stops, falls
	// silent, or is heard again after that. was is its state before, if any.
	// Calls come one at a time, and the roster waits for each.
	OnChange func(p control.Presence, was string)

	mu      sync.Mutex
	entries map[string]*entry // by run
}

type entry struct {
	control.Presence
	heard time.Time
	due   time.Time // when it falls silent, or if it is silent or stopped, is forgotten
}

func (e *entry) isThere() bool { return e.State != control.Stopped && e.State != Silent }

// patience is how long a program may say nothing.
func (e *entry) patience() time.Duration {
	heartbeat := time.Duration(min(e.Heartbeat, keepSilent.Seconds()) * float64(time.Second))
	return cmp.Or(max(heartbeat, 0), usualHeartbeat) * 5 / 2
}

// Snapshot returns the programs that have not stopped, in order of service,
// host and pid. Silent ones stay for an hour.
func (r *Roster) Snapshot() []Program {
	r.mu.Lock()
	defer r.mu.Unlock()
	programs := []Program{}
	for _, e := range slices.SortedFunc(maps.Values(r.entries), func(a, b *entry) int { return compare(a.Presence, b.Presence) }) {
		if e.State != control.Stopped {
			program := ProgramOf(e.Presence)
			program.Heard = e.heard
			programs = append(programs, program)
		}
	}
	return programs
}

func compare(a, b control.Presence) int {
	return cmp.Or(strings.Compare(a.Service, b.Service), strings.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID), strings.Compare(a.Run, b.Run))
}

// Hear takes the answers to a roll call or a lease, which a watch does not see.
func (r *Roster) Hear(answers ...control.Presence) {
	for _, p := range answers {
		r.hear(p, time.Now())
	}
}

func (r *Roster) hear(p control.Presence, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[p.Run]
	if e == nil {
		if len(r.entries) == maxPrograms {
			return
		}
		if r.entries == nil {
			r.entries = make(map[string]*entry)
		}
		e = new(entry)
		r.entries[p.Run] = e
	}
	was := e.State
	if was == control.Stopped {
		return
	}
	e.Presence, e.heard = p, now
	if e.due = now.Add(e.patience()); p.State == control.Stopped {
		e.due = now.Add(keepStopped)
	}
	if r.OnChange != nil && (was == "" || was == Silent || p.State == control.Stopped) {
		r.OnChange(p, was)
	}
}

// sweep marks the programs that are overdue as silent, and forgets old ones.
func (r *Roster) sweep(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for run, e := range r.entries {
		switch {
		case now.Before(e.due):
		case e.isThere():
			was := e.State
			e.State, e.due = Silent, now.Add(keepSilent)
			if r.OnChange != nil {
				r.OnChange(e.Presence, was)
			}
		default:
			delete(r.entries, run)
		}
	}
}

// excuse starts every program's time anew, after we could not listen.
func (r *Roster) excuse(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.entries {
		if e.isThere() {
			e.due = now.Add(e.patience())
		}
	}
}

// expect sets the time by which a run has to be heard again.
func (r *Roster) expect(run string, by time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[run]; e != nil && e.isThere() {
		e.due = by
	}
}
