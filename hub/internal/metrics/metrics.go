// Package metrics serves the hub's status in Prometheus's format.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shout/shout/internal/admin"
)

// Handler serves what status returns, and the figures of Go and of the process.
func Handler(status func() admin.Status) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(status), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector func() admin.Status

// Describe sends nothing, since routes come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	send := func(kind prometheus.ValueType, name, help string, value uint64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("shout_"+name, help, nil, labels), kind, float64(value))
	}
	s := c()
	send(gauge, "healthy", "Whether events can be stored.", oneIf(s.Problem == ""), nil)
	send(gauge, "reload_failed", "Whether the last reload was refused.", oneIf(s.ReloadError != ""), nil)
	for kind, n := range map[string]int{"nats": s.Connections.NATS, "ingest": s.Connections.Ingest, "local": s.Connections.Local} {
		send(gauge, "connections", "Open connections.", uint64(n), prometheus.Labels{"kind": kind})
	}
	if s.Stream.Replicas > 0 { // else it has not answered, and zeros would read as a reset
		send(gauge, "stream_messages", "Batches of events in the stream.", s.Stream.Messages, nil)
		send(gauge, "stream_bytes", "Size of the stream before compression.", s.Stream.Bytes, nil)
		send(counter, "stream_stored_messages_total", "Batches of events ever stored.", s.Stream.Stored, nil)
	}
	for source, intake := range map[string]admin.Intake{"ingest": s.Ingest, "local": s.Local} {
		labels := prometheus.Labels{"source": source}
		send(counter, "intake_events_total", "Events taken in.", intake.Events, labels)
		send(counter, "intake_dropped_events_total", "Events that could not be stored.", intake.Dropped, labels)
	}
	send(counter, "ingest_limited_events_total", "Events that had to wait for a rate limit.", s.Ingest.Limited, nil)
	send(counter, "ingest_refusals_total", "Connections and requests refused.", s.Ingest.Refused, nil)
	for _, route := range s.Routes {
		for _, sink := range route.Sinks {
			labels := prometheus.Labels{"route": route.Name, "sink": sink.Name}
			send(gauge, "route_lag_messages", "Stored batches that the sink has yet to finish.", sink.Lag, labels)
			send(gauge, "route_failing", "Whether the sink's latest write failed.", oneIf(sink.Failing), labels)
			send(counter, "route_written_events_total", "Events that the sink has stored.", sink.Written, labels)
			send(counter, "route_rejected_events_total", "Events that a step has rejected.", sink.Rejected, labels)
			send(counter, "route_errors_total", "Failed writes, gaps and other failures.", sink.Errors, labels)
		}
	}
}

func oneIf(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}
