package web

import (
	"errors"
	"net/http"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

func init() { enter("DELETE /api/v1/groups/{group}", (*visit).deleteGroup) }

func (v *visit) deleteGroup() (any, error) {
	id := v.name("group")
	if err := v.need(kmsg.ACLOperationDelete, kmsg.ACLResourceTypeGroup, id); err != nil {
		return nil, err
	}
	if v.node.Metadata.Image().Topic(protocol.ConsumerOffsetsTopic) == nil {
		return nil, errNoGroup(id)
	}
	request := kmsg.NewPtrDeleteGroupsRequest()
	request.Groups = []string{id}
	err := v.atCoordinator(id, func(coordinator int32) error {
		response, err := ask[*kmsg.DeleteGroupsResponse](v, coordinator, 2, request)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.Groups[0].ErrorCode)
	})
	switch {
	case errors.Is(err, kerr.GroupIDNotFound):
		return nil, errNoGroup(id)
	case errors.Is(err, kerr.NonEmptyGroup):
		return nil, errorf(http.StatusConflict, "group %.300q has members; stop or evict them first", id)
	}
	return struct{}{}, err
}
