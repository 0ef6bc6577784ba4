package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

func newRepairCommand() *cobra.Command {
	var controllers controllersRepair
	command := &cobra.Command{
		Use:   "repair [DIR]...",
		Short: "Salvage damaged partitions of a stopped broker, or a cluster that has lost most controllers",
		Long: "Read every batch under DIR, a data directory (default ./klamm-data) or one partition in it.\n" +
			"Where a partition is damaged, keep each sound batch at its offset and copy the original files aside.\n" +
			"If another broker has a sound replica, remove the partition's directory instead: it is then copied anew.\n\n" +
			"With --controllers, make the stopped controller in DIR the only voter, once a majority is gone for good.\n" +
			"That says what may be lost, and asks first.",
		Example: "  klamm repair klamm-data/orders-0\n  klamm repair --controllers /var/lib/klamm",
		RunE: func(command *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				dirs = []string{"./klamm-data"}
			}
			if controllers.asked {
				return controllers.run(command, dirs)
			} else if controllers.yes || controllers.lostBrokers != nil {
				return errors.New("--yes and --lost-brokers go with --controllers")
			}
			out := command.OutOrStdout()
			var read, repaired int
			var failures []error
			for _, dir := range dirs {
				failures = append(failures, broker.Repair(dir, func(partition broker.Repaired) {
					read++
					if len(partition.Losses) > 0 {
						repaired++
					}
					printRepaired(out, partition)
				}))
			}
			err := errors.Join(failures...)
			if err == nil || read > 0 {
				fmt.Fprintf(out, "partitions read: %d, repaired: %d\n", read, repaired)
			}
			return err
		},
	}
	controllers.register(command.Flags())
	return command
}

func printRepaired(out io.Writer, partition broker.Repaired) {
	if len(partition.Losses) == 0 {
		fmt.Fprintf(out, "%s: sound\n", partition.Partition)
		return
	}
	fmt.Fprintf(out, "%s: repaired; the original files are in %s\n", partition.Partition, terminal.Escape(partition.Originals))
	for _, loss := range partition.Losses {
		lost := "no records are lost"
		if loss.ToOffset > loss.FromOffset {
			lost = fmt.Sprintf("offsets %d to %d are lost", loss.FromOffset, loss.ToOffset-1)
		}
		fmt.Fprintf(out, "  %s: %s\n", lost, terminal.Escape(loss.Error()))
	}
}
