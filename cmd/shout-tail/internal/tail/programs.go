package tail

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/glob"
	"github.com/shout/shout/internal/roster"
)

const (
	leaseLength = 10 * time.Second
	renewEvery  = 3 * time.Second
	// maxDeclined is how many programs of one service are named for declining.
	maxDeclined = 5
)

// programs is the tail's side of the control protocol: it holds the lease for
// debug events, and tells of the programs that are there or fall silent.
type programs struct {
	*tail
	lease     *control.Lease // nil if none is wanted
	showsMeta bool
	roster    roster.Roster
	cluster   roster.Channel // set before the roster hears anything; blank if local
	declined  map[string]int // by service

	mu      sync.Mutex // keeps a late link from racing with leave
	holders sync.WaitGroup
}

func (t *tail) newPrograms() *programs {
	types := t.query.Filter().Types
	p := &programs{tail: t, showsMeta: t.Follow && types.Has(event.Meta), declined: make(map[string]int)}
	p.roster.OnChange = p.changed
	if t.Follow && t.Lease && types.Has(event.Debug) {
		p.lease = &control.Lease{
			ID: "tail " + rand.Text(), Level: slog.LevelDebug, Seconds: leaseLength.Seconds(),
			Services: glob.Patterns(t.Query.Services), Components: glob.Patterns(t.Query.Components), Hosts: glob.Patterns(t.Query.Hosts),
		}
	}
	return p
}

// join starts to deal with the programs on a channel, until ctx ends. When it
// returns, a local program has the lease. Errors here are those of a closed
// connection, which the subscription reports.
func (p *programs) join(ctx context.Context, c roster.Channel) {
	isLocal := c.Run != ""
	if !isLocal {
		p.cluster = c
	}
	if p.showsMeta || p.lease != nil && !isLocal {
		_ = p.roster.Watch(ctx, c)
	}
	if p.lease == nil {
		return
	}
	if isLocal {
		answers, _ := c.Lease(ctx, *p.lease)
		if len(answers) > 0 && !answers[0].Leasable {
			p.screen.note("%s declined to send debug events", roster.Describe(answers[0]))
		}
	} else if c.Tell(*p.lease) == nil {
		_ = c.Conn.FlushTimeout(renewEvery)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() == nil {
		p.holders.Go(func() { hold(ctx, c, *p.lease) })
	}
}

// hold renews a lease, and gives it up when ctx ends.
func hold(ctx context.Context, c roster.Channel, lease control.Lease) {
	for {
		select {
		case <-time.After(renewEvery):
			if c.Conn.IsConnected() {
				_ = c.Tell(lease)
			}
		case <-c.Done:
			return
		case <-ctx.Done():
			if lease.Seconds = 0; c.Conn.IsConnected() && c.Tell(lease) == nil {
				_ = c.Conn.FlushTimeout(closeTime) // if this fails, the lease lapses
			}
			return
		}
	}
}

// leave waits until the leases are given up, once the context of join has ended.
func (p *programs) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holders.Wait()
}

// changed is told by the roster. Starts and stops are shown by the
// subscription, where they are in order with the other events.
func (p *programs) changed(who control.Presence, was string) {
	if was == "" && who.State != control.Stopped && p.cluster.Conn != nil && p.lease != nil && roster.Names(*p.lease, who) {
		p.leaseFrom(who)
	}
	wasThere := was == "" && who.Started.Before(p.started)
	if !p.showsMeta || who.State != roster.Silent && (who.State != control.Alive || !wasThere && was != roster.Silent) {
		return
	}
	e := who.Event()
	if who.State == roster.Silent {
		e.Extra = event.Object(event.Member{Key: "last_heard", Value: event.Value(event.AppendTime(nil, who.Time))})
		e.Time = time.Now()
	}
	if p.query.Match(&e) {
		_ = p.out.Write(context.Background(), []event.Event{e})
	}
}

// leaseFrom deals with a program on a cluster that the lease names: a new one
// gets it now rather than at the next renewal.
func (p *programs) leaseFrom(who control.Presence) {
	switch {
	case who.Leasable && who.State == control.Started:
		lease := *p.lease
		lease.Run = who.Run
		_ = p.cluster.Tell(lease)
	case who.Leasable, strings.EqualFold(who.Level, slog.LevelDebug.String()):
	case p.declined[who.Service] < maxDeclined:
		p.declined[who.Service]++
		p.screen.note("%s declined to send debug events: %s", roster.Describe(who), roster.HowToOptIn)
	case p.declined[who.Service] == maxDeclined:
		p.declined[who.Service]++
		p.screen.note("more programs of %s declined; 'shout ps -format json' lists them", who.Service)
	}
}
