// Package presence is a program's side of package control: it sends the meta
// events, and answers roll calls, leases and requests for history.
package presence

import (
	"context"
	"encoding/json"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/internal/levels"
	"github.com/shout/shout/internal/ship"
)

const (
	heartbeat    = 30 * time.Second
	sampleEvery  = 5 * time.Second // the rate is of the last one to two of these
	historyChunk = 512 << 10
	// Stop waits this long for the goodbye to be read.
	goodbyePatience = 400 * time.Millisecond
)

// Config holds what a Beacon tells of.
type Config struct {
	Origin   event.Event // the run, service, host and pid
	Prefix   string
	Levels   *levels.Levels
	Leasable bool
	Shipper  *ship.Shipper
	// Deliver is set for an embedded server. It returns when what the server
	// has read has gone on to its listeners.
	Deliver func(context.Context) (reachedAny bool)
}

// A Beacon speaks for one handler. What it sends is best effort: it is not
// spooled, counted or sent again.
type Beacon struct {
	Config
	started time.Time
	ctx     context.Context
	stop    context.CancelFunc
	beating sync.WaitGroup

	mu            sync.Mutex
	nc            *nats.Conn
	subscriptions []*nats.Subscription
	older, newer  sample
}

type sample struct {
	at     time.Time
	logged uint64
}

// New returns a Beacon that is silent until Attach.
func New(config Config) *Beacon {
	now := time.Now()
	b := &Beacon{Config: config, started: now, older: sample{at: now}, newer: sample{at: now}}
	b.ctx, b.stop = context.WithCancel(context.Background())
	return b
}

// Attach makes the beacon use nc, and reports whether that is its first connection.
func (b *Beacon) Attach(nc *nats.Conn) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if nc == b.nc || b.ctx.Err() != nil {
		return false
	}
	if first = b.nc == nil; first {
		b.beating.Go(b.beat)
	}
	b.nc, b.subscriptions = nc, nil
	handlers := map[string]nats.MsgHandler{
		control.RollCallSubject(b.Prefix): b.answer,
		control.LeaseSubject(b.Prefix):    b.lease,
	}
	if b.Deliver != nil {
		handlers[control.HistorySubject(b.Prefix)] = b.history
	}
	for subject, handler := range handlers {
		if sub, err := nc.Subscribe(subject, handler); err == nil {
			_ = sub.SetPendingLimits(1024, 1<<20)
			b.subscriptions = append(b.subscriptions, sub)
		}
	}
	return first
}

func (b *Beacon) beat() {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for ticks := time.Duration(1); ; ticks++ {
		select {
		case <-b.ctx.Done():
			return
		case now := <-ticker.C:
			logged := b.Shipper.Stats().Logged
			b.mu.Lock()
			b.older, b.newer = b.newer, sample{now, logged}
			b.mu.Unlock()
		}
		if ticks%(heartbeat/sampleEvery) == 0 {
			b.Announce(control.Alive)
		}
	}
}

func (b *Beacon) meta(state string) event.Event {
	now, stats := time.Now(), b.Shipper.Stats()
	b.mu.Lock()
	since := b.older
	b.mu.Unlock()
	rate := float64(stats.Logged-min(since.logged, stats.Logged)) / max(now.Sub(since.at).Seconds(), 1)
	status := control.Status{
		Started: b.started.UTC(), Heartbeat: heartbeat.Seconds(), Leasable: b.Leasable, Rate: math.Round(rate*10) / 10,
		Logged: stats.Logged, Pending: stats.Pending, Dropped: stats.Dropped,
	}
	_ = guard.CallBackground(func() error { // the level may be a user's Leveler
		status.Level, status.Leased = b.Levels.Describe()
		return nil
	})
	o := &b.Origin
	return control.Presence{State: state, Time: now, Service: o.Service, Host: o.Host, PID: o.PID, Run: o.Run, Status: status}.Event()
}

func line(e event.Event) []byte { return append(e.AppendJSON(nil), '\n') }

// Announce publishes a meta event, if there is a connection.
func (b *Beacon) Announce(state string) {
	if nc := b.conn(); nc != nil && nc.IsConnected() {
		e := b.meta(state)
		_ = nc.Publish(e.Subject(b.Prefix), line(e))
	}
}

func (b *Beacon) conn() *nats.Conn {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.nc
}

// Settle returns when what was published has been read, and delivered by an
// embedded server.
func (b *Beacon) Settle(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if nc := b.conn(); nc != nil && nc.IsConnected() && nc.FlushWithContext(ctx) == nil && b.Deliver != nil {
		b.Deliver(ctx)
	}
}

func (b *Beacon) answer(request *nats.Msg) { _ = request.Respond(line(b.meta(control.Alive))) }

func (b *Beacon) lease(request *nats.Msg) {
	var l control.Lease
	if json.Unmarshal(request.Data, &l) != nil || l.Run != "" && l.Run != b.Origin.Run ||
		!l.Services.Match(b.Origin.Service) || !l.Hosts.Match(b.Origin.Host) {
		return
	}
	if b.Leasable {
		b.Levels.Lease(l)
	}
	b.answer(request)
}

func (b *Beacon) history(request *nats.Msg) {
	lines, last := b.Shipper.History()
	var chunk []byte
	respond := func() {
		if len(chunk) > historyChunk { // it is one line
			chunk = ship.Shorten(chunk, int(b.conn().MaxPayload()))
		}
		if len(chunk) > 0 {
			_ = request.Respond(chunk)
			b.Settle(time.Second) // or the server would drop what the listener has no room for
		}
		chunk = chunk[:0]
	}
	for line := range lines {
		if len(chunk)+len(line) > historyChunk {
			respond()
		}
		if chunk = append(chunk, line...); b.ctx.Err() != nil {
			break
		}
	}
	respond()
	_ = request.RespondMsg(&nats.Msg{Header: nats.Header{control.HistoryEnd: {strconv.FormatUint(last, 10)}}})
}

// Stop ends the answers and heartbeats, and says goodbye if asked to. It does
// not wait long for a connection that is stuck.
func (b *Beacon) Stop(goodbye bool) {
	b.stop()
	b.Levels.EndLeases()
	done := make(chan struct{})
	go func() {
		defer close(done)
		b.mu.Lock()
		subscriptions := b.subscriptions
		b.mu.Unlock()
		b.beating.Wait()
		for _, sub := range subscriptions {
			_ = sub.Unsubscribe()
		}
		if goodbye {
			b.Announce(control.Stopped)
			b.Settle(goodbyePatience)
		}
	}()
	patience := goodbyePatience
	if !goodbye {
		patience /= 20
	}
	select {
	case <-done:
	case <-time.After(patience):
	}
}
