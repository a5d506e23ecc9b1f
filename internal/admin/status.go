// Package admin is the hub's HTTP API under /hub/, as the commands see it.
package admin

import "time"

// The paths of the API.
const (
	StatusPath = "/hub/status"
	ReloadPath = "/hub/reload"
	LinkPath   = "/hub/link"
	PoolsPath  = "/hub/pools/"
)

// Status is the state of a hub. Counts are since it started, and rates are for
// a second, over the last few.
type Status struct {
	Version     string      `json:"version"`
	PID         int         `json:"pid"`
	Started     time.Time   `json:"started"`
	NATS        string      `json:"nats"`   // with no credentials
	Shared      bool        `json:"shared"` // NATS is a cluster, not the hub's own server
	URL         string      `json:"url"`
	File        string      `json:"file,omitempty"`
	Problem     string      `json:"problem,omitempty"`      // why events cannot be stored now
	ReloadError string      `json:"reload_error,omitempty"` // why the last reload was refused
	Connections Connections `json:"connections"`
	Stream      Stream      `json:"stream"`
	Ingest      Intake      `json:"ingest"`
	Local       Intake      `json:"local"`
	Routes      []Route     `json:"routes"`
	Pools       []string    `json:"pools"`
}

// Connections counts the open connections of each kind.
type Connections struct {
	NATS   int `json:"nats"` // clients of the hub's own server
	Ingest int `json:"ingest"`
	Local  int `json:"local"` // programs followed through their sockets
}

// Stream describes the stored history. A message is a batch of events.
type Stream struct {
	Name     string    `json:"name"`
	Messages uint64    `json:"messages"`
	Bytes    uint64    `json:"bytes"` // before compression
	Oldest   time.Time `json:"oldest,omitzero"`
	Replicas int       `json:"replicas"`
	Stored   uint64    `json:"stored"` // messages, ever
	Rate     float64   `json:"rate"`   // of Stored
}

// Intake counts the events that came in one way.
type Intake struct {
	Events  uint64  `json:"events"`
	Rate    float64 `json:"rate"`
	Dropped uint64  `json:"dropped"`           // could not be stored
	Limited uint64  `json:"limited,omitempty"` // had to wait for a rate limit
	Refused uint64  `json:"refused,omitempty"` // connections and requests
}

// A Route is the state of each of a route's sinks.
type Route struct {
	Name  string `json:"name"`
	Sinks []Sink `json:"sinks"`
}

// A Sink is the state of one route's consumer for one sink.
type Sink struct {
	Name        string    `json:"name"`
	Lag         uint64    `json:"lag"` // stored messages that it has yet to finish
	Written     uint64    `json:"written"`
	Rate        float64   `json:"rate"`
	Rejected    uint64    `json:"rejected"` // events that a step turned away
	Errors      uint64    `json:"errors"`   // failed writes, and other failures
	Failing     bool      `json:"failing"`  // its latest write failed
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// SetRates fills in the rates, from an earlier status of the same hub.
func (s *Status) SetRates(earlier Status, elapsed time.Duration) {
	rate := func(now, then uint64) float64 { return float64(now-min(now, then)) / elapsed.Seconds() }
	if earlier.Stream.Replicas > 0 { // else the stream had not answered
		s.Stream.Rate = rate(s.Stream.Stored, earlier.Stream.Stored)
	}
	s.Ingest.Rate, s.Local.Rate = rate(s.Ingest.Events, earlier.Ingest.Events), rate(s.Local.Events, earlier.Local.Events)
	written := make(map[[2]string]uint64)
	for _, route := range earlier.Routes {
		for _, sink := range route.Sinks {
			written[[2]string{route.Name, sink.Name}] = sink.Written
		}
	}
	for _, route := range s.Routes {
		for i, sink := range route.Sinks {
			route.Sinks[i].Rate = rate(sink.Written, written[[2]string{route.Name, sink.Name}])
		}
	}
}
