package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// leaderAttempt asks one broker about partitions that it leads. It returns their errors, or one for all of them.
type leaderAttempt func(leader int32, partitions []int32) (map[int32]error, error)

// atLeaders is atLeader for many partitions, whose leaders are asked side by side. It returns the errors of those that failed.
func (v *visit) atLeaders(topic *metadata.Topic, partitions []int32, attempt leaderAttempt) map[int32]error {
	failures := map[int32]error{}
	// What it returns is among the failures.
	_ = v.whileMoving(func() (again error) {
		current, byLeader := v.node.Metadata.Image().Topic(topic.Name), map[int32][]int32{}
		for _, partition := range partitions {
			switch state := current.Partition(partition); {
			case state == nil || current.ID != topic.ID:
				failures[partition] = errorf(http.StatusNotFound, "topic %s has been deleted", topic.Name)
			case state.Leader == metadata.NoLeader:
				failures[partition] = protocol.Errorf(kerr.LeaderNotAvailable, "%s-%d has no leader", topic.Name, partition)
			default:
				byLeader[state.Leader] = append(byLeader[state.Leader], partition)
			}
		}
		var mu sync.Mutex
		var asking sync.WaitGroup
		for leader, led := range byLeader {
			asking.Go(func() {
				each, all := attempt(leader, led)
				mu.Lock()
				defer mu.Unlock()
				for _, partition := range led {
					if failures[partition] = cmp.Or(all, each[partition]); failures[partition] == nil {
						delete(failures, partition)
					}
				}
			})
		}
		asking.Wait()
		partitions = slices.DeleteFunc(slices.Clone(partitions), func(partition int32) bool {
			return !slices.ContainsFunc(moving, func(code error) bool { return errors.Is(failures[partition], code) })
		})
		if len(partitions) == 0 {
			return nil
		}
		return failures[partitions[0]]
	})
	return failures
}

// offsetsAt returns each partition's first offset at or after a timestamp, or -1 if it has none.
func (v *visit) offsetsAt(topic *metadata.Topic, timestamp int64) ([]int64, error) {
	offsets, all := make([]int64, len(topic.Partitions)), make([]int32, len(topic.Partitions))
	for i := range all {
		all[i] = int32(i)
	}
	failures := v.atLeaders(topic, all, func(leader int32, partitions []int32) (map[int32]error, error) {
		request := kmsg.NewPtrListOffsetsRequest()
		request.ReplicaID, request.Topics = -1, []kmsg.ListOffsetsRequestTopic{{Topic: topic.Name}}
		for _, partition := range partitions {
			asked := kmsg.NewListOffsetsRequestTopicPartition()
			asked.Partition, asked.Timestamp = partition, timestamp
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, asked)
		}
		response, err := ask[*kmsg.ListOffsetsResponse](v, leader, 7, request)
		if err != nil {
			return nil, err
		}
		failures := map[int32]error{}
		for _, found := range response.Topics[0].Partitions {
			offsets[found.Partition], failures[found.Partition] = found.Offset, kerr.ErrorForCode(found.ErrorCode)
		}
		return failures, nil
	})
	for _, partition := range all {
		if failures[partition] != nil {
			return nil, failures[partition]
		}
	}
	return offsets, nil
}
