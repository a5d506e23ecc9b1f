package sink

import (
	"fmt"
	"os"
	"time"

	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/guard"
)

// ErrNoStream means that history or a durable subscription was asked for, and
// no JetStream stream stores the events.
var ErrNoStream = feed.ErrNoStream

// A Cause is the reason for a [Gap].
type Cause string

// The causes.
const (
	// Missing events of a run did not come in time. If they still come, they are written.
	Missing Cause = "missing"
	// Late events of a run come now, after later ones.
	Late Cause = "late"
	// Overflow dropped events, because the sink was too slow.
	Overflow Cause = "overflow"
	// Disconnected means that the connection broke, with no stream to make up for it.
	Disconnected Cause = "disconnected"
	// Expired means that the stream let go of messages before they were read.
	Expired Cause = "expired"
)

// A Gap is a place where the sink may have missed events.
type Gap struct {
	Cause Cause

	// For Missing and Late: whose events, and the seqs between which they lie.
	// Not every seq from From to To need be one of them.
	Service, Host string
	PID           int
	Run           string
	From, To      uint64

	// For Overflow: how many events were dropped, or 0 if that is not known.
	Events int
}

// Error describes the gap in one line, which is safe to print.
func (g Gap) Error() string {
	switch g.Cause {
	case Overflow:
		if g.Events == 0 {
			return "gap: events were dropped because the reader was too slow"
		}
		return fmt.Sprintf("gap: %d events were dropped because the reader was too slow", g.Events)
	case Disconnected:
		return "gap: events sent while the connection was down may be missing"
	case Expired:
		return "gap: the stream discarded events before they were read"
	}
	return fmt.Sprintf("gap: events of %.80q (pid %d on %.80q) are %s, within seq %d to %d", g.Service, g.PID, g.Host, g.Cause, g.From, g.To)
}

// A MalformedError is a line on an event subject that is no event.
type MalformedError struct {
	Subject string
	Line    string // as it came: escape it before it reaches a terminal
	Err     error
}

// Error quotes the start of the line, and is safe to print.
func (e *MalformedError) Error() string {
	return fmt.Sprintf("a line on %q is no event: %.500q", e.Subject, e.Line)
}

// Unwrap returns what is wrong with the line.
func (e *MalformedError) Unwrap() error { return e.Err }

// printer returns the default error handler. It says the same thing at most
// once a minute, and goes past log and slog, which may lead back to the bus.
func printer() func(error) {
	var (
		last string
		at   time.Time
	)
	return func(err error) {
		if text := err.Error(); text != last || time.Since(at) > time.Minute {
			last, at = text, time.Now()
			fmt.Fprintln(os.Stderr, "shout:", text)
		}
	}
}

// call runs a user's handler, and returns its panic as an error.
func call[T any](handle func(T), value T) error {
	return guard.CallBackground(func() error {
		handle(value)
		return nil
	})
}

func (c *config) reportError(err error) {
	_ = call(c.onError, err) // there is nobody left to tell
}

// report gives a finding to its own handler, or else to the error handler.
func report[T error](c *config, handle func(T), finding T) {
	if handle == nil {
		c.reportError(finding)
	} else if err := call(handle, finding); err != nil {
		c.reportError(fmt.Errorf("%w; its handler failed: %w", finding, err))
	}
}

func (c *config) reportMalformed(subject, line string, err error) {
	report(c, c.onMalformed, &MalformedError{subject, line, err})
}
