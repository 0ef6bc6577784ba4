package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// DescribeAcls lists the ACLs that a filter picks. v0 knows literal names only.
func init() {
	enter(row{
		key: kmsg.DescribeACLs, maxVersion: 3, onControllers: true,
		access: onCluster(kmsg.ACLOperationDescribe), serve: needingAuthorizer(with((*call).describeACLs, refuseDescribeACLs)),
	})
}

// needingAuthorizer refuses an API about ACLs where none would be enforced.
func needingAuthorizer(serve handlers) handlers {
	return handlers{refuse: serve.refuse, handle: func(c *call, request kmsg.Request) kmsg.Response {
		if c.Guard.EnforcesACLs() {
			return serve.handle(c, request)
		}
		err := protocol.Errorf(kerr.SecurityDisabled, "ACLs are off; set authorizer.class.name to switch them on")
		c.refused(err)
		return serve.refuse(request, err)
	}}
}

func (c *call) describeACLs(request *kmsg.DescribeACLsRequest) kmsg.Response {
	filter := metadata.ACLFilter{
		ResourceType: request.ResourceType, ResourceName: request.ResourceName, PatternType: request.ResourcePatternType,
		Principal: request.Principal, Host: request.Host, Operation: request.Operation, Permission: request.PermissionType,
	}
	if err := filter.Check(); err != nil {
		c.refused(err)
		return refuseDescribeACLs(request, err)
	}
	response := kmsg.NewPtrDescribeACLsResponse()
	response.ErrorMessage = new("")
	var resource *kmsg.DescribeACLsResponseResource
	for acl := range c.image.MatchingACLs(filter) {
		if resource == nil || resource.ResourceType != acl.ResourceType || resource.ResourceName != acl.ResourceName || resource.ResourcePatternType != acl.PatternType {
			response.Resources = append(response.Resources, kmsg.DescribeACLsResponseResource{
				ResourceType: acl.ResourceType, ResourceName: acl.ResourceName, ResourcePatternType: acl.PatternType,
			})
			resource = &response.Resources[len(response.Resources)-1]
		}
		resource.ACLs = append(resource.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: acl.Principal, Host: acl.Host, Operation: acl.Operation, PermissionType: acl.Permission,
		})
	}
	return response
}

func refuseDescribeACLs(_ *kmsg.DescribeACLsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeACLsResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
