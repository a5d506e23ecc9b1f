package main

import (
	"context"
	"fmt"
	"os"

	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/roster"
)

const psHelp = `
List the programs that are logging: this user's, or with a URL those on a cluster.

Usage: shout ps [flags]

Examples:
  shout ps
  shout ps -url nats://logs:4222 -format json | jq 'select(.dropped > 0)'`

func runPS(ctx context.Context, args []string) error {
	flags := cli.NewFlags("shout ps", psHelp)
	bus := flags.Bus()
	format := flags.Choice("format", "a table, or a line of JSON for each program", "text", "json")
	if err := flags.ParseOnlyFlags(args); err != nil {
		return err
	}
	settings, err := bus.Settings()
	if err != nil {
		return err
	}
	programs, err := roster.Visit(ctx, settings, roster.Channel.RollCall)
	switch {
	case err != nil:
		return err
	case len(programs) == 0:
		fmt.Fprintln(os.Stderr, "shout ps: no program answered")
		return nil
	case *format == "json":
		return roster.WriteJSON(os.Stdout, programs)
	}
	return roster.WriteTable(os.Stdout, programs)
}
