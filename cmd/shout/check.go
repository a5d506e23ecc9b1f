package main

import (
	"context"
	"fmt"

	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/cli"
)

const checkHelp = `
Usage: shout check FILE

Checks a hub's settings file and lists its routes. For each mistake it names the
line, and for an unknown key the nearest valid one. It starts nothing.

Example:
  shout check hub.yaml && shout reload
`

func runCheck(_ context.Context, args []string) error {
	f := cli.NewFlags("shout check", checkHelp)
	file := f.String("config", "", "the `file`, as for shout serve")
	files, err := f.Parse(args)
	if err != nil {
		return err
	}
	if *file != "" {
		files = append(files, *file)
	}
	if len(files) != 1 || files[0] == "" {
		return f.Usagef("name one settings file")
	}
	routes, err := hub.Check(files[0])
	if err != nil {
		return err
	}
	fmt.Println("The settings are valid.")
	for _, route := range routes {
		fmt.Println(" ", route)
	}
	return nil
}
