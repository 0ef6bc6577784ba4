package endtoend

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

// openLaggingSite has a group "g" that has yet to read the one record of topic "t".
func openLaggingSite(t *testing.T, options ...brokertest.Option) site {
	s := openSite(t, append(options, brokertest.Topic("t", 1), brokertest.Setting("offsets.topic.num.partitions", "1"))...)
	s.hasFields(`POST topics/t/records {"key":"6b","value":"76","headers":[{"key":"68","value":"76"}],"partition":0,"encoding":"hex"}`, "partition offset")
	var lagging kadm.Offsets
	lagging.AddOffset("t", 0, 0, -1)
	require.NoError(t, kadm.NewClient(s.kafka()).CommitAllOffsets(t.Context(), "g", lagging))
	return s
}

// hasFields checks an answer for the fields that words name. A word such as "topics:"
// makes the following words those of that field, or of its first element.
func (s site) hasFields(line, words string) {
	s.t.Helper()
	var whole any
	require.NoError(s.t, json.Unmarshal([]byte(s.expect(http.StatusOK, line)), &whole))
	object := whole
	for word := range strings.FieldsSeq(words) {
		path, isPath := strings.CutSuffix(word, ":")
		if !isPath {
			assert.Contains(s.t, object, word, line)
			continue
		}
		object = whole
		for name := range strings.SplitSeq(path, ".") {
			require.Contains(s.t, object, name, line)
			object = object.(map[string]any)[name]
			if list, isList := object.([]any); isList {
				require.NotEmpty(s.t, list, "%s: %s", line, path)
				object = list[0]
			}
		}
	}
}

func TestMetricsHaveTheirDocumentedNamesAndLabels(t *testing.T) {
	t.Parallel()
	page := openLaggingSite(t).expect(http.StatusOK, "GET /metrics")
	for labels, names := range map[string]string{
		"node": `produced_bytes_total consumed_bytes_total replicated_bytes_total connections active_controller
			replicas leader_partitions offline_replicas under_replicated_partitions under_min_isr_partitions`,
		"api node":    "requests_total",
		"dir node":    "log_bytes disk_size_bytes disk_usable_bytes log_dir_online",
		"group topic": "group_lag_records group_lag_seconds",
		"":            "group_lag_omitted",
	} {
		for name := range strings.FieldsSeq(names) {
			series := regexp.MustCompile(`(?m)^klamm_` + name + `[{ ].*`).FindString(page)
			require.NotEmpty(t, series, name)
			for label := range strings.FieldsSeq(labels) {
				assert.Regexp(t, `[{,]`+label+`="`, series)
			}
		}
	}
	assert.Contains(t, page, "\ngo_gc_heap_live_bytes ")
}

func TestAnswersHaveTheirDocumentedFields(t *testing.T) {
	t.Parallel()
	s := openLaggingSite(t)
	const (
		topicFields = "name partitionCount replicas underReplicated offline records produceRate sizeBytes"
		lagFields   = "lag lagSeconds produceRate consumeRate"
		groupFields = "type state members catchUpSeconds " + lagFields
	)
	s.hasFields("GET brokers", "clusterId node principal brokers: id state listeners replicas leaders outOfSync disks")
	s.hasFields("GET topics", "topics: "+topicFields)
	s.hasFields("GET topics/t", topicFields+" settings partitions: leader replicas isr start end segments sizeBytes")
	s.hasFields("GET topics/t/records?offset=0", "scanned next more records: partition offset timestamp key headers records.value: format text size")
	s.hasFields("GET doctor", "findings groups: group "+groupFields+" groups.partitions: topic partition member committed fetched end "+lagFields)
	s.hasFields("GET groups", "findings groups: group "+groupFields)
	s.hasFields("GET groups/g", groupFields+" memberList rebalances lagHistory findings")
	s.hasFields(`POST groups/g/offsets {"topic":"t","partitions":[0],"to":"offset","offset":1,"dryRun":true}`, "members offsets: partition from offset end")

	open := s.kafka(kgo.TransactionalID("open"))
	require.NoError(t, open.BeginTransaction())
	require.NoError(t, open.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: make([]byte, 10_000)}).FirstErr())
	s.hasFields("GET topics/t/records?offset=1&limit=1000", "records: transactional records.value: truncated")
}

func TestFaultsTakeAndGiveTheirDocumentedFields(t *testing.T) {
	t.Parallel()
	s := openLaggingSite(t, brokertest.Faults(), brokertest.Brokers(3), brokertest.Topics(broker.Topic{Name: "wide", Partitions: 1, Replicas: 3}),
		brokertest.Setting("transaction.state.log.num.partitions", "1"))
	_, _, err := s.kafka(kgo.TransactionalID("x")).ProducerID(t.Context())
	require.NoError(t, err)

	s.hasFields(`POST faults/move-leader {"topic":"wide","partition":0,"to":1}`, "broker")
	s.hasFields(`POST faults/move-coordinator {"group":"g","to":1}`, "broker")
	s.hasFields(`POST faults/move-coordinator {"transactionalId":"x","to":1}`, "broker")
	s.hasFields(`POST faults/hold {"broker":3,"topic":"wide"}`, "stopped requests held: broker topic")
	s.hasFields(`POST faults/release {"broker":3,"topic":"wide"}`, "stopped requests held")
	s.hasFields(`POST faults/requests {"fail":"INVALID_RECORD","api":"Produce","topic":"t","clientId":"c","broker":1,"times":1}`, "id fail api topic clientId broker times")
	s.hasFields(`POST faults/requests {"delayMs":1,"clientId":"c"}`, "id delayMs")
	s.hasFields(`POST faults/requests {"drop":true,"clientId":"c"}`, "id drop")
	s.hasFields(`POST faults/kill {"broker":3}`, "stopped held requests: id")
	s.hasFields(`POST faults/restart {"brokers":[3]}`, "stopped held requests")
}
