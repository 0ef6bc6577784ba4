package endtoend

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestPagesCrossBrokersInOrderOfTimeAndMissNothing(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Topic("t", 3))
	began := time.Now().Add(-time.Hour).Truncate(time.Second)
	var records []*kgo.Record
	var all []string
	for i := range 30 {
		all = append(all, fmt.Sprintf("Value-%02d", i))
		records = append(records, &kgo.Record{Topic: "t", Partition: int32(i * i / 2 % 3), Value: []byte(all[i]), Timestamp: began.Add(time.Duration(i) * time.Second)})
	}
	require.NoError(t, s.kafka().ProduceSync(t.Context(), records...).FirstErr())

	page := fetchJSON[recordPage](s, "GET topics/t/records?offset=0&limit=7")
	paged := valuesOf(page.Records)
	for page.More {
		page = fetchJSON[recordPage](s, "GET topics/t/records?limit=7&cursor="+page.Next)
		paged = append(paged, valuesOf(page.Records)...)
	}
	require.Equal(t, all, paged)

	for query, want := range map[string][]string{
		"limit=4":              all[26:],
		"filter=value-1":       all[10:20],
		"offset=1000":          nil,
		"partition=2&offset=0": {all[2], all[4], all[8], all[10], all[14], all[16], all[20], all[22], all[26], all[28]},
		"limit=3&time=" + began.Add(5*time.Second).UTC().Format(time.RFC3339): all[5:8],
	} {
		require.Equal(t, want, valuesOf(fetchJSON[recordPage](s, "GET topics/t/records?"+query).Records), query)
	}
}

func TestAPageGoesOnWhereRecordsAreDeletedUnderIt(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 2), brokertest.Faults())
	client := s.kafka()
	for i, value := range []string{"first", "deleted", "kept"} {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: int32(min(i, 1)), Value: []byte(value)}).FirstErr())
	}
	// The page has both partitions' bounds by the time that it waits for the first one's records.
	held, err := s.Faults().Disturb(broker.Requests{API: "Fetch", Times: 1, Delay: time.Minute})
	require.NoError(t, err)
	deleted := make(chan error, 1)
	go func() {
		defer held.End()
		for held.Hits() == 0 && t.Context().Err() == nil {
			<-time.After(time.Millisecond)
		}
		var start kadm.Offsets
		start.AddOffset("t", 1, 1, -1)
		_, err := kadm.NewClient(client).DeleteRecords(t.Context(), start)
		deleted <- err
	}()
	require.Equal(t, []string{"first", "kept"}, valuesOf(fetchJSON[recordPage](s, "GET topics/t/records?offset=0").Records))
	require.NoError(t, <-deleted)
}

func TestBytesAreShownAsWhatTheyAre(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	for _, c := range []struct {
		body string
		want *shownBytes
	}{
		{`{"value":"{\"n\":9007199254740993}"}`, &shownBytes{"json", `{"n":9007199254740993}`, false}},
		{`{"value":"{not json"}`, &shownBytes{"text", "{not json", false}},
		{`{"value":"\u001b[2J"}`, &shownBytes{"hex", "1b5b324a", false}},
		{`{"value":"ff 00","encoding":"hex"}`, &shownBytes{"hex", "ff00", false}},
		{`{"value":""}`, &shownBytes{"text", "", false}},
		{`{"key":"tombstone"}`, nil},
		{`{"value":"a` + strings.Repeat("é", 3000) + `"}`, &shownBytes{"text", "a" + strings.Repeat("é", 2096), true}},
	} {
		written := fetchJSON[shownRecord](s, "POST topics/t/records "+c.body)
		require.Equal(t, c.want, fetchJSON[recordPage](s, fmt.Sprintf("GET topics/t/records?limit=1000&offset=%d", written.Offset)).Records[0].Value)
	}
}

func TestAKeyGoesWhereAKafkaProducerPutsIt(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(2), brokertest.Topic("t", 7))
	client := s.kafka(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.ProducerLinger(0))
	for _, key := range []string{"", "a", "customer-1", "customer-2", "customer-3"} {
		record, err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: []byte(key)}).First()
		require.NoError(t, err)
		written := fetchJSON[shownRecord](s, fmt.Sprintf(`POST topics/t/records {"key":%q}`, key))
		require.Equal(t, shownRecord{Partition: record.Partition, Offset: record.Offset + 1}, written)
	}
}

// readTail returns the values of the next count records, and the last event's id.
func readTail(t *testing.T, stream *bufio.Reader, count int) (values []string, id string) {
	for len(values) < count {
		line, err := stream.ReadString('\n')
		require.NoError(t, err)
		switch name, rest, _ := strings.Cut(strings.TrimSpace(line), ": "); name {
		case "id":
			id = rest
		case "data":
			var records []shownRecord
			require.NoError(t, json.Unmarshal([]byte(rest), &records), rest)
			values = append(values, valuesOf(records)...)
		}
	}
	return values, id
}

func TestTailPushesNewRecordsFromEveryBrokerAndResumes(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Topic("t", 3))
	s.expect(http.StatusOK, `POST topics/t/records {"value":"kept, but old"}`)
	response := s.open("GET topics/t/tail?filter=kept")
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	records := []*kgo.Record{{Topic: "t", Value: []byte("dropped")}}
	var want []string
	for i := range 450 {
		want = append(want, fmt.Sprint("kept ", i))
		records = append(records, &kgo.Record{Topic: "t", Partition: int32(i % 3), Value: []byte(want[i])})
	}
	require.NoError(t, s.kafka().ProduceSync(t.Context(), records...).FirstErr())
	values, id := readTail(t, bufio.NewReader(response.Body), len(want))
	require.ElementsMatch(t, want, values)
	require.NoError(t, response.Body.Close())

	s.expect(http.StatusOK, `POST topics/t/records {"value":"kept meanwhile"}`)
	values, _ = readTail(t, bufio.NewReader(s.with(map[string]string{"Last-Event-ID": id}).open("GET topics/t/tail?filter=kept&offset=0").Body), 1)
	require.Equal(t, []string{"kept meanwhile"}, values)
	require.NoError(t, s.Close(), "an open tail does not hold the broker up")
}
