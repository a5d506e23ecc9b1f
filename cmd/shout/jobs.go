package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/jobboard"
	"github.com/shout/shout/internal/query"
	"github.com/shout/shout/sink/text"
)

const jobsHelp = `
Show jobs as they run: progress bars in a terminal, and plain lines in a pipe.

Usage: shout jobs [flags] [NAME...]
       shout jobs -kept | -retry ID | -discard ID  QUEUE

Examples:
  shout jobs
  shout jobs -url nats://logs:4222 'resize*'
  shout jobs -once -since 1d -format json | jq 'select(.state == "failed")'
  shout jobs -kept resize`

func runJobs(ctx context.Context, args []string) error {
	flags := cli.NewFlags("shout jobs", jobsHelp)
	bus := flags.Bus()
	view := &jobboard.View{Out: os.Stdout, Status: os.Stderr}
	since := flags.String("since", "1h", "show jobs that have reported since this `time` or for this long")
	format := flags.Choice("format", "text, or a line of JSON for each row", "text", "json")
	flags.TextVar(&view.Color, "color", text.ColorAuto, "when to use colour: `auto|always|never`")
	flags.BoolVar(&view.Once, "once", false, "print the jobs as they stand, and exit")
	kept := flags.Bool("kept", false, "list the queue's jobs that failed for good")
	retry := flags.String("retry", "", "enqueue the kept job with this `id` again, and print its new id")
	discard := flags.String("discard", "", "delete the kept job with this `id`")
	names, err := flags.Parse(args)
	if err != nil {
		return err
	}
	settings, err := bus.Settings()
	if err != nil {
		return err
	}
	if view.Since, _, err = query.ParseRange(*since, "", time.Now()); err != nil {
		return flags.Usagef("%w", err)
	}
	retrying, discarding := flags.IsSet("retry"), flags.IsSet("discard")
	onQueue := *kept || retrying || discarding
	switch {
	case *kept && (retrying || discarding) || retrying && discarding:
		return flags.Usagef("give only one of -kept, -retry and -discard")
	case onQueue && len(names) != 1:
		return flags.Usagef("name one queue")
	case onQueue && settings.URL == "":
		return flags.Usagef("a queue is on a server: give -url, or set SHOUT_URL")
	case settings.URL != "":
		if view.Conn, err = settings.Connect(); err != nil {
			return err
		}
		defer view.Conn.Close()
	}
	if !onQueue {
		view.Prefix, view.Names, view.JSON = settings.Prefix, names, *format == "json"
		return view.Show(ctx)
	}

	queue, err := jobboard.OpenQueue(ctx, view.Conn, settings.Prefix, names[0])
	switch {
	case err != nil:
		return err
	case discarding:
		return queue.Discard(ctx, *discard)
	case retrying:
		id, err := queue.Retry(ctx, *retry)
		if id != "" {
			fmt.Println(id)
		}
		return err
	}
	style := text.WithColor(view.Color)
	if *format == "json" {
		style = text.WithJSON()
	}
	n, err := jobboard.WriteKept(ctx, text.New(os.Stdout, style), queue, names[0])
	if n == 0 && err == nil {
		fmt.Fprintf(os.Stderr, "shout jobs: queue %s keeps no jobs\n", names[0])
	}
	return err
}
