package observe

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/protocol"
)

// fetcher makes an observer's calls for one connection that reads one topic.
type fetcher struct {
	*Observer
	call     *server.Call
	image    *metadata.Image
	request  *kmsg.FetchRequest
	response *kmsg.FetchResponse
}

func newFetcher(t testing.TB, partitions int32) *fetcher {
	id := protocol.UUID{1}
	records, asked := []metadata.Record{&metadata.TopicRecord{Name: "t", ID: id}}, make([]kmsg.FetchRequestTopicPartition, partitions)
	for index := range partitions {
		asked[index].Partition = index
		records = append(records, &metadata.PartitionRecord{TopicID: id, Index: index, Partition: metadata.Partition{Leader: 1, Replicas: []int32{1}, ISR: []int32{1}}})
	}
	change, err := metadata.Empty().Apply(1, records)
	require.NoError(t, err)
	f := &fetcher{
		Observer: &Observer{began: time.Now()}, image: change.New,
		request:  &kmsg.FetchRequest{Topics: []kmsg.FetchRequestTopic{{TopicID: id, Partitions: asked}}},
		response: &kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{TopicID: id, Partitions: make([]kmsg.FetchResponseTopicPartition, partitions)}}},
	}
	f.connect()
	return f
}

func (f *fetcher) connect() {
	f.call = &server.Call{Conn: &server.Conn{Session: &auth.Session{Host: "h"}}, Header: protocol.RequestHeader{ClientID: "app"}}
}

func (f *fetcher) disconnect() {
	f.endTrail(f.call.Conn, f.trailOf(f.call))
}

// fetch asks for an offset, and waits so long for the answer.
func (f *fetcher) fetch(offset int64, wait time.Duration) {
	for i := range f.request.Topics[0].Partitions {
		f.request.Topics[0].Partitions[i].FetchOffset = offset
	}
	trail := f.NoteFetch(f.call, f.request, f.image)
	if wait > 0 {
		time.Sleep(wait)
	}
	f.NoteAnswer(trail, f.response)
}

func TestWaitingForRecordsIsNotBeingBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFetcher(t, 1)
		f.fetch(10, 0)
		f.fetch(15, 4*second)
		time.Sleep(2 * second)
		f.fetch(115, second)
		readers := f.surveyReaders()
		require.Equal(t, []Reader{{
			Starts:         []FetchStart{{time.Now().Add(-7 * second), 10, f.image.Topic("t").ID}},
			TopicPartition: protocol.TopicPartition{Topic: "t"}, ClientID: "app", Host: "h", First: 10, Offset: 115,
			Began: 7 * second, Advanced: second, Fetched: second, Step: 100, Prior: Poll{5, 2 * second}, FirstRewound: 7 * second, Rewound: 7 * second,
		}}, readers)
	})
}

func TestAReaderThatReconnectsToSeekIsTheSameReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFetcher(t, 1)
		for range 4 {
			f.fetch(42, 0)
			f.fetch(50, second)
			f.disconnect()
			f.connect()
		}
		readers := f.surveyReaders()
		require.Len(t, readers, 1)
		r := readers[0]
		require.Equal(t, []any{true, int64(42), 3, 3 * second, 4 * second}, []any{r.Closed, r.RewoundTo, r.Rewinds, r.FirstRewound, r.Began})

		time.Sleep(reconnectTime)
		f.fetch(42, 0)
		require.Zero(t, f.surveyReaders()[0].Rewinds, "a later connection is another reader")
		f.disconnect()
		f.past.forget(f.now() + Memory + 1)
		require.Empty(t, f.surveyReaders())
	})
}

func TestWhatClientsMakeUpIsBounded(t *testing.T) {
	f := newFetcher(t, 1)
	f.request.Topics[0].Partitions[0].Partition = 1
	f.fetch(0, 0)
	require.Empty(t, f.surveyReaders(), "there is no such partition")
	for i := range 2 * maxPastReaders {
		f.past.keep([]position{{ClientID: fmt.Sprint(i)}}, 0)
		f.past.lose(Loss{ClientID: fmt.Sprint(i)})
	}
	require.Len(t, f.past.closed, maxPastReaders)
	require.Len(t, f.past.losses, maxLosses)

	for _, partitions := range []int{1, 1000} {
		trail := &Trail{topics: map[topicKey]positions{}}
		for i := range 2 * maxPositions / partitions * min(partitions, 10) {
			trail.put(topicKey{name: fmt.Sprint(i)}, partitions, &position{})
			require.LessOrEqual(t, len(trail.topics), min(maxPositions, maxSlots/partitions+1))
		}
	}
}

func TestConnectionForgetsTheTopicsThatItOutlasts(t *testing.T) {
	f := newFetcher(t, 1)
	f.fetch(0, 0)
	require.Len(t, f.surveyReaders(), 1)

	change, err := f.image.Apply(2, []metadata.Record{&metadata.RemoveTopicRecord{ID: f.request.Topics[0].TopicID}})
	require.NoError(t, err)
	f.NoteFetch(f.call, &kmsg.FetchRequest{}, change.New)
	require.Empty(t, f.surveyReaders())
}
