package offsets

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/protocol"
)

func TestTopicListsExactlyTheGroupsWithOffsetsOfIt(t *testing.T) {
	t.Parallel()
	random, s := rand.New(rand.NewPCG(23, 0)), NewStore(nil)
	for step := range 2000 {
		id, topic, partition := string('a'+random.Int32N(3)), string('s'+random.Int32N(3)), random.Int32N(2)
		switch entry := (Entry{position: int64(step), Metadata: "abc"[step%3:]}); random.IntN(8) {
		case 0:
			s.put(id, topic, partition, entry, shard.NoProducer)
		case 1:
			s.put(id, topic, partition, entry, random.Int64N(2))
		case 2:
			s.EndTransaction(protocol.Marker{ProducerID: random.Int64N(2), Commit: random.IntN(2) == 0})
		default:
			s.remove(id, topic, partition)
		}
		weight := 0
		want := map[string]map[*group]struct{}{}
		for _, g := range s.groups {
			for _, entries := range g.tables() {
				for topic, partitions := range entries {
					weight += topicWeight(g.id, topic)
					for _, entry := range partitions {
						weight += entryWeight(entry.Metadata)
					}
					if want[topic] == nil {
						want[topic] = map[*group]struct{}{}
					}
					want[topic][g] = struct{}{}
				}
			}
		}
		require.Equal(t, weight, s.Memory.Held(), "step %d", step)
		require.Len(t, s.byTopic, len(want), "step %d", step)
		for topic, groups := range want {
			require.Len(t, s.byTopic[topic], len(groups), "step %d", step)
			for g := range groups {
				_, listed := s.byTopic[topic][g]
				require.True(t, listed, "step %d", step)
			}
		}
	}
}
