package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

const (
	kafkaTimeoutMillis = 15_000
	// A leader that is moving, or a coordinator that is loading, is given movePatience.
	movePatience, moveBackoff = 5 * time.Second, 50 * time.Millisecond
)

// moving lists the errors that say that the right broker will soon be known. What
// was asked may have been done even so, so it must be harmless to repeat.
var moving = []error{
	kerr.NotLeaderForPartition, kerr.LeaderNotAvailable, kerr.UnknownTopicOrPartition, kerr.OffsetNotAvailable,
	kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress,
}

// ask has a broker's ordinary handler answer a request as the visitor's.
func ask[Response kmsg.Response](v *visit, brokerID int32, version int16, request kmsg.Request) (Response, error) {
	request.SetVersion(version)
	answer, err := v.node.Perform(v, v.session, brokerID, request)
	response, _ := answer.(Response)
	return response, err
}

// kafkaError prefers the broker's own explanation to the code's general one.
func kafkaError(code int16, message *string) error {
	if code == 0 || message == nil || *message == "" {
		return kerr.ErrorForCode(code)
	}
	return protocol.Errorf(kerr.TypedErrorForCode(code), "%s", *message)
}

// atLeader calls attempt with a partition's leader, again if that is changing.
func (v *visit) atLeader(topic string, partition int32, attempt func(leader int32) error) error {
	return v.whileMoving(func() error {
		switch state := v.node.Metadata.Image().Topic(topic).Partition(partition); {
		case state == nil:
			return errorf(http.StatusNotFound, "topic %s has no partition %d", topic, partition)
		case state.Leader == metadata.NoLeader:
			return errNoLeader(topic, partition)
		default:
			return attempt(state.Leader)
		}
	})
}

func (v *visit) whileMoving(attempt func() error) error {
	for deadline := time.Now().Add(movePatience); ; {
		err := attempt()
		if !slices.ContainsFunc(moving, func(code error) bool { return errors.Is(err, code) }) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(moveBackoff):
		case <-v.Done():
			return err
		}
	}
}

// atCoordinator is atLeader for a group. Finding it creates the offsets topic if need be.
func (v *visit) atCoordinator(group string, attempt func(coordinator int32) error) error {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKey = group
	found, err := ask[*kmsg.FindCoordinatorResponse](v, v.node.NodeID, 3, request)
	if err != nil {
		return err
	}
	offsets := v.node.Metadata.Image().Topic(protocol.ConsumerOffsetsTopic)
	if offsets == nil || found.ErrorCode == kerr.GroupAuthorizationFailed.Code {
		return fmt.Errorf("finding the group's coordinator: %w", kafkaError(found.ErrorCode, found.ErrorMessage))
	}
	return v.atLeader(protocol.ConsumerOffsetsTopic, coordinator.PartitionFor(group, int32(len(offsets.Partitions))), attempt)
}
