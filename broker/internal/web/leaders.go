package web

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func errNoLeader(topic string, partition int32) error {
	return protocol.Errorf(kerr.LeaderNotAvailable, "%s-%d has no leader", topic, partition)
}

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
			case current == nil || current.ID != topic.ID:
				failures[partition] = errorf(http.StatusNotFound, "topic %s has been deleted", topic.Name)
			case state == nil:
				failures[partition] = errorf(http.StatusNotFound, "topic %s has no partition %d", topic.Name, partition)
			case state.Leader == metadata.NoLeader:
				failures[partition] = errNoLeader(topic.Name, partition)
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

// firstFailure returns the error of the lowest partition, or nil if there is none.
func firstFailure(failures map[int32]error) error {
	if len(failures) == 0 {
		return nil
	}
	return failures[slices.Min(slices.Collect(maps.Keys(failures)))]
}
