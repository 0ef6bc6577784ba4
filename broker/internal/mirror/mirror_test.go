package mirror

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror/copier"
	"github.com/klamm/klamm/protocol"
)

func TestSettingsKeepTheSourcesRetentionAndLeaveItsReplication(t *testing.T) {
	broker, _, err := config.Load(config.Sources{Overrides: map[string]string{"log.cleaner.max.compaction.lag.ms": "10"}})
	require.NoError(t, err)
	entry := func(name, value string, source kmsg.ConfigSource) kmsg.DescribeConfigsResponseResourceConfig {
		return kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: &value, Source: source}
	}
	const own, broad, builtIn = kmsg.ConfigSourceDynamicTopicConfig, kmsg.ConfigSourceStaticBrokerConfig, kmsg.ConfigSourceDefaultConfig
	values, remark, err := newTranslator(broker).translate("t", []kmsg.DescribeConfigsResponseResourceConfig{
		entry("retention.ms", "604800000", builtIn), entry("min.compaction.lag.ms", "500", own), entry("max.compaction.lag.ms", "900", builtIn),
		entry("max.message.bytes", "5000000", broad), entry("compression.type", "producer", builtIn), entry("segment.ms", "604800000", own),
		entry("message.timestamp.difference.max.ms", "9223372036854775807", builtIn), entry("segment.bytes", "1024", own),
		entry("min.insync.replicas", "3", own), entry("leader.replication.throttled.replicas", "*", own), entry("confluent.tier.enable", "true", own),
	})
	require.NoError(t, err)
	require.Equal(t, map[string]string{
		"retention.ms": "604800000", "min.compaction.lag.ms": "500", "max.compaction.lag.ms": "900", "max.message.bytes": "5000000",
		"segment.ms": "604800000", "message.timestamp.after.max.ms": "9223372036854775807",
	}, values)
	require.Contains(t, remark, "segment.bytes")

	for _, unusable := range []kmsg.DescribeConfigsResponseResourceConfig{{Name: "retention.ms"}, entry("cleanup.policy", "archive", own)} {
		_, _, err = newTranslator(broker).translate("t", []kmsg.DescribeConfigsResponseResourceConfig{unusable})
		require.ErrorContains(t, err, unusable.Name)
	}
}

func TestOnlyChangedStableOffsetsWithinTheCopyAreCommitted(t *testing.T) {
	topic := &metadata.Topic{Name: "t", ID: protocol.UUID{1}}
	at := func(index int32) protocol.TopicPartition {
		return protocol.TopicPartition{Topic: "t", Partition: index}
	}
	copied := progress{}
	for index := range int32(5) {
		copied[partitionID{topic.ID, index}] = copier.Progress{Copied: 10}
	}
	held := offsetsByGroup{"g": {at(0): {5, "m"}, at(1): {5, ""}, at(2): {5, ""}, at(3): {5, ""}, at(4): {5, ""}, at(5): {5, ""}}, "unread": {at(0): {5, ""}}}
	source := sourceGroups{offsets: offsetsByGroup{"g": {
		at(0): {5, "m"}, at(1): {99, ""}, at(2): {offset: unstable}, at(4): {5, "new"}, at(5): {7, ""}, {Topic: "promoted"}: {1, ""},
	}}}
	changes := source.changes(held, byName([]*metadata.Topic{topic}), copied)
	require.Len(t, changes, 1)
	require.ElementsMatch(t, []offset{{"t", topic.ID, 1, 10, []byte{}}, {"t", topic.ID, 3, deleted, []byte{}}, {"t", topic.ID, 4, 5, []byte("new")}}, changes[0].Offsets)
}

func TestCommitsAreCutIntoBoundedRequests(t *testing.T) {
	large := groupOffsets{Group: "large"}
	for index := range int32(1000) {
		large.Offsets = append(large.Offsets, offset{Partition: index, Metadata: []byte(strings.Repeat("m", 4000))})
	}
	counts := map[string]int{}
	for _, batch := range inBatches([]groupOffsets{{Group: "a", Offsets: make([]offset, 2)}, large, {Group: "z", Offsets: make([]offset, 1)}}) {
		size := 0
		for _, group := range batch {
			counts[group.Group] += len(group.Offsets)
			size += len(group.Offsets) * len(group.Offsets[0].Metadata)
		}
		require.Less(t, size, commitBytes+4000)
	}
	require.Equal(t, map[string]int{"a": 2, "large": 1000, "z": 1}, counts)
}

func TestOffsetsCountOnlyFromTheFollowerWhileCopyingAndFromAPromotionWhilePaused(t *testing.T) {
	mirrorID, topicID := protocol.UUID{1}, protocol.UUID{2}
	for _, state := range []metadata.MirrorState{metadata.Copying, metadata.Stopped, metadata.Paused, metadata.Promoting, metadata.Promoted} {
		change, err := metadata.Empty().Apply(1, []metadata.Record{
			&metadata.BrokerRecord{Broker: metadata.Broker{ID: 1}}, &metadata.TopicRecord{Name: "t", ID: topicID}, &metadata.PartitionRecord{TopicID: topicID},
			&metadata.MirroringRecord{TopicID: topicID, Mirroring: metadata.Mirroring{MirrorID: mirrorID, State: state}},
		})
		require.NoError(t, err)
		counts := func(follower *int32) bool {
			return (&offsetsCommit{MirrorID: mirrorID, Follower: follower}).check(change.New, []offset{{Topic: "t", TopicID: topicID}}) == nil
		}
		require.Equal(t, []bool{state == metadata.Copying, false, state == metadata.Paused}, []bool{counts(new(int32(1))), counts(new(int32(2))), counts(nil)})
	}
}

func TestCutNeedsEveryOpenTransactionToBeKnownAsUndecided(t *testing.T) {
	c := &cut{producers: transactionalProducers{{id: 1}: {openedAt: 4}, {id: 2}: {openedAt: -1}}}
	require.NoError(t, c.checkUndecided(map[int64]string{1: "Ongoing"}))
	require.NoError(t, c.checkUndecided(map[int64]string{1: "PrepareAbort"}))
	require.ErrorContains(t, c.checkUndecided(map[int64]string{1: prepareCommit}), "commit markers of producer 1")
	require.ErrorContains(t, c.checkUndecided(map[int64]string{1: "Ongoing", 2: prepareCommit}), "commit markers of producer 2")
	require.ErrorContains(t, c.checkUndecided(nil), "does not say")
}

func TestOnlyTheACLsThatApplicationsNeedAreFollowed(t *testing.T) {
	rule := func(kind kmsg.ACLResourceType, name string) metadata.ACL {
		acl := metadata.ACL{ResourceType: kind, ResourceName: name, PatternType: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationAll}
		if prefix, ok := strings.CutSuffix(name, "…"); ok {
			acl.ResourceName, acl.PatternType = prefix, kmsg.ACLResourcePatternTypePrefixed
		}
		return acl
	}
	onTopic := func(name string) metadata.ACL { return rule(kmsg.ACLResourceTypeTopic, name) }
	change, err := metadata.Empty().Apply(1, []metadata.Record{&metadata.TopicRecord{Name: "local", ID: protocol.UUID{1}}})
	require.NoError(t, err)
	needed := []metadata.ACL{onTopic("orders"), onTopic("ord…"), onTopic("*"), rule(kmsg.ACLResourceTypeGroup, "g")}
	inSource := map[metadata.ACL]bool{onTopic("local"): true, onTopic("later"): true, rule(kmsg.ACLResourceTypeCluster, metadata.ClusterResource): true}
	for _, acl := range needed {
		inSource[acl] = true
	}
	mirror := &metadata.Mirror{Topics: []string{"orders"}, Promoted: []string{"moved"}, CopiedACLs: []metadata.ACL{onTopic("moved"), onTopic("revoked")}}
	changes := aclChanges(change.New, mirror, inSource, []string{"orders"})
	require.ElementsMatch(t, needed, changes.Add)
	require.Equal(t, []metadata.ACL{onTopic("revoked")}, changes.Remove)
	mirror.Topics = nil
	require.ElementsMatch(t, append(needed, onTopic("later")), aclChanges(change.New, mirror, inSource, []string{"orders"}).Add)
}
