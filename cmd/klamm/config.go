package main

import (
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

func newConfigCommand() *cobra.Command {
	var flags settingsFlags
	var onlySet bool
	command := &cobra.Command{
		Use:   "config [FILE]",
		Short: "Print each setting that serve would use, and where it comes from",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			config, err := flags.config(args)
			if err != nil {
				return err
			}
			settings, warnings, err := broker.Explain(config)
			for _, warning := range warnings {
				command.PrintErrln("warning:", terminal.Escape(warning))
			}
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "FROM\tSETTING")
			for _, setting := range settings {
				if setting.Origin != "" || setting.Effective && !onlySet {
					fmt.Fprintf(table, "%s\t%s\n", terminal.Escape(cmp.Or(setting.Origin, "default")), terminal.Escape(describeSetting(setting)))
				}
			}
			return table.Flush()
		},
	}
	flags.register(command)
	command.Flags().BoolVar(&onlySet, "changed", false, "leave out the settings that have their default")
	return command
}

func describeSetting(setting broker.Setting) string {
	text := setting.Name + "=" + setting.Value
	if setting.Secret {
		text += "[hidden]"
	}
	if setting.Via != "" {
		text += "  (from " + setting.Via + ")"
	}
	if !setting.Effective {
		text += "  (no effect)"
	}
	return text
}
