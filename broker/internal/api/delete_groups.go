package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/protocol"
)

// DeleteGroups deletes groups that have no members, with their offsets.
func init() {
	enter(row{key: kmsg.DeleteGroups, maxVersion: 3, access: perResource, serve: with((*call).deleteGroups, refuseDeleteGroups)})
}

func (c *call) deleteGroups(request *kmsg.DeleteGroupsRequest) kmsg.Response {
	response := kmsg.NewPtrDeleteGroupsResponse()
	var forbidden []kmsg.DeleteGroupsResponseGroup
	seen := map[string]bool{}
	for _, id := range request.Groups {
		if seen[id] {
			continue
		}
		seen[id] = true
		if err := c.checkGroup(kmsg.ACLOperationDelete, id); err != nil {
			forbidden = append(forbidden, deletedGroup(id, c.refused(err)))
			continue
		}
		err := c.Coordinator.DeleteGroup(c, id)
		if response.Groups = append(response.Groups, deletedGroup(id, c.groupCode(err))); err == nil {
			c.record(events.GroupDeleted, "group:"+id, nil)
		}
	}
	response.Groups = append(response.Groups, forbidden...)
	return response
}

func deletedGroup(id string, code int16) kmsg.DeleteGroupsResponseGroup {
	group := kmsg.NewDeleteGroupsResponseGroup()
	group.Group, group.ErrorCode = id, code
	return group
}

func refuseDeleteGroups(request *kmsg.DeleteGroupsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDeleteGroupsResponse()
	for _, id := range request.Groups {
		response.Groups = append(response.Groups, deletedGroup(id, protocol.ErrorCode(err)))
	}
	return response
}
