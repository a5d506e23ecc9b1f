package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/roster"
	"github.com/shout/shout/sink"
)

const (
	// closeTime is how long a tail that is told to stop goes on writing what has arrived.
	closeTime = time.Second
	// hubTime is how long a hub has to say where it is.
	hubTime = 2 * time.Second
)

func (t *tail) readBus(ctx context.Context) error {
	err := t.subscribe(ctx)
	if errors.Is(err, nats.ErrPermissionViolation) {
		return fmt.Errorf("%s does not let this user read the events: %w", t.Bus, err)
	}
	return err
}

func (t *tail) subscribe(ctx context.Context) error {
	if t.Last != nil && *t.Last == 0 {
		if t.Since = (time.Time{}); !t.Follow {
			return nil
		}
	}
	resume := t.out.pause() // so that the first note is not in the middle of the history
	defer resume()
	programs := t.newPrograms()
	options, place := t.subscriptionOptions(), "local programs"

	var (
		sub *sink.Subscription
		err error
	)
	if t.Bus.URL == "" {
		sub, err = sink.SubscribeLocal(t.out, t.query.Filter(), append(options, sink.WithLinkHandler(func(link sink.Link) {
			programs.join(ctx, roster.Channel{Conn: link.Conn, Prefix: t.Bus.Prefix, Run: link.Run, Done: link.Done})
		}))...)
	} else {
		var nc *nats.Conn
		if nc, err = t.connect(); err != nil {
			return err
		}
		defer nc.Close()
		if sub, err = sink.Subscribe(nc, t.out, t.query.Filter(), options...); err == nil {
			programs.join(ctx, roster.Channel{Conn: nc, Prefix: t.Bus.Prefix})
		}
		place = t.Bus.String()
	}
	if err != nil {
		return err
	}
	if t.Follow && ctx.Err() == nil {
		t.screen.note("following %s events from %s", t.query.Filter().Types, place)
	}
	if t.Bus.URL == "" && t.wantsHistory() {
		t.mentionHub(ctx)
	}
	resume()

	select {
	case <-ctx.Done():
	case <-sub.Done():
		t.stop(cmp.Or(sub.Err(), errFinished))
	}
	programs.leave()
	closing, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	_ = sub.Shutdown(closing) // whoever stops a tail does not want the rest
	if stats := sub.Stats(); !t.Follow && t.Bus.URL == "" && stats.Written == 0 {
		t.screen.note("nothing found; with no URL, the history is what running programs remember")
	}
	return context.Cause(ctx)
}

// mentionHub points to the longer history of this user's hub, if one answers.
func (t *tail) mentionHub(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, hubTime)
	defer cancel()
	if hub, err := new(admin.Client).Status(ctx); err == nil {
		t.screen.note("this history is only what running programs remember; for the hub's, add -url %s", hub.NATS)
	}
}

func (t *tail) subscriptionOptions() []sink.Option {
	options := []sink.Option{
		sink.WithPrefix(t.Bus.Prefix), sink.WithDir(string(t.Bus.Dir)), sink.WithSince(t.Since), sink.WithUntil(t.Until),
		sink.WithMatch(func(e *event.Event) bool {
			isHeartbeat := e.Type == event.Meta && e.Message == control.Alive
			return !isHeartbeat && t.query.Match(e)
		}),
		sink.WithErrorHandler(func(err error) { t.screen.note("%v", err) }),
		sink.WithMalformedHandler(t.showMalformed),
	}
	if t.Last != nil {
		options = append(options, sink.WithLast(*t.Last))
	}
	if !t.Follow {
		options = append(options, sink.WithoutFollow())
	}
	return options
}

// showMalformed shows a line that is no event as the message of one, if that
// passes the query, and else as a note.
func (t *tail) showMalformed(line *sink.MalformedError) {
	e := event.Event{Message: line.Line, Extra: `{"not_an_event":true}`}
	if tokens := strings.Split(strings.TrimPrefix(line.Subject, t.Bus.Prefix+"."), "."); len(tokens) == 3 {
		e.Type, _ = event.ParseType(tokens[0])
		e.Level, e.Service, e.Component = e.Type.Level(), tokens[1], tokens[2]
	}
	if t.query.Match(&e) {
		_ = t.out.Write(context.Background(), []event.Event{e})
	} else {
		t.screen.note("%s: not an event: %s", line.Subject, line.Line)
	}
}

// connect returns a connection that tells of its troubles, and that stops the
// tail if it may not read the events.
func (t *tail) connect() (*nats.Conn, error) {
	var told sync.Map
	subjects := t.query.Filter().Subjects(t.Bus.Prefix)
	return t.Bus.Connect(
		nats.Name("shout-tail"),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			t.screen.note("lost the connection (%v); reconnecting", cmp.Or(err, nats.ErrDisconnected))
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { t.screen.note("reconnected to %s", nc.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			ofEvents := slices.ContainsFunc(subjects, func(s string) bool { return strings.Contains(err.Error(), strconv.Quote(s)) })
			cause, _, ofStream := strings.Cut(err.Error(), "$JS.") // what follows differs at each try
			if errors.Is(err, nats.ErrPermissionViolation) && (ofEvents || ofStream && t.wantsHistory()) {
				t.stop(conn.Denied(err))
			} else if _, again := told.LoadOrStore(cause, true); !again && !errors.Is(err, nats.ErrSlowConsumer) {
				t.screen.note("%v", err) // a slow consumer is reported as a gap
			}
		}),
	)
}
