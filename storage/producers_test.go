package storage

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

func (f *fixture) refuses(code *kerr.Error, batch protocol.Batch) {
	end := f.Offsets().End
	_, err := f.try(batch)
	require.ErrorIs(f.t, err, code)
	require.Equal(f.t, end, f.Offsets().End)
}

func TestLastFiveBatchesAreRecognisedEvenAfterARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	batch := func(i int32) protocol.Batch {
		return records(&protocol.Producer{ID: 1, BaseSequence: 2 * i}, 100+int64(i), "a=1", "b=2")
	}
	for i := range int32(6) {
		f.commitBatch(batch(i))
	}
	for _, restart := range []func(){func() {}, f.kill, f.restart} {
		restart()
		f.refuses(kerr.OutOfOrderSequenceNumber, batch(0))
		for i := int64(1); i < 6; i++ {
			assert.Equal(t, Appended{BaseOffset: 2 * i, EndOffset: 2*i + 2, MaxTimestamp: 100 + i, Duplicate: true}, f.commitBatch(batch(int32(i))))
		}
	}
}

func TestSequencesAndEpochs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.commitBatch(idempotent(1, 3, math.MaxInt32-1, "an unknown producer=may start anywhere"))
	f.refuses(kerr.OutOfOrderSequenceNumber, idempotent(1, 3, 0, "k=v"))
	f.commitBatch(idempotent(1, 3, math.MaxInt32, "sequences=wrap", "inside=a batch"))
	assert.True(t, f.commitBatch(idempotent(1, 3, math.MaxInt32, "sequences=wrap", "inside=a batch")).Duplicate)
	f.commitBatch(idempotent(1, 3, 1, "k=v"))
	f.refuses(kerr.OutOfOrderSequenceNumber, idempotent(1, 4, 2, "a new epoch=starts at zero"))
	f.commitBatch(idempotent(1, 4, 0, "k=v"))
	f.refuses(kerr.InvalidProducerEpoch, idempotent(1, 3, 2, "k=v"))
}

func TestTruncatedBatchIsNoLongerADuplicate(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	for i := range int32(12) {
		f.commitBatch(idempotent(1, 0, i, "k=v"))
	}
	f.restart()
	require.NoError(t, f.Truncate(9))
	assert.True(t, f.commitBatch(idempotent(1, 0, 8, "k=v")).Duplicate)
	assert.False(t, f.commitBatch(idempotent(1, 0, 9, "k=v")).Duplicate)
}

func TestIdleProducerExpiresUnlessItsTransactionIsOpen(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, smallSegments())
		f.store.Reconfigure(Options{ProducerExpiration: time.Hour, ProducerCheckInterval: time.Minute})
		f.commitBatch(idempotent(1, 0, 0, "k=v"))
		f.commitBatch(transactional(2, 0, 0, "k=v"))
		time.Sleep(59 * time.Minute)
		assert.Len(t, f.Producers(), 2)
		time.Sleep(2 * time.Minute)
		require.Len(t, f.Producers(), 1)
		assert.EqualValues(t, 1, f.Producers()[0].TransactionStartOffset)
		f.commitBatch(idempotent(1, 0, 77, "k=v"))
	})
}

func TestWriteThatLandsAfterItsAbortIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	late := transactional(1, 0, 0, "k=v")
	_, err := f.Append(Append{Batch: late})
	assert.ErrorIs(t, err, kerr.InvalidTxnState, "with no guard")

	guard, needed, err := f.Guard(late, false)
	require.NoError(t, err)
	require.True(t, needed)
	f.commitBatch(marker(1, 0, false))
	_, _, err = f.Guard(late, false)
	require.NoError(t, err)
	for _, fromCoordinator := range []bool{false, true} {
		_, err = f.Append(Append{Batch: late, Guard: guard, FromCoordinator: fromCoordinator})
		assert.ErrorIs(t, err, kerr.InvalidTxnState, "with the guard from before the marker")
	}

	f.commitBatch(late)
	_, needed, err = f.Guard(transactional(1, 0, 1, "k=v"), false)
	require.NoError(t, err)
	assert.False(t, needed, "within a transaction")
	f.refuses(kerr.InvalidTxnState, idempotent(1, 0, 1, "k=v"))
}

func TestCoordinatorsWriteCannotReopenTheTransactionThatItMeantToContinue(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.commitBatch(transactional(1, 0, 0, "k=v"))
	late := transactional(1, 0, 0, "k=v")
	guard, needed, err := f.Guard(late, false)
	require.NoError(t, err)
	require.False(t, needed)

	f.commitBatch(marker(1, 0, false))
	_, err = f.Append(Append{Batch: late, Guard: guard, FromCoordinator: true})
	assert.ErrorIs(t, err, kerr.InvalidTxnState)
	assert.EqualValues(t, -1, f.Producers()[0].TransactionStartOffset)
}

func TestBatchCannotOvertakeOneThatAwaitsItsCoordinator(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	_, _, err := f.Guard(transactional(1, 0, 5, "k=v"), false)
	require.NoError(t, err)
	f.refuses(kerr.OutOfOrderSequenceNumber, transactional(1, 0, 6, "k=v"))
	f.commitBatch(transactional(1, 0, 5, "k=v"))
}

func TestEveryTransactionHasItsOwnEpochUnderVersionTwo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	write := func(batch protocol.Batch) error {
		guard, _, err := f.Guard(batch, true)
		if err == nil {
			_, err = f.Append(Append{Batch: batch, Guard: guard, TransactionV2: true, FromCoordinator: batch.IsControl()})
		}
		return err
	}
	assert.ErrorIs(t, write(transactional(1, 0, 3, "k=v")), kerr.OutOfOrderSequenceNumber)
	require.NoError(t, write(transactional(1, 0, 0, "k=v")))
	assert.ErrorIs(t, write(marker(1, 0, true)), kerr.InvalidProducerEpoch)

	next := transactional(1, 1, 0, "k=v")
	guard, _, err := f.Guard(next, true)
	require.NoError(t, err)
	require.NoError(t, write(marker(1, 1, true)))
	require.NoError(t, write(marker(1, 1, true)), "a marker may be sent again")
	assert.ErrorIs(t, write(transactional(1, 0, 1, "k=v")), kerr.InvalidProducerEpoch)
	_, err = f.Append(Append{Batch: next, Guard: guard, TransactionV2: true})
	require.NoError(t, err, "the last transaction's marker spares the next one's guard")
	assert.ErrorIs(t, write(marker(1, 1, true)), kerr.InvalidProducerEpoch, "a late marker must not end it")
}

func TestMarkerFromAnOlderCoordinatorIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.commitBatch(protocol.Marker{ProducerID: 1, CoordinatorEpoch: 5}.Batch(1))
	f.restart()
	f.refuses(kerr.TransactionCoordinatorFenced, protocol.Marker{ProducerID: 1, CoordinatorEpoch: 4}.Batch(1))
}

func TestLastStableOffsetWaitsForTheMarkerToBeReplicated(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.put("a=1")
	f.commitBatch(transactional(1, 0, 0, "b=2"))
	_, err := f.try(marker(1, 0, true))
	require.NoError(t, err)
	assert.Equal(t, Offsets{0, 1, 2, 3}, f.Offsets())
	f.restart()
	assert.Equal(t, Offsets{0, 1, 2, 3}, f.Offsets())
	assert.Equal(t, Offsets{0, 3, 3, 3}, f.SetHighWatermark(3))
}

func TestAbortsAreFoundInLaterSegmentsAndSorted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.commitBatch(transactional(1, 0, 0, "k=v"))
	f.commitBatch(transactional(2, 0, 0, "k=v"))
	f.fillTo(20)
	f.commitBatch(marker(2, 0, false))
	f.fillTo(30)
	f.commitBatch(marker(1, 0, false))
	_, fetched := f.fetch(Read{Bound: ToLastStable, MaxBytes: 1000})
	assert.Equal(t, []AbortedTransaction{{1, 0, 30}, {2, 1, 20}}, fetched.Aborted)
	_, fetched = f.fetch(Read{MaxBytes: 1000})
	assert.Empty(t, fetched.Aborted)

	require.NoError(t, f.Truncate(30))
	f.commitBatch(marker(1, 0, true))
	_, fetched = f.fetch(Read{Bound: ToLastStable, MaxBytes: 1000})
	assert.Equal(t, []AbortedTransaction{{2, 1, 20}}, fetched.Aborted, "a truncated abort is forgotten")
}
