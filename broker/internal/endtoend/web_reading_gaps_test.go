package endtoend

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/jsonrecord"
)

func TestAPageShowsTheOtherPartitionsWhileOneIsOffline(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Faults(), brokertest.Topics(broker.Topic{Name: "t", Partitions: 3, Replicas: 1}))
	records, all := numberedRecords(6, 3)
	s.store(records...)
	type topic struct{ Partitions []struct{ Leader int32 } }
	onThird := func() int {
		return slices.IndexFunc(fetchJSON[topic](s, "GET topics/t").Partitions, func(p struct{ Leader int32 }) bool { return p.Leader == 3 })
	}
	lost := onThird()
	others := slices.DeleteFunc(slices.Clone(all), func(value string) bool { return value == all[lost] || value == all[lost+3] })
	require.NoError(t, s.Faults().Stop(3))
	rig{T: t}.until("the partition has no leader", func() bool { return onThird() < 0 })

	pages := map[string]twoWayPage{}
	for _, query := range []string{"", "offset=0", "time=1"} {
		pages[query] = s.page(query)
		require.Equal(t, others, pages[query].values(), query)
		require.Equal(t, []string{fmt.Sprintf("partition %d is left out: t-%[1]d has no leader", lost)}, pages[query].Gaps, query)
	}

	require.NoError(t, s.Faults().Restart(bounded(t), 3))
	rig{T: t}.until("the partition can be read", func() bool { return s.page("").Gaps == nil })
	require.Equal(t, []string{all[lost], all[lost+3]}, s.page("cursor="+pages["offset=0"].Next).values(), "the cursor kept its place")
	for _, query := range []string{"", "time=1"} {
		require.Len(t, s.page("cursor="+pages[query].Next).Gaps, 1, "the cursor has no place there, and says so")
		require.Contains(t, s.expect(http.StatusBadRequest, "GET topics/t/export?cursor="+pages[query].Next), "begin anew")
	}
}

func TestAPageOfManyPartitionsGoesOnFromItsPackedCursor(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 110))
	records, all := numberedRecords(220, 110)
	s.store(records...)
	newest := s.page("")
	require.Contains(t, newest.Previous, "packed:")
	require.Equal(t, all[120:170], s.page("direction=backward&cursor="+newest.Previous).values())
}

func TestACompactedTopicIsReadBothWaysAcrossItsHoles(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Settings(map[string]string{"log.initial.task.delay.ms": "0", "log.cleaner.backoff.ms": "10"}))
	settings := eagerCompaction("0")
	settings["internal.segment.bytes"] = new("100000")
	_, err := kadm.NewClient(s.kafka()).CreateTopic(bounded(t), 1, 1, settings, "t")
	require.NoError(t, err)
	records, all := numberedRecords(3000, 1)
	for i, record := range records {
		if record.Key = []byte("busy"); i%1000 == 1 {
			record.Key = record.Value
		}
	}
	s.store(records...)
	want := []string{all[1], all[1001], all[2001], all[2999]}
	producer := s.kafka(kgo.ProducerBatchCompression(kgo.NoCompression()))
	rig{T: t}.until("the topic is compacted", func() bool {
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: []byte("filler"), Value: bytes.Repeat([]byte("x"), 60_000)}).FirstErr())
		return slices.Equal(want, s.page("offset=0&limit=4").values())
	})

	var forward, backward []string
	for page := (twoWayPage{Next: "0:0", More: true}); page.More; forward = append(forward, page.values()...) {
		page = s.page("filter=v0&limit=1&cursor=" + page.Next)
	}
	for page := (twoWayPage{Previous: "0:3000", Earlier: true}); page.Earlier; backward = append(page.values(), backward...) {
		page = s.page("limit=1&direction=backward&cursor=" + page.Previous)
	}
	require.Equal(t, want, forward)
	require.Equal(t, want, backward)
	require.Equal(t, want[1:2], s.page("offset=500&limit=1").values())
	require.Len(t, slices.Collect(bytes.Lines([]byte(s.expect(http.StatusOK, "GET topics/t/export?filter=v0")))), len(want))
	require.Contains(t, s.expect(http.StatusNotFound, "GET topics/t/partitions/0/records/500"), "compacted away")
}

func TestAnExportThatFailsMidwayDoesNotLookWhole(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 2))
	// The first partition is more than the sockets hold, so the export waits there until it is read.
	records := []*kgo.Record{{Partition: 1}}
	for range 48 {
		records = append(records, &kgo.Record{Value: bytes.Repeat([]byte("x"), 512<<10)})
	}
	s.store(records...)
	response := s.open("GET topics/t/export")
	require.Equal(t, http.StatusOK, response.StatusCode)
	s.expect(http.StatusOK, "DELETE topics/t")

	file, err := io.ReadAll(response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	lines := slices.Collect(bytes.Lines(file))
	last := lines[len(lines)-1]
	require.Contains(t, string(last[:min(len(last), 200)]), "the export is incomplete: topic t has")
	_, err = jsonrecord.Parse(last)
	require.ErrorIs(t, err, jsonrecord.ErrNoRecord, "klamm produce --json must stop there")
}
