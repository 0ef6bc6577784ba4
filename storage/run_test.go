package storage

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
)

func attemptsOf(batches ...protocol.Batch) (attempts []Attempt) {
	for _, batch := range batches {
		attempts = append(attempts, Attempt{Append: Append{Batch: slices.Clone(batch), FromCoordinator: batch.IsControl()}})
	}
	return attempts
}

func TestAppendingTogetherEqualsAppendingInTurn(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		together, inTurn := newFixture(t, smallSegments()), newFixture(t, smallSegments())
		var batches []protocol.Batch
		id, epoch, sequences := int64(1), int16(1), map[int64]int32{1: 0, 2: math.MaxInt32 - 3}
		for range 30 {
			// Most batches are the next of the same producer; the rest are anything else.
			sequence := sequences[id]
			switch random.IntN(16) {
			case 0:
				id = 3 - id
				sequence = sequences[id]
			case 1:
				sequence = (sequence + random.Int32N(5) - 3) & math.MaxInt32
			case 2:
				epoch, sequence = epoch+int16(random.IntN(2)), 0
			case 3:
				batches = append(batches, records(nil, 1, "plain=v"), idempotent(id, epoch-1, sequence, "k=v"))
			case 4:
				batches = append(batches, transactional(id, epoch, sequence, "k=v"), marker(id, epoch, true))
			case 5:
				batches = append(batches, records(nil, 1, "large="+strings.Repeat("v", 400)))
			}
			batches, sequences[id] = append(batches, idempotent(id, epoch, sequence, "k=v")), (sequence+1)&math.MaxInt32
		}

		attempts := attemptsOf(batches...)
		together.AppendAll(attempts)
		for i, alone := range attemptsOf(batches...) {
			appended, err := inTurn.Append(alone.Append)
			require.Equal(t, protocol.ErrorCode(err), protocol.ErrorCode(attempts[i].Err), "seed %d, batch %d", seed, i)
			require.Equal(t, appended, attempts[i].Appended, "seed %d, batch %d", seed, i)
		}
		require.Equal(t, inTurn.batches(), together.batches(), "seed %d", seed)
	}
}

func TestARunRollsSegmentsWhereItsBatchesWouldAlone(t *testing.T) {
	t.Parallel()
	config := smallSegments()
	config.SegmentMs = 1000
	f := newFixture(t, config)
	f.AppendAll(attemptsOf(records(nil, 0, "a=v"), records(nil, 2000, "b=v"), records(nil, 2500, "c=v"), records(nil, 4000, "d=v")))
	assert.Equal(t, []string{format.OffsetFile(0, format.LogSuffix), format.OffsetFile(1, format.LogSuffix), format.OffsetFile(3, format.LogSuffix)}, f.files(format.LogSuffix))
}

func TestARunFillsAnIndexNoFurtherThanItsBatchesWouldAlone(t *testing.T) {
	t.Parallel()
	config := Config{SegmentIndexBytes: 48}
	together, inTurn := newFixture(t, config), newFixture(t, config)
	var batches []protocol.Batch
	for timestamp := range int64(20) {
		batches = append(batches, records(nil, timestamp, "k=v"))
		inTurn.commitBatch(records(nil, timestamp, "k=v"))
	}
	together.AppendAll(attemptsOf(batches...))
	require.Greater(t, len(inTurn.files(format.LogSuffix)), 2)
	assert.Equal(t, inTurn.files(format.LogSuffix), together.files(format.LogSuffix))
}

func TestARunDoesNotOvertakeABatchThatWaitsForItsCoordinator(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	_, needed, err := f.Guard(transactional(1, 0, 0, "waiting=v"), false)
	require.NoError(t, err)
	require.True(t, needed)
	attempts := attemptsOf(idempotent(1, 0, 0, "a=v"), idempotent(1, 0, 1, "b=v"))
	f.AppendAll(attempts)
	assert.NoError(t, attempts[0].Err)
	assert.ErrorIs(t, attempts[1].Err, kerr.OutOfOrderSequenceNumber)
}

func TestAProducersBatchesShareOneWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.put("first=v")
	writes := 0
	f.fs.Intercept(func(op vfs.Op, path string) error {
		if op == vfs.OpWrite && strings.HasSuffix(path, format.LogSuffix) {
			writes++
		}
		return nil
	})
	f.AppendAll(attemptsOf(idempotent(1, 0, 0, "a=v"), idempotent(1, 0, 1, "b=v"), idempotent(1, 0, 2, "c=v")))
	f.fs.Intercept(nil)
	assert.Equal(t, 1, writes)
	assert.EqualValues(t, 4, f.Offsets().End)
}

func TestARunThatMeetsAFullDiskReportsWhichBatchesAreIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.put("first=v")
	first := format.OffsetFile(0, format.LogSuffix)
	f.fs.Intercept(func(op vfs.Op, path string) error {
		if op == vfs.OpWrite && strings.HasSuffix(path, format.LogSuffix) && !strings.HasSuffix(path, first) {
			return syscall.ENOSPC
		}
		return nil
	})
	var batches []protocol.Batch
	for sequence := range int32(8) {
		batches = append(batches, idempotent(1, 0, sequence, "k=v"))
	}
	attempts := attemptsOf(batches...)
	f.AppendAll(attempts)
	f.fs.Intercept(nil)

	taken := int(f.Offsets().End) - 1
	require.True(t, 0 < taken && taken < len(batches))
	for i, attempt := range attempts {
		assert.Equal(t, i < taken, attempt.Err == nil, "batch %d", i)
	}
	again := attemptsOf(batches[taken:]...)
	f.AppendAll(again)
	assert.EqualValues(t, len(batches), again[len(again)-1].Appended.BaseOffset)
}
