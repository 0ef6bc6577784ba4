package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// aclsPerChange keeps an entry of the metadata log small.
const aclsPerChange = 5000

func (r *remote) acls(ctx context.Context) (map[metadata.ACL]bool, error) {
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	response, err := ask[*kmsg.DescribeACLsResponse](ctx, r.client, request)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	switch {
	case errors.Is(err, kerr.SecurityDisabled):
		return nil, errors.New("the source has ACLs switched off, so there are none to copy")
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		return nil, errors.New("to copy ACLs, the mirror's user needs Describe on the source's cluster")
	case err != nil:
		return nil, fmt.Errorf("reading the source's ACLs: %w", err)
	}
	acls := map[metadata.ACL]bool{}
	for _, resource := range response.Resources {
		for _, rule := range resource.ACLs {
			acls[metadata.ACL{
				ResourceType: resource.ResourceType, ResourceName: resource.ResourceName, PatternType: resource.ResourcePatternType,
				Principal: rule.Principal, Host: rule.Host, Operation: rule.Operation, Permission: rule.PermissionType,
			}] = true
		}
	}
	return acls, nil
}

func (s *Service) followACLs(ctx context.Context, change controller.MirrorChange, source *remote, mirror *metadata.Mirror, topics []string) error {
	inSource, err := source.acls(ctx)
	if err != nil {
		return err
	}
	changes := aclChanges(s.image(), mirror, inSource, topics)
	// Rules that deny come first and go last, so that no step allows what neither side does.
	denies := func(acl metadata.ACL) bool { return acl.Permission == kmsg.ACLPermissionTypeDeny }
	slices.SortFunc(changes.Add, func(a, b metadata.ACL) int { return int(a.Permission) - int(b.Permission) })
	lifted := slices.DeleteFunc(slices.Clone(changes.Remove), func(acl metadata.ACL) bool { return !denies(acl) })
	for _, step := range []controller.ACLChanges{{Remove: slices.DeleteFunc(changes.Remove, denies)}, {Add: changes.Add}, {Remove: lifted}} {
		for len(step.Add)+len(step.Remove) > 0 {
			added, removed := min(len(step.Add), aclsPerChange), min(len(step.Remove), aclsPerChange)
			change.ACLs = &controller.ACLChanges{Add: step.Add[:added], Remove: step.Remove[:removed]}
			if err := s.change(ctx, change); err != nil {
				return fmt.Errorf("copying the source's ACLs: %w", err)
			}
			step.Add, step.Remove = step.Add[added:], step.Remove[removed:]
		}
	}
	return nil
}

// aclChanges compares the two clusters' rules. topics has the names of those that are being copied, in order.
func aclChanges(image *metadata.Image, mirror *metadata.Mirror, inSource map[metadata.ACL]bool, topics []string) (changes controller.ACLChanges) {
	for acl := range inSource {
		if !image.HasACL(acl) && isCopied(image, mirror, acl, topics) {
			changes.Add = append(changes.Add, acl)
		}
	}
	for _, acl := range mirror.CopiedACLs {
		// Those who clear up in the source after a promotion must not lock out the clients that have moved.
		if !inSource[acl] && (acl.ResourceType != kmsg.ACLResourceTypeTopic || !coversAny(acl, mirror.Promoted)) {
			changes.Remove = append(changes.Remove, acl)
		}
	}
	return changes
}

// isCopied picks the rules that applications need. Who may administer the source says nothing of this cluster.
func isCopied(image *metadata.Image, mirror *metadata.Mirror, acl metadata.ACL, topics []string) bool {
	switch acl.ResourceType {
	case kmsg.ACLResourceTypeGroup, kmsg.ACLResourceTypeTransactionalId:
		return true
	case kmsg.ACLResourceTypeCluster:
		return acl.Operation == kmsg.ACLOperationIdempotentWrite
	case kmsg.ACLResourceTypeTopic:
		isOfLocal := acl.PatternType == kmsg.ACLResourcePatternTypeLiteral && image.Topic(acl.ResourceName) != nil
		return coversAny(acl, topics) || len(mirror.Topics) == 0 && !isOfLocal && !coversAny(acl, mirror.Promoted)
	}
	return false
}

// coversAny reports whether a rule on topics applies to one of some sorted names.
func coversAny(acl metadata.ACL, topics []string) bool {
	at, found := slices.BinarySearch(topics, acl.ResourceName)
	if acl.PatternType == kmsg.ACLResourcePatternTypePrefixed {
		return at < len(topics) && strings.HasPrefix(topics[at], acl.ResourceName)
	}
	return found || acl.ResourceName == "*" && len(topics) > 0
}
