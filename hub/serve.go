package hub

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/hubdir"
)

const serveHelp = `
Usage: %[1]s [flags]

Runs the hub: NATS with a history of events, a port that takes logs from
anything, routes to sinks, and a web page. With SHOUT_URL or -url it uses that
cluster in place of its own server. SIGHUP reloads, and SIGTERM drains.

Examples:
  %[1]s
  %[1]s -config hub.yaml
  %[1]s -nats :4222 -listen :4280 -tls-cert cert.pem -tls-key key.pem
`

// Main runs a hub with the flags, signals and exit statuses of "shout serve",
// and does not return. The flags beat the options.
func Main(opts ...Option) {
	name := filepath.Base(os.Args[0])
	cli.Main(name, func(ctx context.Context, args []string) error { return Serve(ctx, name, args, opts...) })
}

// Serve is [Main] for a program that has other commands: it reads the flags in
// args, and serves until ctx ends. command is its name in messages.
func Serve(ctx context.Context, command string, args []string, opts ...Option) error {
	flagged, checkOnly, err := parseFlags(command, args)
	if err != nil {
		return err
	}
	opts = append(opts[:len(opts):len(opts)], flagged)
	if checkOnly {
		routes, err := Check(newConfig(opts).file, opts...)
		for _, line := range routes {
			fmt.Println(line)
		}
		return err
	}

	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	h, err := Start(ctx, opts...)
	if err != nil {
		return err
	}
	h.greet()
	for {
		select {
		case <-hangups:
			_ = h.Reload() // it logs the outcome
		case <-ctx.Done():
			h.log.Info("draining")
			return h.Close()
		}
	}
}

func parseFlags(command string, args []string) (flagged Option, checkOnly bool, err error) {
	var given config
	f := cli.NewFlags(command, fmt.Sprintf(serveHelp, command))
	f.StringVar(&given.file, "config", "", "settings `file` (YAML)")
	f.BoolVar(&checkOnly, "check", false, "check the settings and exit")
	f.StringVar(&given.nats, "nats", "", "`address` of the hub's own NATS server (default 127.0.0.1:4222)")
	f.StringVar(&given.listen, "listen", "", "`address` for logs, the page and the API (default 127.0.0.1:4280)")
	f.StringVar(&given.cert, "tls-cert", "", "certificate `file` that turns TLS on for both ports")
	f.StringVar(&given.key, "tls-key", "", "`file` of the certificate's key")
	busFlags := f.Bus()
	if err := f.ParseOnlyFlags(args); err != nil {
		return nil, false, err
	}
	bus, err := busFlags.Settings()
	if err == nil && given.nats != "" && bus.URL != "" && (f.IsSet("url") || f.IsSet("context")) {
		err = f.Usagef("-nats starts a server, and -url or -context uses another: choose one")
	}
	return func(c *config) {
		c.file, c.listen = cmp.Or(given.file, c.file), cmp.Or(given.listen, c.listen)
		c.cert, c.key = given.cert, given.key
		c.bus.Creds, c.bus.CA, c.bus.Cert, c.bus.Key = bus.Creds, bus.CA, bus.Cert, bus.Key
		if f.IsSet("url") || f.IsSet("context") {
			WithURL(bus.URL, bus.Options...)(c)
		}
		if f.IsSet("prefix") {
			c.bus.Prefix = bus.Prefix
		}
		if given.nats != "" {
			WithNATS(given.nats)(c)
		}
	}, checkOnly, err
}

// greet says where the hub is. It shows the token only on a terminal, since
// other output tends to end up in logs. Standard output is for text sinks.
func (h *Hub) greet() {
	link, writers := h.URL()+"/ (shout status -link adds the token)", "need no token on loopback"
	if term.IsTerminal(int(os.Stderr.Fd())) {
		link = h.Link()
	}
	if !h.anonymous {
		writers = "need the token in " + h.dir.Path(hubdir.WriteToken)
	}
	fmt.Fprintf(os.Stderr, "The hub is ready.\n  page     %s\n  NATS     %s\n  ingest   %s/ingest\n  readers  need the token in %s\n  writers  %s\n",
		link, h.NATSURL(), h.URL(), h.dir.Path(hubdir.ReadToken), writers)
}
