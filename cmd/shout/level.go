package main

import (
	"context"
	"os"
	"time"

	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/query"
	"github.com/shout/shout/internal/roster"
)

const levelHelp = `
Have running programs send events below their own level to the bus, for a while.
Their consoles and files stay as they are.

Usage: shout level SERVICE[/COMPONENT] LEVEL|reset [flags]

SERVICE and COMPONENT are lists, with the wildcards and exclusions of shout-tail.

Examples:
  shout level shop/db debug -for 10m
  shout level '*/http' debug -host 'web-*'
  shout level shop/db reset`

func runLevel(ctx context.Context, args []string) error {
	flags := cli.NewFlags("shout level", levelHelp)
	bus := flags.Bus()
	var hosts query.List
	flags.Var(&hosts, "host", "only on this `list` of hosts")
	length := 10 * time.Minute
	flags.Func("for", "the `duration` of the change, up to 24h (default 10m)", func(text string) (err error) {
		length, err = query.ParseDuration(text)
		return err
	})
	operands, err := flags.Parse(args)
	if err != nil {
		return err
	}
	if len(operands) != 2 {
		return flags.Usagef("name a service and a level, as in: shout level shop/db debug")
	}
	lease, err := roster.ParseLease(operands[0], hosts, operands[1], length)
	if err != nil {
		return flags.Usagef("%w", err)
	}
	settings, err := bus.Settings()
	if err != nil {
		return err
	}
	return roster.SetLevel(ctx, os.Stdout, settings, lease)
}
