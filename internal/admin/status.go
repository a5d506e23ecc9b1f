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
	Rate     float64   `json:"rate"` // messages
}

// Intake counts the events that came in one way.
type Intake struct {
	Events uint64  `json:"events"`
	Rate   float64 `json:"rate"`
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
