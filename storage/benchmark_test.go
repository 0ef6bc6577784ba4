package storage

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
)

var restartMegabytes = flag.Int64("restart-mb", 256, "megabytes of data for BenchmarkCleanRestart")

func benchmarkLog(b *testing.B, segmentBytes int64, noSync bool) *fixture {
	f := &fixture{t: b, options: quietOptions(vfs.OS), topic: Config{SegmentBytes: segmentBytes, IndexIntervalBytes: 4096, FlushMs: math.MaxInt64}}
	f.options.Dirs, f.options.maxOpenFiles, f.options.NoSync = []string{b.TempDir()}, 0, noSync
	require.NoError(b, f.open())
	b.Cleanup(f.abandon)
	return f
}

// BenchmarkCleanRestart opens and closes a log of 100 segments.
func BenchmarkCleanRestart(b *testing.B) {
	f := benchmarkLog(b, max(*restartMegabytes<<20/100, 1<<20), false)
	batch := records(nil, nowMs(), "k="+strings.Repeat("x", 64<<10))
	for range *restartMegabytes << 20 / int64(len(batch)) {
		f.commitBatch(batch)
	}
	f.restart()
	for b.Loop() {
		f.restart()
	}
}

// BenchmarkLookup finds random offsets and times among 20 and among 2,000 segments,
// in alternating turns, and reports how much longer the second takes. It leaves out
// each segment's first lookup, which opens its files and checks its indexes.
func BenchmarkLookup(b *testing.B) {
	const batchesPerSegment = 64
	var logs [2]*fixture
	for i, segments := range []int64{20, 2000} {
		value := "k=" + strings.Repeat("x", 400)
		logs[i] = benchmarkLog(b, batchesPerSegment*int64(len(records(nil, 0, value))), true)
		for offset := range segments * batchesPerSegment {
			logs[i].commitBatch(records(nil, offset, value))
		}
		logs[i].restart()
		for segment := range segments {
			_, _, err := logs[i].FindTimestamp(b.Context(), segment*batchesPerSegment+batchesPerSegment/2)
			require.NoError(b, err)
		}
	}
	for name, lookUp := range map[string]func(*Log, int64) error{
		"offset": func(l *Log, offset int64) error {
			fetched, err := l.Read(b.Context(), Read{Offset: offset, MaxBytes: 1 << 20})
			fetched.Records.Release()
			return err
		},
		"time": func(l *Log, timestamp int64) error {
			_, _, err := l.FindTimestamp(b.Context(), timestamp)
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			const turn = 500
			var spent [2]time.Duration
			for b.Loop() {
				for i, f := range logs {
					end, began := f.Offsets().End, time.Now()
					for range turn {
						if err := lookUp(f.Log, rand.Int64N(end)); err != nil {
							b.Fatal(err)
						}
					}
					spent[i] += time.Since(began)
				}
			}
			b.ReportMetric(float64(spent[0])/float64(b.N*turn), "ns/lookup-in-20")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "x-in-2000")
		})
	}
}

// BenchmarkAppend compares appends with bare writes to a file, in alternating turns.
func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{100, 16 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			f := benchmarkLog(b, 1<<30, true)
			bare, err := os.Create(filepath.Join(b.TempDir(), "bare"))
			require.NoError(b, err)
			defer bare.Close()
			batch := records(nil, nowMs(), "k="+strings.Repeat("x", size))
			var spent [2]time.Duration
			for b.Loop() {
				for i, write := range []func() error{
					func() error { _, err := bare.Write(batch); return err },
					func() error { _, err := f.Append(Append{Batch: batch}); return err },
				} {
					began := time.Now()
					for range min(1000, 1+(2<<20)/size) {
						if err := write(); err != nil {
							b.Fatal(err)
						}
					}
					spent[i] += time.Since(began)
				}
			}
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "x-bare-write")
		})
	}
}

// BenchmarkCommit follows a small batch as acks=all and a consumer at the end of the log
// do: appended, synced through the journal, and read.
func BenchmarkCommit(b *testing.B) {
	f := benchmarkLog(b, 1<<30, false)
	batch := records(nil, nowMs(), "k="+strings.Repeat("x", 100))
	var spent [3]time.Duration
	b.ReportAllocs()
	for b.Loop() {
		began := time.Now()
		appended, appendErr := f.Append(Append{Batch: batch})
		written := time.Now()
		syncErr := f.Sync(appended.EndOffset)
		synced := time.Now()
		f.SetHighWatermark(appended.EndOffset)
		fetched, readErr := f.Read(b.Context(), Read{Offset: appended.BaseOffset, Bound: ToLastStable, MaxBytes: 1 << 20})
		fetched.Records.Release()
		if err := errors.Join(appendErr, syncErr, readErr); err != nil {
			b.Fatal(err)
		}
		spent[0], spent[1], spent[2] = spent[0]+written.Sub(began), spent[1]+synced.Sub(written), spent[2]+time.Since(synced)
	}
	for i, unit := range []string{"ns/append", "ns/sync", "ns/read"} {
		b.ReportMetric(float64(spent[i])/float64(b.N), unit)
	}
}
