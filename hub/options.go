package hub

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub/internal/route"
	"github.com/shout/shout/hub/internal/settings"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/sink"
)

// An Option configures a hub. It beats the settings file and the variables.
type Option func(*config)

type config struct {
	file         string
	nats, listen string
	cert, key    string
	bus          conn.Settings // with no URL if the hub runs its own server
	kinds        route.Kinds
	log          *slog.Logger
}

// WithFile names the settings file, which [Hub.Reload] reads again.
func WithFile(path string) Option { return func(c *config) { c.file = path } }

// WithDir sets the directory for the hub's data and the local programs'
// sockets, in place of SHOUT_DIR.
func WithDir(dir string) Option { return func(c *config) { c.bus.Dir = dirs.Root(dir) } }

// WithListen sets the address of the page, the HTTP API and the intake of logs.
// The default is 127.0.0.1:4280. Port 0 picks a free one.
func WithListen(address string) Option { return func(c *config) { c.listen = address } }

// WithNATS makes the hub run its own NATS server on an address, whatever
// SHOUT_URL says. The default is 127.0.0.1:4222. Port 0 picks a free one.
func WithNATS(address string) Option { return func(c *config) { c.nats, c.bus.URL = address, "" } }

// WithURL makes the hub use a cluster with JetStream in place of its own server.
func WithURL(url string, opts ...nats.Option) Option {
	return func(c *config) { c.bus.URL, c.bus.Options = url, opts }
}

// WithPrefix sets the first token of the subjects. The default is "shout".
func WithPrefix(prefix string) Option { return func(c *config) { c.bus.Prefix = prefix } }

// WithLogger sets where the hub's own log goes. The default is text on standard
// error. A logger that feeds the bus can make a failing route feed itself.
func WithLogger(log *slog.Logger) Option { return func(c *config) { c.log = log } }

// WithSink lets routes name a sink of your own, or replaces a built-in one.
//
// The arguments in the file are read into an Args as strictly as the rest of
// it: by yaml tags, where `shout:"required"` marks a key that must be given and
// `shout:"main"` one whose value may stand alone. A method "Validate() error"
// can check them further. [Check] does only that, and never calls open.
//
// open is called for each route that names the sink, and again when a reload
// changes that route. A sink that is an [io.Closer] is closed after its last
// Write, which can be after its successor has been opened.
func WithSink[Args any](name string, open func(Args) (sink.Sink, error)) Option {
	return func(c *config) {
		c.kinds.Sinks[name] = route.SinkOf(func(args Args, _ route.Env) (sink.Sink, error) { return open(args) })
	}
}

// A Step changes an event on its way to a sink, or rejects it by returning the
// reason. A panic rejects it too. It must not keep the pointer.
type Step = func(e *event.Event) error

// WithStep lets routes name a step of your own, or replaces a built-in one. Its
// arguments are read as for [WithSink].
//
// newStep is called to check the file, and once for each sink of the route.
// Each Step is called by one goroutine at a time.
func WithStep[Args any](name string, newStep func(Args) (Step, error)) Option {
	return func(c *config) { c.kinds.Steps[name] = route.StepOf(newStep) }
}

func newConfig(opts []Option) config {
	c := config{bus: conn.FromEnv(), kinds: route.BuiltIn()}
	for _, opt := range opts {
		opt(&c)
	}
	c.log = cmp.Or(c.log, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	return c
}

// load reads the file, and puts the options over it.
func (c *config) load() (settings.Settings, error) {
	s, err := settings.Load(c.file, c.kinds)
	if err != nil {
		return s, err
	}
	for address, given := range map[*settings.Address]string{&s.NATS: c.nats, &s.Listen: c.listen} {
		if given == "" {
			continue
		}
		if err := address.UnmarshalText([]byte(given)); err != nil {
			return s, fmt.Errorf("cannot listen there: %w", err)
		}
	}
	if c.cert != "" || c.key != "" {
		s.TLS = &settings.TLS{Cert: cmp.Or(c.cert, c.key), Key: cmp.Or(c.key, c.cert)}
		err = s.TLS.Validate()
	}
	return s, cmp.Or(err, conn.CheckPrefix(c.bus.Prefix))
}

// Check reads a settings file as a hub with these options would, and starts
// nothing. It returns a line that describes each route, or an error with a line
// for each mistake.
func Check(path string, opts ...Option) (routes []string, err error) {
	c := newConfig(opts)
	c.file = path
	s, err := c.load()
	if err != nil {
		return nil, err
	}
	for _, r := range s.Routes {
		routes = append(routes, r.String())
	}
	return routes, nil
}
