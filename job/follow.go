package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ctxtime"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/sink"
)

const (
	// clockSkew is how much earlier than its id a job's events are looked for.
	clockSkew = 5 * time.Minute
	// eventDelay is how long a job's last event may come after its outcome.
	eventDelay = 2 * time.Second
)

// Follow yields what happens to the job with an id, from its beginning to its
// end; or, if id is blank, to all jobs with the name, until ctx ends. It reads
// the events on nc, and their history in the stream. If nc is nil it reads this
// user's programs that have no URL, and what they remember.
//
// Where events cannot be had, a [Missed] update says so. An error, such as that
// of ctx, ends the sequence.
func Follow(ctx context.Context, nc *nats.Conn, name, id string, opts ...Option) iter.Seq2[Update, error] {
	return follow(ctx, nc, name, id, newOptions(opts), nil)
}

// Follow is the function [Follow] for the queue's jobs. With an id it is sure
// to come to the job's end: if that event is lost, or the worker logs
// elsewhere, the last update is made from the stored outcome.
func (q *Queue[P, R]) Follow(ctx context.Context, id string) iter.Seq2[Update, error] {
	return follow(ctx, q.store.nc, q.store.name, id, q.store.options, q.store)
}

// A follower passes the updates of a subscription to one reader.
type follower struct {
	ctx      context.Context
	name, id string
	updates  chan Update
	runs     map[string]bool // of the programs that have told of these jobs
}

// follow implements Follow. s is nil unless the jobs are queued.
func follow(ctx context.Context, nc *nats.Conn, name, id string, o options, s *store) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		f := &follower{ctx: ctx, name: name, id: id, updates: make(chan Update), runs: map[string]bool{}}
		if s != nil {
			s.keepEvents(ctx)
		}
		sub, history, err := f.subscribe(nc, o)
		if err != nil {
			yield(Update{}, err)
			return
		}
		defer func() {
			cancel()
			sub.Close()
		}()
		if !history && !yield(f.missed(`no stream keeps events, so only new ones follow: run "shout serve", or open the queue with job.WithHistory`), nil) {
			return
		}
		var end chan ended
		if s != nil && id != "" {
			end = make(chan ended, 1)
			go func() { end <- f.awaitEnd(s, sub) }()
		}

		wantStart := id != "" && history && o.since.IsZero()
		for {
			var next ended
			select {
			case next.Update = <-f.updates:
			case next = <-end:
				wantStart = false
				if next.err == nil && !yield(f.missed("the job's last events did not arrive"), nil) {
					return
				}
			case <-ctx.Done():
				next.err = ctx.Err()
			case <-sub.Done():
				next.err = fmt.Errorf("job: cannot follow %s: %w", name, cmp.Or(sub.Err(), nats.ErrConnectionClosed))
			}
			if wantStart && next.err == nil && next.Kind != Started && next.Kind != Expired && next.Kind != Missed &&
				!yield(f.missed("the job's first events are not in the history"), nil) {
				return
			}
			wantStart = false
			if !yield(next.Update, next.err) || next.err != nil || id != "" && next.Final() {
				return
			}
		}
	}
}

// subscribe starts the subscription, and reports whether it has history.
func (f *follower) subscribe(nc *nats.Conn, o options) (sub *sink.Subscription, history bool, err error) {
	since := time.Unix(1, 0)
	if f.id != "" {
		parts, err := parseID(f.id)
		if err != nil {
			return nil, false, err
		}
		since = parts.begun.Add(-clockSkew)
	}
	if o.since.After(since) {
		since = o.since
	}
	reporter := trouble.New(o.onError)
	live := []sink.Option{
		sink.WithPrefix(o.prefix), sink.WithMatch(f.match), sink.WithGapHandler(f.gap),
		sink.WithErrorHandler(func(err error) { reporter.Raise("follow", err) }),
		sink.WithMalformedHandler(func(*sink.MalformedError) {}),
	}
	all := event.Filter{Types: event.All}
	if nc == nil {
		sub, err = sink.SubscribeLocal(f, all, append(live, sink.WithSince(since))...)
		return sub, true, err
	}
	if sub, err = sink.Subscribe(nc, f, all, append(live, sink.WithSince(since))...); !errors.Is(err, sink.ErrNoStream) {
		return sub, true, err
	}
	sub, err = sink.Subscribe(nc, f, all, live...)
	return sub, false, err
}

// match cheaply rules out most events of others.
func (f *follower) match(e *event.Event) bool {
	return strings.Contains(string(e.Fields), cmp.Or(f.id, `"`+keyID+`"`))
}

// Write implements [sink.Sink].
func (f *follower) Write(_ context.Context, events []event.Event) error {
	for i := range events {
		if u, ok := UpdateOf(&events[i]); ok && u.Name == f.name && (f.id == "" || u.ID == f.id) {
			if !f.runs[u.Event.Run] {
				f.runs[strings.Clone(u.Event.Run)] = true
			}
			f.pass(u)
		}
	}
	return nil
}

func (f *follower) gap(g sink.Gap) {
	if g.Cause != sink.Late && (g.Run == "" || f.runs[g.Run]) {
		f.pass(f.missed(g.Error()))
	}
}

func (f *follower) pass(u Update) {
	select {
	case f.updates <- u:
	case <-f.ctx.Done():
	}
}

func (f *follower) missed(why string) Update {
	return Update{Kind: Missed, Name: f.name, ID: f.id, Note: why}
}

type ended struct {
	Update
	err error
}

// awaitEnd returns the job's last update as its outcome tells it, once the
// events have had their chance.
func (f *follower) awaitEnd(s *store, sub *sink.Subscription) ended {
	o, err := s.await(f.ctx, f.id)
	if err != nil {
		return ended{err: err}
	}
	ctxtime.Sleep(f.ctx, eventDelay)
	if _ = sub.Flush(f.ctx); f.ctx.Err() != nil { // if it fails, the outcome is all there is
		return ended{err: f.ctx.Err()}
	}
	return ended{Update: Update{
		Kind: o.kind, Name: f.name, ID: f.id, Attempt: o.attempt, Took: o.took,
		Result: encode.NewSecrets(encode.DefaultSecrets).Mask(event.Value(o.result)), Error: o.message, Stack: o.stack,
	}}
}
