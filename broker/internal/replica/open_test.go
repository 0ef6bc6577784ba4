package replica

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// hang blocks every operation on the paths that hold part, until release or the test's end.
func (s *scripted) hang(disk *vfs.Memory, part string) (release func()) {
	released := make(chan struct{})
	disk.Intercept(func(_ vfs.Op, path string) error {
		if strings.Contains(path, part) {
			<-released
		}
		return nil
	})
	s.release = sync.OnceFunc(func() { close(released) })
	return func() {
		s.release()
		synctest.Wait()
	}
}

// create adds a topic of one partition that this broker leads alone.
func (s *scripted) create(name string) (protocol.UUID, *Partition) {
	id := protocol.NewUUID()
	s.apply(&metadata.TopicRecord{Name: name, ID: id}, ledBy(id, 1, 0))
	return id, s.set.Partition(protocol.TopicPartition{Topic: name})
}

func ledBy(id protocol.UUID, leader, epoch int32) metadata.Record {
	return &metadata.PartitionRecord{TopicID: id, Partition: metadata.Partition{
		Replicas: []int32{1, 2}, ISR: []int32{leader}, Leader: leader, LeaderEpoch: epoch, PartitionEpoch: epoch,
	}}
}

func appendTo(p *Partition) (int64, error) {
	written, err := p.Append(Write{Batch: oneRecord(), LeaderEpoch: AnyEpoch})
	return written.BaseOffset, err
}

func (s *scripted) requireAppendAt(p *Partition, want int64) {
	offset, err := appendTo(p)
	require.NoError(s, err)
	require.Equal(s, want, offset)
}

// restartHanging restarts the broker with one record in t-0, whose recovery then hangs.
func (s *scripted) restartHanging() (disk *vfs.Memory, release func()) {
	disk = s.inMemory()
	s.write()
	require.NoError(s, s.set.Close())
	s.open()
	release = s.hang(disk, "t-0")
	s.set.Apply(metadata.Diff(metadata.Empty(), s.image))
	s.Partition = s.set.Partition(protocol.TopicPartition{Topic: "t"})
	synctest.Wait()
	return disk, release
}

func (s *scripted) dirNames(disk *vfs.Memory) (names []string) {
	entries, err := disk.List(s.options.Dirs[0])
	require.NoError(s, err)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func TestRecoveryThatHangsDelaysNoOtherLeadership(t *testing.T) {
	script(t, func(s *scripted) {
		var led []string
		s.options.OnLeadership = func(p *Partition, epoch int32, leading bool) {
			led = append(led, fmt.Sprint(p.ID().Topic, " ", epoch, " ", leading))
		}
		_, release := s.restartHanging()
		led = nil
		require.EqualValues(s, 1, s.diskWork.Load(), "the cluster is to know of work that may hang")

		id, other := s.create("other")
		s.apply(ledBy(id, 2, 1))
		s.apply(ledBy(id, 1, 2))
		s.requireAppendAt(other, 0)
		s.commit(2, 1, 2)
		s.commit(1, 1)
		_, err := appendTo(s.Partition)
		require.ErrorIs(s, err, kerr.NotLeaderForPartition)
		require.Equal(s, []string{"other 0 true", "other 1 false", "other 2 true"}, led)

		led = nil
		release()
		require.Equal(s, []string{"t 2 true"}, led, "only the latest role is taken")
		require.Equal(s, int32(2), s.write().LeaderEpoch)
		require.EqualValues(s, 2, s.offsets().End)
		require.Zero(s, s.diskWork.Load())
		require.Empty(s, s.failed)
	})
}

func TestRecoveryIsAwaitedUntilTheContextEnds(t *testing.T) {
	script(t, func(s *scripted) {
		s.restartHanging()
		limited, cancel := context.WithTimeout(s.Context(), time.Minute)
		defer cancel()
		require.ErrorIs(s, s.set.AwaitRecovery(limited), context.DeadlineExceeded)

		time.AfterFunc(time.Hour, s.release)
		require.NoError(s, s.set.AwaitRecovery(s.Context()))
		require.NoError(s, s.Status().Err)
	})
}

func TestRemovalIsAwaitedOnlyForItsOwnTopic(t *testing.T) {
	script(t, func(s *scripted) {
		disk := s.inMemory()
		s.write()
		id, other := s.create("other")
		s.requireAppendAt(other, 0)
		s.hang(disk, "t-0")
		s.apply(&metadata.RemoveTopicRecord{ID: s.topicID}, &metadata.RemoveTopicRecord{ID: id})

		require.NoError(s, s.set.AwaitRemoval(s.Context(), map[string]bool{"other": true}))
		require.NotContains(s, s.dirNames(disk), "other-0")
		time.AfterFunc(time.Hour, s.release)
		require.NoError(s, s.set.AwaitRemoval(s.Context(), map[string]bool{"t": true}))
		require.NotContains(s, s.dirNames(disk), "t-0")
	})
}

func TestLogEndIsReportedOnlyOnceTheLogIsOpen(t *testing.T) {
	script(t, func(s *scripted) {
		_, release := s.restartHanging()
		s.state.LastKnownELR = []int32{1, 2}
		s.commit(metadata.NoLeader)
		ends, complete := s.set.LogEnds()
		require.Empty(s, ends)
		require.False(s, complete)

		release()
		ends, complete = s.set.LogEnds()
		require.True(s, complete)
		require.Len(s, ends, 1)
		require.EqualValues(s, 1, ends[0].Offset)
		require.Equal(s, s.state.LeaderEpoch, ends[0].LeaderEpoch)
		require.False(s, ends[0].Offline)
	})
}

func TestLogTakesTheSettingsThatChangedDuringItsRecovery(t *testing.T) {
	script(t, func(s *scripted) {
		_, release := s.restartHanging()
		s.apply(&metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: "t", Values: map[string]string{"flush.messages": "1"}})
		release()
		require.True(s, s.write().MustSync)
	})
}

func TestTopicCreatedAgainDuringRecoveryStartsEmpty(t *testing.T) {
	script(t, func(s *scripted) {
		_, release := s.restartHanging()
		old := s.Partition
		s.apply(&metadata.RemoveTopicRecord{ID: s.topicID})
		second, _ := s.create("t")
		s.apply(&metadata.RemoveTopicRecord{ID: second})
		_, third := s.create("t")

		release()
		require.ErrorIs(s, old.Status().Err, kerr.UnknownTopicOrPartition)
		s.requireAppendAt(third, 0)
		require.Len(s, s.set.Store().List(), 1)
	})
}

func TestDeletionThatHangsDelaysOnlyItsSuccessor(t *testing.T) {
	script(t, func(s *scripted) {
		disk := s.inMemory()
		s.write()
		id, other := s.create("other")
		s.apply(ledBy(id, 2, 1))
		release := s.hang(disk, "t-0")

		s.apply(&metadata.RemoveTopicRecord{ID: s.topicID}, ledBy(id, 1, 2))
		s.requireAppendAt(other, 0)

		_, p := s.create("t")
		began := time.Now()
		for range 2 {
			p.AwaitLog(s.Context())
			require.ErrorIs(s, p.Status().Err, kerr.NotLeaderForPartition)
			require.Equal(s, openWait, time.Since(began), "only the first request waits")
		}
		release()
		s.requireAppendAt(s.Partition, 0)
	})
}

func TestWriteToATopicCreatedAgainWaitsForTheOldLogToGo(t *testing.T) {
	script(t, func(s *scripted) {
		disk := s.inMemory()
		s.write()
		s.hang(disk, "t-0")
		s.apply(&metadata.RemoveTopicRecord{ID: s.topicID})
		_, p := s.create("t")

		began := time.Now()
		time.AfterFunc(openWait/10, s.release)
		p.AwaitLog(s.Context())
		s.requireAppendAt(p, 0)
		require.Equal(s, openWait/10, time.Since(began))
	})
}

func TestNewTopicIsLedAtOnceWithoutTheDisk(t *testing.T) {
	script(t, func(s *scripted) {
		s.hang(s.inMemory(), "")
		_, fresh := s.create("fresh")
		require.True(s, fresh.Status().Leading)
	})
}

func TestCloseFinishesTheRemovalsThatWait(t *testing.T) {
	script(t, func(s *scripted) {
		disk, release := s.restartHanging()
		s.apply(&metadata.RemoveTopicRecord{ID: s.topicID})
		closed := make(chan error, 1)
		go func() { closed <- s.set.Close() }()
		synctest.Wait()
		require.Empty(s, closed)

		release()
		require.NoError(s, <-closed)
		require.NotContains(s, s.dirNames(disk), "t-0")
	})
}

func TestDirectoryThatHangsTakesOnlyItsOwnWorkers(t *testing.T) {
	script(t, func(s *scripted) {
		const perDir = 2 * diskWorkers
		root := s.options.Dirs[0]
		s.options.Dirs = []string{filepath.Join(root, "stalled"), filepath.Join(root, "sound")}
		disk := s.inMemory()
		s.write()
		for i := range 2*perDir - 1 {
			_, p := s.create(fmt.Sprint("topic", i))
			s.requireAppendAt(p, 0)
		}
		require.NoError(s, s.set.Close())
		s.open()
		release := s.hang(disk, "stalled")
		s.set.Apply(metadata.Diff(metadata.Empty(), s.image))
		open := func() (count int) {
			for _, p := range s.set.Partitions() {
				if p.Status().Leading {
					count++
				}
			}
			return count
		}

		synctest.Wait()
		require.Equal(s, perDir, open())
		require.EqualValues(s, diskWorkers, s.diskWork.Load())
		release()
		require.Equal(s, 2*perDir, open())
	})
}
