package replica

import (
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/server/entrycount"
)

func TestFollowerSpreadsManyPartitionsOverRequestsThatALeaderAccepts(t *testing.T) {
	const count = 30_000
	script(t, func(s *scripted) {
		orders := map[*Partition]int32{}
		for index := range int32(count) {
			id := s.id
			id.Partition = index
			p := newPartition(s.set, id)
			p.role.actual.Store(s.role.Load())
			orders[p] = 0
		}
		for _, sessionID := range []int32{7, 0} {
			session, listed := newFollowerSession(s.set, zerolog.Nop()), map[int32]bool{}
			session.obey(orders)
			for range 2 {
				request, _ := session.request(true, time.Now())
				for _, topic := range request.Topics {
					for i := range topic.Partitions {
						listed[topic.Partitions[i].Partition] = true
						tellUnsynced(&topic.Partitions[i], -1)
						topic.Partitions[i].UnknownTags.Set(fullTag, nil)
					}
				}
				_, err := entrycount.Check(kmsg.Fetch, request.Version, request.AppendTo(nil), 200_000)
				require.NoError(s, err)
				require.NoError(s, session.absorb(&kmsg.FetchResponse{SessionID: sessionID}, time.Now()))
			}
			require.Equal(s, count, len(listed))
		}
	})
}
