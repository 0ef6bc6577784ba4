package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/bytesize"
)

func newRestoreCommand() *cobra.Command {
	var job broker.Restore
	command := &cobra.Command{
		Use:   "restore DIR",
		Short: "Turn a backup into a new data directory",
		Long: "Check the backup that klamm backup has written to DIR, and fill a new data directory from it. That is for a\n" +
			"lone broker of a new cluster, whose topics regain their replicas as other brokers join. DIR is only read.",
		Example: "  klamm restore /backups/orders --data-dir klamm-data",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			bar := terminal.NewProgressBar(command.ErrOrStderr(), "restoring")
			job.BackupDir, job.Progress = args[0], bar.Update
			restored, err := job.Run(command.Context())
			if bar.Close(err == nil); err == nil {
				printRestored(command.OutOrStdout(), job, restored)
			}
			return err
		},
	}
	command.Flags().StringVar(&job.DataDir, "data-dir", "./klamm-data", "the directory to fill; it must be new or empty")
	job.NodeID = command.Flags().Int32("node-id", 1, "the node.id that the broker is to have")
	return command
}

func printRestored(out io.Writer, job broker.Restore, restored broker.Restored) {
	fmt.Fprintf(out, "restored the backup of %s as cluster %s\n", restored.Taken.Format(time.RFC3339), restored.ClusterID)
	fmt.Fprintf(out, "topics: %d, partitions: %d, groups: %d, records: %s\n", restored.Topics, restored.Partitions, restored.Groups, bytesize.Format(restored.Bytes))
	printCaveats(out, restored.LeftBehind, restored.Warnings, job.DataDir, *job.NodeID)
}
