package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/registryclient"
)

func newSchemasCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "schemas", Aliases: []string{"schema"}, Short: "List, show, add, check, diff and delete schemas", Args: needs(0, 0),
		Example: "  klamm schemas\n  klamm schemas add orders-value order.avsc\n  klamm schemas --registry https://registry.example.com",
	}
	c, flags := &cluster{}, command.PersistentFlags()
	c.RegisterSettings(flags)
	c.registerLogin(command, "registry", "print JSON")
	r := newRegistryFlags(command, c)
	var deleted bool
	list := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List subjects, which is the default", Args: needs(0, 0), ValidArgsFunction: cobra.NoFileCompletions}
	show := &cobra.Command{
		Use: "show SUBJECT[:VERSION]", Short: "Print a schema, by default the latest", Args: needs(1, 1),
		Example:           "  klamm schemas show orders-value\n  klamm schemas show orders-value:1 > order.avsc",
		ValidArgsFunction: r.completeSubjectThen(cobra.ShellCompDirectiveNoFileComp),
	}
	for reader, body := range map[*cobra.Command]func(*registrySession, []string) error{command: listSubjects, list: listSubjects, show: showSchema} {
		reader.Flags().BoolVar(&deleted, "deleted", false, "include what is soft-deleted")
		reader.RunE = r.run(func(s *registrySession, args []string) error {
			if deleted {
				s.ctx = registryclient.WithDeleted(s.ctx)
			}
			return body(s, args)
		})
	}
	command.AddCommand(list, show, newAddSchemaCommand(r), newCheckSchemaCommand(r), newDiffSchemasCommand(r), newDeleteSchemasCommand(r), newCompatibilityCommand(r))
	return command
}

func listSubjects(s *registrySession, _ []string) error {
	subjects, err := s.registry.Subjects(s.ctx)
	if err != nil {
		return err
	}
	table := terminal.NewTable("SUBJECT", "TYPE", ">VERSIONS", ">LATEST", ">ID")
	for _, subject := range subjects {
		table.Add(subject.Subject, subject.Type, len(subject.Versions), slices.Max(subject.Versions), subject.ID)
	}
	return s.show(subjects, table)
}

func showSchema(s *registrySession, args []string) error {
	version, err := registryclient.ParseVersion(args[0])
	if err != nil {
		return err
	}
	found, err := s.registry.Get(s.ctx, version)
	if err != nil {
		return err
	}
	if s.json {
		return s.show(struct {
			sr.SubjectSchema
			Type sr.SchemaType `json:"schemaType"` // the registry leaves it out for Avro
		}{found, found.Type})
	}
	s.note("%s, version %d: %s, id %d", found.Subject, found.Version, found.Type, found.ID)
	for _, reference := range found.References {
		s.note("imports %s from %s:%d", reference.Name, reference.Subject, reference.Version)
	}
	return s.printText(registryclient.Pretty(found.Schema.Schema))
}

// printText prints lines: escaped to a terminal, and to a pipe as they are.
func (o output) printText(text string) error {
	out := o.command.OutOrStdout()
	if terminal.Is(out) {
		text = escapeLines(text)
	}
	_, err := io.WriteString(out, text)
	return err
}

func escapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = terminal.Escape(line)
	}
	return strings.Join(lines, "\n")
}

func newDeleteSchemasCommand(r *registryFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "delete SUBJECT[:VERSION]...", Short: "Delete subjects or versions", Args: needs(1, -1), ValidArgsFunction: r.completeSubjects,
		Example: "  klamm schemas delete orders-value:3\n  klamm schemas delete orders-value --permanent",
	}
	permanent := command.Flags().Bool("permanent", false, "also forget the ids, so that records which have them can no longer be decoded")
	command.RunE = r.run(func(s *registrySession, names []string) error {
		return s.change("subject", names, func(name string) (string, error) {
			version, err := registryclient.ParseVersion(name)
			if err != nil {
				return "", err
			}
			numbers, err := s.registry.Delete(s.ctx, version, *permanent)
			result := "soft-deleted"
			if *permanent {
				result = "permanently deleted"
			}
			if version.Number == registryclient.Latest && len(numbers) == 1 {
				result += fmt.Sprint(" version ", numbers[0])
			}
			return result, err
		})
	})
	return command
}

var levels = []string{"NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"}

func newCompatibilityCommand(r *registryFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "compatibility [SUBJECT]", Short: "Show or set the compatibility level of a subject, or of the registry", Args: needs(0, 1),
		Example:           "  klamm schemas compatibility\n  klamm schemas compatibility orders-value --set FULL_TRANSITIVE",
		ValidArgsFunction: r.completeSubjectThen(cobra.ShellCompDirectiveNoFileComp),
	}
	set := command.Flags().String("set", "", "set the `LEVEL`: "+strings.Join(levels, ", "))
	unset := command.Flags().Bool("unset", false, "remove the level, with the rest of its config, so that it is inherited again")
	command.MarkFlagsMutuallyExclusive("set", "unset")
	completeFlag(command, "set", levels...)
	command.RunE = r.run(func(s *registrySession, args []string) (err error) {
		subject := strings.Join(args, "")
		if slices.Contains(levels, strings.ToUpper(subject)) && !command.Flags().Changed("set") && !*unset {
			s.note("%s is taken as a subject; to set a level, pass --set %[1]s", subject)
		}
		if command.Flags().Changed("set") {
			err = setLevel(s.ctx, s.registry, subject, *set)
		} else if *unset {
			err = s.registry.ResetCompatibility(s.ctx, subject)
		}
		if err != nil {
			return err
		}
		now, err := s.registry.Compatibility(s.ctx, subject)
		if err != nil {
			return err
		}
		table := terminal.NewTable("SUBJECT", "LEVEL", "INHERITED")
		table.Add(now.Subject, now.Level, now.Inherited)
		return s.show(now, table)
	})
	return command
}

func setLevel(ctx context.Context, registry *registryclient.Registry, subject, name string) error {
	var level sr.CompatibilityLevel
	if level.UnmarshalText([]byte(name)) != nil {
		return errors.New("--set must be one of " + strings.Join(levels, ", "))
	}
	return registry.SetCompatibility(ctx, subject, level)
}
