package hub

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/cli"
)

const (
	measureEvery = 2 * time.Second
	// rateSamples is how many measurements back a rate reaches.
	rateSamples = 3
)

// measure returns the hub's state, without rates.
func (h *Hub) measure(ctx context.Context) admin.Status {
	intake := h.ingest.Stats()
	s := admin.Status{
		Version: cli.Version(), PID: os.Getpid(), Started: h.started, File: h.config.file,
		NATS: h.NATSURL(), Shared: h.broker == nil, URL: h.URL(),
		Connections: admin.Connections{Ingest: intake.Connections},
		Ingest:      admin.Intake{Events: intake.Events, Limited: intake.Limited, Refused: intake.Refused, Dropped: h.publisher.Stats().Failed},
		Stream:      admin.Stream{Name: h.stream},
		Routes:      h.routes.Status(), Pools: h.routes.PoolNames(),
	}
	if err := h.reloadError.Load(); err != nil && *err != nil {
		s.ReloadError = (*err).Error()
	}
	if h.broker != nil {
		s.Connections.NATS = max(h.broker.Clients()-1, 0) // one is the hub's own
	}
	if h.collector != nil {
		local := h.collector.Stats()
		s.Connections.Local, s.Local = local.Programs, admin.Intake{Events: local.Stored, Dropped: local.Dropped}
	}
	if !h.nc.IsConnected() {
		s.Problem = "not connected to NATS"
		return s
	}
	ctx, cancel := context.WithTimeout(ctx, measureEvery)
	defer cancel()
	stream, err := h.js.Stream(ctx, h.stream)
	if err != nil {
		s.Problem = "the stream does not answer: " + err.Error()
		return s
	}
	info := stream.CachedInfo()
	s.Stream.Messages, s.Stream.Bytes, s.Stream.Replicas = info.State.Msgs, info.State.Bytes, info.Config.Replicas
	if s.Stream.Stored = info.State.LastSeq; info.State.Msgs > 0 {
		s.Stream.Oldest = info.State.FirstTime
	}
	if err := h.storeError.Load(); err != nil && *err != nil {
		s.Problem = "cannot store events: " + (*err).Error()
	}
	return s
}

// A monitor measures the hub at intervals, to tell rates, and so that requests
// that bear no token cause no work on the bus.
type monitor struct {
	measure func(context.Context) admin.Status
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	samples []sample // oldest first
}

type sample struct {
	at     time.Time
	status admin.Status
}

func startMonitor(measure func(context.Context) admin.Status) *monitor {
	ctx, cancel := context.WithCancel(context.Background())
	m := &monitor{measure: measure, cancel: cancel, samples: []sample{{time.Now(), measure(ctx)}}}
	m.running.Go(func() {
		for ticks := time.Tick(measureEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			next := sample{time.Now(), measure(ctx)}
			m.mu.Lock()
			m.samples = append(m.samples[max(len(m.samples)+1-rateSamples, 0):], next)
			m.mu.Unlock()
		}
	})
	return m
}

func (m *monitor) stop() {
	m.cancel()
	m.running.Wait()
}

// latest returns the last measurement, which the caller must not change.
func (m *monitor) latest() admin.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.samples[len(m.samples)-1].status
}

// fresh returns a new measurement, with rates.
func (m *monitor) fresh(ctx context.Context) admin.Status {
	m.mu.Lock()
	oldest := m.samples[0]
	m.mu.Unlock()
	elapsed := max(time.Since(oldest.at), time.Second)
	s := m.measure(ctx)
	s.SetRates(oldest.status, elapsed)
	return s
}
