package endtoend

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestSettingsAreExplainedBeforeTheyAreSaved(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	const create = `POST topics {"name":"t","settings":{"retention.ms":"30d","retention.bytes":"10 GB"}`
	require.Contains(t, s.expect(http.StatusOK, create+`,"dryRun":true}`), `"value":"10000000000","own":true,"meaning":"10 GB"`)
	s.expect(http.StatusCreated, create+"}")
	old := &kgo.Record{Topic: "t", Timestamp: time.Now().Add(-48 * time.Hour)}
	require.NoError(t, s.kafka().ProduceSync(bounded(t), old, &kgo.Record{Topic: "t"}).FirstErr())

	for change, warning := range map[string]string{
		`"retention.ms":"1d"`:                     `"Records older than 1 day will be deleted: at present 1 of 2."`,
		`"retention.ms":null`:                     `"Records older than 7 days will be deleted: at present 0 of 2."`,
		`"retention.bytes":"1 MiB"`:               `"A partition that holds more than 1.0 MiB will have its oldest records deleted."`,
		`"cleanup.policy":"compact"`:              `"Compaction will delete all but the latest record of each key, and every record that has no key."`,
		`"retention.ms":"-1","segment.ms":"1h"`:   "",
		`"retention.ms":"1s","cleanup.policy":""`: "",
	} {
		require.Contains(t, s.expect(http.StatusOK, `POST topics/t/settings {"dryRun":true,"settings":{`+change+`}}`), `"warnings":[`+warning+`]`)
	}
	require.Contains(t, s.expect(http.StatusOK, "GET topics/t/settings"), `"retention.ms","value":"2592000000","own":true,"meaning":"30 days","doc":"How long`)
	for _, bad := range []string{`"retention.ms":"1 month"`, `"retension.ms":null`, `"segment.bytes":"1 kB"`, `"retention.ms":"99999999999999w"`, ``} {
		s.expect(http.StatusBadRequest, `POST topics/t/settings {"settings":{`+bad+`}}`)
	}

	s.expect(http.StatusOK, `POST topics/t/settings {"settings":{"retention.ms":"3d","retention.bytes":null}}`)
	described := s.expect(http.StatusOK, "GET topics/t")
	require.Contains(t, described, `{"name":"retention.bytes","value":"-1","own":false},{"name":"retention.ms","value":"259200000","own":true}`)
}

func TestEmptyingDeletesWhatWasPreviewedOnEveryBroker(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(2), brokertest.Topic("t", 1))
	s.expect(http.StatusOK, `POST topics/t/partitions {"count":4}`)
	s.expect(http.StatusBadRequest, `POST topics/t/partitions {"count":4}`)
	const batch = `POST topics/t/batches {"records":[{"partition":0,"value":%[1]q},{"partition":1,"value":%[1]q},{"partition":2,"value":%[1]q}]}`
	s.expect(http.StatusOK, fmt.Sprintf(batch, "old"))
	plan := s.expect(http.StatusOK, `POST topics/t/empty {"dryRun":true}`)
	require.Contains(t, plan, `{"partition":2,"start":0,"end":1},{"partition":3,"start":0,"end":0}`)
	s.expect(http.StatusOK, fmt.Sprintf(batch, "new"))
	s.expect(http.StatusBadRequest, "POST topics/t/empty {}")
	for range 2 {
		s.expect(http.StatusOK, "POST topics/t/empty "+plan)
		require.Equal(t, []string{"new", "new", "new"}, valuesOf(fetchJSON[recordPage](s, "GET topics/t/records").Records))
	}

	s.expect(http.StatusOK, "DELETE topics/t")
	s.expect(http.StatusCreated, `POST topics {"name":"t","partitions":4}`)
	require.Contains(t, s.expect(http.StatusConflict, "POST topics/t/empty "+plan), "created anew")
	s.expect(http.StatusOK, `POST topics/t/settings {"settings":{"cleanup.policy":"compact"}}`)
	require.Contains(t, s.expect(http.StatusConflict, `POST topics/t/empty {"dryRun":true}`), "compact,delete")
}

func TestATopicsGroupsAndRatesCountThatTopicAlone(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1), brokertest.Topic("u", 1))
	type rate struct{ ProduceRate float64 }
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, fetchJSON[struct{ Rates []rate }](s, "GET topics/t/rates").Rates)
	})
	admin := kadm.NewClient(s.kafka())
	for group, topics := range map[string][]string{"both": {"t", "u"}, "other": {"u"}} {
		var offsets kadm.Offsets
		for _, topic := range topics {
			s.expect(http.StatusOK, "POST topics/"+topic+`/batches {"records":[{},{},{}]}`)
			offsets.AddOffset(topic, 0, 1, -1)
		}
		require.NoError(t, admin.CommitAllOffsets(bounded(t), group, offsets))
	}
	type group struct {
		Group string
		Lag   int64
	}
	require.Equal(t, []group{{"both", 2}}, fetchJSON[struct{ Groups []group }](s, "GET topics/t/groups").Groups)
	rates := fetchJSON[struct{ Rates []rate }](s, "GET topics/t/rates").Rates
	require.True(t, slices.ContainsFunc(rates, func(r rate) bool { return r.ProduceRate > 0 }), rates)
	require.False(t, slices.ContainsFunc(rates, func(r rate) bool { return r.ProduceRate > 3 }), rates)
}

func TestATopicWhoseBrokerIsDownHasUnknownFigures(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Faults(), brokertest.Topics(broker.Topic{Name: "t", Partitions: 3, Replicas: 1}))
	s.expect(http.StatusOK, `POST topics/t/batches {"records":[{"partition":0},{"partition":1},{"partition":2}]}`)
	require.Contains(t, s.expect(http.StatusOK, "GET topics"), `"records":3,`)
	require.NoError(t, s.Faults().Stop(3))
	for _, line := range []string{"GET topics", "GET topics/t"} {
		require.Contains(t, s.expect(http.StatusOK, line), `"records":null,"produceRate":null,"sizeBytes":null`)
	}
	require.NotRegexp(t, `"produceRate":\d`, s.expect(http.StatusOK, "GET topics/t/rates"))
}
