package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Flags are a command's flags and help.
type Flags struct {
	*flag.FlagSet
	help string
}

// NewFlags returns the flags of a command, such as "shout ps". For -help it
// prints help, which should hold a usage line and examples, and then the flags.
func NewFlags(command, help string) *Flags {
	f := &Flags{flag.NewFlagSet(command, flag.ContinueOnError), strings.TrimSpace(help)}
	f.SetOutput(io.Discard)
	return f
}

// Parse reads flags from anywhere before a "--", and returns the other
// arguments. Return its error to [Main] as it is.
func (f *Flags) Parse(args []string) (operands []string, err error) {
	for {
		rest, err := f.ParseLeading(args)
		if err != nil {
			return nil, err
		}
		before := ""
		if read := len(args) - len(rest); read > 0 {
			before = args[read-1]
		}
		if len(rest) == 0 || before == "--" {
			return append(operands, rest...), nil
		}
		if strings.HasPrefix(before, "-") && !strings.Contains(before, "=") && (rest[0] == "true" || rest[0] == "false") {
			return nil, f.Usagef("write %s=%s, with no space", before, rest[0])
		}
		operands, args = append(operands, rest[0]), rest[1:]
	}
}

// ParseOnlyFlags is [Flags.Parse] for a command that takes no other arguments.
func (f *Flags) ParseOnlyFlags(args []string) error {
	operands, err := f.Parse(args)
	if len(operands) > 0 {
		return f.Usagef("unexpected argument %q", operands[0])
	}
	return err
}

// ParseLeading is [Flags.Parse], but stops at the first argument that is no flag.
func (f *Flags) ParseLeading(args []string) (rest []string, err error) {
	switch err := f.FlagSet.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Printf("%s\n\nFlags:\n", f.help)
		f.SetOutput(os.Stdout)
		f.PrintDefaults()
		return nil, err
	case err != nil:
		return nil, f.Usagef("%w", err)
	}
	return f.Args(), nil
}

// Usagef returns an error for a mistake on the command line.
func (f *Flags) Usagef(format string, args ...any) error {
	return usageError{f.Name(), fmt.Errorf(format, args...)}
}

// IsSet reports whether the command line gave a flag.
func (f *Flags) IsSet(name string) (set bool) {
	f.Visit(func(given *flag.Flag) { set = set || given.Name == name })
	return set
}

// Choice defines a flag that takes one of a few words, in any letter case.
// The first is the default.
func (f *Flags) Choice(name, usage string, words ...string) *string {
	chosen := words[0]
	usage = fmt.Sprintf("%s: `%s` (default %s)", usage, strings.Join(words, "|"), chosen)
	f.Func(name, usage, func(word string) error {
		if chosen = strings.ToLower(word); !slices.Contains(words, chosen) {
			return fmt.Errorf("use one of %s", strings.Join(words, ", "))
		}
		return nil
	})
	return &chosen
}
