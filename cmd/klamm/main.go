// Klamm is a Kafka broker in one binary. This package holds its command line:
// flags, signals and output, and no broker logic.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/client"
	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/doctorcmd"
	"github.com/klamm/klamm/cmd/klamm/internal/eventscmd"
	"github.com/klamm/klamm/cmd/klamm/internal/faultcmd"
	"github.com/klamm/klamm/cmd/klamm/internal/standin"
	"github.com/klamm/klamm/cmd/klamm/internal/straycmd"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop, and a later one ends the process at
	// once. Wrappers such as timeout send theirs twice, which counts as one.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	// A write to a closed pipe then fails, where it would kill: a consumer can still
	// commit, and a broker outlives the script that read only its first line.
	signal.Ignore(syscall.SIGPIPE)
	command := standin.Command(os.Args[0])
	if command == nil {
		command = newRootCommand()
	}
	os.Exit(finish(os.Stderr, command.Name(), command.ExecuteContext(ctx)))
}

// finish reports a command's error, and returns the exit status.
func finish(out io.Writer, program string, err error) int {
	status := 1
	if exit, ok := errors.AsType[*doctorcmd.ExitError](err); ok {
		status, err = exit.Status, exit.Cause
	} else if err == nil || terminal.IsClosedPipe(err) {
		return 0
	}
	if err != nil {
		printError(out, program, err)
	}
	return status
}

// newRootCommand returns klamm itself, which with no command serves.
func newRootCommand() *cobra.Command {
	root := newServeCommand()
	root.Use = "klamm"
	root.Short = "A Kafka broker in one binary"
	root.Long = "Klamm is a Kafka broker in one binary. With no command it serves."
	root.Args = nil // cobra then suggests the nearest command for an unknown word
	root.Version = version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(
		newServeCommand(),
		newRunCommand(),
		newConfigCommand(),
		newDumpCommand(),
		newRepairCommand(),
		newImportCommand(),
		newRestoreCommand(),
		newVersionCommand(),
	)
	root.AddCommand(client.Commands()...)
	root.AddCommand(doctorcmd.Command(), eventscmd.Command(), faultcmd.Command(), straycmd.Command())
	return root
}

func printError(out io.Writer, program string, err error) {
	for line := range strings.Lines(connect.Redact(err).Error()) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintf(out, "%s: %s\n", program, terminal.Escape(line))
		}
	}
}
