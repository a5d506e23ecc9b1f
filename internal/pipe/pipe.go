// Package pipe is the work of "shout pipe": it publishes a stream of log lines.
package pipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/logline"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/internal/wire"
	"github.com/shout/shout/sink"
)

const (
	groupSize = 256
	// lastWordsWait is how long the input is still read after an interrupt,
	// which the program that writes it is likely to have had too.
	lastWordsWait = 5 * time.Second
)

// Options say what to do with the lines.
type Options struct {
	Settings conn.Settings
	// Secrets names the fields to mask.
	Secrets []string
	// Patience is how long to wait for the broker at the start and at the end.
	// In between, the input waits for as long as the broker is away.
	Patience time.Duration
	// Unheard gets the events for which there is no URL, and no local listener
	// that keeps up. It must be safe for concurrent use.
	Unheard sink.Sink
	Trouble *trouble.Reporter
}

// Run publishes all that lines has. It returns nil only if the bus has
// confirmed it all. The end of ctx gives the input a little while to end too.
func Run(ctx context.Context, lines *logline.Reader, o Options) error {
	bus, err := openBus(ctx, o)
	if err != nil {
		return err
	}
	defer bus.close()
	var lastTrouble, unshown atomic.Pointer[error]
	publisher := ingest.NewPublisher(bus.nc, ingest.PublisherOptions{
		Prefix: o.Settings.Prefix,
		AfterFlush: func(ctx context.Context, batch []*nats.Msg) {
			if bus.deliver == nil || bus.deliver(ctx) {
				o.Trouble.Clear("unheard", "lines go to a listener now")
				return
			}
			o.Trouble.Raise("unheard", errMissed)
			if err := o.Unheard.Write(ctx, eventsOf(batch)); err != nil {
				unshown.Store(&err)
			}
		},
		OnTrouble: func(err error) {
			if err == nil {
				o.Trouble.Clear("bus", "lines are being published again")
				return
			}
			lastTrouble.Store(&err)
			o.Trouble.Raise("bus", fmt.Errorf("cannot publish to %s: %w", o.Settings, err))
		},
	})
	publisher.SetSecrets(o.Secrets)

	read := make(chan error, 1)
	go func() { read <- copyLines(lines, publisher, bus, o) }() // a read of stdin cannot be called off
	select {
	case err = <-read:
	case <-ctx.Done():
		select {
		case err = <-read:
		case <-time.After(lastWordsWait):
			err = errors.New("interrupted before the end of the input")
		}
	}

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Patience)
	defer cancel()
	closeErr := publisher.Close(closing)
	if stats := publisher.Stats(); stats.Failed > 0 {
		cause := cmp.Or(lastTrouble.Load(), &closeErr)
		err = errors.Join(err, fmt.Errorf("%d of %d events were not published: %w", stats.Failed, stats.Failed+stats.Confirmed, *cause))
	}
	if cause := unshown.Load(); cause != nil {
		err = errors.Join(err, fmt.Errorf("lines reached no listener, and cannot be shown: %w", *cause))
	}
	return err
}

// eventsOf returns the events of a batch, each service's in their order.
func eventsOf(batch []*nats.Msg) []event.Event {
	events := wire.Events(batch...)
	slices.SortStableFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Run, b.Run) })
	return events
}

func copyLines(lines *logline.Reader, publisher *ingest.Publisher, bus *bus, o Options) error {
	var (
		group     []event.Event
		shortened int
	)
	defer func() {
		if shortened > 0 {
			o.Trouble.Tell(fmt.Errorf("%d lines were too long, and are shortened", shortened))
		}
	}()
	ctx, secrets := context.Background(), encode.NewSecrets(o.Secrets)
	for {
		var (
			tally   logline.Tally
			receipt ingest.Receipt
			err     error
		)
		if group, tally, err = lines.NextGroup(group, groupSize); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read the input: %w", err)
		}
		if bus.heard() {
			receipt, err = publisher.Publish(ctx, group)
		} else {
			o.Trouble.Raise("unheard", errUnheard)
			for i := range group {
				ingest.Admit(&group[i], secrets, time.Now())
			}
			err = o.Unheard.Write(ctx, group)
		}
		if err != nil {
			return err
		}
		shortened += max(tally.Cut, receipt.Shortened)
	}
}

var (
	errUnheard = errors.New("there is no SHOUT_URL, and neither shout-tail nor a hub is listening, so lines are only shown here")
	errMissed  = errors.New("no listener keeps up, so lines that it may miss are shown here")
)
