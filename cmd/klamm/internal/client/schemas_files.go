package client

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/registryclient"
	"github.com/klamm/klamm/internal/schema"
)

// schemaFiles is the flags that say how to read a schema's file.
type schemaFiles struct {
	language    string
	importPaths []string
}

func newSchemaFiles(command *cobra.Command, r *registryFlags) *schemaFiles {
	f := &schemaFiles{}
	command.Flags().StringVar(&f.language, "type", "", "avro, protobuf or json (default by the extension: .avsc, .proto or .json)")
	command.Flags().StringArrayVarP(&f.importPaths, "import-path", "I", nil, "look for imports under `DIRECTORY` too; may be repeated")
	completeFlag(command, "type", "avro", "protobuf", "json")
	_ = command.MarkFlagDirname("import-path") // it fails only for a flag that does not exist
	command.ValidArgsFunction = r.completeSubjectThen(cobra.ShellCompDirectiveDefault)
	return f
}

func (f *schemaFiles) load(path string) (*registryclient.Document, error) {
	return registryclient.Load(path, schema.Type(strings.ToUpper(f.language)), f.importPaths)
}

// loadFor refuses a version, which would be taken for part of a new subject's name and so pass any check.
func (f *schemaFiles) loadFor(subject, path string) (*registryclient.Document, error) {
	version, err := registryclient.ParseVersion(subject)
	if err == nil && version.Number != 0 {
		err = fmt.Errorf("%s names a version; give the subject alone, whose level says which versions count", subject)
	}
	if err != nil {
		return nil, err
	}
	return f.load(path)
}

func newAddSchemaCommand(r *registryFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "add SUBJECT FILE", Short: "Register a file, after the files that it imports", Args: needs(2, 2),
		Example: "  klamm schemas add orders-value order.avsc\n  klamm schemas add orders-value proto/shop/order.proto -I proto",
	}
	files := newSchemaFiles(command, r)
	command.RunE = r.run(func(s *registrySession, args []string) error {
		file, err := files.loadFor(args[0], args[1])
		if err != nil {
			return err
		}
		outcomes, err := s.registry.Add(s.ctx, args[0], file)
		if len(outcomes) == 0 {
			return err
		}
		return cmp.Or(err, s.show(outcomes, outcomeTable(outcomes)))
	})
	return command
}

func newCheckSchemaCommand(r *registryFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "check SUBJECT FILE", Short: "Say whether a file could be added, and change nothing", Args: needs(2, 2),
		Long:    "Say whether a file and its imports could be added, and change nothing.\nThe exit status is 1, with the reasons, if they could not.",
		Example: "  klamm schemas check orders-value order.avsc",
	}
	files := newSchemaFiles(command, r)
	command.RunE = r.run(func(s *registrySession, args []string) error {
		file, err := files.loadFor(args[0], args[1])
		if err != nil {
			return err
		}
		outcomes, err := s.registry.Check(s.ctx, args[0], file)
		if err != nil {
			return err
		}
		return cmp.Or(registryclient.Incompatibility(outcomes), s.show(outcomes, outcomeTable(outcomes)))
	})
	return command
}

func outcomeTable(outcomes []registryclient.Outcome) *terminal.Table {
	table := terminal.NewTable("FILE", "SUBJECT", ">VERSION", ">ID", "RESULT")
	for _, o := range outcomes {
		if o.Version == 0 {
			table.Add(o.File, o.Subject, "", "", o.Result)
		} else {
			table.Add(o.File, o.Subject, o.Version, o.ID, o.Result)
		}
	}
	return table
}

func newDiffSchemasCommand(r *registryFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "diff SUBJECT[:VERSION] [SUBJECT[:VERSION] | FILE]", Short: "Show what changed since the version before, or from a version to another or to a file", Args: needs(1, 2),
		Example: "  klamm schemas diff orders-value\n  klamm schemas diff orders-value:1 orders-value:3\n  klamm schemas diff orders-value order.avsc",
	}
	files := newSchemaFiles(command, r)
	command.RunE = r.run(func(s *registrySession, args []string) error {
		from, to, err := s.sides(files, args)
		if err != nil {
			return err
		}
		diff, err := registryclient.Diff(from, to)
		switch {
		case err != nil:
			return err
		case s.json:
			return s.show(map[string]any{"from": from.Origin, "to": to.Origin, "same": diff == "", "diff": diff})
		case diff == "":
			s.note("%s and %s are the same", from.Origin, to.Origin)
		}
		return s.printText(diff)
	})
	return command
}

// sides returns the two schemas that the arguments of diff name.
func (s *registrySession) sides(files *schemaFiles, args []string) (from, to *registryclient.Document, err error) {
	if len(args) == 1 {
		if args, err = s.withPrevious(args[0]); err != nil {
			return nil, nil, err
		}
	}
	if from, err = s.fetch(args[0]); err != nil {
		return nil, nil, err
	}
	if info, missing := os.Stat(args[1]); missing == nil && !info.IsDir() {
		to, err = files.load(args[1])
	} else if to, err = s.fetch(args[1]); err != nil {
		err = fmt.Errorf("%s is no file, and as a version: %w", args[1], err)
	}
	return from, to, err
}

func (s *registrySession) fetch(name string) (*registryclient.Document, error) {
	version, err := registryclient.ParseVersion(name)
	if err != nil {
		return nil, err
	}
	return s.registry.Fetch(s.ctx, version)
}

// withPrevious returns the version before one, and that one.
func (s *registrySession) withPrevious(name string) ([]string, error) {
	version, err := registryclient.ParseVersion(name)
	if err != nil {
		return nil, err
	}
	found, err := s.registry.Get(s.ctx, version)
	if err != nil {
		return nil, err
	}
	numbers, err := s.registry.Versions(s.ctx, found.Subject)
	at := slices.Index(numbers, found.Version)
	if err != nil || at < 1 {
		return nil, cmp.Or(err, errors.New(name+" has no earlier version; name a file or another version to compare it with"))
	}
	return []string{fmt.Sprint(found.Subject, ":", numbers[at-1]), fmt.Sprint(found.Subject, ":", found.Version)}, nil
}
