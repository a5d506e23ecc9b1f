package sink

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/search"
)

// An Option changes a subscription or a search.
type Option func(*config)

type config struct {
	filter         event.Filter
	prefix         string
	dir            dirs.Root
	interval       time.Duration
	durable, group string
	bounds         search.Bounds
	hasAfter       bool
	last           int
	noFollow       bool
	cursor         string
	match          func(*event.Event) bool
	onError        func(error)
	onGap          func(Gap)
	onMalformed    func(*MalformedError)
	onLink         func(Link)
}

// WithPrefix sets the first token of the subjects. The default is "shout".
func WithPrefix(prefix string) Option { return func(c *config) { c.prefix = prefix } }

// WithDir sets where [SubscribeLocal] looks for programs, in place of SHOUT_DIR.
func WithDir(dir string) Option { return func(c *config) { c.dir = dirs.Root(dir) } }

// WithInterval collects events, and writes them d after the first, or sooner
// if they come to 16 MiB. The default is what the sink's method
// "Interval() time.Duration" returns, if it has one, and else to write at once.
func WithInterval(d time.Duration) Option { return func(c *config) { c.interval = d } }

// WithDurable reads through a JetStream consumer that remembers, under a name,
// what the sink has written. A Write that fails is repeated with the same
// events until it succeeds. Of several subscriptions with one name, one is
// active and the others stand by, unless [WithGroup] is given too.
//
// A new name starts with the oldest stored event, or at [WithSince]. A known
// name goes on where it stopped, also if its filter has changed.
func WithDurable(name string) Option { return func(c *config) { c.durable = name } }

// WithGroup shares the events among all subscriptions of a group. That gives
// up order and gap reports.
func WithGroup(name string) Option { return func(c *config) { c.group = name } }

// WithSince starts with the history from t on.
func WithSince(t time.Time) Option { return func(c *config) { c.bounds.Since = t } }

// WithUntil starts with history, leaves out events after t, and ends the
// subscription once t has passed.
func WithUntil(t time.Time) Option { return func(c *config) { c.bounds.Until = t } }

// WithLast starts with the newest n matching events of the history, or ends a
// search after n matches. Zero sets no such limit, and asks for no history.
func WithLast(n int) Option { return func(c *config) { c.last = n } }

// WithAfter takes only what was stored after a search began, given its
// [Page.Head]. A subscription with it goes on where that search's events end.
func WithAfter(head uint64) Option {
	return func(c *config) { c.bounds.After, c.hasAfter = head, true }
}

// WithHead makes a search take only what was stored when an earlier one began,
// given its [Page.Head].
func WithHead(head uint64) Option { return func(c *config) { c.bounds.Head = &head } }

// WithoutFollow ends the subscription after the history: all of it, unless
// another option says how much.
func WithoutFollow() Option { return func(c *config) { c.noFollow = true } }

// WithCursor makes a search go on from the [Page.Next] of an earlier one that
// had the same filter and options. A blank cursor is the start.
func WithCursor(cursor string) Option { return func(c *config) { c.cursor = cursor } }

// WithMatch takes only the events for which match is true. It may be asked
// about an event twice, and must not change it or keep the pointer.
func WithMatch(match func(*event.Event) bool) Option { return func(c *config) { c.match = match } }

// WithErrorHandler gets the failures of the sink and of reading, and the gaps
// and malformed lines that have no handler of their own. The default prints
// them on standard error. Handlers and the sink are called one at a time.
func WithErrorHandler(handle func(error)) Option { return func(c *config) { c.onError = handle } }

// WithGapHandler gets each gap, before the events that follow it are written.
func WithGapHandler(handle func(Gap)) Option { return func(c *config) { c.onGap = handle } }

// WithMalformedHandler gets each line that is no event.
func WithMalformedHandler(handle func(*MalformedError)) Option {
	return func(c *config) { c.onMalformed = handle }
}

// WithLinkHandler makes [SubscribeLocal] call handle for each program that it
// links to, in a goroutine of its own. A program that is starting waits until
// handle returns, so a request sent on the link arrives before it logs.
func WithLinkHandler(handle func(Link)) Option { return func(c *config) { c.onLink = handle } }

// A Link is the connection to one local program.
type Link struct {
	Run  string
	PID  int
	Conn *nats.Conn
	// Done is closed when the link has ended. If the program still runs, a
	// new link to the same Run follows.
	Done <-chan struct{}
	// Initial is set if the program was running before the subscription.
	Initial bool
}

func newConfig(s Sink, f event.Filter, options []Option) (*config, error) {
	if f.Types == 0 {
		f.Types = event.Common
	}
	c := &config{filter: f, prefix: event.DefaultPrefix, dir: dirs.FromEnv()}
	if paced, ok := s.(interface{ Interval() time.Duration }); ok {
		c.interval = paced.Interval()
	}
	for _, option := range options {
		option(c)
	}
	c.widenFilter()
	if c.onError == nil {
		c.onError = printer()
	}
	for _, name := range []string{c.durable, c.group} {
		if name != "" && event.Token(name) != name {
			return nil, fmt.Errorf("bad durable or group name %.80q: use up to 64 letters, digits, _ and -", name)
		}
	}
	since, until := c.bounds.Since, c.bounds.Until
	switch {
	case c.last < 0 || c.interval < 0:
		return nil, errors.New("WithLast and WithInterval take no negative value")
	case !until.IsZero() && until.Before(since):
		return nil, fmt.Errorf("the time range ends (%s) before it starts (%s)", until.Format(time.RFC3339), since.Format(time.RFC3339))
	case c.durable != "" && (c.last > 0 || c.noFollow || c.hasAfter || !until.IsZero()):
		return nil, errors.New("a durable subscription goes on where it stopped: of the history options it takes only WithSince")
	case c.group != "" && c.wantsHistory():
		return nil, errors.New("a group can read history only if it is durable")
	}
	return c, conn.CheckPrefix(c.prefix)
}

func (c *config) wantsHistory() bool {
	return c.durable == "" && (c.last > 0 || c.noFollow || c.hasAfter || !c.bounds.Since.IsZero() || !c.bounds.Until.IsZero())
}

// follows reports whether live events are wanted.
func (c *config) follows() bool {
	return !c.noFollow && (c.bounds.Until.IsZero() || time.Now().Before(c.bounds.Until))
}
