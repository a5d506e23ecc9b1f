package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/sink/text"
)

const poolHelp = `
Usage: shout pool [flags] [NAME]

Prints the events in one of the hub's memory pools, or with no name lists the
pools. The pool "rejected" has the latest events that steps have turned away.

Examples:
  shout pool rejected
  shout pool -take -format json recent
`

func runPool(ctx context.Context, args []string) error {
	f := cli.NewFlags("shout pool", poolHelp)
	hub := admin.NewClient(f)
	format := f.Choice("format", "output", "text", "json")
	take := f.Bool("take", false, "empty the pool too")
	names, err := f.Parse(args)
	switch {
	case err != nil:
		return err
	case len(names) > 1 || *take && len(names) == 0:
		return f.Usagef("name one pool")
	case len(names) == 0:
		status, err := hub.Status(ctx)
		for _, name := range status.Pools {
			fmt.Println(text.Escape(name))
		}
		return err
	}
	style := text.WithHostIfSeveral()
	if *format == "json" {
		style = text.WithJSON()
	}
	events, err := hub.Pool(ctx, names[0], *take)
	return errors.Join(text.New(os.Stdout, style).Write(ctx, events), err)
}
