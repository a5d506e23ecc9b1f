// Package tail is shout-tail: it reads events from files, from the local
// programs or from a cluster, and shows those that pass a query.
package tail

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/shout/shout/cmd/shout-tail/internal/logfiles"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/query"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

// A Config says what to read and how to show it. docs/tail.md has the details.
type Config struct {
	Files []string // read in place of the bus
	Bus   conn.Settings
	Query query.Spec

	Since, Until time.Time
	Last         *int // if not nil, how many events of the past to start with
	Follow       bool
	Lease        bool // ask programs for debug events if the query takes them

	Count int           // if not 0, end after so many events
	For   time.Duration // if not 0, end after so long

	Format       Format
	Color        text.Color
	UTC          bool
	Fields, Hide query.List
	Stats        bool

	Stdout *os.File  // events
	Stderr io.Writer // everything else
}

func (c *Config) wantsHistory() bool {
	return c.Last != nil && *c.Last > 0 || !c.Since.IsZero() || !c.Until.IsZero() || !c.Follow
}

// errFinished ends a tail that has done what was asked.
var errFinished = errors.New("finished")

// A tail is one run of the command.
type tail struct {
	Config
	query   *query.Query
	screen  *screen
	out     *limiter
	stop    context.CancelCauseFunc
	started time.Time
}

// Run shows events until they end, a limit is reached, the reader of Stdout
// goes away or ctx ends, none of which is an error. A mistake in the query is
// a [*query.Error].
func Run(ctx context.Context, c Config) error {
	if len(c.Files) > 0 && len(c.Query.Types) == 0 {
		c.Query.Types = query.List{event.All.String()}
	}
	q, err := c.Query.Compile()
	if err != nil {
		return err
	}
	c.Follow = c.Follow && (c.Until.IsZero() || c.Until.After(time.Now()))
	t := &tail{Config: c, query: q, screen: &screen{out: c.Stdout, status: c.Stderr}, started: time.Now()}

	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(errFinished)
	t.stop = stop
	finish := func() { stop(errFinished) }
	defer context.AfterFunc(ctx, finish)()
	if c.For > 0 {
		defer time.AfterFunc(c.For, finish).Stop()
	}
	go watchReader(running, c.Stdout, finish)

	if c.Stats {
		err = t.showStats(running)
	} else {
		err = t.read(running, t.printer())
	}
	if errors.Is(err, errFinished) || readerLeft(err) {
		return nil
	}
	return err
}

// read writes the events to out, and returns why it stopped.
func (t *tail) read(ctx context.Context, out sink.Sink) error {
	t.out = &limiter{out: out, left: t.Count, limited: t.Count > 0, stop: t.stop}
	if len(t.Files) == 0 {
		return t.readBus(ctx)
	}
	done := make(chan error, 1)
	go func() { done <- t.readFiles(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select { // a write to a full pipe cannot be called off
	case err := <-done:
		return err
	case <-time.After(time.Second):
		return context.Cause(ctx)
	}
}

// maxStrays is how many of the files' lines that are no event, and that the
// filters refuse, are quoted on standard error.
const maxStrays = 100

func (t *tail) readFiles(ctx context.Context) error {
	options := logfiles.Options{Match: t.query.Match, Since: t.Since, Until: t.Until, Last: t.Last, Follow: t.Follow}
	strays := 0
	if t.Query.Grep == "" { // which can judge any text
		options.Stray = func(file, line string) {
			if strays++; strays <= maxStrays {
				t.screen.note("%s: not an event: %s", file, line)
			} else if strays == maxStrays+1 {
				t.screen.note("more lines are not events; to see them all, use no filter")
			}
		}
	}
	if t.Follow && !t.Until.IsZero() {
		defer time.AfterFunc(time.Until(t.Until)+time.Second, func() { t.stop(errFinished) }).Stop()
	}
	err := logfiles.Read(ctx, t.Files, options, t.out)
	if strays > maxStrays {
		t.screen.note("%d lines in all were not events", strays)
	}
	return err
}
