package fetch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica/rules"
)

func TestFollowersSessionsHaveABoundOfTheirOwn(t *testing.T) {
	const consumer, follower = -1, 2
	cache := Sessions{followerPartitions: maxCachedPartitions - 2}
	// fetch adds one partition to a session, and returns the id to go on with.
	fetch := func(replica, id, epoch int32) int32 {
		request := &Request{Follower: rules.Member{ID: replica}, SessionSlots: 10, FetchRequest: &kmsg.FetchRequest{
			SessionID: id, SessionEpoch: epoch,
			Topics: []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{{Partition: epoch}}}},
		}}
		s, err := cache.acquire(request, time.Now())
		require.NoError(t, err)
		s.update(request)
		return cache.release(s)
	}

	id := fetch(follower, 0, 0)
	require.NotZero(t, id)
	require.Equal(t, id, fetch(follower, id, 1))
	require.Zero(t, fetch(follower, 0, 0), "no session begins beyond the bound")
	require.NotZero(t, fetch(consumer, 0, 0), "consumers are counted apart")
	require.Zero(t, fetch(follower, id, 2), "one that grows beyond it ends")
	require.NotZero(t, fetch(follower, 0, 0), "and its room is free again")
}

func sessionRequest(id, epoch int32) *Request {
	return &Request{Follower: rules.Member{ID: -1}, SessionSlots: 10, FetchRequest: &kmsg.FetchRequest{
		SessionID: id, SessionEpoch: epoch,
		Topics: []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{{}}}},
	}}
}

func TestASessionGoesOnWithoutTheCachesLockUntilItIsEvicted(t *testing.T) {
	var cache Sessions
	begin := func(id, epoch int32) *session {
		request := sessionRequest(id, epoch)
		s, err := cache.acquire(request, time.Now())
		require.NoError(t, err)
		s.update(request)
		return s
	}
	id := cache.release(begin(0, initialEpoch))

	cache.mu.Lock()
	require.Equal(t, id, cache.release(begin(id, 1)))
	busy := begin(id, 2)
	cache.mu.Unlock()

	require.Zero(t, cache.release(begin(id, finalEpoch)))
	require.Zero(t, cache.release(busy), "it was closed during its request")
	require.Zero(t, cache.count+cache.consumerPartitions)
}

func TestNoChangeOfAPartitionIsLostAmongOthers(t *testing.T) {
	const partitions, rounds = 8, 200
	s := &session{wake: make(chan struct{}, 1)}
	seen := map[*entry]chan struct{}{}
	for range partitions {
		e, gathered := &entry{session: s}, make(chan struct{}, 1)
		seen[e] = gathered
		go func() {
			for range rounds {
				e.PartitionChanged()
				<-gathered
			}
		}()
	}
	for left := partitions * rounds; left > 0; s.active = nil {
		<-s.wake
		s.gather()
		for _, e := range s.active {
			e.active = false
			seen[e] <- struct{}{}
			left--
		}
	}
	require.Nil(t, s.changed.Load())
}
