package client

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// completeFlag offers fixed values for a flag.
func completeFlag(command *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func (c *cluster) completeTopics() cobra.CompletionFunc {
	return c.complete(func(s *session) ([]string, error) {
		topics, err := s.admin.ListTopics(s.ctx)
		return topics.Names(), err
	})
}

func (c *cluster) completeGroups() cobra.CompletionFunc {
	return c.complete(func(s *session) ([]string, error) {
		groups, err := s.admin.ListGroups(s.ctx)
		return groups.Groups(), err
	})
}

// complete offers names from the cluster. One that cannot be reached offers none, and soon.
func (c *cluster) complete(list func(*session) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		c.timeout = cmp.Or(c.timeout, 2*time.Second)
		_ = c.run(func(s *session, _ []string) (err error) {
			names, err = list(s)
			return err
		})(command, args)
		return offer(names, args, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

// offer keeps the names that begin with prefix, are not among args yet, and are safe to print.
func offer(names, args []string, prefix string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || slices.Contains(args, name) || terminal.Escape(name) != name
	})
}
