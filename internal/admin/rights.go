package admin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ErrNoRightInRole is wrapped by the error for a type of resource that a producer or a consumer has no use for.
var ErrNoRightInRole = errors.New("the role gives no right")

// Rights is what to allow or deny: single operations, or all that a producer or a consumer needs.
type Rights struct {
	Operations         []kmsg.ACLOperation
	Producer, Consumer bool
}

// On returns the operations that the rights come to on a type of resource. It refuses one
// that means nothing there, which a broker would store and never apply.
func (r Rights) On(kind kmsg.ACLResourceType) ([]kmsg.ACLOperation, error) {
	valid := operationsOn(kind)
	for _, operation := range r.Operations {
		if operation != kmsg.ACLOperationAll && !slices.Contains(valid, operation) {
			var names []string
			for _, other := range valid {
				names = append(names, protocol.OperationName(other))
			}
			return nil, fmt.Errorf("%s is no operation on a %s, which has ALL and %v", protocol.OperationName(operation), kind, names)
		}
	}
	operations := slices.Clone(r.Operations)
	if r.Producer && kind == kmsg.ACLResourceTypeTopic {
		operations = append(operations, kmsg.ACLOperationWrite, kmsg.ACLOperationDescribe, kmsg.ACLOperationCreate)
	}
	if r.Producer && kind == kmsg.ACLResourceTypeTransactionalId {
		operations = append(operations, kmsg.ACLOperationWrite, kmsg.ACLOperationDescribe)
	}
	if r.Consumer && kind == kmsg.ACLResourceTypeTopic {
		operations = append(operations, kmsg.ACLOperationRead, kmsg.ACLOperationDescribe)
	}
	if r.Consumer && kind == kmsg.ACLResourceTypeGroup {
		operations = append(operations, kmsg.ACLOperationRead)
	}
	if len(operations) == 0 {
		return nil, fmt.Errorf("%w on a %s", ErrNoRightInRole, kind)
	}
	return operations, nil
}

func operationsOn(kind kmsg.ACLResourceType) []kmsg.ACLOperation {
	const (
		read, write, create, remove   = kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationCreate, kmsg.ACLOperationDelete
		alter, describe               = kmsg.ACLOperationAlter, kmsg.ACLOperationDescribe
		alterConfigs, describeConfigs = kmsg.ACLOperationAlterConfigs, kmsg.ACLOperationDescribeConfigs
	)
	return map[kmsg.ACLResourceType][]kmsg.ACLOperation{
		kmsg.ACLResourceTypeTopic:           {read, write, create, remove, alter, describe, describeConfigs, alterConfigs},
		kmsg.ACLResourceTypeGroup:           {read, remove, describe, describeConfigs, alterConfigs},
		kmsg.ACLResourceTypeCluster:         {create, alter, describe, kmsg.ACLOperationClusterAction, describeConfigs, alterConfigs, kmsg.ACLOperationIdempotentWrite},
		kmsg.ACLResourceTypeTransactionalId: {write, describe, protocol.TwoPhaseCommit},
		kmsg.ACLResourceTypeDelegationToken: {describe},
		kmsg.ACLResourceTypeUser:            {kmsg.ACLOperationCreateTokens, kmsg.ACLOperationDescribeTokens},
	}[kind]
}

// ParseOperations reads names such as read, DescribeConfigs or describe-configs.
func ParseOperations(names []string) (operations []kmsg.ACLOperation, err error) {
	for _, name := range names {
		operation, err := kmsg.ParseACLOperation(strings.TrimSpace(name))
		if strings.EqualFold(strings.NewReplacer("-", "", "_", "").Replace(strings.TrimSpace(name)), "TwoPhaseCommit") {
			operation, err = protocol.TwoPhaseCommit, nil
		}
		if err != nil || operation == kmsg.ACLOperationAny {
			return nil, fmt.Errorf("%.100q is not an operation, such as read, write, describe or all", name)
		}
		operations = append(operations, operation)
	}
	return operations, nil
}

// Grant returns an ACL for each principal, host and operation. With no host named, it is for every host.
func Grant(permission kmsg.ACLPermissionType, resource Resource, principals, hosts []string, operations []kmsg.ACLOperation) (acls []ACL) {
	if len(hosts) == 0 {
		hosts = []string{"*"}
	}
	for _, principal := range principals {
		for _, host := range hosts {
			for _, operation := range operations {
				acls = append(acls, ACL{resource, principal, host, operation, permission})
			}
		}
	}
	return acls
}
