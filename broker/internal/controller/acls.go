package controller

import (
	"math"
	"net/netip"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// maxACLsPerRequest is Kafka's bound on the ACLs that one request creates or deletes.
const maxACLsPerRequest = 10_000

func (d *decision) createACLs(request *kmsg.CreateACLsRequest) (kmsg.Response, error) {
	if len(request.Creations) > maxACLsPerRequest {
		return nil, protocol.Errorf(kerr.PolicyViolation, "one request may create %d ACLs, not %d", maxACLsPerRequest, len(request.Creations))
	}
	response := kmsg.NewPtrCreateACLsResponse()
	var records []metadata.Record
	for _, creation := range request.Creations {
		acl := metadata.ACL{
			ResourceType: creation.ResourceType, ResourceName: creation.ResourceName, PatternType: creation.ResourcePatternType,
			Principal: creation.Principal, Host: creation.Host, Operation: creation.Operation, Permission: creation.PermissionType,
		}
		result := kmsg.CreateACLsResponseResult{ErrorMessage: new("")}
		if err := CheckACL(acl); err != nil {
			result.ErrorCode, result.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
		} else if !d.Image.HasACL(acl) {
			records = append(records, &metadata.ACLRecord{ACL: acl})
		}
		response.Results = append(response.Results, result)
	}
	d.emit(records...)
	return response, nil
}

// CheckACL refuses a rule that no request may create.
func CheckACL(acl metadata.ACL) error {
	numbers := metadata.ACLFilter{ResourceType: acl.ResourceType, PatternType: acl.PatternType, Operation: acl.Operation, Permission: acl.Permission}
	if err := numbers.Check(); err != nil {
		return err
	}
	switch {
	case acl.ResourceType == kmsg.ACLResourceTypeAny, acl.PatternType < kmsg.ACLResourcePatternTypeLiteral,
		acl.Operation == kmsg.ACLOperationAny, acl.Permission == kmsg.ACLPermissionTypeAny:
		return protocol.Errorf(kerr.InvalidRequest, "ANY and MATCH are for filters; an ACL needs definite values")
	case acl.ResourceType == kmsg.ACLResourceTypeCluster && acl.ResourceName != metadata.ClusterResource:
		return protocol.Errorf(kerr.InvalidRequest, "in an ACL the cluster is always named %s", metadata.ClusterResource)
	case acl.ResourceName == "", acl.Host == "":
		return protocol.Errorf(kerr.InvalidRequest, "an ACL needs a resource name and a host; * stands for all")
	case max(len(acl.ResourceName), len(acl.Principal), len(acl.Host)) > math.MaxInt16:
		return protocol.Errorf(kerr.InvalidRequest, "a name in an ACL has at most %d bytes", math.MaxInt16)
	case !strings.Contains(acl.Principal, ":"):
		return protocol.Errorf(kerr.InvalidRequest, "a principal has a type, as in User:alice")
	}
	if _, err := netip.ParsePrefix(acl.Host); err != nil && strings.Contains(acl.Host, "/") {
		return protocol.Errorf(kerr.InvalidRequest, "host %.60q is not a range such as 10.0.0.0/8", acl.Host)
	}
	return nil
}

// deleteACLs reports an ACL under every filter that picks it.
func (d *decision) deleteACLs(request *kmsg.DeleteACLsRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrDeleteACLsResponse()
	var records []metadata.Record
	for _, asked := range request.Filters {
		filter := metadata.ACLFilter{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, PatternType: asked.ResourcePatternType,
			Principal: asked.Principal, Host: asked.Host, Operation: asked.Operation, Permission: asked.PermissionType,
		}
		err := filter.Check()
		result := kmsg.DeleteACLsResponseResult{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
		// A filter with an unknown number picks nothing.
		for acl := range d.Image.MatchingACLs(filter) {
			records = append(records, &metadata.RemoveACLRecord{ACL: acl})
			result.MatchingACLs = append(result.MatchingACLs, kmsg.DeleteACLsResponseResultMatchingACL{
				ResourceType: acl.ResourceType, ResourceName: acl.ResourceName, ResourcePatternType: acl.PatternType,
				Principal: acl.Principal, Host: acl.Host, Operation: acl.Operation, PermissionType: acl.Permission,
			})
		}
		if len(records) > maxACLsPerRequest {
			return nil, protocol.Errorf(kerr.InvalidRequest, "one request may delete %d ACLs; use narrower filters", maxACLsPerRequest)
		}
		response.Results = append(response.Results, result)
	}
	d.emit(records...)
	return response, nil
}
