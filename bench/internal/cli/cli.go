// Package cli has what the benchmark commands share: exit codes, Ctrl-C and list flags.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A Command is the body of a main function. Its context is canceled at Ctrl-C.
type Command func(ctx context.Context, args []string, stdout, stderr io.Writer) error

// A usageError is a fault in the command line.
type usageError struct{ error }

// Usagef returns an error that makes the command exit with status 2.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs c and exits. Ctrl-C or SIGTERM ends c's context, and a second Ctrl-C the process.
func (c Command) Main(name string) {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	os.Exit(c.Run(ctx, name, os.Args[1:], os.Stdout, os.Stderr))
}

// Run runs c, prints its error, and returns the exit status: 2 for a bad command
// line, 130 if interrupted, and 1 for any other failure.
func (c Command) Run(ctx context.Context, name string, args []string, stdout, stderr io.Writer) int {
	err := c(ctx, args, stdout, stderr)
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintf(stderr, "%s: interrupted\n", name)
		return 130
	case errors.As(err, new(usageError)):
		fmt.Fprintf(stderr, "%s: %v\nFor help, use -h.\n", name, err)
		return 2
	}
	fmt.Fprintf(stderr, "%s: %v\n", name, err)
	return 1
}

// Parse parses args, which must all be flags. For -h it writes help and the flags to stdout.
func Parse(flags *flag.FlagSet, args []string, stdout io.Writer, help string) error {
	flags.SetOutput(io.Discard)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(stdout, "%s\n\nFlags:\n", help)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return err
	case err != nil:
		return usageError{err}
	case flags.NArg() > 0:
		return Usagef("unexpected argument %q: expected only flags", flags.Arg(0))
	}
	return nil
}

// Fields splits a list at commas and spaces, and puts it in lower case.
func Fields(list string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
}

// Choices defines a flag that sets *chosen to a list of some of allowed, without repeats.
func Choices(flags *flag.FlagSet, chosen *[]string, name, usage string, allowed []string) {
	choices := strings.Join(allowed, ", ")
	flags.Func(name, usage+": a `list` of "+choices, func(list string) error {
		*chosen = nil
		for _, word := range Fields(list) {
			if !slices.Contains(allowed, word) {
				return fmt.Errorf("%q is unknown: expected some of %s", word, choices)
			}
			if !slices.Contains(*chosen, word) {
				*chosen = append(*chosen, word)
			}
		}
		if len(*chosen) == 0 {
			return fmt.Errorf("expected some of %s", choices)
		}
		return nil
	})
}
