// Command shout runs the hub, feeds other programs' logs to the bus, and looks
// after the programs that log to it. Run "shout help" for its subcommands.
package main

import "github.com/shout/shout/internal/cli"

var commands = []cli.Command{}

func main() {
	cli.Main("shout", cli.Dispatch("shout", "shout collects, routes and controls logs on NATS. To read them, use shout-tail.", commands))
}
