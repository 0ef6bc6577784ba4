package storage

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

var (
	firstSeed = flag.Uint64("seed", 1, "first seed of the random tests")
	seedCount = flag.Uint64("seeds", 0, "number of seeds for each random test, if not its own few")
)

// eachSeed runs a subtest named for each seed, in virtual time.
func eachSeed(t *testing.T, count uint64, test func(t *testing.T, random *rand.Rand)) {
	for seed := *firstSeed; seed < *firstSeed+cmp.Or(*seedCount, count); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					fmt.Fprintf(os.Stderr, "replay with: go test ./storage -run %s -seed %d -seeds 1\n", t.Name(), seed)
				}
			})
			synctest.Test(t, func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func randomTopic(random *rand.Rand, compact bool) Config {
	config := smallSegments()
	config.SegmentBytes, config.IndexIntervalBytes = 200+random.Int64N(800), random.IntN(200)
	config.Compact, config.DeleteRetentionMs = compact, 1000
	config.Delete, config.RetentionBytes, config.RetentionMs = !compact || random.IntN(3) == 0, 1500, 60_000
	config.FileDeleteDelayMs = random.Int64N(2) * 3000
	return config
}

func TestLogAgreesWithASimpleModel(t *testing.T) {
	t.Parallel()
	eachSeed(t, 20, func(t *testing.T, random *rand.Rand) {
		f := newFixture(t, randomTopic(random, random.IntN(2) == 0), func(o *Options) {
			o.Dirs, o.maxOpenFiles, o.CleanerBufferBytes = []string{"/data", "/other"}, 1+random.IntN(8), 64*(1+random.Int64N(8))
			o.sharedSaveLogs = 1 + random.IntN(2)
		})
		var model history
		between := func(low, high int64) int64 { return low + random.Int64N(high-low+1) }
		for step := range 150 {
			at := f.Offsets()
			action := random.IntN(40)
			t.Logf("step %d: action %d at %+v", step, action, at)
			switch action {
			default:
				batch := model.next(random.IntN)
				_, err := f.try(batch)
				require.NoError(t, err)
				model = append(model, batch)
			case 0, 1, 2, 3:
				if kept := model.upTo(between(at.HighWatermark, at.End) + 1).from(at.HighWatermark); len(kept) > 0 {
					f.SetHighWatermark(kept[len(kept)-1].LastOffset() + 1)
				}
			case 4:
				f.epoch++
				require.NoError(t, f.BeginEpoch(f.epoch))
			case 5:
				offset := between(at.HighWatermark, at.End)
				if !f.topic.Compact && len(model.upTo(at.Start+1)) < len(model) && random.IntN(3) == 0 {
					offset = between(min(at.Start+3, at.End), at.End)
				}
				require.NoError(t, f.Truncate(offset))
				model = model.upTo(offset)
			case 6:
				require.NoError(t, f.AdvanceStart(between(at.Start, (at.Start+at.HighWatermark)/2)))
			case 7:
				f.store.applyRetention()
			case 8, 9:
				f.store.compactLogs()
			case 10:
				time.Sleep(time.Duration(random.IntN(20)) * time.Second)
			case 11:
				f.restart()
				require.Equal(t, at, f.Offsets())
			case 12:
				f.kill()
				require.Equal(t, [2]int64{at.Start, at.End}, [2]int64{f.Offsets().Start, f.Offsets().End})
				f.SetHighWatermark(at.HighWatermark)
			case 13:
				require.NoError(t, f.Sync(at.End))
				f.become(f.fs.AfterPowerCut(random))
				require.NoError(t, f.open())
				require.Equal(t, [2]int64{at.Start, at.End}, [2]int64{f.Offsets().Start, f.Offsets().End})
				f.SetHighWatermark(at.HighWatermark)
			case 14:
				require.NoError(t, f.store.Move(testID, f.options.Dirs[random.IntN(2)]))
			}
			synctest.Wait()
			model.check(f)
			if !f.topic.Compact {
				model.checkLookups(f, random)
			}
		}
		f.stop()
		require.Zero(t, f.fs.OpenFiles())
	})
}

func (h history) checkLookups(f *fixture, random *rand.Rand) {
	at := f.Offsets()
	read := Read{Offset: at.Start - 1 + random.Int64N(at.End-at.Start+3), Bound: Bound(random.IntN(3)), MaxBytes: random.IntN(400), MinOneBatch: random.IntN(2) == 0}
	if read.Offset < at.Start || read.Offset > at.End {
		_, err := f.Read(context.Background(), read)
		require.ErrorIs(f.t, err, kerr.OffsetOutOfRange)
	} else {
		available := h.upTo(read.Bound.in(at)).from(read.Offset)
		batches, fetched := f.fetch(read)
		require.Equal(f.t, available[:len(batches)].String(), history(batches).String(), "%+v", read)
		size := len(slices.Concat(batches...))
		require.True(f.t, size <= read.MaxBytes || read.MinOneBatch && len(batches) == 1, "%+v gave %d bytes", read, size)
		if len(available) > 0 {
			require.Equal(f.t, len(batches) < len(available), fetched.More, "%+v", read)
			require.Equal(f.t, read.MinOneBatch || len(available[0]) <= read.MaxBytes, len(batches) > 0, "%+v", read)
		}
	}

	timestamp, want := nowMs()-random.Int64N(100), Found{}
	if visible := h.from(at.Start); len(visible) > 0 && random.IntN(2) == 0 {
		timestamp = visible[random.IntN(len(visible))].MaxTimestamp()
	}
	if i := slices.IndexFunc(h, func(b protocol.Batch) bool { return b.LastOffset() >= at.Start && b.MaxTimestamp() >= timestamp }); i >= 0 {
		want = Found{max(h[i].BaseOffset(), at.Start), h[i].MaxTimestamp(), h[i].LeaderEpoch()}
	}
	found, _, err := f.FindTimestamp(context.Background(), timestamp)
	require.NoError(f.t, err)
	require.Equal(f.t, want, found, "time %d", timestamp)
}
