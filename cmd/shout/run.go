package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shout/shout/cmd/shout/internal/child"
	"github.com/shout/shout/internal/cli"
)

const runHelp = `
Usage: shout run [flags] -- PROGRAM [ARGUMENTS]

Runs a program, passes its output and signals through, and publishes its lines,
but for those that it ships itself. If it fails, a fatal event says how, and what
its spool and crash report hold is sent at once. The exit status is the program's.

  shout run -- ./backup.sh
  shout run -service api -url nats://logs -- node server.js
`

// inherited are the flags that a shouting program gets as its SHOUT_ variables.
var inherited = []string{"url", "creds", "ca", "cert", "key", "service"}

func runRun(_ context.Context, args []string) error {
	f := cli.NewFlags("shout run", runHelp)
	bus, given := f.Bus(), addLineFlags(f, "the program's name")
	command, err := f.ParseLeading(args)
	if err != nil {
		return err
	}
	if len(command) == 0 {
		return f.Usagef("name a program to run")
	}
	settings, err := bus.Settings()
	if err != nil {
		return err
	}
	var env []string
	f.Visit(func(set *flag.Flag) {
		if slices.Contains(inherited, set.Name) {
			env = append(env, "SHOUT_"+strings.ToUpper(set.Name)+"="+set.Value.String())
		}
	})
	status, err := child.Run(child.Options{
		Command: command, Env: env, Settings: settings, Stdout: os.Stdout, Stderr: os.Stderr,
		Service:   cmp.Or(given.service, strings.TrimSuffix(filepath.Base(command[0]), ".exe")),
		Component: given.component, Location: given.zone.Location, Secrets: given.secretNames(),
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "shout run:", err)
	}
	return cli.Exit(status)
}
