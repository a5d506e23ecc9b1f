package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/cli"
)

const statusHelp = `
Usage: shout status [flags]

Shows the hub's connections and rates, and each route's lag and errors. The lag
is in batches of events.

Examples:
  shout status
  shout status -format json | jq '.routes[].sinks[] | select(.failing)'
  SHOUT_TOKEN=... shout status -hub https://logs.example:4280
`

func runStatus(ctx context.Context, args []string) error {
	f := cli.NewFlags("shout status", statusHelp)
	hub := admin.NewClient(f)
	format := f.Choice("format", "output", "text", "json")
	wantLink := f.Bool("link", false, "print only the link to the page, which holds the token")
	if err := f.ParseOnlyFlags(args); err != nil {
		return err
	}
	if *wantLink {
		link, err := hub.Link(ctx)
		if err == nil {
			fmt.Println(link)
		}
		return err
	}
	status, err := hub.Status(ctx)
	if err != nil {
		return err
	}
	if *format == "json" {
		return json.NewEncoder(os.Stdout).Encode(status)
	}
	return status.Print(os.Stdout, time.Now())
}
