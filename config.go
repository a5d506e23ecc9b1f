package shout

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/attached"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/levels"
	"github.com/shout/shout/internal/ship"
	"github.com/shout/shout/internal/spool"
)

// A config is a handler's settings: the variables, and then the options.
type config struct {
	bus          conn.Settings
	nc           *nats.Conn
	service      string
	host         string
	pid          int
	level        slog.Leveler
	levelSpec    string
	remoteLevels string
	console      Console
	outputs      []attached.Output
	source       bool
	replaceAttr  func([]string, slog.Attr) slog.Attr
	secrets      []string
	storm        StormLimit
	spoolSize    int64
	waitWhenFull bool
	onError      func(error)

	// check fills these in.
	levels   levels.Spec
	leasable bool
}

func newConfig(options []Option) *config {
	c := &config{
		bus:          conn.FromEnv(),
		service:      os.Getenv("SHOUT_SERVICE"),
		pid:          os.Getpid(),
		console:      Console(os.Getenv("SHOUT_CONSOLE")),
		remoteLevels: os.Getenv("SHOUT_REMOTE_LEVELS"),
		secrets:      encode.DefaultSecrets,
		spoolSize:    spool.DefaultLimit,
	}
	c.host, _ = os.Hostname()
	for _, option := range options {
		if option != nil {
			option(c)
		}
	}
	if c.level == nil && c.levelSpec == "" {
		c.levelSpec = os.Getenv("SHOUT_LEVEL")
	}
	if c.service = strings.TrimSpace(c.service); c.service == "" {
		c.service = programName()
	}
	return c
}

func programName() string {
	if len(os.Args) == 0 || strings.TrimSpace(os.Args[0]) == "" {
		return "unknown"
	}
	return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
}

// check returns what is wrong with the settings, but for those of the bus, and
// puts defaults in their place.
func (c *config) check() (faults []error) {
	var err error
	if c.levels, err = levels.Parse(c.levelSpec); err != nil {
		faults = append(faults, fmt.Errorf("SHOUT_LEVEL or WithLevels: %w", err))
	}
	if v, isVar := c.level.(*slog.LevelVar); c.level != nil && (!isVar || v != nil) {
		c.levels.Base = c.level
	}
	if c.leasable, err = strconv.ParseBool(strings.TrimSpace(c.remoteLevels)); err != nil && c.remoteLevels != "" {
		faults = append(faults, fmt.Errorf("SHOUT_REMOTE_LEVELS is %q: use 1 or 0", c.remoteLevels))
	}
	c.console = Console(strings.ToLower(strings.TrimSpace(string(c.console))))
	if !slices.Contains([]Console{"", ConsoleText, ConsoleJSON, ConsoleOff}, c.console) {
		faults = append(faults, fmt.Errorf("SHOUT_CONSOLE or WithConsole is %q: use text, json or off", c.console))
	}
	count := len(c.outputs)
	if c.outputs = slices.DeleteFunc(c.outputs, func(o attached.Output) bool { return o.Sink == nil }); len(c.outputs) < count {
		faults = append(faults, errors.New("WithSink was given nil"))
	}
	if c.storm != (StormLimit{}) && (c.storm.Events <= 0 || c.storm.Per <= 0) {
		faults, c.storm = append(faults, errors.New("WithStormLimit needs Events and Per above zero")), StormLimit{}
	}
	if c.spoolSize <= 0 {
		faults, c.spoolSize = append(faults, errors.New("WithSpoolSize needs a size above zero")), spool.DefaultLimit
	}
	return faults
}

// destination returns the options for connecting, and the name under which
// leavings are kept for this bus. With a connection to a server in the
// program itself, which no later process could reach, that is blank.
func (c *config) destination() (client nats.Options, name string, err error) {
	switch err = conn.CheckPrefix(c.bus.Prefix); {
	case err != nil:
		return client, "", err
	case c.nc != nil && c.nc.Opts.InProcessServer != nil:
		return client, "", nil
	case c.nc != nil:
		return client, conn.Destination(c.nc.Opts, c.bus.Prefix), nil
	case c.bus.URL == "":
		return client, conn.LocalDestination, nil
	}
	if client, err = c.bus.Client(ship.ClientOptions(c.service)...); err != nil {
		return client, "", fmt.Errorf("bad NATS settings: %w", err)
	}
	return client, conn.Destination(client, c.bus.Prefix), nil
}
