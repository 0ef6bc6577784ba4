package replica

import (
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// inMemory restarts the broker on an empty disk that the test controls.
func (s *scripted) inMemory() *vfs.Memory {
	disk := vfs.NewMemory()
	s.restart(func() { s.options.FS, s.options.NoSync = disk, false })
	return disk
}

func TestAcknowledgementWaitsForItsSync(t *testing.T) {
	for acks, await := range map[string]func(*scripted, Written) error{
		"1":   func(s *scripted, written Written) error { return s.Sync(written) },
		"all": func(s *scripted, written Written) error { return s.AwaitCommit(s.Context(), written) },
	} {
		for _, outcome := range []error{nil, syscall.EIO} {
			script(t, func(s *scripted) {
				disk := s.inMemory()
				// As the only replica, it has nothing but the disk to wait for.
				s.state.Replicas = []int32{1}
				s.commit(1, 1)
				s.apply(&metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: "t", Values: map[string]string{"flush.messages": "1"}})
				require.NoError(s, await(s, s.write()))

				synced, acknowledged := make(chan struct{}), make(chan error, 1)
				disk.Intercept(func(op vfs.Op, _ string) error {
					if op == vfs.OpSync {
						<-synced
						return outcome
					}
					return nil
				})
				written := s.write()
				go func() { acknowledged <- await(s, written) }()
				synctest.Wait()
				require.Empty(s, acknowledged, "acks=%s", acks)

				close(synced)
				if outcome == nil {
					require.NoError(s, <-acknowledged)
				} else {
					require.ErrorIs(s, <-acknowledged, kerr.KafkaStorageError)
				}
			})
		}
	}
}

func TestAcksAllCommitsOnlyOnceEveryReplicaHasSynced(t *testing.T) {
	script(t, func(s *scripted) {
		disk, synced := s.inMemory(), make(chan struct{})
		disk.Intercept(func(op vfs.Op, _ string) error {
			if op == vfs.OpSync {
				<-synced
			}
			return nil
		})
		fetch := func(follower int32, offset, unsynced int64) Fetched {
			fetched, err := s.Fetch(t.Context(), Fetch{
				Read: storage.Read{Offset: offset, Bound: storage.ToEnd, MinOneBatch: true}, LastEpoch: -1,
				Follower: rules.Member{ID: follower, BrokerEpoch: registeredEpoch}, FollowerUnsynced: unsynced,
			})
			require.NoError(s, err)
			fetched.Records.Release()
			return fetched
		}
		s.write()
		require.False(s, fetch(2, 0, 0).MustSync)
		fetch(2, 1, 1)
		fetch(3, 1, 1)
		require.EqualValues(s, 1, s.offsets().HighWatermark, "acks=1 waits for no disk")

		_, err := s.Append(Write{Batch: oneRecord(), AcksAll: true, LeaderEpoch: AnyEpoch})
		require.NoError(s, err)
		require.True(s, fetch(2, 1, 1).MustSync)
		fetch(2, 2, 0)
		fetch(3, 2, 0)
		require.EqualValues(s, 1, s.offsets().HighWatermark, "the leader's disk")
		fetch(3, 2, 1)
		close(synced)
		synctest.Wait()
		require.EqualValues(s, 1, s.offsets().HighWatermark, "a follower's disk")
		fetch(3, 2, 0)
		require.EqualValues(s, 2, s.offsets().HighWatermark)
	})
}

// restartShortOfFiles restarts the broker, with one record, so that opening a
// file fails with whatever the result holds: at first for want of descriptors.
func (s *scripted) restartShortOfFiles() *atomic.Pointer[syscall.Errno] {
	disk := s.inMemory()
	s.write()
	require.NoError(s, s.set.Close())
	s.open()
	var failure atomic.Pointer[syscall.Errno]
	failure.Store(new(syscall.EMFILE))
	disk.Intercept(func(op vfs.Op, _ string) error {
		if errno := failure.Load(); errno != nil && (op == vfs.OpOpen || op == vfs.OpCreate) {
			return *errno
		}
		return nil
	})
	s.set.Apply(metadata.Diff(metadata.Empty(), s.image))
	s.Partition = s.set.Partition(protocol.TopicPartition{Topic: "t"})
	s.passReopenings(3)
	require.ErrorIs(s, s.Status().Err, kerr.KafkaStorageError)
	require.Empty(s, s.failed, "the controller would keep the replica out until a restart")
	return &failure
}

func (s *scripted) passReopenings(count int) {
	<-time.After(time.Duration(count) * reopenInterval)
	synctest.Wait()
}

func TestLogOpensOnceThereAreDescriptorsAgain(t *testing.T) {
	script(t, func(s *scripted) {
		s.restartShortOfFiles().Store(nil)
		s.passReopenings(1)
		require.EqualValues(s, 1, s.write().BaseOffset)
		require.Empty(s, s.failed)
	})
}

func TestPostponedLogThatThenFailsIsReported(t *testing.T) {
	script(t, func(s *scripted) {
		s.restartShortOfFiles().Store(new(syscall.EIO))
		s.passReopenings(3)
		require.Len(s, s.failed, 1)
	})
}
