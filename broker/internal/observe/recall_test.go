package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func TestAHistoryIsRecalledOnceItsBrokerHasLostIt(t *testing.T) {
	imageWith := func(id byte) *metadata.Image {
		change, err := metadata.Empty().Apply(1, []metadata.Record{&metadata.TopicRecord{Name: "t", ID: protocol.UUID{id}}})
		require.NoError(t, err)
		return change.New
	}
	name, image := protocol.TopicPartition{Topic: "t"}, imageWith(1)
	survey := func(leaderStarted, end int64) *Survey {
		return &Survey{
			Started:    map[int32]time.Time{2: time.Unix(leaderStarted, 0)},
			Partitions: []Partition{{TopicPartition: name, Leader: 2, HighWatermark: Series{{Value: end}}, LogStart: Series{{}}}},
			Groups:     []Group{{ID: "g", Coordinator: 1, Commits: []Commit{{name, Series{{}}}}}},
		}
	}
	var r recall
	require.Empty(t, r.exchange(survey(1, 10), image, time.Second))
	require.Empty(t, r.exchange(survey(1, 20), image, 2*time.Second), "the same leader tells it all again")

	subject, want := Subject{TopicPartition: name, Figure: HighWatermark}, Course{{3 * time.Second, Series{{Value: 20}}}}
	require.Equal(t, want, r.exchange(&Survey{}, image, 5*time.Second)[subject], "its leader is down")
	want[0].Ended = 7 * time.Second
	require.Equal(t, want, r.exchange(survey(2, 30), image, 9*time.Second)[subject], "its leader has restarted")
	require.Empty(t, r.exchange(&Survey{}, imageWith(2), 10*time.Second), "the topic has been created again")
	require.Empty(t, r.told)
}
