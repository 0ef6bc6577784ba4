package endtoend

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/internal/testhook"
)

func TestMirrorFollowsTopicsPartitionsAndSettings(t *testing.T) {
	t.Parallel()
	source := newSide(t, brokertest.Topic("a", 1), brokertest.Topic("taken", 2), brokertest.Setting("log.retention.ms", "-1"))
	target := newSide(t, brokertest.Topic("taken", 1), brokertest.Setting("log.cleanup.policy", "compact"))
	source.commit("g", "taken", 0)
	created := target.mirror(source)
	require.Equal(t, map[string]string{"a": mirroradmin.Copying}, statesOf(created))
	require.Equal(t, "taken", created.LeftTopics[0].Name)

	ctx := bounded(t)
	_, err := source.admin.CreateTopic(ctx, 1, 1, nil, "later")
	require.NoError(t, err)
	_, err = source.admin.UpdatePartitions(ctx, 3, "a")
	require.NoError(t, err)
	_, err = source.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("5000")}, {Name: "flush.ms", Value: new("5")}}, "a")
	require.NoError(t, err)
	eventually(t, func(t *assert.CollectT) {
		status := target.mirrorStatus(t)
		require.Equal(t, map[string]string{"a": mirroradmin.Copying, "later": mirroradmin.Copying}, statesOf(status))
		assert.Len(t, status.Topics[0].Partitions, 3)
		assert.Equal(t, new(int64(0)), status.LagRecords)
		described, err := target.admin.DescribeTopicConfigs(ctx, "a")
		require.NoError(t, err)
		own := settings{}
		for _, entry := range described[0].Configs {
			if entry.Source == kmsg.ConfigSourceDynamicTopicConfig {
				own[entry.Key] = *entry.Value
			}
		}
		assert.Equal(t, settings{
			"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "delete.retention.ms": "86400000", "min.compaction.lag.ms": "0", "max.message.bytes": "5000",
		}, own)
	})
	require.Len(t, partitionsOf(t, target.addrs[0], "taken"), 1)
	require.EqualValues(t, -1, target.committed(t, "g", "taken").At)
}

func TestMirrorFollowsOffsetsWithinTheCopyAndLeavesAGroupThatHasMoved(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic(topic, 1)), newSide(t)
	source.write(source.client, topic, 10)
	for group, offset := range map[string]int64{"ahead": 99, "gone": 1, "moved": 2, "plain": 3} {
		source.commit(group, topic, offset)
	}
	target.mirror(source)
	for group, offset := range map[string]int64{"ahead": 10, "gone": 1, "moved": 2, "plain": 3} {
		target.awaitCommitted(group, topic, offset)
	}
	require.Equal(t, kadm.Offset{At: 3, LeaderEpoch: -1, Metadata: "note"}, target.committed(t, "plain", topic))

	target.commit("moved", topic, 8)
	source.commit("moved", topic, 4)
	_, err := source.admin.DeleteGroup(bounded(t), "gone")
	require.NoError(t, err)
	target.awaitCommitted("gone", topic, -1)
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []mirroradmin.Left{{Name: "moved", Reason: "it has committed here by itself"}}, target.mirrorStatus(t).LeftGroups)
	})
	require.EqualValues(t, 8, target.committed(t, "moved", topic).At)
}

func TestTopicThatTheSourceLosesStopsAndKeepsItsOffsets(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic("deleted", 1), brokertest.Topic("remade", 1)), newSide(t)
	source.write(source.client, "deleted", 3)
	source.commit("g", "deleted", 2)
	target.mirror(source)
	target.awaitEnd("deleted", 3)
	target.awaitCommitted("g", "deleted", 2)

	ctx := bounded(t)
	_, err := source.admin.DeleteTopics(ctx, "deleted", "remade")
	require.NoError(t, err)
	_, err = source.admin.CreateTopic(ctx, 2, 1, nil, "remade")
	require.NoError(t, err)
	eventually(t, func(t *assert.CollectT) {
		status := target.mirrorStatus(t)
		assert.Equal(t, map[string]string{"deleted": mirroradmin.Stopped, "remade": mirroradmin.Stopped}, statesOf(status))
		assert.Contains(t, status.Topics[0].Trouble, "deleted")
	})
	_, err = target.promote(mirroradmin.Request{}, nil)
	require.ErrorContains(t, err, "--force --topic deleted")
	_, err = target.promote(mirroradmin.Request{Force: true, Topics: []string{"deleted"}}, nil)
	require.NoError(t, err)
	require.Equal(t, 3, target.countCommitted("deleted"))
	require.EqualValues(t, 2, target.committed(t, "g", "deleted").At)

	// Deleting the copy starts it over.
	_, err = target.admin.DeleteTopic(ctx, "remade")
	require.NoError(t, err)
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, map[string]string{"deleted": mirroradmin.Promoted, "remade": mirroradmin.Copying}, statesOf(target.mirrorStatus(t)))
	})
}

func TestClientCannotTakeTheNameOfATopicThatAMirrorWouldCopy(t *testing.T) {
	t.Parallel()
	source, all, some := newSide(t), newSide(t), newSide(t)
	all.mirror(source)
	some.mirror(source, "orders-.*")
	use := func(s side, name string) int16 {
		request := &kmsg.MetadataRequest{AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
		return ask[*kmsg.MetadataResponse](t, s.addrs[0], request).Topics[0].ErrorCode
	}
	require.Equal(t, kerr.UnknownTopicOrPartition.Code, use(some, "orders-new"))
	require.Zero(t, use(some, "own"))
	require.Zero(t, use(all, "own"))
	require.Zero(t, use(source, "orders-new"))
	use(all, "orders-new")
	for _, target := range []side{all, some} {
		eventually(t, func(t *assert.CollectT) {
			assert.Equal(t, map[string]string{"orders-new": mirroradmin.Copying}, statesOf(target.mirrorStatus(t)))
		})
	}
}

func TestRegistryReadsMirroredSchemasAndGoesOnAfterThePromotion(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Registry(), brokertest.Topic(topic, 1)), newSide(t, brokertest.Registry())
	theirs, ours := registryClient{t: t, base: source.RegistryURL()}, registryClient{t: t, base: target.RegistryURL()}
	first := theirs.register("a", avroRecord("A"))
	// Neither the patterns nor the time keep a schema out.
	create := mirroradmin.Request{Action: mirroradmin.Create, Name: "m", From: source.addrs[0], Topics: []string{topic}, Since: time.Now().UnixMilli() + 1}
	_, err := create.Send(bounded(t), target.client)
	require.NoError(t, err)
	second := theirs.register("b", avroRecord("B"))
	eventually(t, func(c *assert.CollectT) {
		_, body, _ := ours.try(t.Context(), "GET /subjects")
		assert.JSONEq(c, `["a","b"]`, body)
	})
	require.Equal(t, first.ID, ours.register("a", avroRecord("A")).ID)
	require.Contains(t, ours.refuses(42205, registering("c", avroRecord("C"))), "mirror m")
	target.mustPromote()
	require.Greater(t, ours.register("c", avroRecord("C")).ID, second.ID)
}

func TestResetRemovesMirrorsWithTheirTopicsAndSchemas(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Registry(), brokertest.Topic(topic, 1)), newSide(t, brokertest.Registry())
	theirs, ours := registryClient{t: t, base: source.RegistryURL()}, registryClient{t: t, base: target.RegistryURL()}
	theirs.register("a", avroRecord("A"))
	source.write(source.client, topic, 3)
	source.commit("g", topic, 2)
	target.mirror(source)
	target.awaitCommitted("g", topic, 2)
	require.NoError(t, target.Reset(bounded(t)))
	_, err := (&mirroradmin.Request{Action: mirroradmin.Describe, Name: "m"}).Send(bounded(t), target.client)
	require.ErrorIs(t, err, kerr.ResourceNotFound)
	for _, described := range metadataOf(t, target.addrs[0]).Topics {
		require.True(t, described.IsInternal, *described.Topic)
	}
	require.EqualValues(t, -1, target.committed(t, "g", topic).At)
	ours.gives(`[]`, "GET /subjects")
	ours.register("own", avroRecord("Own"))

	// A promoted topic is only hidden by a reset, and must not stand in the next mirror's way.
	target.mirror(source)
	target.mustPromote()
	require.NoError(t, target.Reset(bounded(t)))
	require.Equal(t, map[string]string{topic: mirroradmin.Copying}, statesOf(target.mirror(source)))
	target.awaitCommitted("g", topic, 2)
}

func TestAnotherBrokerFollowsWhenTheFollowerIsKilled(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic(topic, 1)), newSide(t, brokertest.Brokers(3))
	source.write(source.client, topic, 5)
	source.commit("g", topic, 1)
	follower := target.mirror(source).Follower
	target.awaitCommitted("g", topic, 1)

	nodes := testhook.Of(target.Cluster)
	require.NoError(t, nodes.Kill(follower))
	source.write(source.client, topic, 5)
	source.commit("g", topic, 7)
	target.awaitCommitted("g", topic, 7)
	require.NoError(t, nodes.Restart(bounded(t), follower))
	source.commit("g", topic, 9)
	target.mustPromote()
	require.EqualValues(t, 9, target.committed(t, "g", topic).At)
	require.Equal(t, 10, target.countCommitted(topic))
}

func TestOffsetsAreFollowedWhenTheirCoordinatorInTheSourceIsKilled(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Brokers(3), brokertest.Topic(topic, 1)), newSide(t)
	source.write(source.client, topic, 5)
	source.commit("g", topic, 1)
	target.mirror(source)
	target.awaitCommitted("g", topic, 1)

	nodes, coordinator := testhook.Of(source.Cluster), source.admin.FindGroupCoordinators(bounded(t), "g")["g"].NodeID
	require.NoError(t, nodes.Kill(coordinator))
	source.addrs = slices.Delete(slices.Clone(source.addrs), int(coordinator)-1, int(coordinator))
	for _, addr := range source.addrs {
		awaitBrokers(t, addr, slices.DeleteFunc(nodes.IDs(), func(id int32) bool { return id == coordinator })...)
	}
	sideAt(t, source.addrs...).commit("g", topic, 4)
	target.awaitCommitted("g", topic, 4)
	target.mustPromote()
	require.Equal(t, 5, target.countCommitted(topic))
}

func TestMirrorWorksWithNodesThatAreOnlyControllers(t *testing.T) {
	t.Parallel()
	controllers := newQuorum(t, 1, "controller")
	broker := newProcess(t, 2, "broker").list(controllers...)
	start(t, controllers[0], broker)
	source, target := newSide(t, brokertest.Topic(topic, 1)), sideAt(t, broker.Addrs()...)
	source.write(source.client, topic, 5)
	source.commit("g", topic, 4)
	require.EqualValues(t, 2, target.mirror(source).Follower)
	target.awaitCommitted("g", topic, 4)
	target.mustPromote()
	require.Equal(t, 5, target.countCommitted(topic))
}
