package endtoend

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
)

// Compose files start each broker once the one before is healthy.
func TestInitialTopicWaitsForItsBrokersAndHoldsNoneUp(t *testing.T) {
	t.Parallel()
	for name, roles := range map[string]string{"dedicated": "controller", "combined": "broker,controller"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			controller := newQuorum(t, 1, roles)[0]
			brokers := []*process{controller, newProcess(t, 2, "broker").list(controller), newProcess(t, 3, "broker").list(controller)}
			if !strings.Contains(roles, "broker") {
				start(t, controller)
				brokers[0] = newProcess(t, 4, "broker").list(controller)
			}
			brokers[0].settings["klamm.topics"] = "wide:2:3 narrow:1:1"
			start(t, brokers[0])
			assert.Contains(t, brokers[0].log.String(), "cannot create a topic yet")
			admin := kadm.NewClient(newClient(t, brokers[0].Addrs()))
			topics, err := admin.ListTopics(bounded(t))
			require.NoError(t, err)
			require.Equal(t, []string{"narrow"}, topics.Names())
			_, err = admin.DeleteTopic(bounded(t), "narrow")
			require.NoError(t, err)

			start(t, brokers[1])
			start(t, brokers[2])
			ctx := bounded(t)
			eventually(t, func(t *assert.CollectT) {
				topics, err := admin.ListTopics(ctx)
				require.NoError(t, err)
				require.Equal(t, []string{"wide"}, topics.Names(), "a topic that was deleted meanwhile stays so")
				assert.Len(t, topics["wide"].Partitions[1].Replicas, 3)
			})
		})
	}
}

func TestBrokerStopsWhileAnInitialTopicWaits(t *testing.T) {
	t.Parallel()
	lone := newQuorum(t, 1, "broker,controller")[0]
	lone.settings["klamm.topics"] = "wide:1:3"
	start(t, lone)
	require.NoError(t, lone.Close())
	assert.NotContains(t, lone.log.String(), "gave up")
}
