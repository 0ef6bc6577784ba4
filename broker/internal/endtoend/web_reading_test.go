package endtoend

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/jsonrecord"
)

type twoWayPage struct {
	Records []struct {
		shownRecord
		Transaction, ProducerID string
	}
	Next, Previous, TopicID     string
	More, Earlier, Seeking      bool
	Scanned, Remaining, Expired int
	Hidden                      struct{ Aborted, Open int }
	Gaps                        []string
}

// values has each record's value, and after a colon what became of its transaction.
func (p twoWayPage) values() (values []string) {
	for _, r := range p.Records {
		values = append(values, strings.TrimSuffix(r.Value.Text+":"+r.Transaction, ":"))
	}
	return values
}

func (s site) page(query string) twoWayPage {
	s.t.Helper()
	return fetchJSON[twoWayPage](s, "GET topics/t/records?"+query)
}

func (s site) store(records ...*kgo.Record) {
	s.t.Helper()
	require.NoError(s.t, s.kafka(kgo.DefaultProduceTopic("t")).ProduceSync(s.t.Context(), records...).FirstErr())
}

// numberedRecords go round the partitions, a second apart.
func numberedRecords(count, partitions int) (records []*kgo.Record, values []string) {
	began := time.Now().Add(-24 * time.Hour).Truncate(time.Second)
	for i := range count {
		values = append(values, fmt.Sprintf("v%05d", i))
		records = append(records, &kgo.Record{Partition: int32(i % partitions), Value: []byte(values[i]), Timestamp: began.Add(time.Duration(i) * time.Second)})
	}
	return records, values
}

func TestPagesGoBothWaysOverEveryRecordWhateverItsSizeAndTime(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 3))
	random := rand.New(rand.NewPCG(26, 1))
	records, all := numberedRecords(1500, 3)
	for i, record := range records {
		record.Partition = int32(random.IntN(5) % 3)
		if random.IntN(10) == 0 {
			record.Timestamp = record.Timestamp.Add(time.Duration(random.IntN(7200)-3600) * time.Second)
		}
		if i > 1470 {
			record.Partition, record.Key = 1, make([]byte, 300<<10)
		}
	}
	require.NoError(t, s.kafka(kgo.DefaultProduceTopic("t"), kgo.ProducerBatchCompression(kgo.NoCompression())).ProduceSync(t.Context(), records...).FirstErr())

	for _, backward := range []bool{false, true} {
		query := map[bool]string{false: "direction=forward", true: "direction=backward"}[backward] + "&limit=333&scan=400"
		var seen []shownRecord
		for page, more := s.page(query), true; more; {
			var own []shownRecord
			for _, record := range page.Records {
				own = append(own, record.shownRecord)
			}
			if backward {
				seen, more, page = append(own, seen...), page.Earlier, s.page(query+"&cursor="+page.Previous)
			} else {
				seen, more, page = append(seen, own...), page.More, s.page(query+"&cursor="+page.Next)
			}
		}
		require.Equal(t, all, slices.Sorted(slices.Values(valuesOf(seen))), query)
		next := map[int32]int64{}
		for _, record := range seen {
			require.Equal(t, next[record.Partition], record.Offset, "a partition stays in the order of its offsets")
			next[record.Partition]++
		}
	}
}

func TestAStrayTimestampHidesNoOtherRecord(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 3))
	records, all := numberedRecords(3000, 3)
	late, lateNearEnd, early := 30, 2940, 2998
	records[late].Timestamp, records[lateNearEnd].Timestamp = time.Now().Add(30*time.Minute), time.Now().Add(30*time.Minute)
	records[early].Timestamp = records[0].Timestamp
	s.store(records...)

	require.ElementsMatch(t, all[2970:], s.page("limit=30").values())
	require.ElementsMatch(t, all[:90], s.page("offset=0&limit=90").values())

	at := fmt.Sprint("limit=31&time=", records[2000].Timestamp.UnixMilli())
	page := s.page(at)
	want := append([]string{all[late]}, all[2000:2030]...)
	require.Equal(t, want, page.values())
	require.Equal(t, all[2030:2040], s.page("limit=10&cursor="+page.Next).values())
	require.Equal(t, all[1990:2000], s.page("limit=10&direction=backward&cursor="+page.Previous).values())

	// A search that is cut short remembers the time that it is after.
	page = s.page(at + "&scan=1")
	require.True(t, page.Seeking)
	found := page.values()
	for len(found) < len(want) {
		page = s.page("limit=31&scan=1&cursor=" + page.Next)
		found = append(found, page.values()...)
	}
	require.Equal(t, want, found[:len(want)])
}

func TestASearchGoesBackToTheStartAndSaysHowFarItHasGot(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	records, _ := numberedRecords(15_010, 1)
	s.store(records...)
	page := s.page("filter=v00007&scan=5000")
	require.Empty(t, page.Records)
	require.Equal(t, 15_010, page.Scanned+page.Remaining)
	for len(page.Records) == 0 {
		require.True(t, page.Earlier)
		page = s.page("filter=v00007&direction=backward&cursor=" + page.Previous)
	}
	require.Equal(t, []string{"v00007"}, page.values())
}

// beginWith opens a transaction that has written some values to partition 0 of t.
func (s site) beginWith(id string, values ...string) *kgo.Client {
	client := s.kafka(kgo.TransactionalID(id), kgo.DefaultProduceTopic("t"))
	require.NoError(s.t, client.BeginTransaction())
	for _, value := range values {
		require.NoError(s.t, client.ProduceSync(s.t.Context(), kgo.StringRecord(value)).FirstErr())
	}
	return client
}

// nextEvent decodes the next event of a kind that is not an empty list.
func nextEvent[T any](t *testing.T, stream *bufio.Reader, kind string) (data T) {
	for event := ""; ; {
		line, err := stream.ReadString('\n')
		require.NoError(t, err)
		switch name, rest, _ := strings.Cut(strings.TrimSpace(line), ": "); {
		case name == "event":
			event = rest
		case name == "data" && event == kind && rest != "[]":
			require.NoError(t, json.Unmarshal([]byte(rest), &data))
			return data
		}
	}
}

func TestRecordsSayWhatBecameOfTheirTransactions(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	type marker struct{ ProducerID, Transaction string }
	markers := bufio.NewReader(s.open("GET topics/t/tail?markers=true&filter=nothing").Body)
	end := func(client *kgo.Client, how kgo.TransactionEndTry, want string) string {
		require.NoError(t, client.EndTransaction(t.Context(), how))
		ended := nextEvent[[]marker](t, markers, "markers")
		require.Equal(t, want, ended[0].Transaction)
		return ended[0].ProducerID
	}
	// Padding keeps the markers out of the fetch that has their records.
	pad := func() {
		client := s.kafka(kgo.ProducerBatchCompression(kgo.NoCompression()))
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: make([]byte, 300<<10), Value: []byte("pad")}).FirstErr())
	}
	rolledBack, paid := s.beginWith("a", "pay 1", "pay 2"), s.beginWith("b", "pay 3")
	pad()
	producer := end(rolledBack, kgo.TryAbort, "aborted")
	end(paid, kgo.TryCommit, "committed")
	open := s.beginWith("c", "pay 4")
	rolledBack, paid = s.beginWith("a", "pay 5"), s.beginWith("b", "pay 6")
	pad()
	end(rolledBack, kgo.TryAbort, "aborted")
	end(paid, kgo.TryCommit, "committed")

	want := []string{"pay 1:aborted", "pay 2:aborted", "pay 3:committed", "pay 4:open", "pay 5:aborted", "pay 6:committed"}
	for _, query := range []string{"filter=pay", "filter=pay&offset=0"} {
		require.Equal(t, want, s.page(query).values(), query)
		hiding := s.page(query + "&uncommitted=hide")
		require.Equal(t, []string{want[2], want[5]}, hiding.values(), query)
		require.Equal(t, struct{ Aborted, Open int }{3, 1}, hiding.Hidden, query)
	}
	require.Equal(t, producer, s.page("offset=0").Records[0].ProducerID)
	require.Equal(t, struct{ Aborted, Open int }{2, 0}, s.page("offset=0&limit=1&uncommitted=hide").Hidden, "only what lies within the page is counted")
	require.Contains(t, s.expect(http.StatusOK, "GET topics/t/partitions/0/records/1"), `"transaction":"aborted"`)
	require.Equal(t, 2, strings.Count(s.expect(http.StatusOK, "GET topics/t/export?filter=pay"), "\n"))
	require.Equal(t, 6, strings.Count(s.expect(http.StatusOK, "GET topics/t/export?filter=pay&uncommitted=show"), "\n"))
	require.Contains(t, s.expect(http.StatusNotFound, "GET topics/t/partitions/0/records/4"), "marker")

	end(open, kgo.TryCommit, "committed")
	require.Equal(t, []string{"pay 4:committed"}, s.page("filter=pay+4&uncommitted=hide").values())
}

func TestATailFollowsNewPartitionsAndEndsWithItsTopic(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	admin, before := kadm.NewClient(s.kafka()), s.page("")
	stream := bufio.NewReader(s.open("GET topics/t/tail").Body)
	_, err := admin.UpdatePartitions(t.Context(), 3, "t")
	require.NoError(t, err)
	s.store(&kgo.Record{Partition: 2, Value: []byte("added")})
	values, id := readTail(t, stream, 1)
	require.Equal(t, []string{"added"}, values)
	require.Equal(t, values, s.page("cursor="+before.Next).values(), "so does a cursor from before")

	s.expect(http.StatusOK, "DELETE topics/t")
	require.Contains(t, nextEvent[struct{ Error string }](t, stream, "end").Error, "has been deleted")
	s.expect(http.StatusCreated, `POST topics {"name":"t","partitions":3}`)
	for _, route := range []string{"tail?cursor=" + id, "records?cursor=" + before.Next, "partitions/0/records/0?topicId=" + before.TopicID} {
		require.Contains(t, s.expect(http.StatusConflict, "GET topics/t/"+route), "created again")
	}
}

func TestAPageSaysHowMuchAfterItsCursorHasExpired(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	records, all := numberedRecords(10, 1)
	s.store(records...)
	first := s.page("offset=0&limit=2")
	var start kadm.Offsets
	start.AddOffset("t", 0, 7, -1)
	_, err := kadm.NewClient(s.kafka()).DeleteRecords(t.Context(), start)
	require.NoError(t, err)
	page := s.page("cursor=" + first.Next)
	require.Equal(t, all[7:], page.values())
	require.Equal(t, 5, page.Expired)
	require.Contains(t, s.expect(http.StatusNotFound, "GET topics/t/partitions/0/records/6"), "starts at 7")
}

func TestAWholeRecordIsExactAndNeverRendered(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(2), brokertest.Topic("t", 2))
	page := []byte("<script>alert(1)</script>" + strings.Repeat("é", 400_000))
	records := []*kgo.Record{
		{Partition: 0, Key: []byte{0xff, 0}, Value: page, Headers: slices.Repeat([]kgo.RecordHeader{{Key: "h", Value: []byte{0x80}}}, 150)},
		{Partition: 1, Key: []byte{}, Headers: []kgo.RecordHeader{{Key: "null"}}},
		{Partition: 1, Value: []byte("null")},
	}
	s.store(records...)

	whole := fetchJSON[struct {
		shownRecord
		Headers []struct{ Key, Value shownBytes }
	}](s, "GET topics/t/partitions/0/records/0")
	require.Equal(t, shownRecord{Key: &shownBytes{"hex", hex.EncodeToString(records[0].Key), false}, Value: &shownBytes{"text", string(page), false}}, whole.shownRecord)
	require.Len(t, whole.Headers, 150)
	require.Equal(t, shownBytes{"hex", "80", false}, whole.Headers[149].Value)

	headers := s.open("GET topics/t/partitions/0/records/0/value").Header
	require.Equal(t, "application/octet-stream", headers.Get("Content-Type"))
	require.Equal(t, "attachment; filename=t-0-0.value", headers.Get("Content-Disposition"))
	require.Equal(t, string(page), s.expect(http.StatusOK, "GET topics/t/partitions/0/records/0/value"))
	require.Equal(t, "\xff\x00", s.expect(http.StatusOK, "GET topics/t/partitions/0/records/0/key"))
	require.Empty(t, s.expect(http.StatusOK, "GET topics/t/partitions/1/records/0/key"))
	require.Contains(t, s.expect(http.StatusNotFound, "GET topics/t/partitions/1/records/0/value"), "null")

	for query, want := range map[string][]*kgo.Record{"": records, "records=1:1,0:0": {records[0], records[2]}, "key=0xff00": records[:1], "partition=1&offset=1": records[2:]} {
		lines := slices.Collect(bytes.Lines([]byte(s.expect(http.StatusOK, "GET topics/t/export?"+query))))
		require.Len(t, lines, len(want), query)
		for i, text := range lines {
			line, err := jsonrecord.Parse(text)
			require.NoError(t, err)
			w := want[i]
			require.Equal(t, &kgo.Record{Partition: w.Partition, Key: w.Key, Value: w.Value, Headers: w.Headers, Timestamp: time.UnixMilli(w.Timestamp.UnixMilli())}, line.Record())
		}
	}
}

func TestReadingRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	for route, want := range map[string]string{
		"records?direction=up":                    "forward or backward",
		"records?direction=backward&time=5":       "reads forward",
		"records?uncommitted=no":                  "show or hide",
		"records?cursor=since:5":                  "cursor",
		"records?field=" + url.QueryEscape("a:1"): "needs one of",
		"records?" + strings.Repeat("key=k&", 21): "20 filters",
		"tail?uncommitted=hide":                   "cannot hide",
		"tail?markers=1":                          "true or false",
		"export?records=0":                        "PARTITION:OFFSET",
		"export?records=0:0&filter=a":             "exclude",
		"partitions/0/records/-1":                 "whole numbers",
		"partitions/0/records/0?topicId=x":        "topicId",
	} {
		require.Contains(t, s.expect(http.StatusBadRequest, "GET topics/t/"+route), want, route)
	}
	require.Contains(t, s.expect(http.StatusNotFound, "GET topics/t/partitions/1/records/0"), "no partition 1")
	require.Contains(t, s.expect(http.StatusNotFound, "GET topics/t/export?records=0:9223372036854775807"), "will get offset 0")
}
