package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Resource is what an ACL is on: a name, a prefix, or the literal * for all of a type.
type Resource struct {
	Type    kmsg.ACLResourceType        `json:"resourceType"`
	Name    string                      `json:"resourceName"`
	Pattern kmsg.ACLResourcePatternType `json:"patternType"`
}

// ClusterResource returns the one resource of its type.
func ClusterResource() Resource {
	return Resource{kmsg.ACLResourceTypeCluster, "kafka-cluster", kmsg.ACLResourcePatternTypeLiteral}
}

// Selects reports whether r, as a filter, takes in the ACLs on another resource.
// The pattern ANY takes either kind with that name, and MATCH all that bear on the name.
func (r Resource) Selects(other Resource) bool {
	switch {
	case r.Type != other.Type:
		return false
	case r.Pattern == kmsg.ACLResourcePatternTypeAny:
		return r.Name == other.Name
	case r.Pattern != kmsg.ACLResourcePatternTypeMatch:
		return r == other
	case other.Pattern == kmsg.ACLResourcePatternTypePrefixed:
		return strings.HasPrefix(r.Name, other.Name)
	}
	return other.Name == r.Name || other.Name == "*"
}

// ACL allows or denies one operation on a resource to a principal from a host.
type ACL struct {
	Resource
	Principal  string                 `json:"principal"`
	Host       string                 `json:"host"`
	Operation  kmsg.ACLOperation      `json:"operation"`
	Permission kmsg.ACLPermissionType `json:"permission"`
}

// MarshalJSON implements json.Marshaler, for the operation that kmsg cannot name.
func (a ACL) MarshalJSON() ([]byte, error) {
	type fields ACL
	return json.Marshal(struct {
		fields
		Operation string `json:"operation"`
	}{fields(a), protocol.OperationName(a.Operation)})
}

// SortACLs orders ACLs by resource and then by principal, and drops repeated ones.
func SortACLs(acls []ACL) []ACL {
	slices.SortFunc(acls, func(a, b ACL) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pattern, b.Pattern),
			cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Permission, b.Permission), cmp.Compare(a.Operation, b.Operation))
	})
	return slices.Compact(acls)
}

// ListACLs returns all of a cluster's ACLs, sorted.
func ListACLs(ctx context.Context, client *kgo.Client) ([]ACL, error) {
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	acls := []ACL{}
	for _, r := range response.Resources {
		for _, a := range r.ACLs {
			acls = append(acls, ACL{Resource{r.ResourceType, r.ResourceName, r.ResourcePatternType}, a.Principal, a.Host, a.Operation, a.PermissionType})
		}
	}
	return SortACLs(acls), ErrorOf(response.ErrorCode, response.ErrorMessage)
}

// CreateACLs returns those of the ACLs that now hold, and why the others do not.
func CreateACLs(ctx context.Context, client *kgo.Client, acls []ACL) (created []ACL, err error) {
	request := kmsg.NewPtrCreateACLsRequest()
	for _, a := range acls {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: a.Type, ResourceName: a.Name, ResourcePatternType: a.Pattern,
			Principal: a.Principal, Host: a.Host, Operation: a.Operation, PermissionType: a.Permission,
		})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	} else if len(response.Results) != len(acls) {
		return nil, fmt.Errorf("an ACL: %w", errNoAnswer)
	}
	var failures []error
	for i, result := range response.Results {
		if err := ErrorOf(result.ErrorCode, result.ErrorMessage); err != nil {
			failures = append(failures, err)
		} else {
			created = append(created, acls[i])
		}
	}
	return created, joinDistinct(failures)
}

// DeleteACLs deletes exactly these ACLs, and returns those that there were. A wider
// filter could take in an ACL that was made after the user agreed to the list.
func DeleteACLs(ctx context.Context, client *kgo.Client, acls []ACL) (deleted []ACL, err error) {
	request := kmsg.NewPtrDeleteACLsRequest()
	for _, a := range acls {
		request.Filters = append(request.Filters, kmsg.DeleteACLsRequestFilter{
			ResourceType: a.Type, ResourceName: &a.Name, ResourcePatternType: a.Pattern,
			Principal: &a.Principal, Host: &a.Host, Operation: a.Operation, PermissionType: a.Permission,
		})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, result := range response.Results {
		failures = append(failures, ErrorOf(result.ErrorCode, result.ErrorMessage))
		for _, m := range result.MatchingACLs {
			if failures = append(failures, ErrorOf(m.ErrorCode, m.ErrorMessage)); m.ErrorCode == 0 {
				deleted = append(deleted, ACL{Resource{m.ResourceType, m.ResourceName, m.ResourcePatternType}, m.Principal, m.Host, m.Operation, m.PermissionType})
			}
		}
	}
	return deleted, joinDistinct(failures)
}

// ErrorOf returns the error of a response, in the broker's own words if it gave any.
func ErrorOf(code int16, message *string) error {
	if message == nil {
		return kerr.ErrorForCode(code)
	}
	return Explained(kerr.ErrorForCode(code), *message)
}

// joinDistinct says each thing once, since a broker that refuses a request repeats its reason for every item.
func joinDistinct(failures []error) error {
	said := map[string]bool{}
	return errors.Join(slices.DeleteFunc(failures, func(err error) bool {
		if err == nil || said[err.Error()] {
			return true
		}
		said[err.Error()] = true
		return false
	})...)
}
