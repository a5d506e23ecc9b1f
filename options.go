package shout

import (
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/attached"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/sink"
)

// An Option is a setting for [NewHandler] or [Install].
type Option func(*config)

// WithURL sends events to a shared cluster. urls is comma-separated; blank
// means the embedded server. The default is SHOUT_URL.
func WithURL(urls string) Option {
	return func(c *config) { c.bus.URL = strings.TrimSpace(urls) }
}

// WithConn sends events on the program's own connection, in place of a URL.
// shout neither closes it nor changes its callbacks. Close the handler first.
func WithConn(nc *nats.Conn) Option { return func(c *config) { c.nc = nc } }

// WithNATSOptions adds options for the connection to the URL. shout keeps the
// settings of buffering and of the first connection for itself.
func WithNATSOptions(options ...nats.Option) Option {
	return func(c *config) { c.bus.Options = append(c.bus.Options, options...) }
}

// WithCredentials names a NATS credentials file, which is read at each
// connection attempt. The default is SHOUT_CREDS.
func WithCredentials(file string) Option { return func(c *config) { c.bus.Creds = file } }

// WithCA names a file of certificates to trust. The default is SHOUT_CA.
func WithCA(file string) Option { return func(c *config) { c.bus.CA = file } }

// WithClientCert names a client certificate and its key. The defaults are
// SHOUT_CERT and SHOUT_KEY.
func WithClientCert(certFile, keyFile string) Option {
	return func(c *config) { c.bus.Cert, c.bus.Key = certFile, keyFile }
}

// WithPrefix replaces "shout" at the start of every subject.
func WithPrefix(prefix string) Option { return func(c *config) { c.bus.Prefix = prefix } }

// WithDir names the directory for sockets, spools and crash reports. The
// default is SHOUT_DIR, or else the user's runtime and state directories.
func WithDir(dir string) Option { return func(c *config) { c.bus.Dir = dirs.Root(dir) } }

// WithService names the service. The default is SHOUT_SERVICE, or else the
// program's name.
func WithService(name string) Option { return func(c *config) { c.service = name } }

// WithHost replaces the system's host name.
func WithHost(name string) Option { return func(c *config) { c.host = name } }

// WithPID replaces the process's id.
func WithPID(pid int) Option { return func(c *config) { c.pid = pid } }

// WithLevel sets the lowest level that is logged, in place of SHOUT_LEVEL.
// Pass a [*slog.LevelVar] to change it later. The default is Info.
func WithLevel(level slog.Leveler) Option { return func(c *config) { c.level = level } }

// WithLevels sets levels by component, as in "warn,db=debug", in place of
// SHOUT_LEVEL. [WithLevel] beats its base level.
func WithLevels(spec string) Option { return func(c *config) { c.levelSpec = spec + "," } }

// WithRemoteLevels lets shout-tail and "shout level" turn on debug events over
// a cluster. That is off unless SHOUT_REMOTE_LEVELS is 1, since debug lines can
// hold secrets. Over the local socket it is always on.
func WithRemoteLevels() Option { return func(c *config) { c.remoteLevels = "1" } }

// WithSource adds the caller's function, file and line to each event, as
// [slog.HandlerOptions.AddSource] does.
func WithSource() Option { return func(c *config) { c.source = true } }

// WithReplaceAttr is [slog.HandlerOptions.ReplaceAttr]. It also sees the time,
// level, message and source. It can change or remove their values, within the
// types that an event has for them, but not their keys.
func WithReplaceAttr(replace func(groups []string, a slog.Attr) slog.Attr) Option {
	return func(c *config) { c.replaceAttr = replace }
}

// DefaultSecrets returns the keys whose values are masked by default.
func DefaultSecrets() []string { return slices.Clone(encode.DefaultSecrets) }

// WithSecrets replaces the keys whose values are masked, at any depth. Letter
// case and separators do not count: api_key also stands for API-Key and apiKey.
// With no keys nothing is masked. To add to the list, start from [DefaultSecrets].
func WithSecrets(keys ...string) Option { return func(c *config) { c.secrets = keys } }

// A Console is a format for the lines on stderr.
type Console string

// The formats.
const (
	ConsoleText Console = "text"
	ConsoleJSON Console = "json"
	ConsoleOff  Console = "off"
)

// WithConsole sets what goes to stderr. The default is SHOUT_CONSOLE, or else
// text unless a sink is attached. In that case stderr still gets the events
// that a sink failed to write, and those logged after Close.
func WithConsole(format Console) Option { return func(c *config) { c.console = format } }

// WithSink attaches a sink: it gets this process's events, one at a time,
// before their log calls return. With filters it gets only those that match one.
// The handler does not close it.
func WithSink(s sink.Sink, filters ...event.Filter) Option {
	return func(c *config) {
		c.outputs = append(c.outputs, attached.Output{Sink: s, Filters: slices.Clone(filters)})
	}
}

// A StormLimit bounds how often each call site may log.
type StormLimit struct {
	Events int           // that pass in each period
	Per    time.Duration // the period
	Errors bool          // whether errors are limited too; fatal events never are
}

// WithStormLimit holds back the events of a call site beyond a limit. At the
// end of the period, or at Flush or Close, one event says how many they were.
func WithStormLimit(limit StormLimit) Option { return func(c *config) { c.storm = limit } }

// WithSpoolSize bounds the spool, together with what dead processes of the
// service left in it. The default is 256 MiB, and the least 64 KiB. Of a spool
// in memory, at most 8 MiB is used.
func WithSpoolSize(bytes int64) Option { return func(c *config) { c.spoolSize = bytes } }

// WithWaitWhenFull makes log calls wait, for as long as it takes, when the
// spool is full and the broker takes nothing. By default events are dropped
// and counted then. It is for audit logs.
func WithWaitWhenFull() Option { return func(c *config) { c.waitWhenFull = true } }

// WithErrorHandler passes shout's own troubles to f in place of stderr: each
// cause once, and its end once, as an error that wraps [ErrRecovered]. Calls
// come in order, from a goroutine of their own.
func WithErrorHandler(f func(error)) Option { return func(c *config) { c.onError = f } }
