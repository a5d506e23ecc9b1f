// Command shout runs the hub, feeds other programs' logs to the bus, and looks
// after the programs that log to it. Run "shout help" for its subcommands.
package main

import "github.com/shout/shout/internal/cli"

var commands = []cli.Command{
	{Name: "serve", Summary: "run the hub: history, routes, an intake for any logs, and a web page", Run: runServe},
	{Name: "check", Summary: "check the hub's settings file", Run: runCheck},
	{Name: "reload", Summary: "have the hub apply its settings file again", Run: runReload},
	{Name: "status", Summary: "show the hub's connections, rates and routes", Run: runStatus},
	{Name: "pool", Summary: "print one of the hub's memory pools, or its rejected events", Run: runPool},
	{Name: "pipe", Summary: "publish the log lines on standard input", Run: runPipe},
	{Name: "run", Summary: "run a program, and publish its output and how it ends", Run: runRun},
	{Name: "ps", Summary: "list the programs that are logging", Run: runPS},
	{Name: "level", Summary: "have running programs send debug events for a while", Run: runLevel},
	{Name: "jobs", Summary: "show the progress of jobs", Run: runJobs},
	{Name: "recover", Summary: "send what dead programs left in spools and crash reports", Run: runRecover},
}

func main() {
	cli.Main("shout", cli.Dispatch("shout", "shout collects, routes and controls logs on NATS. To read them, use shout-tail.", commands))
}
