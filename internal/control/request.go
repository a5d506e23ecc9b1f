package control

import (
	"log/slog"
	"time"

	"github.com/shout/shout/internal/glob"
)

// RollCallSubject takes an empty request. Each program answers with its meta
// event, as one line.
func RollCallSubject(prefix string) string { return prefix + "ctl.ps" }

// LeaseSubject takes a [Lease] as JSON. Each program that it names answers
// with its meta event, in which Leasable says whether it took the lease.
func LeaseSubject(prefix string) string { return prefix + "ctl.level" }

// HistorySubject, on a program's own socket only, takes an empty request. The
// answers hold the event lines that the program still has, whatever their
// subject, in seq order. An empty answer ends them; its header HistoryEnd has,
// in decimal, the highest seq that had been logged when they were taken. A
// reader that subscribed before it asked gets every later event live.
func HistorySubject(prefix string) string { return prefix + "ctl.history" }

// HistoryEnd is the header of the last answer on HistorySubject.
const HistoryEnd = "Shout-History-End"

// MaxLease is the longest that a lease lasts without being renewed.
const MaxLease = 24 * time.Hour

// A Lease makes programs send events below their own level to the bus for a
// while. Their attached sinks do not get those events.
type Lease struct {
	// ID names the lease. Sending it again renews or replaces it.
	ID         string        `json:"id"`
	Services   glob.Patterns `json:"services,omitempty"`
	Components glob.Patterns `json:"components,omitempty"`
	Hosts      glob.Patterns `json:"hosts,omitempty"`
	Run        string        `json:"run,omitempty"` // if set, only this run
	Level      slog.Level    `json:"level"`
	// Seconds is how long it lasts from its arrival. Zero ends it.
	Seconds float64 `json:"seconds"`
}
