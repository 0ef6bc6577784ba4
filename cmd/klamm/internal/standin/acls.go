package standin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/protocol"
)

// resourceFlags has the flag that names each type of resource.
var resourceFlags = []struct {
	name string
	kind kmsg.ACLResourceType
}{
	{"topic", kmsg.ACLResourceTypeTopic}, {"group", kmsg.ACLResourceTypeGroup}, {"transactional-id", kmsg.ACLResourceTypeTransactionalId},
	{"delegation-token", kmsg.ACLResourceTypeDelegationToken}, {"user-principal", kmsg.ACLResourceTypeUser},
}

type aclsTool struct {
	connection                                      connect.Flags
	pattern                                         string
	operations, principals                          []string
	allowed, denied, allowedHosts, deniedHosts      []string
	cluster, producer, consumer, idempotent, forced bool
}

func newACLsCommand() *cobra.Command {
	var t aclsTool
	command := &cobra.Command{Short: "Add, remove and list ACLs", Args: cobra.NoArgs, RunE: t.run}
	flags := command.Flags()
	t.connection.Register(flags)
	flags.Bool("add", false, "add ACLs")
	flags.Bool("remove", false, "remove ACLs")
	flags.Bool("list", false, "list ACLs")
	for _, flag := range resourceFlags {
		flags.StringArray(flag.name, nil, "the `NAME` of a resource of this type, or * for all; may be repeated")
	}
	flags.BoolVar(&t.cluster, "cluster", false, "the cluster as the resource")
	flags.StringVar(&t.pattern, "resource-pattern-type", "literal", "literal or prefixed; to list or remove, also any or match")
	flags.StringArrayVar(&t.operations, "operation", nil, "an operation, such as Read; may be repeated (default All)")
	flags.StringArrayVar(&t.allowed, "allow-principal", nil, "allow `TYPE:NAME`; may be repeated")
	flags.StringArrayVar(&t.denied, "deny-principal", nil, "deny `TYPE:NAME`; may be repeated")
	flags.StringArrayVar(&t.allowedHosts, "allow-host", nil, "allow only from `ADDRESS`; may be repeated")
	flags.StringArrayVar(&t.deniedHosts, "deny-host", nil, "deny only from `ADDRESS`; may be repeated")
	flags.StringArrayVar(&t.principals, "principal", nil, "list only the ACLs of `TYPE:NAME`; may be repeated")
	flags.BoolVar(&t.producer, "producer", false, "the operations that a producer needs")
	flags.BoolVar(&t.consumer, "consumer", false, "the operations that a consumer needs")
	flags.BoolVar(&t.idempotent, "idempotent", false, "with --producer, IdempotentWrite on the cluster too")
	flags.BoolVar(&t.forced, "force", false, "do not ask before removing")
	for _, role := range []string{"producer", "consumer"} {
		for _, other := range []string{"operation", "deny-principal", "deny-host"} {
			command.MarkFlagsMutuallyExclusive(role, other)
		}
	}
	return command
}

func (t *aclsTool) run(command *cobra.Command, _ []string) error {
	const always = "topic group transactional-id delegation-token user-principal cluster resource-pattern-type force "
	const entries = "operation allow-principal deny-principal allow-host deny-host producer consumer idempotent"
	chosen, err := action(command, map[string]string{"list": always + "principal", "add": always + entries, "remove": always + entries})
	if err != nil {
		return err
	}
	resources, err := t.resources(command, chosen)
	if err != nil {
		return err
	}
	if err := t.check(command, chosen, resources); err != nil {
		return err
	}
	entriesOn := map[admin.Resource][]admin.ACL{}
	for _, resource := range resources {
		if entriesOn[resource], err = t.entries(resource); err != nil {
			return err
		}
	}
	return withSession(command, &t.connection, nil, func(s *session) error {
		existing, err := admin.ListACLs(s.ctx, s.client)
		if err != nil {
			return err
		} else if chosen == "list" {
			t.list(s, resources, existing)
		}
		for i := 0; i < len(resources) && err == nil; i++ {
			if resource := resources[i]; chosen == "add" {
				err = addACLs(s, entriesOn[resource], existing)
			} else if chosen == "remove" {
				err = t.remove(command, s, resource, entriesOn[resource], existing)
			}
		}
		return err
	})
}

func (t *aclsTool) resources(command *cobra.Command, chosen string) (resources []admin.Resource, err error) {
	pattern, err := kmsg.ParseACLResourcePatternType(t.pattern)
	if err != nil {
		return nil, fmt.Errorf("--resource-pattern-type %q is not literal, prefixed, any or match", t.pattern)
	} else if chosen == "add" && pattern != kmsg.ACLResourcePatternTypeLiteral && pattern != kmsg.ACLResourcePatternTypePrefixed {
		return nil, fmt.Errorf("--resource-pattern-type %s does not go with --add", t.pattern)
	}
	for _, flag := range resourceFlags {
		names := command.Flags().Lookup(flag.name).Value.(interface{ GetSlice() []string }).GetSlice()
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if flag.kind != kmsg.ACLResourceTypeTransactionalId {
				name = strings.TrimSpace(name)
			}
			resources = append(resources, admin.Resource{Type: flag.kind, Name: name, Pattern: pattern})
		}
	}
	if t.cluster && pattern == kmsg.ACLResourcePatternTypePrefixed {
		return nil, errors.New("--cluster does not go with --resource-pattern-type prefixed")
	} else if t.cluster || t.idempotent {
		resources = append(resources, admin.ClusterResource())
	}
	return resources, nil
}

func (t *aclsTool) check(command *cobra.Command, chosen string, resources []admin.Resource) error {
	for _, list := range [][]string{t.allowed, t.denied, t.principals, t.allowedHosts, t.deniedHosts} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	for _, principal := range slices.Concat(t.allowed, t.denied, t.principals) {
		if !strings.Contains(principal, ":") {
			return fmt.Errorf("the principal %q is not TYPE:NAME, such as User:alice", principal)
		}
	}
	given, nobody := command.Flags().Changed, len(t.allowed)+len(t.denied) == 0
	switch {
	case chosen != "list" && len(resources) == 0:
		return errors.New("name a resource, such as with --topic, --group or --cluster")
	case (t.producer || t.consumer) && !given("topic"):
		return errors.New("--producer and --consumer need --topic")
	case t.consumer && !given("group"):
		return errors.New("--consumer needs --group")
	case t.idempotent && !t.producer:
		return errors.New("--idempotent needs --producer")
	case given("allow-host") && len(t.allowed) == 0:
		return errors.New("--allow-host needs --allow-principal")
	case given("deny-host") && len(t.denied) == 0:
		return errors.New("--deny-host needs --deny-principal")
	case nobody && chosen == "add":
		return errors.New("--add needs --allow-principal or --deny-principal")
	case nobody && (given("operation") || t.producer || t.consumer):
		// Kafka's tool passes over these, and removes every ACL on the resource.
		return errors.New("--operation, --producer and --consumer need a principal; leave them out to remove every ACL on the resource")
	}
	return nil
}

// entries returns the ACLs that the flags spell on a resource, which are none if they name no principal.
func (t *aclsTool) entries(resource admin.Resource) ([]admin.ACL, error) {
	operations, err := admin.ParseOperations(t.operations)
	if err != nil {
		return nil, err
	}
	rights := admin.Rights{Operations: operations, Producer: t.producer, Consumer: t.consumer}
	if t.idempotent && resource == admin.ClusterResource() {
		rights.Operations = []kmsg.ACLOperation{kmsg.ACLOperationIdempotentWrite}
	} else if len(operations) == 0 && !t.producer && !t.consumer {
		rights.Operations = []kmsg.ACLOperation{kmsg.ACLOperationAll}
	}
	operations, err = rights.On(resource.Type)
	return admin.SortACLs(slices.Concat(
		admin.Grant(kmsg.ACLPermissionTypeAllow, resource, t.allowed, t.allowedHosts, operations),
		admin.Grant(kmsg.ACLPermissionTypeDeny, resource, t.denied, t.deniedHosts, operations),
	)), err
}

func addACLs(s *session, wanted, existing []admin.ACL) error {
	var missing []admin.ACL
	for _, acl := range wanted {
		if slices.Contains(existing, acl) {
			fmt.Fprintf(s.out, "Acl (pattern=%s, entry=%s) already exists.\n", resourceText(acl.Resource), entryText(acl))
		} else {
			missing = append(missing, acl)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	fmt.Fprintf(s.out, "Adding ACLs for resource `%s`: \n %s\n", resourceText(missing[0].Resource), entryLines(missing))
	_, err := admin.CreateACLs(s.ctx, s.client, missing)
	return err
}

func (t *aclsTool) remove(command *cobra.Command, s *session, filter admin.Resource, entries, existing []admin.ACL) error {
	question := fmt.Sprintf("Are you sure you want to delete all ACLs for resource filter `%s`? (y/n)\n", resourceText(filter))
	if len(entries) > 0 {
		question = fmt.Sprintf("Are you sure you want to remove ACLs: \n %s from resource filter `%s`? (y/n)\n", entryLines(entries), resourceText(filter))
	}
	if !t.forced {
		if yes, err := terminal.Confirm(command.Context(), command.InOrStdin(), s.out, question); err != nil {
			return fmt.Errorf("%w; --force removes without asking", err)
		} else if !yes {
			return nil
		}
	}
	matched := slices.DeleteFunc(slices.Clone(existing), func(acl admin.ACL) bool {
		selected := filter.Selects(acl.Resource)
		acl.Resource = filter
		return !selected || len(entries) > 0 && !slices.Contains(entries, acl)
	})
	if len(matched) == 0 {
		return nil
	}
	// The time that the question took does not count.
	ctx, cancel := context.WithTimeout(command.Context(), s.timeout)
	defer cancel()
	_, err := admin.DeleteACLs(ctx, s.client, matched)
	return err
}

func (t *aclsTool) list(s *session, filters []admin.Resource, acls []admin.ACL) {
	acls = slices.DeleteFunc(acls, func(acl admin.ACL) bool {
		return len(filters) > 0 && !slices.ContainsFunc(filters, func(filter admin.Resource) bool { return filter.Selects(acl.Resource) })
	})
	if len(t.principals) == 0 {
		printACLs(s, acls)
	}
	for _, principal := range t.principals {
		fmt.Fprintf(s.out, "ACLs for principal `%s`\n", terminal.Escape(principal))
		printACLs(s, slices.DeleteFunc(slices.Clone(acls), func(acl admin.ACL) bool { return acl.Principal != principal }))
	}
}

// printACLs takes them sorted.
func printACLs(s *session, acls []admin.ACL) {
	for len(acls) > 0 {
		count := 1
		for count < len(acls) && acls[count].Resource == acls[0].Resource {
			count++
		}
		fmt.Fprintf(s.out, "Current ACLs for resource `%s`:\n%s\n", resourceText(acls[0].Resource), entryLines(acls[:count]))
		acls = acls[count:]
	}
}

func resourceText(r admin.Resource) string {
	return terminal.Escape(fmt.Sprintf("ResourcePattern(resourceType=%s, name=%s, patternType=%s)", r.Type, r.Name, r.Pattern))
}

func entryText(a admin.ACL) string {
	return terminal.Escape(fmt.Sprintf("(principal=%s, host=%s, operation=%s, permissionType=%s)", a.Principal, a.Host, protocol.OperationName(a.Operation), a.Permission))
}

func entryLines(acls []admin.ACL) string {
	var lines strings.Builder
	for _, acl := range acls {
		lines.WriteString("\t" + entryText(acl) + "\n")
	}
	return lines.String()
}
