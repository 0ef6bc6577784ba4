package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

func newImportCommand() *cobra.Command {
	var dataDir string
	command := &cobra.Command{
		Use:   "import KAFKA_DIR...",
		Short: "Copy a stopped Kafka's data into a new data directory",
		Long: "Copy the topics, records, committed offsets, transactions, settings, ACLs, SCRAM users and quotas of a\n" +
			"stopped single-broker Kafka 3.x or 4.x in KRaft mode. Name each of its log.dirs, and its metadata.log.dir\n" +
			"if it has one. They are only read. Whatever is left behind is listed at the end.",
		Example: "  klamm import /var/lib/kafka/data --data-dir klamm-data",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, kafkaDirs []string) error {
			job := broker.Import{KafkaDirs: kafkaDirs, DataDir: dataDir, Progress: importProgress(command.ErrOrStderr())}
			imported, err := job.Run(command.Context())
			if err == nil {
				printImported(command.OutOrStdout(), imported, dataDir)
			}
			return err
		},
	}
	command.Flags().StringVar(&dataDir, "data-dir", "./klamm-data", "the directory to fill; it must be new or empty")
	return command
}

// importProgress prints a line as each step begins, and then one a second.
func importProgress(out io.Writer) func(broker.ImportProgress) {
	var step string
	var printed time.Time
	return func(p broker.ImportProgress) {
		if p.Step != step || time.Since(printed) >= time.Second {
			step, printed = p.Step, time.Now()
			fmt.Fprintf(out, "%s %s: %.1f of %.1f MB done\n", p.Step, p.Partition, float64(p.DoneBytes)/1e6, float64(p.TotalBytes)/1e6)
		}
	}
}

func printImported(out io.Writer, imported broker.Imported, dataDir string) {
	fmt.Fprintf(out, "imported cluster %s, node %d\n", terminal.Escape(imported.ClusterID), imported.NodeID)
	fmt.Fprintf(out, "topics: %d, partitions: %d, bytes: %d, ACLs: %d, SCRAM credentials: %d, quotas: %d\n",
		imported.Topics, imported.Partitions, imported.Bytes, imported.ACLs, imported.Credentials, imported.Quotas)
	printCaveats(out, imported.LeftBehind, imported.Warnings, dataDir, imported.NodeID)
}

// printCaveats ends the output of a command that has filled a data directory.
func printCaveats(out io.Writer, leftBehind, warnings []string, dataDir string, nodeID int32) {
	for _, thing := range leftBehind {
		fmt.Fprintf(out, "left behind: %s\n", terminal.Escape(thing))
	}
	for _, warning := range warnings {
		fmt.Fprintf(out, "warning: %s\n", terminal.Escape(warning))
	}
	fmt.Fprintf(out, "start it with: klamm serve [server.properties] --data-dir %q --override node.id=%d\n", dataDir, nodeID)
}
