package events

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func summaries(events []Event) (lines []string) {
	for _, event := range events {
		lines = append(lines, string(event.Kind)+" "+event.Resource)
	}
	return lines
}

func TestABrokerWithManyPartitionsStopsInAFewEvents(t *testing.T) {
	settings, _, err := config.Load(config.Sources{})
	require.NoError(t, err)
	records := controller.Controller{}.Bootstrap("cluster")
	both := []int32{1, 2}
	for _, id := range both {
		records = append(records, &metadata.BrokerRecord{Broker: metadata.Broker{ID: id}})
	}
	for i := range 1000 {
		id := protocol.NewUUID()
		records = append(records, &metadata.TopicRecord{Name: fmt.Sprint("t", i), ID: id})
		for index := range int32(10) {
			records = append(records, &metadata.PartitionRecord{TopicID: id, Index: index, Partition: metadata.Partition{Leader: 1, Replicas: both, ISR: both}})
		}
	}
	created, err := metadata.Empty().Apply(1, records)
	require.NoError(t, err)
	fencing := controller.Controller{Image: created.New, Settings: settings}.Fence(1)
	fenced, err := created.New.Apply(2, fencing)
	require.NoError(t, err)

	events := Decision{Old: fenced.Old, New: fenced.New, Records: fencing, Reason: "broker 1 is gone"}.Events()
	require.Equal(t, []string{"broker.fenced broker:1", "isr.shrank cluster", "leader.changed cluster"}, summaries(events))
	require.Equal(t, "1000 10000", events[1].Details["topics"]+" "+events[1].Details["partitions"])
	require.Regexp(t, `^(t0-\d: \[1 2\] -> \[2\]; ){10}…$`, events[1].Details["changes"])
}
