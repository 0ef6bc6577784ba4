package replica

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

func (s *scripted) ReplicaEmptied(context.Context, protocol.UUID, int32, int32) error {
	s.Error("no leader can be reached, so no log may be set aside")
	return nil
}

func (s *scripted) segmentPath() string {
	return filepath.Join(s.options.Dirs[0], "t-0", "00000000000000000000.log")
}

// flipLastByte damages the latest batch, and returns the segment as it is then.
func (s *scripted) flipLastByte() []byte {
	data, err := os.ReadFile(s.segmentPath())
	require.NoError(s, err)
	data[len(data)-1] ^= 1
	require.NoError(s, os.WriteFile(s.segmentPath(), data, 0o644))
	return data
}

func TestDamagedLogStaysUntilALeaderHasAnswered(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		var damaged []byte
		s.restart(func() { damaged = s.flipLastByte() })
		<-s.failed
		s.state.Offline = []int32{1}
		for _, leader := range []int32{metadata.NoLeader, 2} {
			s.commit(leader)
			time.Sleep(time.Minute)
			kept, err := os.ReadFile(s.segmentPath())
			require.NoError(s, err)
			require.Equal(s, damaged, kept)
			require.Equal(s, Offline, s.set.Damaged()[0].Stage)
		}
	})
}

func TestLeaderLearnsOfABatchThatItsFollowerRefuses(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.fetchAs(2, 1, 0)
		s.write()
		s.flipLastByte()
		fetch := Fetch{Read: storage.Read{Offset: 1, Bound: storage.ToEnd, MaxBytes: 1 << 20}, Follower: rules.Member{ID: 2, BrokerEpoch: registeredEpoch}}
		fetched, err := s.Fetch(s.Context(), fetch)
		require.NoError(s, err, "a follower that keeps up is sent batches unread")
		fetched.Records.Release()

		time.Sleep(freshFor)
		_, err = s.Fetch(s.Context(), fetch)
		require.ErrorIs(s, err, kerr.KafkaStorageError)
		<-s.failed
	})
}

func TestFollowerRefusesAFreshBatchWithAnyBitFlipped(t *testing.T) {
	script(t, func(s *scripted) {
		s.commit(2, 1, 2)
		absorb := func(offset int64, flip func([]byte)) {
			from, _ := s.position(1)
			reply := leaderReply(0)
			reply.RecordBatches = oneRecord()
			protocol.Batch(reply.RecordBatches).Place(offset, 1)
			flip(reply.RecordBatches)
			_ = s.absorb(from, reply) // a batch that claims to be longer is left for the next fetch
		}
		absorb(0, func([]byte) {})
		for bit := range 8 * len(oneRecord()) {
			absorb(1, func(batch []byte) { batch[bit/8] ^= 1 << (bit % 8) })
			require.EqualValues(s, 1, s.offsets().End, "bit %d", bit)
		}
		absorb(1, func([]byte) {})
		require.EqualValues(s, 2, s.offsets().End)
	})
}

func TestOnlyCopyInSyncServesOnUntilThereIsAnother(t *testing.T) {
	script(t, func(s *scripted) {
		s.options.NoSync = false
		s.restart(func() {})
		s.commit(1, 1)
		s.write()
		s.flipLastByte()
		time.Sleep(59 * time.Minute)
		require.Empty(s, s.set.Damaged(), "a start is followed by no check")
		time.Sleep(2 * time.Minute)
		require.Equal(s, Serving, s.set.Damaged()[0].Stage)
		s.write()
		require.Empty(s, s.failed)

		s.commit(1, 1, 2)
		<-s.failed
		require.Equal(s, Offline, s.set.Damaged()[0].Stage)
	})
}

func TestCheckKeepsToItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, pace := time.Now(), pacer{running: t.Context(), bytesPerSecond: 1000}
		for range 1000 {
			require.NoError(t, pace.spend(10))
		}
		require.Equal(t, 10*time.Second, time.Since(began))
	})
}

func TestLogWithAFlippedTopicIDKeepsItsRecords(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.restart(func() {
			other := s.topicID
			other[3] ^= 1
			require.NoError(s, os.WriteFile(filepath.Join(s.options.Dirs[0], "t-0", "partition.metadata"), []byte("version: 0\ntopic_id: "+other.String()), 0o644))
		})
		require.EqualValues(s, 1, s.offsets().End)
		require.Empty(s, s.set.Store().Strays())
	})
}

func TestLogOfATopicKnownToBeDeletedIsNoStray(t *testing.T) {
	script(t, func(s *scripted) {
		s.apply(&metadata.ClusterVersionRecord{Version: metadata.NewestVersion})
		s.write()
		s.restart(func() { s.apply(&metadata.RemoveTopicRecord{ID: s.topicID}) })
		require.NoFileExists(s, s.segmentPath())
		require.Empty(s, s.set.Store().Strays())
	})
}

func TestOnlyPartitionsWithALeaderFromBeforeTheStartAreWaitedFor(t *testing.T) {
	script(t, func(s *scripted) {
		s.restart(func() { s.commit(metadata.NoLeader) })
		require.Empty(s, s.set.Rejoining(), "a cluster that starts together has no leaders")
		s.commit(2, 2)
		id := protocol.NewUUID()
		s.apply(&metadata.TopicRecord{Name: "new", ID: id}, ledBy(id, 2, 0))
		require.Equal(s, []protocol.TopicPartition{{Topic: "t"}}, s.set.Rejoining())
		s.commit(2, 2, 1)
		s.commit(2, 2)
		require.Empty(s, s.set.Rejoining(), "it has been in sync since the start")

		s.apply(&metadata.RemoveTopicRecord{ID: id})
		s.state.Adding = []int32{1}
		s.restart(func() { s.commit(2, 2) })
		require.Empty(s, s.set.Rejoining(), "nothing depends on a replica that is being added")
	})
}
