package endtoend

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestARecordIsStoredOnceThoughItsLeaderMoves(t *testing.T) {
	t.Parallel()
	const writers = 8
	s := openSite(t, brokertest.Brokers(3), brokertest.Faults(), brokertest.Topics(broker.Topic{Name: "t", Partitions: 1, Replicas: 3}))
	s.expect(http.StatusOK, `POST topics/t/records {"value":"first"}`)
	moving, stop := context.WithCancel(t.Context())
	defer stop()
	var writing sync.WaitGroup
	var acknowledged sync.Map
	for writer := range writers {
		writing.Go(func() {
			for n := 0; moving.Err() == nil; n++ {
				value := fmt.Sprint(writer, "-", n)
				if response, err := s.http.Post(s.base+"/api/v1/topics/t/records", "", strings.NewReader(`{"value":"`+value+`"}`)); err == nil {
					acknowledged.Store(value, response.StatusCode == http.StatusOK)
					_ = response.Body.Close()
				}
			}
		})
	}
	for range 30 {
		_, err := s.Faults().MoveLeader(t.Context(), broker.LeaderMove{Topic: "t"})
		require.NoError(t, err)
	}
	stop()
	writing.Wait()
	s.expect(http.StatusOK, `POST topics/t/records {"value":"last"}`)

	stored, producers := map[string]int{}, map[int64]bool{}
	for consumer := s.kafka(kgo.ConsumeTopics("t")); stored["last"] == 0; {
		for record := range consumer.PollFetches(t.Context()).RecordsAll() {
			stored[string(record.Value)]++
			producers[record.ProducerID] = true
			require.Equal(t, 1, stored[string(record.Value)], "%s", record.Value)
		}
	}
	for value, ok := range acknowledged.Range {
		require.True(t, !ok.(bool) || stored[value.(string)] == 1, "%s was lost", value)
	}
	require.LessOrEqual(t, len(producers), writers, "producer ids are used again")
}

func TestAResetSaysWhereEachPartitionWasAndWillBe(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 2))
	for range 3 {
		s.expect(http.StatusOK, `POST topics/t/records {"partition":0}`)
	}
	s.expect(http.StatusOK, `POST groups/g/offsets {"topic":"t","partitions":[0],"to":"offset","offset":1,"create":true}`)
	want := `{"topic":"t","members":0,"offsets":[
		{"topic":"t","partition":0,"from":1,"offset":3,"start":0,"end":3},{"topic":"t","partition":1,"from":null,"offset":0,"start":0,"end":0}]}`
	require.JSONEq(t, want, s.expect(http.StatusOK, `POST groups/g/offsets {"topic":"t","to":"latest","dryRun":true}`))
	require.JSONEq(t, want, s.expect(http.StatusOK, `POST groups/g/offsets {"topic":"t","to":"latest"}`))
	require.Contains(t, s.expect(http.StatusOK, `POST groups/g/offsets {"topic":"t","to":"latest","dryRun":true}`), `"from":3,`)
}

func TestAShareGroupIsEvictedFromAndResetOnEveryBroker(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(2), brokertest.Topic("t", 1),
		brokertest.Settings(map[string]string{"offsets.topic.num.partitions": "2", "share.coordinator.state.topic.num.partitions": "1"}))
	for range 5 {
		s.expect(http.StatusOK, `POST topics/t/records {"value":"v"}`)
	}
	client := s.kafka()
	for _, id := range []string{"q0", "q1"} {
		// A member that joins and is never heard from again.
		join := &kmsg.ShareGroupHeartbeatRequest{GroupID: id, MemberID: "dead", SubscribedTopicNames: []string{"t"}}
		require.Eventually(t, func() bool {
			response, err := join.RequestWith(t.Context(), client)
			return err == nil && response.ErrorCode == 0
		}, time.Minute, 10*time.Millisecond)

		reset := "POST groups/" + id + `/offsets {"topic":"t","to":"offset","offset":2`
		require.Contains(t, s.expect(http.StatusOK, reset+`,"dryRun":true}`), `"members":1`)
		require.Contains(t, s.expect(http.StatusConflict, reset+"}"), "has members")
		s.expect(http.StatusNotFound, "DELETE groups/"+id+"/members/stranger")
		s.expect(http.StatusOK, "DELETE groups/"+id+"/members/dead")
		s.expect(http.StatusOK, reset+"}")

		described, err := kadm.NewClient(client).DescribeShareGroupOffsets(t.Context(), id)
		require.NoError(t, err)
		require.EqualValues(t, 2, described[id].Offsets["t"][0].StartOffset)
		require.Contains(t, s.expect(http.StatusOK, "GET groups/"+id), `"type":"share","state":"Empty","members":0,"lag":3,`)
	}
}

func TestABodyThatWouldBeStoredChangedIsRefused(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	require.Contains(t, s.expect(http.StatusBadRequest, "POST topics/t/records {\"value\":\"caf\xe9\"}"), "not UTF-8")
	require.Contains(t, s.expect(http.StatusBadRequest, `POST topics/t/records {"value":"caf\udce9"}`), "half a surrogate pair")
	require.Contains(t, s.expect(http.StatusBadRequest, `POST topics/t/records {"value":"a"}},"key":"k"}`), "more after")
	s.expect(http.StatusOK, "POST topics/t/records {\"value\":\"café\"}\r\n")
	require.Equal(t, []string{"café"}, valuesOf(fetchJSON[recordPage](s, "GET topics/t/records").Records))
}
