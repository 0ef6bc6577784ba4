package standin

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/protocol"
)

func newStorageCommand() *cobra.Command {
	var clusterID string
	format := &cobra.Command{
		Use:   "format",
		Short: "Do nothing: Klamm prepares its directories when it starts",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(command.OutOrStdout(), "Klamm prepares its directories when it starts, so there is nothing to format.")
			if clusterID != os.Getenv("CLUSTER_ID") {
				command.PrintErrln("warning: the cluster's id comes from CLUSTER_ID or the setting cluster.id, not from --cluster-id")
			}
		},
	}
	flags := format.Flags()
	flags.StringVarP(&clusterID, "cluster-id", "t", os.Getenv("CLUSTER_ID"), "the cluster's id")
	flags.StringP("config", "c", "", "the broker's properties file")
	flags.BoolP("ignore-formatted", "g", false, "pass over directories that are prepared")
	flags.BoolP("standalone", "s", false, "this controller is the only one")

	command := &cobra.Command{Short: "Satisfy scripts that format storage before they start a broker"}
	command.AddCommand(format, &cobra.Command{
		Use:   "random-uuid",
		Short: "Print a new cluster id",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), protocol.NewUUID()) },
	})
	return command
}
