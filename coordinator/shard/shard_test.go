package shard_test

import (
	"context"
	"errors"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/shardtest"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/protocol"
)

const commitTimeout = 5 * time.Second

// table is the simplest state: the last value of each key.
type table struct {
	*shard.Shard
	values map[string]string
}

func (s *table) Apply(record *protocol.Record, _ int64) error {
	s.values[string(record.Key)] = string(record.Value)
	return nil
}
func (*table) EndTransaction(protocol.Marker) {}
func (*table) Loaded()                        {}
func (*table) Dropped()                       {}

type fixture struct {
	*testing.T
	set *shard.Set[*table]
	log *shardtest.Log
}

func run(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		options := shard.Options{Topic: "state", CommitTimeout: func() time.Duration { return commitTimeout }}
		f := &fixture{T: t, log: shardtest.NewLog()}
		f.set = shard.NewSet(options, func(s *shard.Shard) *table { return &table{s, map[string]string{}} })
		defer f.set.Close()
		f.set.Lead(0, 0, f.log)
		test(f)
	})
}

func (f *fixture) do(operation func(*table) error) error {
	commit, err := f.set.Begin(f.Context(), 0, operation)
	if err != nil {
		return err
	}
	return commit.Wait(f.Context())
}

func (f *fixture) put(key, value string) error {
	return f.do(func(s *table) error {
		s.Add([]byte(key), []byte(value))
		return s.Flush()
	})
}

func (f *fixture) read() (values map[string]string, err error) {
	err = f.do(func(s *table) error { values = maps.Clone(s.values); return nil })
	return values, err
}

func (f *fixture) holds(want map[string]string) {
	f.Helper()
	values, err := f.read()
	require.NoError(f, err)
	assert.Equal(f, want, values)
}

// background runs work until it ends or blocks.
func background(work func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	synctest.Wait()
	return result
}

func TestWritesAndReadsWaitForTheHighWatermark(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.log.Hold()
		write := background(func() error { return f.put("k", "v") })
		read := background(func() error { _, err := f.read(); return err })
		assert.Empty(f, write)
		assert.Empty(f, read, "a read must not show what may yet be lost")
		f.log.Release()
		assert.NoError(f, <-write)
		assert.NoError(f, <-read)
	})
}

func TestTimeoutFailsOnlyTheReply(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.log.Hold()
		fired := make(chan struct{}, 1)
		start := time.Now()
		err := f.do(func(s *table) error {
			s.Add([]byte("k"), []byte("v"))
			defer s.AfterCommit(func(context.Context) { fired <- struct{}{} })
			return s.Flush()
		})
		assert.ErrorIs(f, err, kerr.CoordinatorNotAvailable)
		assert.Equal(f, commitTimeout, time.Since(start))
		assert.Empty(f, fired)

		f.log.Release()
		<-fired
		f.holds(map[string]string{"k": "v"})
	})
}

func TestRefusedAppendChangesNothing(t *testing.T) {
	t.Parallel()
	for refusal, want := range map[error]error{
		kerr.NotEnoughReplicas: kerr.CoordinatorNotAvailable, kerr.KafkaStorageError: kerr.NotCoordinator,
		kerr.MessageTooLarge: kerr.UnknownServerError, kerr.InvalidProducerEpoch: kerr.InvalidProducerEpoch,
	} {
		run(t, func(f *fixture) {
			f.log.FailAppends(refusal, false)
			assert.Equal(f, protocol.ErrorCode(want), protocol.ErrorCode(f.put("lost", "v")))
			f.log.FailAppends(nil, false)
			require.NoError(f, f.put("k", "v"))
			f.holds(map[string]string{"k": "v"})
		})
	}
}

func TestAppendThatFailsButLandsReloadsTheShard(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.log.FailAppends(kerr.KafkaStorageError, true)
		assert.ErrorIs(f, f.put("k", "v"), kerr.NotCoordinator)
		f.holds(map[string]string{"k": "v"})
	})
}

func TestRecordsThatAreNotFlushedAreDiscarded(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.Error(f, f.do(func(s *table) error {
			s.Add([]byte("abandoned"), []byte("v"))
			return errors.New("second thoughts")
		}))
		require.NoError(f, f.put("k", "v"))
		f.holds(map[string]string{"k": "v"})
	})
}

func TestHugeBatchIsRefusedWithoutBeingBuilt(t *testing.T) {
	run(t, func(f *fixture) {
		key := make([]byte, 32<<20)
		err := f.do(func(s *table) error {
			s.Add(key, nil)
			s.Add(key, nil)
			assert.Zero(f, testing.AllocsPerRun(1, func() { s.Add(key, nil) }))
			return s.Flush()
		})
		assert.ErrorIs(f, err, kerr.UnknownServerError)
		require.NoError(f, f.put("k", "v"))
		f.holds(map[string]string{"k": "v"})
	})
}

func TestResigningFailsWaitersAndStopsTimers(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		var reply *shard.Reply[int]
		require.NoError(f, f.do(func(s *table) error {
			reply = shard.NewReply[int](s.Shard)
			s.NewTimer(func() { f.Error("a dropped shard's timer fired") }).Reset(time.Second)
			return nil
		}))
		f.log.Hold()
		write := background(func() error { return f.put("k", "v") })
		answer := background(func() error { _, err := reply.Wait(f.Context()); return err })

		f.set.Resign(0)
		assert.ErrorIs(f, <-write, kerr.NotCoordinator)
		assert.ErrorIs(f, <-answer, kerr.NotCoordinator)
		assert.ErrorIs(f, f.put("k", "v"), kerr.NotCoordinator)
		time.Sleep(time.Minute)
	})
}

func TestLoadingReplaysPastTheHighWatermark(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.log.Hold()
		f.log.Write([]byte("k"), []byte("v"))
		f.set.Lead(0, 1, f.log)
		read := background(func() error { _, err := f.read(); return err })
		assert.Empty(f, read)
		f.log.Release()
		assert.NoError(f, <-read)
		f.holds(map[string]string{"k": "v"})
	})
}

func TestRequestWaitsBrieflyForALoadingShard(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.put("k", "v"))
		resume := f.log.StallReads()
		f.set.Lead(0, 1, f.log)
		assert.ErrorIs(f, f.put("k", "early"), kerr.CoordinatorLoadInProgress)

		patient := background(func() error { return f.put("other", "v") })
		resume()
		assert.NoError(f, <-patient)
		f.holds(map[string]string{"k": "v", "other": "v"})
	})
}

func TestFailedLoadServesNothingAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.put("k", "v"))
		f.log.FailReads(kerr.KafkaStorageError)
		f.set.Lead(0, 1, f.log)
		_, err := f.read()
		assert.ErrorIs(f, err, kerr.CoordinatorLoadInProgress)

		f.log.FailReads(nil)
		time.Sleep(time.Minute)
		f.holds(map[string]string{"k": "v"})
	})
}

func TestEmptyShardIsReadyWithoutReading(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		defer f.log.StallReads()()
		f.set.Lead(0, 1, f.log)
		f.holds(map[string]string{})
	})
}

func TestTimerFiresOnceAtItsLastDeadline(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		start, fired := time.Now(), make(chan time.Duration, 4)
		var timer *shard.Timer
		reset := func(d time.Duration) {
			require.NoError(f, f.do(func(s *table) error {
				if timer == nil {
					timer = s.NewTimer(func() { fired <- time.Since(start) })
				}
				timer.Reset(d)
				return nil
			}))
		}
		reset(time.Hour)
		reset(2 * time.Second)
		time.Sleep(time.Second)
		reset(10 * time.Second)
		time.Sleep(2 * time.Hour)
		require.Len(f, fired, 1)
		assert.Equal(f, 11*time.Second, <-fired)
	})
}

func TestCloseJoinsSpawnedWork(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		var err error
		require.NoError(f, f.do(func(s *table) error {
			s.Spawn(func(ctx context.Context) {
				<-ctx.Done()
				_, err = s.Locked(func() error { return nil })
			})
			return nil
		}))
		f.set.Close()
		assert.ErrorIs(f, err, kerr.NotCoordinator)
	})
}

func TestKeysHashAsJavaStringsDo(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]int32{
		"":                   0,
		"hello":              99162322 % 50,
		"my-group":           1906497762 % 50, // its hash is negative
		"polygenelubricants": 0,               // its hash is the least int32
		"é":                  233 % 50,
		"\U0001F600":         (0xD83D*31 + 0xDE00) % 50,
	} {
		assert.Equal(t, want, shard.PartitionFor(key, 50), key)
	}
}

func TestSupersededRecordsGoOnceTheirReplacementHasCommitted(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.put("k", "old"))
		f.log.Hold()
		_, err := f.set.Begin(f.Context(), 0, func(s *table) error {
			return s.Supersede(func() error {
				s.Add([]byte("k"), []byte("new"))
				return s.Flush()
			})
		})
		require.NoError(f, err)
		synctest.Wait()
		assert.Len(f, f.log.Records(), 2)

		f.log.Release()
		synctest.Wait()
		assert.Len(f, f.log.Records(), 1)
		f.set.Lead(0, 1, f.log)
		f.holds(map[string]string{"k": "new"})
	})
}

// initializer is a table that writes a first record as soon as it has loaded.
type initializer struct{ *table }

func (s initializer) Loaded() {
	if len(s.values) == 0 {
		s.Add([]byte("k"), []byte("first"))
		_ = s.Flush() // the test looks at what the next shard has loaded
	}
}

func TestAppendOfUnknownOutcomeInLoadedReloadsAnEmptyShard(t *testing.T) {
	t.Parallel()
	set := shard.NewSet(shard.Options{Topic: "state"}, func(s *shard.Shard) initializer {
		return initializer{&table{s, map[string]string{}}}
	})
	log := shardtest.NewLog()
	log.FailAppends(kerr.KafkaStorageError, true)
	set.Lead(0, 0, log)
	defer set.Close()

	_, err := set.Begin(t.Context(), 0, func(s initializer) error {
		assert.Equal(t, map[string]string{"k": "first"}, s.values)
		return nil
	})
	require.NoError(t, err)
}
