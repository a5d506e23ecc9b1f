package main

import (
	"context"
	"fmt"

	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/cli"
)

const reloadHelp = `
Usage: shout reload [flags]

Makes the hub read its settings file and certificate again, as SIGHUP does, and
waits for the outcome. If the file is bad, the hub keeps the old settings.
`

func runReload(ctx context.Context, args []string) error {
	f := cli.NewFlags("shout reload", reloadHelp)
	hub := admin.NewClient(f)
	if err := f.ParseOnlyFlags(args); err != nil {
		return err
	}
	outcome, err := hub.Reload(ctx)
	if err == nil {
		fmt.Println(outcome)
	}
	return err
}
