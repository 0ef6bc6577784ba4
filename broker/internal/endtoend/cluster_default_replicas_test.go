package endtoend

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func minISROf(t *testing.T, p *process, topic string) string {
	described, err := kadm.NewClient(newClient(t, p.Addrs())).DescribeTopicConfigs(bounded(t), topic)
	require.NoError(t, err)
	for _, setting := range described[0].Configs {
		if setting.Key == "min.insync.replicas" {
			return setting.MaybeValue()
		}
	}
	return ""
}

func TestTopicsMadeBeforeTheOtherBrokersStartGetThreeReplicasAndNeedTwo(t *testing.T) {
	t.Parallel()
	controller := newQuorum(t, 1, "controller")[0]
	first, second, third := newProcess(t, 2, "broker").list(controller), newProcess(t, 3, "broker").list(controller), newProcess(t, 4, "broker").list(controller)
	first.settings["klamm.topics"] = "initial:2"
	start(t, controller, first)
	createTopic(t, first.addr, "asked", 1, -1)
	automatic := newClient(t, first.Addrs(), kgo.AllowAutoTopicCreation())
	require.NoError(t, automatic.ProduceSync(bounded(t), &kgo.Record{Topic: "automatic"}).FirstErr())
	require.Equal(t, "1", minISROf(t, first, "asked"))

	start(t, second)
	start(t, third)
	for _, topic := range []string{"initial", "asked", "automatic"} {
		awaitInSync(t, first.addr, topic, 3)
	}
	require.Equal(t, "2", minISROf(t, first, "asked"))

	second.kill()
	third.kill()
	awaitInSync(t, first.addr, "asked", 1)
	impatient := newClient(t, first.Addrs(), kgo.DisableIdempotentWrite(), kgo.RecordRetries(0))
	assert.ErrorIs(t, impatient.ProduceSync(bounded(t), &kgo.Record{Topic: "asked"}).FirstErr(), kerr.NotEnoughReplicas)
}

func TestMinimumInOneNodesSettingsHoldsForTheCluster(t *testing.T) {
	t.Parallel()
	for setOn := range 2 {
		controller := newQuorum(t, 1, "controller")[0]
		all := []*process{controller, newProcess(t, 2, "broker").list(controller), newProcess(t, 3, "broker").list(controller)}
		all[setOn].settings["min.insync.replicas"] = "2"
		start(t, all...)
		createTopic(t, all[2].addr, "orders", 1, 2)
		awaitInSync(t, all[1].addr, "orders", 2)
		require.Equal(t, "2", minISROf(t, all[2], "orders"))
	}
}
