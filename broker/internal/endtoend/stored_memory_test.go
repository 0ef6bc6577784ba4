package endtoend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestFullCoordinatorTakesOnlyCommitsThatAddNothing(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Topic(topic, 1), brokertest.Setting("klamm.max.offset.bytes", "2500"))
	admin := kadm.NewClient(connect(t, cluster.Addrs()))
	commit := func(group, metadata string) error {
		var offsets kadm.Offsets
		offsets.Add(kadm.Offset{Topic: topic, At: 1, LeaderEpoch: -1, Metadata: metadata})
		committed, err := admin.CommitOffsets(bounded(t), group, offsets)
		require.NoError(t, err)
		return committed.Error()
	}
	require.NoError(t, commit("a", "x"))
	require.NoError(t, commit("b", "x"))
	require.ErrorIs(t, commit("c", "x"), kerr.InvalidCommitOffsetSize)
	require.ErrorIs(t, commit("a", strings.Repeat("x", 1000)), kerr.InvalidCommitOffsetSize)
	require.NoError(t, commit("a", "y"))

	_, err := admin.DeleteGroup(bounded(t), "b")
	require.NoError(t, err)
	require.NoError(t, commit("c", "x"))
}

func TestFullBrokerRefusesNewProducersAndTransactionalIDs(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Topic(topic, 1), brokertest.Settings(settings{"klamm.max.producer.bytes": "400", "klamm.max.transactional.id.bytes": "1500"}))
	produce := func(client *kgo.Client) error {
		return client.ProduceSync(bounded(t), &kgo.Record{Topic: topic}).FirstErr()
	}
	first := connect(t, cluster.Addrs())
	require.NoError(t, produce(first))
	require.ErrorIs(t, produce(connect(t, cluster.Addrs())), kerr.PolicyViolation)
	require.NoError(t, produce(first))

	initialize := func(id string) error {
		_, _, err := connect(t, cluster.Addrs(), kgo.TransactionalID(id)).ProducerID(bounded(t))
		return err
	}
	require.NoError(t, initialize("a"))
	require.ErrorIs(t, initialize("b"), kerr.PolicyViolation)
	require.NoError(t, initialize("a"))
}

func TestFullRegistryRefusesWhatAddsToIt(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Registry(), brokertest.Setting("klamm.max.schema.bytes", "1500"))
	r := registryClient{t: t, base: cluster.RegistryURL()}
	for i := range 2 {
		r.register(fmt.Sprint("s", i), avroRecord("R"))
	}
	r.refuses(42205, registering("s2", avroRecord("R")))
	r.refuses(42205, `PUT /config/s2 {"compatibility":"NONE"}`)
	r.register("s0", avroRecord("R"))

	r.ok("DELETE /subjects/s1")
	r.ok("DELETE /subjects/s1?permanent=true")
	r.ok(`PUT /config/s2 {"compatibility":"NONE"}`)
	r.ok("DELETE /config/s2")
	r.register("s2", avroRecord("R"))
}
