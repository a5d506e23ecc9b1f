package route

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/memory"
)

// stopWait is how long a sink may take over the batch in hand when it is
// stopped. What it does not finish stays in the stream.
const stopWait = 5 * time.Second

// A Table runs the routes. Apply and Close must not run at once; the other
// methods may be called at any time.
type Table struct {
	nc      *nats.Conn
	prefix  string
	log     *slog.Logger
	pools   Pools
	running atomic.Pointer[[]consumer] // in the file's order
}

// A consumer is an output with its subscription, which is nil until it starts.
type consumer struct {
	*output
	sub *sink.Subscription
}

// NewTable returns a Table with no routes.
func NewTable(nc *nats.Conn, prefix string, log *slog.Logger) *Table {
	t := &Table{nc: nc, prefix: prefix, log: log, pools: Pools{pools: make(map[string]*pool)}}
	t.running.Store(new([]consumer))
	return t
}

// Apply makes routes the ones that run, or with an error leaves those that do.
// A sink whose filter, steps and arguments are the same is not touched. One that
// has changed goes on where it stopped, and a new one starts with the events
// stored from since on. One that goes has a few seconds to catch up first.
func (t *Table) Apply(routes []Route, since time.Time) error {
	old := *t.running.Load()
	next, err := t.open(routes, old)
	if err != nil {
		t.closeSinks(without(next, old))
		return err
	}
	leaving := without(old, next)
	ctx, cancel := context.WithTimeout(context.Background(), stopWait)
	defer cancel()
	removed := slices.DeleteFunc(slices.Clone(leaving), func(c consumer) bool { return indexOf(next, c.durable()) >= 0 })
	for _, c := range catchUp(ctx, removed) {
		c.log.Warn("the sink is removed before it has written all its events: put it back under the same names to have it go on")
	}
	t.stop(leaving)
	if err := t.start(next, since); err != nil {
		t.stop(without(next, old))
		t.closeSinks(without(next, old))
		restored := slices.Clone(old)
		defer t.running.Store(&restored)
		return errors.Join(err, t.start(restored, since))
	}
	t.running.Store(&next)
	t.closeSinks(leaving)
	return nil
}

// without returns the consumers of a whose outputs are not in b.
func without(a, b []consumer) []consumer {
	return slices.DeleteFunc(slices.Clone(a), func(c consumer) bool {
		return slices.ContainsFunc(b, func(other consumer) bool { return other.output == c.output })
	})
}

func indexOf(consumers []consumer, durable string) int {
	return slices.IndexFunc(consumers, func(c consumer) bool { return c.durable() == durable })
}

// open returns a consumer for each sink: one of old, or one that has yet to start.
func (t *Table) open(routes []Route, old []consumer) (next []consumer, err error) {
	for _, r := range routes {
		for _, plan := range r.sinks {
			o := &output{route: r.name, id: plan.id, source: fmt.Sprint(r.loops(), plan.source), filter: r.query.Filter(), match: r.matcher()}
			o.tally = newTally(t.log.With("route", o.route, "sink", o.id))
			if i := indexOf(old, o.durable()); i >= 0 {
				if o.tally = old[i].tally; old[i].source == o.source {
					next = append(next, old[i])
					continue
				}
			}
			if err := t.equip(o, r.steps, plan.open); err != nil {
				return next, fmt.Errorf("route %s, sink %s: %w", o.route, o.id, err)
			}
			next = append(next, consumer{output: o})
		}
	}
	return next, nil
}

func (t *Table) equip(o *output, steps []stepPlan, open Opener) (err error) {
	o.stages = make([]stage, len(steps))
	for i, plan := range steps {
		if o.stages[i], err = newStage(plan); err != nil {
			return err
		}
	}
	o.sink, err = open(Env{Route: o.route, Conn: t.nc, Prefix: t.prefix, Pools: &t.pools, OnError: o.noteError})
	return err
}

// start subscribes each consumer that is not running.
func (t *Table) start(consumers []consumer, since time.Time) error {
	for i, c := range consumers {
		if c.sub != nil && !c.stopped() {
			continue
		}
		sub, err := sink.Subscribe(t.nc, c.output, c.filter, sink.WithPrefix(t.prefix),
			sink.WithDurable(c.durable()), sink.WithSince(since), sink.WithMatch(c.match), sink.WithErrorHandler(c.noteError))
		if err != nil {
			return fmt.Errorf("route %s, sink %s: %w", c.route, c.id, err)
		}
		consumers[i].sub = sub
		c.count(func(s *admin.Sink) { s.Failing = false })
	}
	return nil
}

func (c consumer) stopped() bool {
	select {
	case <-c.sub.Done():
		return true
	default:
		return false
	}
}

func (t *Table) stop(consumers []consumer) {
	each(consumers, func(c consumer) {
		ctx, cancel := context.WithTimeout(context.Background(), stopWait)
		defer cancel()
		if c.sub == nil || c.sub.Shutdown(ctx) == nil {
			return
		}
		select {
		case <-c.sub.Done():
		case <-time.After(2 * time.Second):
			c.log.Warn("the sink does not return from Write, and is left behind")
		}
	})
}

func (t *Table) closeSinks(consumers []consumer) {
	each(consumers, func(c consumer) {
		closed := make(chan error, 1)
		go func() { closed <- guard.Call(func() error { return closeSink(c.sink) }) }()
		select {
		case err := <-closed:
			if err != nil {
				c.log.Warn("cannot close the sink", "error", err)
			}
		case <-time.After(stopWait):
			c.log.Warn("the sink does not return from Close, and is left behind")
		}
	})
}

// each calls do for all consumers at once, so that a slow one holds up no other.
func each(consumers []consumer, do func(consumer)) {
	var calls sync.WaitGroup
	for _, c := range consumers {
		calls.Go(func() { do(c) })
	}
	calls.Wait()
}

// catchUp waits until the sinks that work have what is stored now, or ctx ends.
// It returns those that are still behind.
func catchUp(ctx context.Context, consumers []consumer) (behind []consumer) {
	var mu sync.Mutex
	each(consumers, func(c consumer) {
		if c.read().Failing || c.sub.Flush(ctx) != nil {
			mu.Lock()
			defer mu.Unlock()
			behind = append(behind, c)
		}
	})
	return behind
}

// Close lets the sinks that work catch up until ctx ends, and stops them all.
func (t *Table) Close(ctx context.Context) {
	consumers := *t.running.Load()
	catchUp(ctx, consumers) // the stream keeps the rest for the next start
	t.stop(consumers)
	t.closeSinks(consumers)
}

// Status returns the state of each route, without rates.
func (t *Table) Status() []admin.Route {
	routes := []admin.Route{}
	for _, c := range *t.running.Load() {
		status := c.read()
		status.Name, status.Lag = c.id, c.sub.Stats().Lag
		if err := c.sub.Err(); err != nil {
			status.Failing, status.LastError = true, "stopped until the next reload: "+err.Error()
		}
		if len(routes) == 0 || routes[len(routes)-1].Name != c.route {
			routes = append(routes, admin.Route{Name: c.route})
		}
		last := &routes[len(routes)-1]
		last.Sinks = append(last.Sinks, status)
	}
	return routes
}

// PoolNames returns the names of the pools, in order.
func (t *Table) PoolNames() []string {
	return slices.Sorted(slices.Values(append(t.pools.names(), rejectedPool)))
}

// Pool returns a pool's events, oldest first, and if asked to empties it.
func (t *Table) Pool(name string, take bool) (events []event.Event, exists bool) {
	fetch := (*memory.Sink).Events
	if take {
		fetch = (*memory.Sink).Take
	}
	if name != rejectedPool {
		pool := t.pools.get(name)
		if pool == nil {
			return nil, false
		}
		return fetch(pool), true
	}
	seen := make(map[event.Event]bool) // each of a route's sinks rejects the same events
	for _, c := range *t.running.Load() {
		for _, s := range c.stages {
			kept := slices.DeleteFunc(fetch(s.rejected), func(e event.Event) bool { return seen[e] })
			for _, e := range kept {
				seen[e] = true
			}
			events = append(events, kept...)
		}
	}
	slices.SortStableFunc(events, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
	return events, true
}
