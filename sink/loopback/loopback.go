// Package loopback is a sink that publishes events on the bus again, so that
// others can read them as a route's steps have changed them.
package loopback

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/sink"
)

const (
	// viaKey is the top-level key that lists the sinks an event has been through.
	viaKey = "via"
	// maxHops bounds the copies that many sinks make of each other's events.
	maxHops = 4
	// closeWait is how long Close waits for events that a cancelled Write left.
	closeWait = time.Second
)

// An Option configures a [Sink].
type Option func(*options)

type options struct{ prefix string }

// WithPrefix sets the first token of the subjects. The default is "shout".
func WithPrefix(prefix string) Option { return func(o *options) { o.prefix = prefix } }

// A Sink publishes events under runs of its own, so that no reader takes them
// for repeats. It adds its name to each event's top-level key "via", and leaves
// out events that have it there, so no arrangement of such sinks can loop. It is
// safe for concurrent use.
type Sink struct {
	name      string
	publisher *ingest.Publisher
}

// New returns a Sink that publishes on nc, which stays the caller's to close.
func New(nc *nats.Conn, name string, opts ...Option) *Sink {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	s := &Sink{name, ingest.NewPublisher(nc, ingest.PublisherOptions{Prefix: o.prefix})}
	s.publisher.SetSecrets(nil)
	return s
}

// Through reports whether e has been through a Sink of that name.
func Through(e *event.Event, name string) bool {
	return e.Extra != "" && slices.Contains(via(e), string(event.String(name)))
}

// via returns the JSON of each name.
func via(e *event.Event) (names []string) {
	list, _ := e.Extra.Get(viaKey)
	for name := range list.Elements() {
		names = append(names, string(name))
	}
	return names
}

// Write returns once the server has confirmed the events. It leaves out meta
// events, and rejects those that have been through four other sinks like it.
func (s *Sink) Write(ctx context.Context, events []event.Event) error {
	copies, tooFar := make([]event.Event, 0, len(events)), 0
	for _, e := range events {
		switch names := via(&e); {
		case e.Type == event.Meta || Through(&e, s.name):
		case len(names) >= maxHops:
			tooFar++
		default:
			var extra []event.Member
			for key, value := range e.Extra.Members() {
				if key != viaKey {
					extra = append(extra, event.Member{Key: key, Value: value})
				}
			}
			list := "[" + strings.Join(append(names, string(event.String(s.name))), ",") + "]"
			e.Run, e.Seq, e.Extra = "", 0, event.Object(append(extra, event.Member{Key: viaKey, Value: event.Value(list)})...)
			copies = append(copies, e)
		}
	}
	receipt, err := s.publisher.Publish(ctx, copies)
	if err == nil {
		err = receipt.Wait(ctx)
	}
	if err == nil && tooFar > 0 {
		return &sink.RejectedError{Count: tooFar, Err: fmt.Errorf("it has been through %d loopback sinks already", maxHops)}
	}
	return err
}

// Close releases the sink.
func (s *Sink) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	return s.publisher.Close(ctx)
}
