package standin

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/protocol"
)

type formatTool struct {
	clusterID, file string
	ignoreFormatted bool
	options         broker.FormatOptions
}

func newStorageCommand() *cobra.Command {
	var f formatTool
	format := &cobra.Command{Use: "format", Short: "Give a broker's new data directories a cluster id", Args: cobra.NoArgs, RunE: f.run}
	flags := format.Flags()
	flags.StringVarP(&f.clusterID, "cluster-id", "t", "", "the cluster's id")
	flags.StringVarP(&f.file, "config", "c", "", "the broker's properties `FILE`; variables lie over it, as they do for the broker")
	flags.BoolVarP(&f.ignoreFormatted, "ignore-formatted", "g", false, "succeed if the directories are in use already")
	flags.BoolVarP(&f.options.Standalone, "standalone", "s", false, "start a new cluster with this controller as its only voter")
	flags.BoolVarP(&f.options.NoInitialControllers, "no-initial-controllers", "N", false, "join a cluster; a controller waits there as an observer")
	flags.StringVarP(&f.options.InitialControllers, "initial-controllers", "I", "", "the voters of a new cluster, as `ID@HOST:PORT:DIRECTORY,...`")
	flags.StringVarP(&f.options.ReleaseVersion, "release-version", "r", "", "give a new cluster the features of this `RELEASE` of Kafka")
	flags.StringArrayVarP(&f.options.Features, "feature", "f", nil, "a feature of a new cluster, as `NAME=LEVEL`")
	flags.StringArrayVarP(&f.options.SCRAMCredentials, "add-scram", "S", nil, "a user of a new cluster, as `SCRAM-SHA-256=[name=NAME,password=PASSWORD]`")

	command := &cobra.Command{Short: "Prepare a broker's data directories, which is optional"}
	command.AddCommand(format, &cobra.Command{
		Use:   "random-uuid",
		Short: "Print a new cluster id",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), protocol.NewUUID()) },
	})
	return command
}

func (f *formatTool) run(command *cobra.Command, _ []string) error {
	if f.clusterID == "" || f.file == "" {
		return errors.New("format needs --cluster-id and --config")
	}
	config := broker.Config{File: f.file, Environ: os.Environ()}
	explained, _, err := broker.Explain(config) // the broker gives the warnings when it starts
	if err != nil {
		return err
	}
	settings := map[string]broker.Setting{}
	for _, setting := range explained {
		settings[setting.Name] = setting
	}
	// Testcontainers sets CLUSTER_ID and then formats with a random id. The
	// broker would refuse directories that contradict its settings.
	if set := settings["cluster.id"]; set.Value != "" && set.Value != f.clusterID {
		command.PrintErrln(terminal.Escape(fmt.Sprintf("warning: %s sets the cluster's id, so it is %s and not %s", set.Origin, set.Value, f.clusterID)))
		f.clusterID = set.Value
	}
	config.Settings = map[string]string{"cluster.id": f.clusterID}

	dirs := settings["log.dirs"].Value
	formatted, warnings, err := broker.FormatWith(config, f.options)
	for _, warning := range warnings {
		command.PrintErrln("warning:", warning)
	}
	switch {
	case err != nil:
		return err
	case formatted:
		fmt.Fprintln(command.OutOrStdout(), terminal.Escape(fmt.Sprintf("Formatting %s for cluster %s.", dirs, f.clusterID)))
	case f.ignoreFormatted:
		fmt.Fprintln(command.OutOrStdout(), terminal.Escape(dirs), "is already formatted, and keeps its cluster id.")
	default:
		return fmt.Errorf("%s is already formatted; pass --ignore-formatted to leave it as it is", dirs)
	}
	return nil
}
