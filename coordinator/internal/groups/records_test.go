package groups_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/shardtest"
)

// unhex reads bytes that are spaced out field by field.
func unhex(format string, args ...any) []byte {
	decoded, err := hex.DecodeString(strings.ReplaceAll(fmt.Sprintf(format, args...), " ", ""))
	if err != nil {
		panic(err)
	}
	return decoded
}

// The expected bytes are spelled out from Kafka's schemas, not by our encoders.
func TestRecordsHaveKafkasLayout(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		id, nowMs := f.broker.SetTopic("t", 1).ID, time.Now().UnixMilli()
		m := f.modern("m").static("i")
		m.request.SubscribedTopicRegex = new("x")
		m.mustBeat()
		require.NoError(f, f.commitAs("m", 2, 0))

		written := map[string][]byte{}
		for _, r := range f.log.Records() {
			written[string(r.Key)] = r.Value
		}
		for key, value := range map[string][]byte{
			"0001 000167 000174 00000000": unhex("0004 0000000000000001 ffffffff 01 %016x 01 00 10 %x", nowMs, id[:]),
			"0005 000167 00016d":          unhex("0000 0269 00 07%x 0b%x 02 0274 0278 0000ea60 00 01 00 01 00", "client", "/127.0.0.1"),
			"0006 000167":                 unhex("0000 00000002 01 00 08 %016x", nowMs),
			"0007 000167 00016d":          unhex("0000 02 %x 02 00000000 00 00", id[:]),
			"0008 000167 00016d":          unhex("0000 00000002 00000000 00 02 %x 02 00000000 01 00 05 02 00000002 01 00", id[:]),
			"0010 000167 000178":          unhex("0000 01 %016x %016x 00", f.broker.Metadata().Version(), nowMs),
		} {
			assert.Equal(f, value, written[string(unhex("%s", key))], key)
		}
		assert.Equal(f, unhex("0000 00000002 01 00 08"), written[string(unhex("0003 000167"))][:9])
	})
}

func TestLoadingReadsEveryVersionOfAnOffset(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		log := shardtest.NewLog()
		for version := range int16(5) {
			key := kmsg.OffsetCommitKey{Version: min(version, 1), Group: group, Topic: "t", Partition: int32(version)}
			value := kmsg.OffsetCommitValue{Version: version, Offset: 10, LeaderEpoch: 3, Metadata: "m", ExpireTimestamp: -1}
			log.Write(key.AppendTo(nil), value.AppendTo(nil))
		}
		f.lead(log)
		for version, epoch := range []int32{-1, -1, -1, 3, 3} {
			want := kmsg.OffsetFetchResponseGroupTopicPartition{Partition: int32(version), Offset: 10, LeaderEpoch: epoch, Metadata: new("m")}
			assert.Equal(f, want, f.fetch("t", int32(version), false))
		}
	})
}

func TestLoadingReadsEveryVersionOfAClassicGroup(t *testing.T) {
	t.Parallel()
	for version := range int16(5) {
		run(t, func(f *fixture) {
			m := f.classic()
			m.request.MemberID, m.generation = "m", 7
			value := kmsg.GroupMetadataValue{
				Version: version, ProtocolType: "consumer", Generation: 7, Protocol: new("range"), Leader: new("m"),
				Members: []kmsg.GroupMetadataValueMember{{MemberID: "m", SessionTimeoutMillis: 9000, Assignment: m.gets(2).MemberAssignment}},
			}
			log := shardtest.NewLog()
			log.Write(record.Key(record.GroupMetadata, group), value.AppendTo(nil))
			f.lead(log)
			assert.Equal(f, []int32{2}, f.assigned(m.sync()))
		})
	}
}

func TestLoadingPassesOverWhatIsNotServed(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		const futureType = 999
		require.NoError(f, f.commitAs("", -1, 0))
		f.log.Write(record.Key(record.ConsumerGroupPartitionMetadata, group), unhex("0000 01 00"))
		f.log.Write(record.Key(futureType), nil)
		f.log.Write(record.Key(record.GroupMetadata, group), unhex("0063 ff"))
		f.log.Write(record.Key(record.ConsumerGroupMetadata, group), unhex("0063 ff"))
		f.failOver()
		assert.EqualValues(f, 1, f.offset("t", 0))
		assert.Equal(f, "classic Empty", f.listing())
	})
}

func TestMemberFromAnOlderKafkaHoldsItsPartitionsSinceItsEpoch(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		log := shardtest.NewLog()
		log.Write(record.Key(record.ConsumerGroupCurrentAssignment, group, "m"), unhex("0000 00000005 00000004 00 02 %x 02 00000000 00 01 00", f.topic.ID[:]))
		f.lead(log)
		assert.NoError(f, f.commitAs("m", 5, 0))
		assert.ErrorIs(f, f.commitAs("m", 4, 0), kerr.StaleMemberEpoch)
	})
}

func TestDamagedRecordStopsTheShardRatherThanLoseAnOffset(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commitAs("", -1, 0))
		good := f.log.Records()[0]
		f.log.Write(good.Key, good.Value[:5])
		f.failOver()
		assert.ErrorIs(f, f.commitAs("", -1, 0), kerr.CoordinatorLoadInProgress)
	})
}

// FuzzRecord loads a real log with one more record of any content, and then uses the group.
func FuzzRecord(f *testing.F) {
	seed := newFixture(f)
	m := seed.classic()
	joined, err := seed.JoinGroup(f.Context(), client, &m.request)
	require.NoError(f, err)
	_, err = seed.SyncGroup(f.Context(), &kmsg.SyncGroupRequest{Group: group, MemberID: joined.MemberID, Generation: joined.Generation})
	require.NoError(f, err)
	modern := seed.modern("m")
	modern.request.SubscribedTopicRegex = new("t.*")
	modern.mustBeat()
	require.NoError(f, seed.commitAs("m", modern.request.MemberEpoch, 0))
	records := seed.log.Records()
	for _, r := range records {
		f.Add(r.Key, r.Value)
	}

	f.Fuzz(func(t *testing.T, key, value []byte) {
		run(t, func(f *fixture) {
			log := shardtest.NewLog()
			for _, r := range records {
				log.Write(r.Key, r.Value)
			}
			log.Write(key, slices.Clone(value))
			f.lead(log)
			if _, err := f.ListGroups(f.Context()); err != nil {
				require.ErrorIs(f, err, kerr.CoordinatorLoadInProgress)
				return
			}
			_ = f.modern("m").beat() // it may be refused, but must not panic
			_, _ = f.DescribeConsumerGroup(f.Context(), group)
			pass(rebalanceTimeout)
		})
	})
}

// The broker reads a classic member's opaque bytes for its topics, and again when the group changes protocol.
func FuzzSubscriptionAndAssignment(f *testing.F) {
	seed := (*fixture)(nil).classic().subscribing([]int32{0}, "t", "u")
	f.Add(seed.request.Protocols[0].Metadata, seed.gets(0, 1).MemberAssignment)
	f.Add([]byte("\x00\x03\x7f\xff\xff\xff"), []byte("\xff\xff\x00\x00\x00\x01"))
	f.Fuzz(func(t *testing.T, subscription, assignment []byte) {
		run(t, func(f *fixture) {
			m := f.classic()
			m.request.Protocols[0].Metadata = subscription
			m.admitted(m.join())
			synced := now(f, m.sync(kmsg.SyncGroupRequestGroupAssignment{MemberID: m.id(), MemberAssignment: assignment}))
			require.Equal(f, string(assignment), string(synced.MemberAssignment))

			if err := f.modern("m").beat(); err != nil {
				require.ErrorIs(f, err, kerr.GroupIDNotFound)
			}
			listed := f.listing()
			f.failOver()
			require.Equal(f, listed, f.listing())
		})
	})
}
