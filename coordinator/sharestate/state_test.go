package sharestate

import (
	"encoding/hex"
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/protocol"
)

func init() { _ = flag.Set("rapid.seed", "932") }

func drawBatches(t *rapid.T) (batches []Batch) {
	next := int64(0)
	for range rapid.IntRange(0, 6).Draw(t, "batches") {
		first := next + rapid.Int64Range(0, 3).Draw(t, "gap")
		next = first + rapid.Int64Range(1, 6).Draw(t, "size")
		batches = append(batches, Batch{first, next - 1, rapid.Int8Range(0, 4).Draw(t, "state"), rapid.Int16Range(1, 2).Draw(t, "count")})
	}
	return batches
}

func byOffset(startOffset int64, lists ...[]Batch) map[int64]Batch {
	offsets := map[int64]Batch{}
	for _, batches := range lists {
		for _, b := range batches {
			for offset := max(b.FirstOffset, startOffset); offset <= b.LastOffset; offset++ {
				if compareProgress(b, offsets[offset]) > 0 {
					offsets[offset] = Batch{DeliveryState: b.DeliveryState, DeliveryCount: b.DeliveryCount}
				}
			}
		}
	}
	return offsets
}

func TestWritesMergeAlikeInEitherOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		a, b, start := drawBatches(t), drawBatches(t), rapid.Int64Range(Unset, 20).Draw(t, "start")
		merged := merge(a, b, start)
		require.True(t, inOrder(merged))
		require.Equal(t, byOffset(start, a, b), byOffset(0, merged))
		require.Equal(t, merged, merge(b, a, start))
	})
}

func TestEarlierLeadersAndStatesAreFenced(t *testing.T) {
	t.Parallel()
	e := &entry{Progress: Progress{StateEpoch: 3, LeaderEpoch: 5}}
	write := func(stateEpoch, leaderEpoch int32) error {
		return e.admit(Command{Operation: Write, Progress: Progress{StateEpoch: stateEpoch, LeaderEpoch: leaderEpoch}})
	}
	assert.NoError(t, write(3, 5))
	assert.ErrorIs(t, write(3, 4), kerr.FencedLeaderEpoch)
	assert.ErrorIs(t, write(2, 5), kerr.FencedStateEpoch)
	assert.ErrorIs(t, e.admit(Command{Operation: Claim, Progress: Progress{LeaderEpoch: 4}}), kerr.FencedLeaderEpoch)
}

func TestAnUpdateIsLaidOutAsKafkasSchemaSays(t *testing.T) {
	t.Parallel()
	key := Key{Group: "g", TopicID: protocol.UUID{15: 1}, Partition: 2}
	assert.Equal(t, "0001"+"000167"+"00000000000000000000000000000001"+"00000002", hex.EncodeToString(key.encodeKey(updateType)))
	update := Progress{LeaderEpoch: 4, StartOffset: 5, DeliveryCompleteCount: 2, Batches: []Batch{{6, 7, 2, 1}}}
	assert.Equal(t, "0000"+"00000003"+"00000004"+"0000000000000005"+"02"+"0000000000000006"+"0000000000000007"+"02"+"0001"+"00"+"01"+"0004"+"00000002",
		hex.EncodeToString(update.encode(updateType, 3)))
}

func FuzzSnapshot(f *testing.F) {
	f.Add((&Progress{StateEpoch: 1, LeaderEpoch: 2, StartOffset: 3, DeliveryCompleteCount: 2, Batches: []Batch{{6, 7, 2, 1}}}).encode(snapshotType, 9))
	f.Add((&Progress{StartOffset: Unset, DeliveryCompleteCount: Unset}).encode(snapshotType, 0))
	f.Add((&Progress{StartOffset: 3, Batches: []Batch{{6, 7, 2, 1}}}).encode(updateType, 9))
	f.Add(Key{Group: "g", Partition: 2}.encodeKey(updateType))
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, err := decodeKey(data); err == nil {
			again, err := decodeKey(key.encodeKey(snapshotType))
			require.NoError(t, err)
			require.Equal(t, key, again)
		}
		for _, kind := range []record.Type{snapshotType, updateType} {
			progress, epoch, err := decodeProgress(kind, data)
			if err != nil {
				continue
			}
			again, epochAgain, err := decodeProgress(kind, progress.encode(kind, epoch))
			require.NoError(t, err)
			require.Equal(t, progress, again)
			require.Equal(t, epoch, epochAgain)
		}
	})
}
