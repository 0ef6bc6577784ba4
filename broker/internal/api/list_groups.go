package api

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ListGroups lists the groups that this broker coordinates and the client may
// describe. v4 filters by state, and v5 by type.
func init() {
	enter(row{key: kmsg.ListGroups, maxVersion: 5, access: perResource, serve: with((*call).listGroups, refuseListGroups)})
}

func (c *call) listGroups(request *kmsg.ListGroupsRequest) kmsg.Response {
	groups, err := c.Coordinator.ListGroups(c)
	response := kmsg.NewPtrListGroupsResponse()
	response.ErrorCode = c.groupCode(err)

	hasState, hasType := groupFilter(request.StatesFilter), groupFilter(request.TypesFilter)
	seesAll := c.hasOnCluster(kmsg.ACLOperationDescribe)
	response.Groups = slices.DeleteFunc(groups, func(group kmsg.ListGroupsResponseGroup) bool {
		return !hasState(group.GroupState) || !hasType(group.GroupType) || !seesAll && !c.has(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, group.Group)
	})
	return response
}

// groupFilter matches the wanted values in any case, or everything if there are none.
func groupFilter(wanted []string) func(string) bool {
	set := map[string]bool{}
	for _, value := range wanted {
		set[strings.ToLower(strings.TrimSpace(value))] = true
	}
	if len(set) > 0 {
		// Kafka's filter knows the state NotReady only as not_ready.
		set["notready"] = set["not_ready"]
	}
	return func(value string) bool { return len(set) == 0 || set[strings.ToLower(value)] }
}

func refuseListGroups(_ *kmsg.ListGroupsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrListGroupsResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
