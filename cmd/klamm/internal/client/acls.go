package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/protocol"
)

func newACLsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "acls", Aliases: []string{"acl"}, Short: "List, add and remove ACLs", Args: needs(0, 0),
		Long: "List, add and remove ACLs. A PRINCIPAL with no type is a User, and a resource's name that ends in * is a prefix.",
		Example: "  klamm acls allow alice --producer -t orders\n  klamm acls allow bob --consumer -t 'orders-*' -g billing\n" +
			"  klamm acls deny bob -o read -t orders-secret\n  klamm acls remove bob -t orders-secret",
	}
	c := newCluster(command, "print JSON")
	var f aclFlags
	list := &cobra.Command{Use: "list [PRINCIPAL...]", Aliases: []string{"ls"}, Short: "List the ACLs that bear on some principals and resources, which is the default", Args: needs(0, -1)}
	list.RunE = c.run(f.list)
	command.RunE = list.RunE
	allow := &cobra.Command{Use: "allow PRINCIPAL...", Short: "Allow operations, or all that a producer or a consumer needs", Args: needs(1, -1), RunE: c.run(f.add(kmsg.ACLPermissionTypeAllow))}
	deny := &cobra.Command{Use: "deny PRINCIPAL...", Short: "Deny operations, whatever allows them", Args: needs(1, -1), RunE: c.run(f.add(kmsg.ACLPermissionTypeDeny))}
	remove := &cobra.Command{
		Use: "remove [PRINCIPAL...]", Aliases: []string{"delete"}, Short: "Remove ACLs; unless both a principal and a resource are named, ask first",
		Args: needs(0, -1), RunE: c.run(f.remove),
	}
	f.registerResources(c, command)
	for _, verb := range []*cobra.Command{list, allow, deny, remove} {
		f.registerResources(c, verb)
		verb.ValidArgsFunction = c.completePrincipals()
		command.AddCommand(verb)
	}
	for _, verb := range []*cobra.Command{allow, deny, remove} {
		f.registerRights(verb, verb != deny)
	}
	remove.Flags().BoolVar(&f.allowing, "allow", false, "remove only ACLs that allow")
	remove.Flags().BoolVar(&f.denying, "deny", false, "remove only ACLs that deny")
	remove.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what matches, and remove nothing")
	remove.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	for _, other := range []string{"allow", "producer", "consumer"} {
		remove.MarkFlagsMutuallyExclusive("deny", other)
	}
	return command
}

func aclTable(acls []admin.ACL) *terminal.Table {
	table := terminal.NewTable("PRINCIPAL", "PERMISSION", "OPERATION", "RESOURCE", "NAME", "PATTERN", "HOST")
	for _, a := range acls {
		table.Add(a.Principal, a.Permission, protocol.OperationName(a.Operation), a.Type, a.Name, a.Pattern, a.Host)
	}
	return table
}

func (s *session) showACLs(acls []admin.ACL) error {
	return s.show(append([]admin.ACL{}, acls...), aclTable(acls))
}

// list includes the ACLs for everyone, and those on prefixes and on *, since they decide too.
func (f *aclFlags) list(s *session, args []string) error {
	principals, err := admin.ParsePrincipals(args...)
	if err != nil {
		return err
	}
	resources, err := f.resources()
	if err != nil {
		return err
	}
	acls, err := admin.ListACLs(s.ctx, s.client)
	if err != nil {
		return err
	}
	return s.showACLs(slices.DeleteFunc(acls, func(a admin.ACL) bool {
		return a.Principal != "User:*" && !anyOf(principals, a.Principal) || len(resources) > 0 && !slices.ContainsFunc(resources, func(r admin.Resource) bool {
			return bearsOn(a.Resource, r)
		})
	}))
}

func (f *aclFlags) add(permission kmsg.ACLPermissionType) func(*session, []string) error {
	return func(s *session, args []string) error {
		acls, err := f.acls(permission, args)
		if err != nil {
			return err
		}
		created, err := admin.CreateACLs(s.ctx, s.client, acls)
		if len(created) == 0 {
			return err
		}
		if f.consumer && len(f.groups) == 0 {
			s.note("To read in a group, the consumer needs that too: add -g GROUP.")
		}
		return cmp.Or(err, s.showACLs(created))
	}
}

func (f *aclFlags) remove(s *session, args []string) error {
	matches, broad, err := f.filter(args)
	if err != nil {
		return err
	}
	acls, err := admin.ListACLs(s.ctx, s.client)
	if err != nil {
		return err
	}
	if acls = slices.DeleteFunc(acls, func(a admin.ACL) bool { return !matches(a) }); len(acls) == 0 {
		return errors.New("no ACL matches, so none was removed\nklamm acls lists them; name a prefix as it was added, such as 'orders-*'")
	}
	if f.dryRun {
		s.note("Without --dry-run, these would be removed:")
		return s.showACLs(acls)
	}
	if broad && !f.yes {
		if err := s.confirmRemoval(acls); err != nil {
			return err
		}
	}
	// The time that the question took does not count.
	ctx, cancel := context.WithTimeout(s.command.Context(), s.timeout)
	defer cancel()
	removed, err := admin.DeleteACLs(ctx, s.client, acls)
	if len(removed) == 0 && err != nil {
		return err
	}
	s.note("Removed:")
	return cmp.Or(err, s.showACLs(removed))
}

func (s *session) confirmRemoval(acls []admin.ACL) error {
	if err := aclTable(acls).Print(s.command.ErrOrStderr()); err != nil {
		return err
	}
	in := s.command.InOrStdin()
	if _, ok := terminal.Keyboard(in); !ok {
		return fmt.Errorf("nothing was removed, since there is no terminal to ask at; pass --yes to remove all that match (%d)", len(acls))
	}
	yes, err := terminal.Confirm(s.command.Context(), in, s.command.ErrOrStderr(), fmt.Sprintf("Remove all of these (%d)? [y/N] ", len(acls)))
	if !yes {
		return errors.Join(err, errors.New("nothing was removed"))
	}
	return nil
}

// completePrincipals offers the SCRAM users, and whoever has an ACL.
func (c *cluster) completePrincipals() cobra.CompletionFunc {
	return c.complete(func(s *session) ([]string, error) {
		names, usersErr := s.userNames()
		acls, err := admin.ListACLs(s.ctx, s.client)
		for _, a := range acls {
			names = append(names, shortPrincipal(a.Principal))
		}
		slices.Sort(names)
		return slices.Compact(names), errors.Join(usersErr, err)
	})
}
