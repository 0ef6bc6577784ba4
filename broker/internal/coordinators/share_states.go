package coordinators

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

const (
	// shareStatePatience outlasts a coordinator's failover, and ends before a client's request does.
	shareStatePatience = 20 * time.Second
	// shareAttemptSlack is what an attempt gets beyond the coordinator's own timeout.
	shareAttemptSlack = time.Second

	firstShareBackoff, maxShareBackoff = 2 * time.Millisecond, 200 * time.Millisecond
)

// shareCluster implements coordinator.ShareCluster.
type shareCluster struct {
	Options
	host *Host
}

func (s shareCluster) Do(ctx context.Context, commands []sharestate.Command) []sharestate.Result {
	results, left := make([]sharestate.Result, len(commands)), make([]int, len(commands))
	for i := range left {
		left[i] = i
	}
	deadline := time.Now().Add(shareStatePatience)
	for backoff := firstShareBackoff; ; backoff = min(2*backoff, maxShareBackoff) {
		s.attempt(ctx, commands, left, results)
		left = slices.DeleteFunc(left, func(i int) bool { return !s.mayPass(commands[i], results[i].Err) })
		if len(left) == 0 {
			return results
		}
		if time.Now().Before(deadline) {
			select {
			case <-time.After(backoff):
				continue
			case <-ctx.Done():
			}
		}
		for _, i := range left {
			results[i].Err = protocol.Errorf(kerr.CoordinatorNotAvailable, "the share state is out of reach: %s", results[i].Err.Error())
		}
		return results
	}
}

// mayPass reports whether a command's error is worth another attempt.
func (s shareCluster) mayPass(command sharestate.Command, err error) bool {
	if errors.Is(err, kerr.UnknownTopicOrPartition) { // the coordinator's metadata may trail
		topic, _ := s.host.view.Metadata().TopicByID(command.TopicID)
		return 0 <= command.Partition && command.Partition < topic.Partitions
	}
	return isCoordinatorAbsent(err)
}

// attempt sends the chosen commands to all their coordinators at once.
func (s shareCluster) attempt(ctx context.Context, commands []sharestate.Command, chosen []int, results []sharestate.Result) {
	topic := s.host.view.image().Topic(protocol.ShareGroupStateTopic)
	byLeader := map[int32][]int{}
	for _, i := range chosen {
		leader := metadata.NoLeader
		if topic != nil {
			leader = topic.Partitions[coordinator.PartitionFor(commands[i].String(), int32(len(topic.Partitions)))].Leader
		}
		byLeader[leader] = append(byLeader[leader], i)
	}
	serve := func(leader int32) {
		for indexes := range slices.Chunk(byLeader[leader], peer.MaxShareCommands) {
			part := make([]sharestate.Command, len(indexes))
			for j, i := range indexes {
				part[j] = commands[i]
			}
			answers, err := s.send(ctx, leader, part)
			for j, i := range indexes {
				if results[i].Err = err; err == nil {
					results[i] = answers[j]
				}
			}
		}
	}
	var remote sync.WaitGroup
	for leader := range byLeader {
		if leader != s.NodeID {
			remote.Go(func() { serve(leader) })
		}
	}
	serve(s.NodeID)
	remote.Wait()
}

func (s shareCluster) send(ctx context.Context, leader int32, commands []sharestate.Command) ([]sharestate.Result, error) {
	switch leader {
	case s.NodeID:
		return s.host.DoShareCommands(ctx, commands), nil
	case metadata.NoLeader:
		return nil, protocol.Errorf(kerr.CoordinatorNotAvailable, "its partition of %s has no leader", protocol.ShareGroupStateTopic)
	}
	ctx, cancel := context.WithTimeout(ctx, setting.ShareCoordinatorWriteTimeoutMs.Get(s.Settings())+shareAttemptSlack)
	defer cancel()
	response, err := s.Peers.Request(ctx, leader, &peer.ShareStateRequest{Commands: commands})
	if err != nil {
		return nil, protocol.Errorf(kerr.CoordinatorNotAvailable, "broker %d does not answer: %s", leader, err.Error())
	}
	results := response.(*peer.ShareStateResponse).Results
	if len(results) != len(commands) {
		return nil, protocol.Errorf(kerr.UnknownServerError, "broker %d gave %d results for %d commands", leader, len(results), len(commands))
	}
	return results, nil
}
