package copier

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

// eachWay has a script change the source under a running copier, across a crash of the source, and while no copier runs.
func eachWay(t *testing.T, script func(r *rig, meanwhile func(func()))) {
	for name, way := range map[string]func(*rig, func()){"running": (*rig).then, "down": (*rig).whileDown, "away": (*rig).whileAway} {
		t.Run(name, func(t *testing.T) {
			play(t, func(r *rig) {
				r.log.add(records("a=1"), records("b=1", "c=1"), records("d=1"))
				r.start()
				script(r, func(change func()) { way(r, change) })
			})
		})
	}
}

func TestTruncationStopsTheTopic(t *testing.T) {
	for name, change := range map[string]func(*sourceLog){
		"by one record":     func(l *sourceLog) { l.truncate(3) },
		"by more":           func(l *sourceLog) { l.truncate(1) },
		"and written again": func(l *sourceLog) { l.truncate(3); l.add(records("d=2"), records("e=2")) },
		"in other batches":  func(l *sourceLog) { l.truncate(1); l.add(records("b=1", "c=1", "d=1", "e=1")) },
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(r *rig, meanwhile func(func())) {
				meanwhile(func() {
					r.log.epoch++
					change(r.log)
				})
				r.requireStopped("truncated", 4)
			})
		})
	}
}

func TestSourceRestoredInTheSameEpochStopsTheTopic(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(records("a=1"), records("b=1"))
		r.start()
		r.whileDown(func() {
			r.log.truncate(1)
			r.log.add(records("b=2"), records("c=2"))
		})
		r.requireStopped("holds other records at offset 1", 2)
	})
}

func TestNewTopicStopsTheOldOneAndDeletesNothing(t *testing.T) {
	eachWay(t, func(r *rig, meanwhile func(func())) {
		meanwhile(func() {
			r.source.topicID, r.log.epoch, r.log.start = protocol.NewUUID(), 0, 4
			r.log.add(records("e=1"))
		})
		r.requireStopped("deleted and created again", 4)
		require.Zero(r, r.offsets().Start)
	})
}

func TestAnotherClusterStopsTheTopic(t *testing.T) {
	play(t, func(r *rig) {
		r.start()
		r.whileDown(func() {
			r.source.clusterID = "other"
			r.log.add(records("a=1"))
		})
		r.requireStopped(`another cluster: its id is "other"`, 0)
	})
}

func TestTrailingHighWatermarkIsNoTruncation(t *testing.T) {
	eachWay(t, func(r *rig, meanwhile func(func())) {
		meanwhile(func() { r.log.leader, r.log.epoch, r.log.trailing = 1, 4, 3 })
		require.Contains(r, r.progress().Trouble, "high watermark, 1, is still below")
		r.then(func() {
			r.log.trailing = 0
			r.log.add(records("e=1"))
		})
		r.requireCopied()
	})
}

func TestReplacedLeaderWithAShorterLogIsNoTruncation(t *testing.T) {
	eachWay(t, func(r *rig, meanwhile func(func())) {
		meanwhile(func() {
			r.source.stale = []*sourceLog{{epoch: 3, end: 1}}
			r.log.leader, r.log.epoch = 1, 4
			r.log.add(records("e=1"))
		})
		r.settle()
		r.requireCopied()
	})
}

func TestCompactionOfTheLastBatchIsNoTruncation(t *testing.T) {
	for name, kept := range map[string][]string{"in part": {"b"}, "emptied": {}, "removed": nil} {
		t.Run(name, func(t *testing.T) {
			play(t, func(r *rig) {
				r.log.add(records("a=1", "b=1"))
				r.start()
				r.whileAway(func() {
					if r.log.batches[0] = r.keeping(r.log.batches[0], kept...); kept == nil {
						r.log.drop(0)
					}
					r.log.add(records("a=2", "b=2"))
				})
				require.Equal(r, []string{"a=1", "b=1", "a=2", "b=2"}, r.committed())
			})
		})
	}
}

func TestCompactedBatchOfOtherRecordsStopsTheTopic(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(records("a=1", "b=1"))
		r.start()
		r.whileAway(func() {
			r.log.truncate(0)
			r.log.add(r.keeping(records("x=1", "y=1"), "y"), records("x=2"))
		})
		r.requireStopped("holds other records", 2)
	})
}

// afterLongAbsence copies some batches, and then finds more of which the source's cleaner has removed some.
func afterLongAbsence(r *rig, copied, later []protocol.Batch, removed ...int64) {
	r.settings = map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "1000"}
	r.log.add(copied...)
	r.log.open = r.log.end
	r.start()
	r.whileAway(func() {
		r.log.add(later...)
		r.log.drop(removed...)
		r.log.open = 0
	})
}

func TestTombstoneThatWasNeverCopiedStopsTheTopic(t *testing.T) {
	play(t, func(r *rig) {
		afterLongAbsence(r, []protocol.Batch{records("a=1"), records("b=1")}, []protocol.Batch{records("c=1"), records("a"), records("d=1")}, 0, 3)
		r.requireStopped("deleted the key of the record at offset 0", 3)
	})
}

func TestTombstoneThatASlowCopyComesTooLateForStopsTheTopic(t *testing.T) {
	play(t, func(r *rig) {
		r.settings = map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "5000"}
		r.log.add(records("a=1"))
		for i := range 50 {
			r.log.add(records(fmt.Sprint(i, "=1")))
		}
		r.log.add(records("a"), records("b=1"))
		r.source.perBatch = 500 * time.Millisecond
		r.start()
		require.Less(r, r.offsets().End, int64(50))
		r.then(func() {
			r.log.drop(0, 51)
			r.source.perBatch = 0
		})
		r.requireStopped("deleted the key of the record at offset 0", 51)
	})
}

func TestAuditOfMoreKeysThanFitTakesSeveralPasses(t *testing.T) {
	var copied []protocol.Batch
	for i := range 40 {
		copied = append(copied, records(fmt.Sprint("plain", i, "=1")), inTransaction(7, fmt.Sprint("in", i, "=1")))
	}
	copied = append(copied, marker(7, true))
	later := []protocol.Batch{records("gone"), records("last=1")}
	play(t, func(r *rig) {
		afterLongAbsence(r, copied, later, 81)
		require.Nil(r, r.reason.Load())
		require.EqualValues(r, 83, r.offsets().End)
		require.Greater(r, r.source.sent, 3*len(copied)*len(copied[0]), "the source was read only once more")
	})
	for lost := range int64(8) {
		play(t, func(r *rig) {
			afterLongAbsence(r, copied, later, lost, 81)
			r.requireStopped(fmt.Sprintf("deleted the key of the record at offset %d,", lost), 81)
		})
	}
}

func TestCompactionThatLostNothingDoesNotStopTheTopic(t *testing.T) {
	play(t, func(r *rig) {
		afterLongAbsence(r,
			[]protocol.Batch{records("a=1"), records("b=1"), records("b"), inTransaction(7, "c=1"), marker(7, false)},
			[]protocol.Batch{records("a=2"), records("a=3")}, 0, 1, 2, 3, 4, 5)
		require.Nil(r, r.reason.Load())
		require.Equal(r, []string{"a=1", "b=1", "b", "a=3"}, r.committed())
	})
}

func TestTransactionWhoseMarkerWasRemovedIsNotCommittedByTheNext(t *testing.T) {
	play(t, func(r *rig) {
		afterLongAbsence(r,
			[]protocol.Batch{inTransaction(7, "a=aborted"), inTransaction(8, "b=1"), inTransaction(9, "c=aborted")},
			[]protocol.Batch{marker(7, false), inTransaction(7, "d=1"), marker(7, true), marker(9, false), marker(8, true)}, 0, 2, 3, 6)
		require.Nil(r, r.reason.Load())
		require.Equal(r, []string{"b=1", "d=1"}, r.committed())
		require.EqualValues(r, 8, r.offsets().LastStable)
	})
}

func TestTransactionThatOnlyTheCopyHasOpenStopsTheTopic(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(inTransaction(7, "a=1"), marker(7, false), records("b=1"))
		r.log.drop(1)
		r.start()
		r.requireStopped("ended the transaction that producer 7 began at offset 0", 3)
	})
}
