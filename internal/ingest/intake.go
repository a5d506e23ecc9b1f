package ingest

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/logline"
)

// maxGroup is how many events one sender publishes at a time. It is small, since
// every connection holds as many while the bus is busy.
const maxGroup = 64

// An intake carries the events of one request or stream to the Publisher.
type intake struct {
	server *Server
	client *client
	reader *logline.Reader
	// patience bounds each wait for the bus. Zero is for ever.
	patience time.Duration
	// notify hears of problems that do not stop the intake.
	notify func(*problem)
	// paused, if set, is called before each wait for input that follows events.
	paused func(context.Context) error

	group           []event.Event
	unconfirmed     []pending
	stored, cut     int
	limited         bool
	lastLimitNotice time.Time
}

type pending struct {
	Receipt
	events int
}

// newIntake gives every foreign line the service, if that is not blank.
func (s *Server) newIntake(c *client, service, component string) *intake {
	settings := &s.config.Load().Settings
	r := logline.NewReader(nil)
	r.MaxLine, r.Location = int(min(settings.MaxLine, math.MaxInt32)), settings.Timezone.Location
	r.Defaults = event.Event{Service: settings.Service, Component: component, Host: c.addr.String()}
	if c.addr.IsLoopback() {
		r.Defaults.Host = s.hostname
	}
	if service != "" {
		r.Defaults.Service, r.FixedService = service, true
	}
	return &intake{server: s, client: c, reader: r, notify: func(*problem) {}}
}

// read publishes all that source has. Its error is the source's, or a *problem.
func (in *intake) read(ctx context.Context, source io.Reader) error {
	in.reader.Reset(source)
	for {
		var (
			tally logline.Tally
			err   error
			size  = min(maxGroup, in.server.config.Load().Settings.EventsPerSecond)
		)
		if in.group, tally, err = in.reader.NextGroup(in.group, size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := in.publish(ctx, tally); err != nil {
			return notStored(err)
		}
		if in.paused != nil && !in.reader.Ready() {
			if err := in.paused(ctx); err != nil {
				return err
			}
		}
	}
}

func (in *intake) publish(ctx context.Context, tally logline.Tally) error {
	s, config, n := in.server, in.server.config.Load(), len(in.group)
	if in.client.pace(s.draining, n, config.Settings.EventsPerSecond) {
		s.limited.Add(uint64(n))
		if in.limited = true; time.Since(in.lastLimitNotice) > time.Minute {
			in.lastLimitNotice = time.Now()
			in.report(tooFast(config))
		}
	}
	ctx, cancel := in.bounded(ctx)
	defer cancel()
	receipt, err := s.publisher.Publish(ctx, in.group)
	if err != nil {
		return err
	}
	s.events.Add(uint64(n))
	s.plain.Add(uint64(tally.Plain))
	if cut := max(tally.Cut, receipt.Shortened); cut > 0 {
		in.cut += cut
		s.cut.Add(uint64(cut))
		in.report(in.tooLong())
	}
	if last := len(in.unconfirmed) - 1; last >= 0 && in.unconfirmed[last].outcome == receipt.outcome {
		in.unconfirmed[last].events += n
	} else {
		in.unconfirmed = append(in.unconfirmed, pending{receipt, n})
	}
	const batchesUnderWay = 2 // so any before those is done with
	return in.confirmAllBut(ctx, batchesUnderWay)
}

func (in *intake) tooLong() *problem {
	return problemf(http.StatusRequestEntityTooLarge,
		"lines were too long, and are stored shortened: %d so far (max_line is %d bytes, and NATS has a limit too)", in.cut, in.reader.MaxLine)
}

func (in *intake) report(p *problem) {
	in.server.complain(in.client, p)
	in.notify(p)
}

// confirm waits until all that was published is stored. Its error is a *problem.
func (in *intake) confirm(ctx context.Context) error {
	ctx, cancel := in.bounded(ctx)
	defer cancel()
	if err := in.confirmAllBut(ctx, 0); err != nil {
		return notStored(err)
	}
	return nil
}

func (in *intake) confirmAllBut(ctx context.Context, n int) error {
	for ; len(in.unconfirmed) > n; in.unconfirmed = in.unconfirmed[1:] {
		if err := in.unconfirmed[0].Wait(ctx); err != nil {
			return err
		}
		in.stored += in.unconfirmed[0].events
	}
	return nil
}

func (in *intake) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if in.patience == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, in.patience, errUnconfirmed)
}
