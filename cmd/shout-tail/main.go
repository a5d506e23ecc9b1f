// Command shout-tail shows the events of this user's programs, of a NATS
// cluster, or of log files. Run it with -help, or see docs/tail.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/shout/shout/cmd/shout-tail/internal/tail"
	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/query"
)

const help = `
Show log events: those of this user's programs, of a NATS cluster, or of files.

Usage: shout-tail [flags] [FILE...]

Files may be compressed, and are merged by time; - is standard input.
Without -types, the bus shows info and above, and files show debug too.

Examples:
  shout-tail -types problems                         warnings and worse, as they happen
  shout-tail -types all -service shop -component db  switch debug on there, while this runs
  shout-tail -url nats://logs -since 15m -grep timeout
  shout-tail -where 'status >= 500 && took > 250ms' -n 20 -follow=false
  shout-tail -service 'shop-*,!shop-cron' -fields user,took
  shout-tail -trace 4bf92f3577b34da6a3ce929d0e0e4736 -since 1h
  shout-tail -types meta                             who comes, goes or falls silent
  shout-tail -stats                                  rates, and the commonest messages
  shout-tail -format json app.log app-*.log.gz | jq .fields
  shout-tail -format '{{.Time}} {{.Field "user"}} {{.Message}}'`

func main() {
	tail.KeepRunningOnBrokenPipe()
	debug.SetGCPercent(300) // little of what is read is kept, so collect less often
	cli.Main("shout-tail", run)
}

func run(ctx context.Context, args []string) (err error) {
	c := tail.Config{Stdout: os.Stdout, Stderr: os.Stderr}
	flags := cli.NewFlags("shout-tail", help)
	bus := flags.Bus()
	c.Query.Define(flags.FlagSet)

	since := flags.String("since", "", "start with the history from this `time`: 15m, 2d, 14:30, 2027-01-02 or RFC 3339")
	until := flags.String("until", "", "end at this `time`, written as for -since")
	flags.Func("n", "start with the last `number` of matching events", func(text string) (err error) {
		c.Last = new(int)
		return parseCount(text, c.Last)
	})
	flags.BoolVar(&c.Follow, "follow", false, "wait for new events (default true on the bus, false for files)")
	flags.BoolVar(&c.Lease, "lease", true, "have programs send debug events while -types takes them")
	flags.Func("count", "end after this `number` of events", func(text string) error { return parseCount(text, &c.Count) })
	flags.Func("for", "end after this `duration`", func(text string) (err error) {
		c.For, err = query.ParseDuration(text)
		return err
	})

	flags.Func("format", "`text`, json, or a Go template (default text)", c.Format.Set)
	flags.TextVar(&c.Color, "color", c.Color, "`when` to use color: auto, always or never")
	flags.BoolVar(&c.UTC, "utc", false, "show times in UTC, and read -since and -until in it")
	flags.Var(&c.Fields, "fields", "show only this `list` of fields; dots reach into groups, and * is a wildcard")
	flags.Var(&c.Hide, "hide", "leave out this `list` of fields")
	flags.BoolVar(&c.Stats, "stats", false, "show rates and the commonest messages in place of events")
	version := flags.Bool("version", false, "print the version")

	if c.Files, err = flags.Parse(args); err != nil {
		return err
	}
	if *version {
		fmt.Println("shout-tail", cli.Version())
		return nil
	}
	if !flags.IsSet("follow") {
		c.Follow = len(c.Files) == 0
	}
	if len(c.Files) == 0 {
		if c.Bus, err = bus.Settings(); err != nil {
			return err
		}
		if in, err := os.Stdin.Stat(); err == nil && (in.Mode().IsRegular() || in.Mode()&os.ModeNamedPipe != 0) {
			fmt.Fprintln(os.Stderr, "shout-tail: standard input is read only if - is named as a file")
		}
	} else if flags.IsSet("url") || flags.IsSet("context") {
		return flags.Usagef("%q would be read as a file: give files or a cluster, not both", c.Files[0])
	}
	now := time.Now()
	if c.UTC {
		now = now.UTC()
	}
	if c.Since, c.Until, err = query.ParseRange(*since, *until, now); err == nil {
		err = tail.Run(ctx, c)
	}
	if mistake, ok := errors.AsType[*query.Error](err); ok {
		return flags.Usagef("-%w", mistake)
	}
	return err
}

func parseCount(text string, to *int) (err error) {
	if *to, err = strconv.Atoi(text); err != nil || *to < 0 {
		return errors.New("want a whole number, 0 or more")
	}
	return nil
}
