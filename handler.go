package shout

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/attached"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/levels"
	"github.com/shout/shout/internal/logctx"
	"github.com/shout/shout/internal/route"
	"github.com/shout/shout/internal/ship"
	"github.com/shout/shout/internal/shipped"
	"github.com/shout/shout/internal/storm"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/internal/wire"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

// LevelFatal is the level of fatal events. Logging one does not end the
// program, but the call returns only after a flush.
const LevelFatal = event.LevelFatal

var (
	// ErrRecovered is wrapped by the report that a trouble has ended.
	// See [WithErrorHandler].
	ErrRecovered = trouble.ErrRecovered
	// ErrClosed is returned by Subscribe after Close.
	ErrClosed = ship.ErrClosed
)

// A Handler is a [slog.Handler] that writes events to its attached sinks and
// sends them to NATS. It is safe for concurrent use. The handlers that
// WithAttrs and WithGroup return share their parent's sinks and connection.
type Handler struct {
	*core
	scope  encode.Scope
	usual  *route.Usual // nil unless the scope names the component
	bridge bool         // it takes the records of package log, for Install
}

// core is what a handler shares with those derived from it.
type core struct {
	levels  levels.Levels
	routes  *route.Table
	rules   encode.Rules
	source  bool
	storms  *storm.Limiter // nil unless asked for
	limit   StormLimit
	sinks   *attached.Set
	bus     *bus
	trouble *trouble.Reporter
	drafts  sync.Pool
	close   func() error
}

// NewHandler returns a Handler. It cannot fail and does not wait for the
// network: a bad setting is reported once, and the events go to the console.
func NewHandler(options ...Option) *Handler {
	settings := newConfig(options)
	faults := settings.check()
	origin := event.Event{Service: settings.service, Host: settings.host, PID: settings.pid, Version: event.Version, Run: wire.NewRun()}
	c := &core{
		routes:  route.NewTable(origin),
		rules:   encode.Rules{ReplaceAttr: settings.replaceAttr, Secrets: encode.NewSecrets(settings.secrets)},
		source:  settings.source,
		limit:   settings.storm,
		trouble: trouble.New(settings.onError),
	}
	c.levels.Init(settings.levels)
	c.drafts.New = func() any { return &draft{fields: encode.Encoder{Rules: c.rules}} }
	c.close = sync.OnceValue(c.shutDown)
	if c.limit.Events > 0 {
		c.storms = &storm.Limiter{Events: c.limit.Events, Per: c.limit.Per, Summarise: c.summariseStorm}
	}
	var err error
	if c.bus, err = openBus(settings, origin, &c.levels, c.trouble); err != nil {
		faults = append(faults, fmt.Errorf("%w; events go to the console only", err))
	}
	c.sinks = newSinks(settings, c.bus.destination, len(faults) > 0, c.trouble)
	for _, fault := range faults {
		c.trouble.Tell(fault)
	}
	c.reportCrashes()
	return &Handler{core: c}
}

func newSinks(settings *config, destination string, badSetting bool, reporter *trouble.Reporter) *attached.Set {
	var format []text.Option
	if settings.console == ConsoleJSON {
		format = append(format, text.WithJSON())
	}
	console := attached.On
	switch {
	case badSetting:
	case settings.console == ConsoleOff:
		console = attached.Off
	case settings.console == "" && len(settings.outputs) > 0:
		console = attached.Standby
	}
	stderr := shipped.Console(os.Stderr, destination, func(w io.Writer) sink.Sink { return text.New(w, format...) })
	return attached.New(settings.outputs, stderr, console, reporter)
}

// Enabled implements [slog.Handler].
func (h *Handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.levels.Enabled(level) || h.bridge || // only Handle can tell log.Fatal from log.Print
		logctx.AnyHold() && level >= slog.LevelDebug && logctx.From(ctx).Hold != nil
}

// WithAttrs implements [slog.Handler]. The attributes are encoded now.
func (h *Handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	if len(attrs) == 0 || answerProbe(attrs) {
		return h
	}
	d := h.drafts.Get().(*draft)
	d.fields.Begin(&h.scope, nil)
	for i := range attrs {
		d.fields.Add(&attrs[i])
	}
	h2 := &Handler{core: h.core, scope: d.fields.Scope(&h.scope), usual: h.usual}
	if h2.scope.Component("") != h.scope.Component("") {
		h2.usual = new(route.Usual)
	}
	h.release(d)
	return h2
}

// WithGroup implements [slog.Handler].
func (h *Handler) WithGroup(name string) slog.Handler {
	if name == "" {
		return h
	}
	return &Handler{core: h.core, scope: h.scope.WithGroup(name), usual: h.usual}
}

// Subscribe feeds a sink with batches from the bus: from this program with the
// embedded server, and from every program on a cluster. The sink gets all that
// this handler logs from now on and that matches the filter, by Close at the
// latest. With a URL, Subscribe waits for the first attempt to connect, but
// not for its success. The subscription outlasts any outage, but ends with an
// error if the server expels the connection for breaking one of its limits.
func (h *Handler) Subscribe(s sink.Sink, filter event.Filter, options ...sink.Option) (*sink.Subscription, error) {
	return h.bus.subscribe(s, filter, options)
}

// Flush returns when the broker has confirmed the events logged so far, and
// the sinks given to Subscribe have written them; or with an error that says
// how many are not sent. If ctx has no deadline, it waits as Close does.
func (h *Handler) Flush(ctx context.Context) error {
	h.flushStorms()
	return h.bus.flush(ctx)
}

// Close flushes, and stops the handler's goroutines, subscriptions and
// connection. It waits for up to 10 s while the broker makes progress, and for
// less than 1 s when it does not; the error says how many events were not sent.
// With a URL those stay in the spool, for the service's next start.
//
// Later events still reach the attached sinks and the console. Further calls
// wait for the first, and return what it did.
func (h *Handler) Close() error { return h.close() }

// flushStorms does not outwait a full spool, which only closing the bus may free.
func (c *core) flushStorms() {
	if c.storms == nil {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.storms.Flush()
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

func (c *core) shutDown() error {
	c.flushStorms()
	err := c.bus.close()
	if err != nil {
		c.trouble.Tell(fmt.Errorf("at Close: %w", err)) // a deferred Close drops its error
	}
	c.trouble.Wait()
	return err
}

// Stats count a handler's events on their way to the bus.
// Logged is always Delivered + Pending + Dropped.
type Stats struct {
	Logged    uint64
	Delivered uint64 // confirmed by the broker, or released because no local listener was there
	Pending   uint64 // in the spool
	Dropped   uint64 // not sent: the spool was full or damaged, or the handler closed

	Recovered uint64 // events of dead processes that this one has sent
	Damaged   uint64 // and those of them that were lost
	Diverted  uint64 // logged by sinks or the error handler, and so kept off the bus

	Connected bool // to the cluster, or to an embedded server that has booted
	Stored    bool // a JetStream stream acknowledges the events

	Errors    uint64 // how often something has gone wrong, reported or not
	LastError error
}

// Stats returns the counts so far.
func (h *Handler) Stats() Stats {
	s := h.bus.shipper.Stats()
	stats := Stats{
		Logged: s.Logged, Delivered: s.Delivered, Pending: s.Pending, Dropped: s.Dropped,
		Recovered: s.Recovered, Damaged: s.Damaged, Diverted: h.sinks.Diverted(),
		Connected: s.Connected, Stored: s.Stored,
	}
	stats.Errors, stats.LastError = h.trouble.Stats()
	return stats
}
