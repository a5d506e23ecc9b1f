// Package control is the protocol by which programs say that they are there,
// and by which a tool asks them for debug events or recent history.
// See docs/wire.md.
package control

import (
	"encoding/json"
	"time"

	"github.com/shout/shout/event"
)

// The messages of meta events.
const (
	Started = "started"
	Alive   = "alive" // a heartbeat, or the answer to a request
	Stopped = "stopped"
)

// A Presence is what a program says of itself in a meta event.
type Presence struct {
	State   string // Started, Alive or Stopped
	Time    time.Time
	Service string
	Host    string
	PID     int
	Run     string
	Status
}

// A Status is the fields of a meta event.
type Status struct {
	Started   time.Time `json:"started"`
	Heartbeat float64   `json:"heartbeat"`        // seconds until the next one
	Level     string    `json:"level"`            // as in SHOUT_LEVEL
	Leased    string    `json:"leased,omitempty"` // the levels that leases add, in the same form
	Leasable  bool      `json:"leasable"`         // whether it takes leases
	Rate      float64   `json:"rate"`             // events a second, lately
	Logged    uint64    `json:"logged"`
	Pending   uint64    `json:"pending"`
	Dropped   uint64    `json:"dropped"`
}

// Event returns p as a meta event. It has no seq, so it is never a repeat.
func (p Presence) Event() event.Event {
	fields, _ := json.Marshal(p.Status) // fails only for a rate that is not a number
	return event.Event{
		Time: p.Time, Type: event.Meta, Service: p.Service, Host: p.Host, PID: p.PID,
		Version: event.Version, Run: p.Run, Message: p.State, Fields: event.Value(fields),
	}
}

// PresenceOf reads a meta event. It reports false for any other.
func PresenceOf(e *event.Event) (Presence, bool) {
	p := Presence{State: e.Message, Time: e.Time, Service: e.Service, Host: e.Host, PID: e.PID, Run: e.Run}
	ok := e.Type == event.Meta && json.Unmarshal([]byte(e.Fields), &p.Status) == nil && !p.Started.IsZero()
	return p, ok
}
