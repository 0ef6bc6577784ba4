// Klamm is a Kafka broker in one binary. This package holds its command line:
// flags, signals and output, and no broker logic.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/standin"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop, and a later one ends the process at
	// once. Wrappers such as timeout send theirs twice, which counts as one.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	command := standin.Command(os.Args[0])
	if command == nil {
		command = newRootCommand()
	}
	if err := command.ExecuteContext(ctx); err != nil {
		printError(os.Stderr, command.Name(), err)
		os.Exit(1)
	}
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
		newConfigCommand(),
		newDumpCommand(),
		newRepairCommand(),
		newImportCommand(),
		newVersionCommand(),
	)
	return root
}

func printError(out io.Writer, program string, err error) {
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintf(out, "%s: %s\n", program, terminal.Escape(line))
		}
	}
}
