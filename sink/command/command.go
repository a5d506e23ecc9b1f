// Package command runs a program for each batch of events, with the events on
// its standard input. No shell is involved, and nothing of an event goes into
// the program's arguments or environment.
//
// The exit status says what became of the batch, as it does in mail delivery:
//
//	0      it is stored
//	65     it will never be accepted (EX_DATAERR)
//	75     try again, for as long as it takes (EX_TEMPFAIL)
//	other  try again, for an hour at most; so too if the program is killed
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/resume"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

const (
	exitDataError        = 65
	exitTemporaryFailure = 75

	// pipeGrace is how long the program's children may hold its pipes after it has ended.
	pipeGrace = 250 * time.Millisecond
)

// An Option configures a [Sink].
type Option func(*Sink)

// WithText gives the program text lines in place of JSON.
func WithText(opts ...text.Option) Option {
	return func(s *Sink) { s.format = text.NewFormatter(opts...) }
}

// WithInterval sets how long a subscription collects events for each run. The
// default is one second.
func WithInterval(d time.Duration) Option { return func(s *Sink) { s.interval = d } }

// WithTimeout sets how long a run may take before the program and its children
// are killed. The default is 30 seconds.
func WithTimeout(d time.Duration) Option { return func(s *Sink) { s.timeout = d } }

// A Sink runs one program, one run at a time. It waits for the program, so
// subscribe it and do not attach it. It is safe for concurrent use.
type Sink struct {
	argv              []string
	interval, timeout time.Duration

	mu     sync.Mutex
	format *text.Formatter
	resume resume.Point[struct{}]
}

// New returns a Sink for a program and its arguments. The program must exist.
func New(argv []string, opts ...Option) (*Sink, error) {
	s := &Sink{
		argv: slices.Clone(argv), interval: time.Second, timeout: 30 * time.Second,
		format: text.NewFormatter(text.WithJSON()),
	}
	for _, opt := range opts {
		opt(s)
	}
	switch {
	case len(argv) == 0:
		return nil, errors.New("command sink: no program is named")
	case s.interval < 0 || s.timeout <= 0:
		return nil, errors.New("command sink: the timeout must be positive, and the interval not negative")
	}
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, fmt.Errorf("command sink: %w", err)
	}
	return s, nil
}

// Interval tells a subscription how long to collect events for each run.
func (s *Sink) Interval() time.Duration { return s.interval }

// Write runs the program and waits for it. Its standard output is discarded,
// and the end of its standard error goes into the error of a run that fails.
// A batch that is given up on gives a [sink.RejectedError].
func (s *Sink) Write(ctx context.Context, events []event.Event) error {
	if len(events) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var input []byte
	for i := range events {
		input = s.format.Append(input, &events[i])
	}
	var refusal error
	err := s.resume.Run(events, func(*struct{}) error {
		err := s.run(ctx, input)
		if ctx.Err() == nil && s.blamesEvents(err) {
			refusal, err = &sink.RejectedError{Count: len(events), Err: err}, nil
		}
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return fmt.Errorf("command sink: %s: %w", s.argv[0], err)
	}
	return nil
}

func (s *Sink) blamesEvents(err error) bool {
	exit, ran := errors.AsType[*exec.ExitError](err)
	return ran && (exit.ExitCode() == exitDataError || exit.ExitCode() != exitTemporaryFailure && s.resume.Overdue())
}

func (s *Sink) run(ctx context.Context, input []byte) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("not done after %v", s.timeout))
	defer cancel()
	var complaint lastWords
	cmd := exec.CommandContext(ctx, s.argv[0], s.argv[1:]...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(input), &complaint, pipeGrace
	killChildrenToo(cmd)
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil && cmd.Process != nil:
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	case len(complaint) > 0:
		return fmt.Errorf("%w: %q", err, bytes.TrimSpace(complaint))
	}
	return err
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

func (w *lastWords) Write(p []byte) (int, error) {
	const kept = 500
	*w = append(*w, p...)
	*w = slices.Delete(*w, 0, max(len(*w)-kept, 0))
	return len(p), nil
}
