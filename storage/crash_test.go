package storage

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/journal"
)

// promise is what the callers of a log have been told so far.
type promise struct {
	// history includes a batch whose append is under way.
	history history
	// Below these offsets nothing may be lost: to a kill, and to a power cut.
	appended, synced int64
	// The start offset lies between these.
	minStart, maxStart int64
}

// crash is a disk as it would be after a failure just before some operation.
type crash struct {
	name   string
	disk   *vfs.Memory
	minEnd int64
	promise
}

// crashRecorder keeps the disks that a crash at each operation would leave.
type crashRecorder struct {
	mu sync.Mutex
	promise
	crashes []crash
}

func (r *crashRecorder) watch(fs *vfs.Memory, luck *rand.Rand) {
	fs.Intercept(func(op vfs.Op, path string) error {
		if slices.Contains([]vfs.Op{vfs.OpOpen, vfs.OpRead, vfs.OpStat, vfs.OpList}, op) {
			return nil // these change nothing, so the next operation stands for them
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		name := fmt.Sprintf("before operation %d, %s %s", len(r.crashes)/3, op, path)
		r.crashes = append(r.crashes,
			crash{"kill " + name, fs.AfterKill(), r.appended, r.promise},
			crash{"power cut " + name, fs.AfterPowerCut(nil), r.synced, r.promise},
			crash{"disorderly power cut " + name, fs.AfterPowerCut(luck), r.synced, r.promise})
		return nil
	})
}

func (r *crashRecorder) update(change func(*promise)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.promise)
}

// blame names the crash in a failure.
type blame struct {
	t    *testing.T
	name string
}

func (b blame) Errorf(format string, args ...any) { b.t.Errorf(b.name+": "+format, args...) }
func (b blame) FailNow()                          { b.t.FailNow() }

func (c crash) check(t *testing.T, options Options, topic Config, random *rand.Rand) {
	f := &fixture{t: blame{t, c.name}, fs: c.disk, options: options, topic: topic, epoch: math.MaxInt32}
	require.NoError(f.t, f.open())
	defer f.abandon()
	at := f.SetHighWatermark(math.MaxInt64)
	require.GreaterOrEqual(f.t, at.End, c.minEnd, "end offset")
	require.GreaterOrEqual(f.t, at.Start, c.minStart, "start offset")
	require.LessOrEqual(f.t, at.Start, c.maxStart, "start offset")
	model := c.history.upTo(at.End)
	model.check(f)
	batch := model.next(random.IntN)
	require.Equal(f.t, at.End, f.commitBatch(batch).BaseOffset)
}

func TestEveryPromiseSurvivesACrashAtEveryOperation(t *testing.T) {
	t.Parallel()
	eachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		for _, compact := range []bool{false, true} {
			f := newFixture(t, randomTopic(random, compact), func(o *Options) {
				o.Dirs, o.CleanerBufferBytes = []string{"/data", "/other"}, 64*(2+random.Int64N(3))
				o.sharedSaveLogs = 1 + random.IntN(2)
				o.journalBytes = 100 + random.Int64N(1000)
			})
			var recorder crashRecorder
			recorder.watch(f.fs, rand.New(rand.NewPCG(random.Uint64(), 0)))
			runWorkload(f, &recorder, random)
			f.fs.Intercept(nil)
			t.Logf("compact=%t: %d crashes", compact, len(recorder.crashes))
			for _, crash := range recorder.crashes {
				crash.check(t, f.options, f.topic, random)
			}
		}
	})
}

// runWorkload does everything that changes a log, with appends in between.
func runWorkload(f *fixture, r *crashRecorder, random *rand.Rand) {
	write := func(count int) {
		for range count {
			batch := r.history.next(random.IntN)
			batch.Place(f.Offsets().End, f.epoch)
			r.update(func(p *promise) { p.history = append(slices.Clip(p.history), slices.Clone(batch)) })
			appended, err := f.try(batch)
			require.NoError(f.t, err)
			r.update(func(p *promise) { p.appended = appended.EndOffset })
			synctest.Wait()
		}
	}
	sync := func() {
		require.NoError(f.t, f.Sync(r.appended))
		r.update(func(p *promise) { p.synced = p.appended })
	}
	syncEach := func() {
		for range 4 {
			sync()
			write(1)
		}
		sync()
	}
	moveStart := func(move func()) {
		r.update(func(p *promise) { p.maxStart = p.appended })
		move()
		start := f.Offsets().Start
		r.update(func(p *promise) { p.minStart, p.maxStart = start, start })
	}
	retain := func() { moveStart(f.store.applyRetention) }
	compact := func() { moveStart(f.store.compactLogs) }
	deleteRecords := func() {
		moveStart(func() { require.NoError(f.t, f.AdvanceStart(min(f.Offsets().Start+4, f.Offsets().HighWatermark))) })
	}
	truncate := func() {
		count := 1 + random.IntN(6)
		for range count {
			write(1)
			sync()
		}
		offset := r.history[len(r.history)-count].BaseOffset()
		r.update(func(p *promise) { p.appended, p.synced = offset, offset })
		require.NoError(f.t, f.Truncate(offset))
		r.update(func(p *promise) { p.history = p.history.upTo(offset) })
		f.epoch++
	}
	move := func() { require.NoError(f.t, f.store.Move(testID, "/other")) }
	wait := func() { time.Sleep(6 * time.Second) }
	idle := func() { time.Sleep(journal.Lifetime) }
	restart := func() {
		f.restart()
		r.update(func(p *promise) { p.synced = p.appended })
	}

	steps := []func(){sync, syncEach, syncEach, idle, retain, compact, compact, compact, deleteRecords, truncate, move, wait, wait, restart}
	random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	for _, step := range append(steps, retain, compact) {
		write(1 + random.IntN(6))
		if random.IntN(2) == 0 {
			sync()
		}
		f.SetHighWatermark(math.MaxInt64)
		step()
		synctest.Wait()
	}
	f.stop()
}

// A slow disk can fall several segments behind, and a power cut can then take
// the end of any of them.
func TestPowerCutWithSeveralUnsyncedSegmentsLeavesNoHole(t *testing.T) {
	t.Parallel()
	eachSeed(t, 3, func(t *testing.T, random *rand.Rand) {
		f := newFixture(t, smallSegments())
		f.diskMu.Lock()
		var model history
		for range 25 {
			model = append(model, model.next(random.IntN))
			f.commitBatch(model[len(model)-1])
		}
		var crashes []crash
		for i := range 60 {
			crashes = append(crashes, crash{fmt.Sprint("power cut ", i), f.fs.AfterPowerCut(random), 0, promise{history: model}})
		}
		f.diskMu.Unlock()
		for _, crash := range crashes {
			crash.check(t, f.options, f.topic, random)
		}
	})
}

func TestSegmentsBelowTheStartMayVanishInAnyOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.fillTo(12)
	require.NoError(t, f.AdvanceStart(10))
	f.stop()
	require.NoError(t, f.fs.Remove(testDir+"/00000000000000000005.log"))
	require.NoError(t, f.open())
	require.Equal(t, []string{"k10=v", "k11=v"}, f.pairs())
}

func TestCrashDuringResetLeavesAPrefixOrTheNewStart(t *testing.T) {
	t.Parallel()
	eachSeed(t, 2, func(t *testing.T, random *rand.Rand) {
		f := newFixture(t, smallSegments())
		recorder := crashRecorder{promise: promise{maxStart: 1000}}
		for range 15 {
			recorder.history = append(recorder.history, recorder.history.next(random.IntN))
			f.commitBatch(recorder.history[len(recorder.history)-1])
		}
		synctest.Wait()
		recorder.watch(f.fs, random)
		require.NoError(t, f.Reset(1000))
		f.fs.Intercept(nil)
		f.cutPower()
		require.Equal(t, Offsets{1000, 1000, 1000, 1000}, f.Offsets())
		for _, crash := range recorder.crashes {
			after := &fixture{t: blame{t, crash.name}, fs: crash.disk, options: f.options, topic: f.topic}
			require.NoError(after.t, after.open())
			if at := after.SetHighWatermark(math.MaxInt64); at.Start == 1000 {
				history(nil).check(after)
				require.Empty(after.t, after.Producers())
			} else {
				recorder.history.upTo(at.End).check(after)
			}
			after.stop()
		}
	})
}
