package main

import (
	"context"
	"fmt"

	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/salvage"
)

const recoverHelp = `Usage: shout recover [flags]

Sends what dead programs of this user left in spools and crash reports, as
their next start would. Give the URL, credentials and prefix that they had:
what was meant for one destination never goes to another.

Examples:
  SHOUT_URL=nats://logs:4222 shout recover
  shout recover -url nats://logs:4222 -service shop
`

func runRecover(ctx context.Context, args []string) error {
	f := cli.NewFlags("shout recover", recoverHelp)
	bus := f.Bus()
	service := f.String("service", "", "only this `service`")
	if err := f.ParseOnlyFlags(args); err != nil {
		return err
	}
	settings, err := bus.Settings()
	if err != nil {
		return err
	}
	if settings.URL == "" {
		return f.Usagef("set -url or SHOUT_URL: a program with no URL leaves no spool")
	}
	result, err := salvage.Send(ctx, salvage.Options{Settings: settings, Service: *service})
	if err == nil || result != (salvage.Result{}) {
		fmt.Println(result)
	}
	return err
}
