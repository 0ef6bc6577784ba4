package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
)

func newDumpCommand() *cobra.Command {
	var headersOnly bool
	command := &cobra.Command{
		Use:   "dump FILE...",
		Short: "Print a segment, an index or a producer snapshot",
		Long: "Print files from a partition's directory, Klamm's or Kafka's: .log, .index, .timeindex, .txnindex,\n" +
			".snapshot and the checkpoints. Nothing is changed, and the broker may be running.\n" +
			"The exit status is 1 if a file is damaged.",
		Example: "  klamm dump klamm-data/orders-0/00000000000000000000.log",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			var failures []error
			for _, path := range paths {
				if len(paths) > 1 {
					fmt.Fprintf(command.OutOrStdout(), "file path=%q\n", path)
				}
				failures = append(failures, broker.Dump{Path: path, HeadersOnly: headersOnly}.Print(command.OutOrStdout()))
			}
			return errors.Join(failures...)
		},
	}
	command.Flags().BoolVar(&headersOnly, "headers-only", false, "print a segment's batch headers without the records")
	return command
}
