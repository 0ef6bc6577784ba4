// Package standin lets the klamm binary answer to the names of Kafka's
// command-line tools, so that health checks and set-up scripts run unchanged in
// an image with no Java. Each stand-in takes its tool's usual flags and prints
// the lines that scripts read. Any other flag is an error.
package standin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

var tools = map[string]func() *cobra.Command{
	"kafka-topics":              newTopicsCommand,
	"kafka-broker-api-versions": newAPIVersionsCommand,
	"kafka-cluster":             newClusterCommand,
	"kafka-console-producer":    newProducerCommand,
	"kafka-console-consumer":    newConsumerCommand,
	"kafka-consumer-groups":     newGroupsCommand,
	"kafka-acls":                newACLsCommand,
	"kafka-configs":             newConfigsCommand,
	"kafka-storage":             newStorageCommand,
	"cub":                       newBeltCommand,
	"ub":                        newBeltCommand,
}

// Names returns the programs that have a stand-in.
func Names() []string { return slices.Sorted(maps.Keys(tools)) }

// Command returns the tool that a program's path names, or nil if it names none.
func Command(path string) *cobra.Command {
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".sh"), ".exe")
	if tools[name] == nil {
		return nil
	}
	command := tools[name]()
	command.Use = name
	command.SilenceErrors, command.SilenceUsage = true, true
	command.CompletionOptions.DisableDefaultCmd = true
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; this is Klamm's stand-in, and %s --help lists what it takes", err, command.CommandPath())
	})
	if command.HasSubCommands() {
		command.RunE = func(*cobra.Command, []string) error { return errors.New("name a command; --help lists them") }
	}
	return command
}

// alias has older names of flags stand for their current ones. The annotation
// is for the list of what is promised, since pflag cannot tell them.
func alias(command *cobra.Command, names map[string]string) {
	command.Annotations = map[string]string{"older flags": strings.Join(slices.Sorted(maps.Keys(names)), " ")}
	command.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if current := names[name]; current != "" {
			name = current
		}
		return pflag.NormalizedName(name)
	})
}

// action returns which one of a tool's actions was asked for, each given with
// the flags that go with it.
func action(command *cobra.Command, actions map[string]string) (string, error) {
	names := slices.Sorted(maps.Keys(actions))
	chosen := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !command.Flags().Changed(name) })
	if len(chosen) != 1 {
		return "", fmt.Errorf("give exactly one of --%s", strings.Join(names, ", --"))
	}
	allowed := strings.Fields(chosen[0] + " bootstrap-server command-config command-property " + actions[chosen[0]])
	var err error
	command.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(allowed, flag.Name) {
			err = fmt.Errorf("--%s does not go with --%s", flag.Name, chosen[0])
		}
	})
	return chosen[0], err
}

// session is a tool's connection for admin requests, and its output.
type session struct {
	ctx         context.Context
	timeout     time.Duration
	client      *kgo.Client
	admin       *kadm.Client
	out, errOut io.Writer
}

func withSession(command *cobra.Command, flags *connect.Flags, defaults connect.Properties, run func(*session) error) error {
	properties, err := flags.Properties(defaults)
	if err != nil {
		return err
	}
	client, err := properties.Dial(command.Context())
	if err != nil {
		return err
	}
	defer client.Close()
	timeout, _ := properties.Timeout() // Dial has checked it
	ctx, cancel := context.WithTimeout(command.Context(), timeout)
	defer cancel()
	return run(&session{ctx, timeout, client, kadm.NewClient(client), command.OutOrStdout(), command.ErrOrStderr()})
}

// printTable lays rows out as Kafka's tools do: each column as wide as its
// widest cell, and no narrower than its entry in widths.
func printTable(out io.Writer, widths []int, rows [][]string) {
	widths = slices.Clone(widths)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = terminal.Escape(cell)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s ", widths[i], cell)
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}
