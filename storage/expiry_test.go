package storage

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
)

const day = 24 * time.Hour

func expiringAfterADay(t *testing.T) *fixture {
	return newFixture(t, Config{RetentionMs: -1, RetentionBytes: -1}, func(o *Options) {
		o.ProducerExpiration, o.ProducerCheckInterval = day, 10*time.Minute
	})
}

// stampedBy returns a producer's first batch, whose record is that far from the broker's clock.
func stampedBy(id int64, skew time.Duration) protocol.Batch {
	return records(&protocol.Producer{ID: id}, time.Now().Add(skew).UnixMilli(), "k=v")
}

func (f *fixture) producerIDs() (ids []int64) {
	for _, p := range f.Producers() {
		ids = append(ids, p.ID)
	}
	return ids
}

func TestProducerExpiresByWhenItWroteAndNotByItsTimestamps(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*fixture){
		"running":   func(*fixture) {},
		"restart":   (*fixture).restart,
		"kill":      (*fixture).kill,
		"power cut": (*fixture).cutPower,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := expiringAfterADay(t)
				backfill, early := stampedBy(1, -2*day), stampedBy(2, 30*day)
				f.commitBatch(backfill)
				require.NoError(t, f.Sync(f.commitBatch(early).EndOffset))
				// Others keep writing, so the time on the segment is always recent.
				for range 23 {
					interrupt(f)
					time.Sleep(time.Hour)
					f.put("other=v")
				}
				require.True(t, f.commitBatch(backfill).Duplicate)
				require.True(t, f.commitBatch(early).Duplicate)
				require.Equal(t, backfill.MaxTimestamp(), f.Producers()[0].LastTimestamp)

				interrupt(f)
				time.Sleep(time.Hour + 11*time.Minute)
				// A replay has no time of writing, and then counts a timestamp ahead of the clock too.
				if name == "kill" || name == "power cut" {
					require.Len(t, f.Producers(), 1)
					require.Equal(t, early.MaxTimestamp(), f.Producers()[0].LastTimestamp)
					time.Sleep(30 * day)
				}
				require.Empty(t, f.Producers())
				interrupt(f)
				require.Empty(t, f.Producers())
			})
		})
	}
}

func TestProducerExpiresOnABrokerThatNeverRunsUntilItsFirstCheck(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Config{}, func(o *Options) { o.ProducerExpiration, o.ProducerCheckInterval = time.Hour, 10*time.Minute })
		f.commitBatch(stampedBy(1, 0))
		for minutes := 7; minutes < 80; minutes += 7 {
			time.Sleep(7 * time.Minute)
			f.put("other=v")
			f.kill()
			// The first replay knows only that it wrote before the last of the others.
			require.Equal(t, minutes < 7+60, len(f.Producers()) == 1, "after %d minutes", minutes)
		}
	})
}

func TestFollowerThatBecomesLeaderKnowsTheRetryOfABackfill(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := expiringAfterADay(t)
		backfill, lost := stampedBy(1, -2*day), stampedBy(2, -2*day)
		backfill.Place(0, 0)
		lost.Place(1, 0)
		_, err := f.Replicate(slices.Concat(backfill, lost), 0)
		require.NoError(t, err)
		f.rollNow()
		require.NoError(t, f.Truncate(1))
		time.Sleep(23 * time.Hour)

		f.epoch++
		require.True(t, f.commitBatch(backfill).Duplicate)
		require.False(t, f.commitBatch(lost).Duplicate)
		time.Sleep(2 * time.Hour)
		require.Equal(t, []int64{2}, f.producerIDs())
	})
}

func TestSnapshotWithoutWriteTimesCountsFromTheTimeOnItsFile(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := expiringAfterADay(t)
		backfill := stampedBy(1, -2*day)
		f.commitBatch(backfill)
		f.stop()
		name := format.OffsetFile(1, format.SnapshotSuffix)
		const version, headerBytes, entryBytes = 1, 10, 46
		last := f.file(name)[headerBytes+entryBytes:]
		f.overwrite(name, format.AddChecksum(version, append(kbin.AppendInt32(nil, 1), last...)))

		time.Sleep(23 * time.Hour)
		require.NoError(t, f.open())
		require.True(t, f.commitBatch(backfill).Duplicate)
		f.put("other=v")
		f.stop()
		time.Sleep(2 * time.Hour)
		require.NoError(t, f.open())
		require.Empty(t, f.Producers())
	})
}
