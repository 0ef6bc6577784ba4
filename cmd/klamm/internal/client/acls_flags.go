package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
)

// aclFlags spell the ACLs to add, or those to list or remove.
type aclFlags struct {
	groups, transactionalIDs       []string
	cluster, literal               bool
	topics, operations, hosts      commaList
	producer, consumer             bool
	allowing, denying, dryRun, yes bool
}

// commaList keeps an empty value, which pflag's own list drops. An unset shell
// variable would then widen an ACL to every host, or a removal to every topic.
type commaList []string

func (l *commaList) String() string { return strings.Join(*l, ",") }
func (l *commaList) Type() string   { return "list" }

func (l *commaList) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		*l = append(*l, strings.TrimSpace(item))
	}
	return nil
}

func (f *aclFlags) registerResources(c *cluster, command *cobra.Command) {
	flags := command.Flags()
	flags.VarP(&f.topics, "topic", "t", "on the topics `NAME[,...]`; PREFIX* for all that begin so, and * for all")
	flags.StringArrayVarP(&f.groups, "group", "g", nil, "on the group `NAME`, PREFIX* or *; may be repeated")
	flags.StringArrayVar(&f.transactionalIDs, "transactional-id", nil, "on the transactional id `NAME`, PREFIX* or *; may be repeated")
	flags.BoolVar(&f.cluster, "cluster", false, "on the cluster")
	flags.BoolVar(&f.literal, "literal", false, "take a * at the end of a name, or a comma in a group or id, as part of the name")
	// These fail only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("topic", c.completeTopics())
	_ = command.RegisterFlagCompletionFunc("group", c.completeGroups())
	_ = command.RegisterFlagCompletionFunc("transactional-id", c.completeTransactions())
}

func (f *aclFlags) registerRights(command *cobra.Command, roles bool) {
	flags := command.Flags()
	flags.VarP(&f.operations, "operation", "o", "the operations, as `NAME[,...]`, such as read,describe-configs or all")
	completeFlag(command, "operation", "all", "read", "write", "create", "delete", "alter", "describe", "describe-configs", "alter-configs", "cluster-action", "idempotent-write")
	flags.Var(&f.hosts, "host", "from the IP addresses or ranges `ADDRESS[,...]` (default any)")
	if roles {
		flags.BoolVar(&f.producer, "producer", false, "write, describe and create the topics, and write and describe the transactional ids")
		flags.BoolVar(&f.consumer, "consumer", false, "read and describe the topics, and read the groups")
	}
}

func (f *aclFlags) resources() (resources []admin.Resource, err error) {
	for kind, names := range map[kmsg.ACLResourceType][]string{
		kmsg.ACLResourceTypeTopic: f.topics, kmsg.ACLResourceTypeGroup: f.groups, kmsg.ACLResourceTypeTransactionalId: f.transactionalIDs,
	} {
		for _, name := range names {
			resource := admin.Resource{Type: kind, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral}
			if prefix, cut := strings.CutSuffix(name, "*"); cut && prefix != "" && !f.literal {
				resource.Name, resource.Pattern = prefix, kmsg.ACLResourcePatternTypePrefixed
			}
			switch {
			case name == "":
				return nil, fmt.Errorf("the name of a %s is empty", kind)
			case name != "*" && !f.literal && strings.Contains(resource.Name, "*"):
				return nil, fmt.Errorf("%q: an ACL has a * only at the end of a name; pass --literal if it is part of the name", name)
			}
			resources = append(resources, resource)
		}
	}
	if f.cluster {
		resources = append(resources, admin.ClusterResource())
	}
	return resources, nil
}

// bearsOn reports whether two resources, either of which may be a prefix or *, have a name in common.
func bearsOn(a, b admin.Resource) bool {
	covers := func(wide, narrow admin.Resource) bool {
		narrow.Pattern = kmsg.ACLResourcePatternTypeMatch
		return narrow.Selects(wide)
	}
	return covers(a, b) || covers(b, a)
}

func (f *aclFlags) rights() (admin.Rights, error) {
	operations, err := admin.ParseOperations(f.operations)
	return admin.Rights{Operations: operations, Producer: f.producer, Consumer: f.consumer}, err
}

func (f *aclFlags) hasRights() bool { return len(f.operations) > 0 || f.producer || f.consumer }

// acls returns the ACLs to add.
func (f *aclFlags) acls(permission kmsg.ACLPermissionType, args []string) (acls []admin.ACL, err error) {
	principals, principalsErr := admin.ParsePrincipals(args...)
	resources, resourcesErr := f.resources()
	rights, rightsErr := f.rights()
	switch err := errors.Join(principalsErr, resourcesErr, rightsErr, admin.CheckHosts(f.hosts...)); {
	case err != nil:
		return nil, err
	case len(resources) == 0:
		return nil, errors.New("name a resource with --topic, --group, --transactional-id or --cluster")
	case !f.hasRights() && permission == kmsg.ACLPermissionTypeDeny:
		return nil, errors.New("say what to deny with --operation, such as -o write or -o all")
	case !f.hasRights():
		return nil, errors.New("say what to allow with --producer, --consumer or --operation")
	}
	for _, resource := range resources {
		// As one name, a list would make a denial that never holds.
		if resource.Type == kmsg.ACLResourceTypeTopic && strings.Contains(resource.Name, " ") && !f.literal {
			return nil, fmt.Errorf("%q: separate topics with commas, or pass --literal if the space is part of the name", resource.Name)
		} else if strings.Contains(resource.Name, ",") && !f.literal {
			return nil, fmt.Errorf("%q: repeat the flag for each name, or pass --literal if the comma is part of the name", resource.Name)
		}
		operations, err := rights.On(resource.Type)
		if err != nil {
			return nil, err
		}
		acls = append(acls, admin.Grant(permission, resource, principals, f.hosts, operations)...)
	}
	return admin.SortACLs(acls), nil
}

// filter returns what tells the ACLs to remove. It is broad if it leaves the principal or the resource open.
func (f *aclFlags) filter(args []string) (matches func(admin.ACL) bool, broad bool, err error) {
	principals, principalsErr := admin.ParsePrincipals(args...)
	resources, resourcesErr := f.resources()
	rights, rightsErr := f.rights()
	allowing := f.allowing || f.producer || f.consumer
	return func(a admin.ACL) bool {
		ofRole, _ := admin.Rights{Producer: rights.Producer, Consumer: rights.Consumer}.On(a.Type) // none, on a type that the role has no use for
		denies := a.Permission == kmsg.ACLPermissionTypeDeny
		return anyOf(principals, a.Principal) && anyOf(resources, a.Resource) && anyOf(f.hosts, a.Host) &&
			(!f.hasRights() || slices.Contains(rights.Operations, a.Operation) || slices.Contains(ofRole, a.Operation)) &&
			(denies && !allowing || !denies && !f.denying)
	}, len(principals) == 0 || len(resources) == 0, errors.Join(principalsErr, resourcesErr, rightsErr)
}

// anyOf reports whether a value is among those asked for. Asking for none leaves it open.
func anyOf[T comparable](asked []T, value T) bool {
	return len(asked) == 0 || slices.Contains(asked, value)
}

func shortPrincipal(principal string) string {
	if name, isUser := strings.CutPrefix(principal, "User:"); isUser && !strings.Contains(name, ":") {
		return name
	}
	return principal
}
