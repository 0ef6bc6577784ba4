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
