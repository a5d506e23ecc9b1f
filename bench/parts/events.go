//go:build linux

package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/shout/shout/event"
)

// failureEvery is the share of errors. They alone have a status of 500 or more,
// and say "timeout". The first event is one.
const failureEvery = 50

// traceLength is how many events in a row share a trace. firstTrace is the oldest.
const (
	traceLength = 8
	firstTrace  = "00000000000000000000000000000001"
)

// traffic yields n events of four services, 1 ms apart, the last one now. They
// have groups, lists and some escapes, and their field n counts from 0.
func traffic(n int) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-time.Duration(n)*time.Millisecond).UTC()
		pick := func(words ...string) string { return words[random.IntN(len(words))] }
		for i := range n {
			e := event.Event{
				Time: start.Add(time.Duration(i) * time.Millisecond).Truncate(time.Microsecond), Type: event.Info,
				Service: pick("gateway", "orders", "stock", "mail"), Component: pick("http", "db", "cache"), Host: "node-7", PID: 2817,
				Message: pick("request served", "order accepted", "cache refreshed"), TraceID: fmt.Sprintf("%032x", i/traceLength+1),
			}
			status, extra := 200, ""
			switch {
			case i%failureEvery == 0:
				e.Type, status, extra = event.Error, 504, `,"err":"query \"orders\": timeout\n\tat db.go:41"`
			case i%11 == 0:
				e.Type, status, extra = event.Warn, 404, `,"tags":["retry","eu"]`
			}
			e.Level = e.Type.Level()
			e.Fields = event.Value(fmt.Sprintf(`{"n":%d,"req":{"method":%q,"path":"/v2/orders/%d"},"email":"user%d@example.com","status":%d,"took":"%v"%s}`,
				i, pick("GET", "PUT"), random.IntN(1e7), random.IntN(1e4), status, time.Duration(random.IntN(4e5))*time.Microsecond, extra))
			if !yield(e) {
				return
			}
		}
	}
}

// A share says how many of n events a job should give.
type share func(n int) int

func all(n int) int      { return n }
func failures(n int) int { return (n + failureEvery - 1) / failureEvery }

func upTo(limit int) share { return func(n int) int { return min(n, limit) } }
