package api

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// groupDescriber is how ConsumerGroupDescribe and ShareGroupDescribe differ. G
// is the reply's entry for one group.
type groupDescriber[G any] struct {
	check    func(operation kmsg.ACLOperation, id string) error
	describe func(ctx context.Context, id string) (G, error)
	// hasHiddenTopic reports whether the description names a topic that the client may not describe.
	hasHiddenTopic func(G) bool
	undescribed    func(id string, code int16, message *string) G
	// operations is nil unless the client asks what it may do to each group.
	operations func(*G) *int32
}

// all describes groups. As in Kafka, those that the client may not ask about come first.
func (d groupDescriber[G]) all(c *call, ids []string) []G {
	var refused, described []G
	asked := mentions[string]{}
	for _, id := range ids {
		if err := cmp.Or(d.check(kmsg.ACLOperationDescribe, id), asked.count(id)); err != nil {
			refused = append(refused, d.undescribed(id, c.refused(err), nil))
		} else {
			described = append(described, d.one(c, id))
		}
	}
	return append(refused, described...)
}

func (d groupDescriber[G]) one(c *call, id string) G {
	group, err := d.describe(c, id)
	if err == nil && d.hasHiddenTopic(group) {
		err = protocol.Errorf(kerr.TopicAuthorizationFailed, "group %q reads a topic on which DESCRIBE is not allowed", id)
	}
	switch {
	case errors.Is(err, kerr.GroupIDNotFound), errors.Is(err, kerr.TopicAuthorizationFailed):
		return d.undescribed(id, c.groupCode(err), protocol.ErrorMessage(err))
	case err != nil:
		return d.undescribed(id, c.groupCode(err), nil)
	case d.operations != nil:
		*d.operations(&group) = c.Guard.Operations(c.Conn.Session, kmsg.ACLResourceTypeGroup, id)
	}
	return group
}
