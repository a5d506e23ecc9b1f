//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/admin"
)

// A step is a route's name, and its steps.
type step struct{ name, settings string }

var steps = []step{
	{"none", ""},
	{"set", "set: {env: prod, req.seen: true}"},
	{"default", "default: {team: core, status: 0}"},
	{"rename", "rename: {email: user.email, took: duration}"},
	{"keep", "keep: [status, req.path]"},
	{"drop", "drop: [email, req.method, body]"},
	{"require", "require: [req.path]"},
	{"truncate", "truncate: 20"},
	{"redact", "redact: [email]"},
	{"redact-pattern", `redact: {patterns: ['\d{16}', '\w+@[\w.]+']}`},
	{"sample", "sample: {rate: 0.1, by: trace_id}"},
	{"rate_limit", "rate_limit: {events: 10, per: 1s, by: [service, message]}"},
}

func stepRoutes(steps ...step) string {
	var settings strings.Builder
	settings.WriteString("routes:\n")
	for _, s := range steps {
		fmt.Fprintf(&settings, "- {name: %s, steps: [%s], sinks: [file: /dev/null]}\n", s.name, s.settings)
	}
	return settings.String()
}

// stepRows time a whole route as it catches up: reading the stream, the step, and writing JSON.
func stepRows() (rows []row) {
	for _, step := range steps {
		rows = append(rows, row{name: "step: " + step.name, run: func(s *site) cost {
			h := s.hub()
			defer h.configure(noRoutes)
			return measure(h.PID, s.n, func() {
				h.configure(stepRoutes(step))
				h.awaitRoute(s.n)
			})
		}})
	}
	return rows
}

func (h *hub) status() (s admin.Status) {
	body := h.request(http.MethodGet, admin.StatusPath)
	defer body.Close()
	rig.Check(json.NewDecoder(body).Decode(&s))
	return s
}

// awaitRoute returns when the hub's first route has written or rejected n events.
func (h *hub) awaitRoute(n int) {
	await("a route", func() bool {
		sink := h.status().Routes[0].Sinks[0]
		return int(sink.Written+sink.Rejected) == n
	})
}

var pageRows = []row{
	{name: "page: first rows", run: listing(upTo(100), "")},
	{name: "page: first errors", run: listing(func(n int) int { return min(failures(n), 100) }, "types=error")},
	{name: "page: text that is nowhere", run: listing(upTo(0), "grep=nowhere")},
	{name: "page: oldest, by a field", run: listing(upTo(1), "where=n==0")},
	{name: "page: oldest trace", run: listing(upTo(traceLength), "types=all&trace="+firstTrace)},
	{name: "page: export", run: listing(all, "limit=0")},
	{name: "page: histogram", run: counting(all, "")},
	{name: "page: histogram again", run: counting(all, "")},
	{name: "page: histogram of a text", run: counting(failures, "&grep=timeout")},
	{name: "page: histogram of a field", run: counting(failures, "&where=status>=500")},
	{name: "page: histogram, unbatched", run: countingUnbatched},
}

// countingUnbatched counts a history of one event a message, as quiet programs leave it.
func countingUnbatched(s *site) cost {
	h, n := s.startHub(noRoutes), s.scaled(10)
	defer h.stop()
	nc := rig.Must(nats.Connect(h.NATS))
	defer nc.Close()
	for e := range traffic(n) {
		rig.Check(nc.Publish(e.Subject(event.DefaultPrefix), e.AppendJSON(nil)))
	}
	await("the stream", func() bool { return int(h.status().Stream.Messages) == n })
	return measure(h.PID, n, func() { expect("unbatched", h.stored(), n) })
}

// records calls each for the lines of an answer of the page's API, which must be whole.
func (h *hub) records(path string, each func([]byte)) {
	body := h.request(http.MethodGet, path)
	defer body.Close()
	lines, ends := bufio.NewScanner(body), 0
	for lines.Buffer(make([]byte, 1<<16), 1<<20); lines.Scan(); each(lines.Bytes()) {
		if bytes.HasPrefix(lines.Bytes(), []byte(`{"end"`)) {
			ends++
		}
	}
	expect("ends of "+path, ends, 1)
}

func listing(want share, query string) trial {
	return func(s *site) cost {
		h, n := s.hub(), 0
		c := measure(h.PID, s.n, func() {
			h.records("/api/events?"+query, func(record []byte) {
				if bytes.HasPrefix(record, []byte(`{"event"`)) {
					n++
				}
			})
		})
		expect(query, n, want(s.n))
		return c
	}
}

// histogram returns the sum of the last day's bars.
func (h *hub) histogram(query string) (sum int) {
	var last struct {
		Histogram struct{ Counts map[string][]int }
	}
	h.records("/api/histogram?since=1d"+query, func(record []byte) { rig.Check(json.Unmarshal(record, &last)) })
	for _, counts := range last.Histogram.Counts {
		for _, n := range counts {
			sum += n
		}
	}
	return sum
}

func counting(want share, query string) trial {
	return func(s *site) cost {
		h := s.hub()
		return measure(h.PID, s.n, func() { expect("histogram"+query, h.histogram(query), want(s.n)) })
	}
}
