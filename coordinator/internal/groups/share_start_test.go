package groups_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/internal/shardtest"
	"github.com/klamm/klamm/coordinator/sharestate"
)

// flakyStates fails the first command for each odd partition, and notes the last one for each.
type flakyStates map[int32]sharestate.Operation

func (s flakyStates) Do(_ context.Context, commands []sharestate.Command) []sharestate.Result {
	results := make([]sharestate.Result, len(commands))
	for i, command := range commands {
		if _, seen := s[command.Partition]; !seen && command.Partition%2 == 1 {
			results[i].Err = kerr.CoordinatorNotAvailable
		}
		s[command.Partition] = command.Operation
	}
	return results
}

func TestOnlyAddedPartitionsStartAtZeroWhateverFailsOnTheWay(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		states := flakyStates{}
		f.Coordinator = coordinator.New(coordinator.Options{Broker: f.broker, Shares: states})
		defer f.Close()
		f.lead(shardtest.NewLog())
		for _, partitions := range []int32{4, 4, 6, 6} {
			f.broker.SetTopic("t", partitions)
			_, err := f.ShareGroupHeartbeat(f.Context(), client, &kmsg.ShareGroupHeartbeatRequest{GroupID: group, MemberID: "m", SubscribedTopicNames: []string{"t"}})
			require.NoError(f, err)
		}
		create, reset := sharestate.Create, sharestate.Reset
		require.Equal(f, flakyStates{0: create, 1: create, 2: create, 3: create, 4: reset, 5: reset}, states)
		ready, err := f.SharePartitions(f.Context(), group)
		require.NoError(f, err)
		require.Len(f, ready, 6)
	})
}
