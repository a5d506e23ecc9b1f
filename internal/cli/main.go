// Package cli is what shout's commands have in common: flags, help, signals
// and exit statuses.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
)

// A Run is the body of a command. Its context ends at the first SIGINT or
// SIGTERM. The second ends the process, unless the command listens for it.
type Run func(ctx context.Context, args []string) error

// An Exit is an error that ends the process with that status and no message.
type Exit int

func (e Exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// A usageError is a mistake on the command line.
type usageError struct {
	command string
	error
}

// Main runs a command and exits: with 0 if it succeeds, 2 for a mistake on the
// command line, and 1 for any other error.
func Main(name string, run Run) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	err := run(ctx, os.Args[1:])

	var (
		exit  Exit
		usage usageError
	)
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp), ctx.Err() != nil && errors.Is(err, context.Canceled):
	case errors.As(err, &exit):
	case errors.As(err, &usage):
		fmt.Fprintf(os.Stderr, "%s: %v\nRun '%[1]s -help' for usage.\n", usage.command, err)
		exit = 2
	default:
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		exit = 1
	}
	os.Exit(int(exit))
}

// A Command is one of a program's subcommands.
type Command struct {
	Name    string
	Summary string
	Run     Run
}

// Dispatch returns a Run that hands over to the command that its first
// argument names. It adds "help" and "version".
func Dispatch(name, summary string, commands []Command) Run {
	var names []string
	help := fmt.Sprintf("%s\n\nUsage: %s COMMAND [flags]\n\nCommands:\n", summary, name)
	for _, c := range commands {
		names = append(names, c.Name)
		help += fmt.Sprintf("  %-9s %s\n", c.Name, c.Summary)
	}
	help += fmt.Sprintf("\nRun '%s COMMAND -help' for a command's flags and examples.\n", name)

	return func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			fmt.Fprint(os.Stderr, help)
			return Exit(2)
		}
		switch strings.TrimLeft(args[0], "-") {
		case "version":
			fmt.Println(name, Version())
			return nil
		case "help", "h":
			if len(args) == 1 {
				fmt.Print(help)
				return nil
			}
			args = []string{args[1], "-help"}
		}
		for _, c := range commands {
			if c.Name == args[0] {
				return c.Run(ctx, args[1:])
			}
		}
		return usageError{name, fmt.Errorf("unknown command %q: use one of %s", args[0], strings.Join(names, ", "))}
	}
}

// Version returns the module's version, and what it was built with and for.
func Version() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
