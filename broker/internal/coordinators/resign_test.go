package coordinators_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/coordinators"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/protocol"
)

type emptyLog struct{ shard.Log }

func (emptyLog) Bounds() (shard.Bounds, error) { return shard.Bounds{}, nil }

func TestShardNeverSeesATopicThatIsNewerThanItsSuccessor(t *testing.T) {
	settings, _, err := config.Load(config.Sources{})
	require.NoError(t, err)
	h := coordinators.New(coordinators.Options{NodeID: 1, Settings: func() *config.Settings { return settings }})
	defer h.Close()
	image, states := metadata.Empty(), protocol.NewUUID()
	// The replicas have yet to act on each change when the shard is asked about its new topic.
	askAfter := func(name string, state metadata.Partition) error {
		id := protocol.NewUUID()
		change, err := image.Apply(image.Index()+1, []metadata.Record{
			&metadata.PartitionRecord{TopicID: states, Partition: state}, &metadata.TopicRecord{Name: name, ID: id}, &metadata.PartitionRecord{TopicID: id},
		})
		require.NoError(t, err)
		image = change.New
		h.Apply(change)
		return h.DoShareCommands(t.Context(), []sharestate.Command{{Operation: sharestate.Summarize, Key: sharestate.Key{Group: "g", TopicID: id}}})[0].Err
	}
	change, err := image.Apply(1, []metadata.Record{
		&metadata.TopicRecord{Name: protocol.ShareGroupStateTopic, ID: states}, &metadata.PartitionRecord{TopicID: states, Partition: metadata.Partition{Leader: 1}},
	})
	require.NoError(t, err)
	image = change.New
	h.Apply(change)
	h.Coordinator.Lead(protocol.TopicPartition{Topic: protocol.ShareGroupStateTopic}, 0, emptyLog{})

	require.NoError(t, askAfter("first", metadata.Partition{Leader: 1, PartitionEpoch: 1}))
	require.ErrorIs(t, askAfter("second", metadata.Partition{Leader: 2, LeaderEpoch: 1, PartitionEpoch: 2}), kerr.NotCoordinator)
}
