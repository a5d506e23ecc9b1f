package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/logline"
	"github.com/shout/shout/internal/pipe"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/internal/unpack"
	"github.com/shout/shout/sink/text"
)

const pipeHelp = `
Usage: shout pipe [flags] < lines

Publishes the log lines on standard input: JSON of any common logger, logfmt,
syslog or plain text, packed with gzip, zstd or bzip2 or not at all. It exits
with 0 only if all of them were published.

  journalctl -f -o json | shout pipe
  ./backup.sh 2>&1 | shout pipe -service backup -tee
  shout pipe -url nats://logs -timezone UTC < app.log.gz
`

// lineFlags are the flags that say how to read another program's lines.
type lineFlags struct {
	service, component, secrets string
	zone                        ingest.Zone
}

func addLineFlags(f *cli.Flags, usualService string) *lineFlags {
	l := new(lineFlags)
	f.StringVar(&l.service, "service", os.Getenv("SHOUT_SERVICE"), "the service `name` for the lines (default $SHOUT_SERVICE, or "+usualService+")")
	f.StringVar(&l.component, "component", "", "the component `name` for lines that have none")
	f.StringVar(&l.secrets, "secrets", "", "more field `names` to mask, comma-separated; \"none\" leaves the usual ones out")
	f.TextVar(&l.zone, "timezone", l.zone, "the `zone` of times that name none")
	return l
}

func (l *lineFlags) secretNames() []string { return ingest.SecretNames(strings.Split(l.secrets, ",")) }

func runPipe(ctx context.Context, args []string) error {
	f := cli.NewFlags("shout pipe", pipeHelp)
	bus, given := f.Bus(), addLineFlags(f, `the one in each line, or "pipe"`)
	tee := f.Bool("tee", false, "copy the input to standard output too")
	patience := f.Duration("timeout", 10*time.Second, "how long to wait for the broker at the start and at the end")
	if err := f.ParseOnlyFlags(args); err != nil {
		return err
	}
	settings, err := bus.Settings()
	if err != nil {
		return err
	}
	input, unheard := unpack.NewReader(os.Stdin), io.Writer(os.Stdout)
	if *tee {
		input, unheard = io.TeeReader(input, os.Stdout), io.Discard
	}
	lines := logline.NewReader(input)
	lines.Defaults.Service, lines.FixedService = cmp.Or(given.service, "pipe"), given.service != ""
	lines.Defaults.Component, lines.Location = given.component, given.zone.Location
	lines.Defaults.Host, _ = os.Hostname()
	return pipe.Run(ctx, lines, pipe.Options{
		Settings: settings, Secrets: given.secretNames(), Patience: *patience, Unheard: text.New(unheard), Trouble: trouble.New(nil),
	})
}
