package endtoend

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

// keyFor returns a site whose requests carry the idempotency key for a line, which ends in a JSON object.
func (s site) keyFor(line string) site {
	planned := fetchJSON[struct{ IdempotencyKey string }](s, strings.TrimSuffix(line, "}")+`,"dryRun":true}`)
	return s.with(map[string]string{"Idempotency-Key": planned.IdempotencyKey, "Authorization": s.headers["Authorization"]})
}

func (s site) storedIn(topic string, count int) (records []*kgo.Record) {
	ctx := bounded(s.t)
	for consumer := s.kafka(kgo.ConsumeTopics(topic)); len(records) < count; {
		records = append(records, consumer.PollFetches(ctx).Records()...)
		require.NoError(s.t, ctx.Err())
	}
	require.Len(s.t, records, count)
	return records
}

func (s site) countIn(topic string) (count int64) {
	ends, err := kadm.NewClient(s.kafka()).ListEndOffsets(bounded(s.t), topic)
	require.NoError(s.t, err)
	require.NoError(s.t, ends.Error())
	ends.Each(func(end kadm.ListedOffset) { count += end.Offset })
	return count
}

func TestARetryWithAKeyIsStoredOnceAcrossALeaderMove(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Faults(), brokertest.Topics(broker.Topic{Name: "t", Partitions: 8, Replicas: 3}))
	const line = `POST topics/t/batches {"records":[{"value":"a"},{"key":"k","value":"b"},{"partition":0,"value":"c"}]}`
	keyed := s.keyFor(line)
	require.Zero(t, s.countIn("t"), "a dry run stores nothing")
	first := keyed.expect(http.StatusOK, line)
	_, err := s.Faults().MoveLeader(t.Context(), broker.LeaderMove{Topic: "t"})
	require.NoError(t, err)
	for range 5 {
		require.Equal(t, first, keyed.expect(http.StatusOK, line))
	}
	require.Contains(t, keyed.expect(http.StatusConflict, strings.Replace(line, `"c"`, `"d"`, 1)), "issued for other records")
	require.Contains(t, s.with(map[string]string{"Idempotency-Key": "mine"}).expect(http.StatusBadRequest, line), "dryRun")
	require.EqualValues(t, 3, s.countIn("t"))

	s.expect(http.StatusOK, "DELETE topics/t")
	s.expect(http.StatusCreated, `POST topics {"name":"t","partitions":8}`)
	require.Contains(t, keyed.expect(http.StatusConflict, line), "cannot tell")
}

func TestAKeyOutlastsARestart(t *testing.T) {
	t.Parallel()
	config := broker.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Topics: []broker.Topic{{Name: "t", Partitions: 4}}}
	const line = `POST topics/t/records {"value":"once"}`
	var headers map[string]string
	var answers []string
	for range 2 {
		running, err := broker.Start(t.Context(), config)
		require.NoError(t, err)
		s := siteAt(t, nil, running.HTTPAddr())
		if headers == nil {
			headers = s.keyFor(line).headers
		}
		answers = append(answers, s.with(headers).expect(http.StatusOK, line))
		require.Len(t, fetchJSON[recordPage](s, "GET topics/t/records").Records, 1)
		require.NoError(t, running.Close())
	}
	require.Equal(t, answers[0], answers[1])
}

func TestAKeyThatIsDisplacedOrExpiredStoresNothing(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	const line = `POST topics/t/records {"value":"v"}`
	old := s.keyFor(line)
	old.expect(http.StatusOK, line)
	var latest site
	for range 128 {
		latest = s.keyFor(line)
	}
	latest.expect(http.StatusOK, line)
	require.Regexp(t, `cannot tell.*"outcome":"unknown"`, old.expect(http.StatusConflict, line))
	require.EqualValues(t, 2, s.countIn("t"))

	forgetful := openSite(t, brokertest.Topic("t", 1), brokertest.Settings(map[string]string{"producer.id.expiration.ms": "1"}))
	expiring := forgetful.keyFor(line)
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, http.StatusConflict, expiring.open(line).StatusCode) })
}

func TestABatchAccountsForEachRecord(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topics(broker.Topic{Name: "t", Partitions: 2, Settings: map[string]string{"cleanup.policy": "compact"}}))
	require.Contains(t, s.expect(http.StatusBadRequest, `POST topics/t/batches {"records":[{"key":"a"},{"key":"f","keyEncoding":"hex"}]}`),
		"nothing was sent, because of records[1]: the key is not pairs of hex digits")
	s.expect(http.StatusBadRequest, `POST topics/t/batches {"records":[]}`)
	s.expect(http.StatusRequestEntityTooLarge, `POST topics/t/batches {"records":[`+strings.Repeat("{},", 10_000)+`{}]}`)

	var answer struct {
		Error   string
		Results []struct {
			Outcome, Error string
			Offset         *int64
		}
	}
	require.NoError(t, json.Unmarshal([]byte(s.expect(http.StatusBadRequest, `POST topics/t/batches {"records":[`+
		`{"partition":0,"key":"a","value":""},{"partition":1,"key":"b"},{"partition":1},{"partition":0,"key":"","value":null}]}`)), &answer))
	require.Contains(t, answer.Error, "2 stored, 2 refused, 0 unknown")
	for i, want := range []string{"stored", "refused", "refused", "stored"} {
		require.Equal(t, want, answer.Results[i].Outcome)
	}
	require.Equal(t, new(int64(1)), answer.Results[3].Offset)
	require.Contains(t, answer.Results[1].Error, "records[2] was refused")
	require.Contains(t, answer.Results[2].Error, "key")
	stored := s.storedIn("t", 2)
	require.Equal(t, [][]byte{{}, {}, nil}, [][]byte{stored[0].Value, stored[1].Key, stored[1].Value})
}

func TestARecordThatNoLeaderTookIsRefusedAndOneThatTimedOutIsUnknown(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Faults(), brokertest.Topic("t", 1))
	for code, outcome := range map[string]string{"NOT_ENOUGH_REPLICAS": "refused", "REQUEST_TIMED_OUT": "unknown"} {
		_, err := s.Faults().Disturb(broker.Requests{API: "Produce", Error: code, Times: 1})
		require.NoError(t, err)
		require.Contains(t, s.expect(http.StatusServiceUnavailable, `POST topics/t/records {"value":"v"}`), `"outcome":"`+outcome+`"`)
	}
}

func TestACopyKeepsTheBytesThatWereNotEdited(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(2), brokertest.Topic("dead", 2), brokertest.Topic("t", 1))
	headers := []kgo.RecordHeader{{Key: "a", Value: []byte("1\r\n")}, {Key: "a"}, {Key: "\xff", Value: []byte{}}}
	original := &kgo.Record{Topic: "dead", Partition: 1, Key: []byte("\x00\xfe"), Value: []byte(strings.Repeat("line\r\n", 100_000)), Headers: headers}
	require.NoError(t, s.kafka().ProduceSync(bounded(t), &kgo.Record{Topic: "dead", Partition: 1}, original).FirstErr())
	const copying = `POST topics/t/records {"copyOf":{"topic":"dead","partition":1,"offset":1}`
	s.expect(http.StatusOK, copying+`}`)
	s.expect(http.StatusOK, copying+`,"value":null,"headers":[{"copy":2},{"key":"b","value":"ff","encoding":"hex"},{"copy":1}]}`)
	s.expect(http.StatusOK, copying+`,"key":"new","headers":[]}`)
	s.expect(http.StatusBadRequest, copying+`,"headers":[{"copy":3}]}`)
	s.expect(http.StatusBadRequest, copying+`,"value":"1","valueSchema":{"original":true}}`)
	for _, gone := range []string{`"offset":2`, `"offset":9`, `"offset":1,"timestamp":5`} {
		require.Contains(t, s.expect(http.StatusNotFound, `POST topics/t/records {"copyOf":{"topic":"dead","partition":1,`+gone+`}}`), "has no record at offset")
	}

	for i, want := range []kgo.Record{
		{Key: original.Key, Value: original.Value, Headers: headers},
		{Key: original.Key, Headers: []kgo.RecordHeader{headers[2], {Key: "b", Value: []byte{0xff}}, headers[1]}},
		{Key: []byte("new"), Value: original.Value},
	} {
		got := s.storedIn("t", 3)[i]
		require.Equal(t, want, kgo.Record{Key: got.Key, Value: got.Value, Headers: append([]kgo.RecordHeader(nil), got.Headers...)})
	}
}

func TestRecordsAreProducedThroughSchemas(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	require.Contains(t, s.expect(http.StatusNotFound, `POST topics/t/records {"value":"1","valueSchema":{"subject":"t-value"}}`), "t-value")
	require.NotContains(t, s.expect(http.StatusOK, "GET topics"), "_schemas")
	schemas := registryClient{t: t, base: s.base + "/registry"}
	avro := schemas.register("t-value", `{"type":"record","name":"Order","fields":[{"name":"total","type":"long"}]}`)
	proto := schemas.register("t-key", `syntax = "proto3"; message A {} message B { string name = 1; }`, `"schemaType":"PROTOBUF"`)
	const through = `POST topics/t/records {"keySchema":{"subject":"t-key","message":"B"},"valueSchema":{"subject":"t-value","version":1},"key":%q,"value":%q}`
	s.expect(http.StatusOK, fmt.Sprintf(through, `{"name":"x"}`, `{"total":7}`))
	require.Contains(t, s.expect(http.StatusBadRequest, fmt.Sprintf(through, `{}`, `{"total":"many"}`)), "the value does not fit t-value:1")
	require.Contains(t, s.expect(http.StatusBadRequest, fmt.Sprintf(through, `x`, `{}`)), "the key must be JSON")

	inHeader := []kgo.RecordHeader{{Key: "__value_schema_id", Value: guidHeader(t, avro.GUID)}}
	require.NoError(t, s.kafka().ProduceSync(bounded(t), &kgo.Record{Topic: "t", Value: []byte("\x0e"), Headers: inHeader}).FirstErr())
	schemas.register("t-key", `syntax = "proto3"; message A {} message B { string name = 1; int32 n = 2; }`, `"schemaType":"PROTOBUF"`)
	schemas.ok("DELETE /subjects/t-key/versions/1")
	s.expect(http.StatusOK, `POST topics/t/records {"copyOf":{"topic":"t","partition":0,"offset":0},"key":"{\"name\":\"y\"}","keySchema":{"original":true}}`)
	const edited = `POST topics/t/records {"copyOf":{"topic":"t","partition":0,"offset":1},"value":"{\"total\":8}","valueSchema":`
	s.expect(http.StatusOK, edited+`{"original":true}}`)
	s.expect(http.StatusOK, edited+`{"subject":"t-value"}}`)
	require.Contains(t, s.expect(http.StatusBadRequest, edited+`{"original":true},"headers":[]}`), "__value_schema_id must stay")

	stored := s.storedIn("t", 5)
	for i, want := range map[int][2]string{
		0: {framed(proto.ID, "\x02\x02\x0a\x01x"), framed(avro.ID, "\x0e")},
		2: {framed(proto.ID, "\x02\x02\x0a\x01y"), framed(avro.ID, "\x0e")},
		3: {"", "\x10"},
		4: {"", framed(avro.ID, "\x10")},
	} {
		require.Equal(t, want, [2]string{string(stored[i].Key), string(stored[i].Value)}, i)
	}
	require.Equal(t, inHeader, stored[3].Headers)
	require.Empty(t, stored[4].Headers)

	require.Contains(t, s.expect(http.StatusOK, "GET schemas/diff?subject=t-value&from=1&to=1"), `"diff":""`)
	schemas.register("t-key", `syntax = "proto3"; message A {} message B { string name = 1; int32 n = 2; bool b = 3; }`, `"schemaType":"PROTOBUF"`)
	require.Contains(t, s.expect(http.StatusOK, "GET schemas/diff?subject=t-key&from=2&to=3"), `\n+  bool b = 3;\n`)
	schemas.register(":.:..", `"string"`)
	s.expect(http.StatusOK, "GET schemas/diff?subject=..&from=1&to=1")
	s.expect(http.StatusNotFound, "GET schemas/diff?subject=t-key&from=2&to=4")
}

func TestAnEditThatWouldLoseProtobufFieldsIsRefused(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	proto := registryClient{t: t, base: s.base + "/registry"}.register("t-value", `syntax = "proto3"; message A { string name = 1; A inner = 2; }`, `"schemaType":"PROTOBUF"`)
	// Field 9 is unknown: at the top, and then within inner.
	s.store(&kgo.Record{Value: []byte(framed(proto.ID, "\x00\x48\x01"))}, &kgo.Record{Value: []byte(framed(proto.ID, "\x00\x12\x02\x48\x01"))})
	const edited = `POST topics/t/records {"copyOf":{"topic":"t","partition":0,"offset":%d},"value":"{}","valueSchema":%s}`
	for offset := range 2 {
		require.Contains(t, s.expect(http.StatusConflict, fmt.Sprintf(edited, offset, `{"original":true}`)), "an edit would lose them")
	}
	require.EqualValues(t, 2, s.countIn("t"))
	s.expect(http.StatusOK, fmt.Sprintf(edited, 0, `{"subject":"t-value"}`))
}

func TestWritingNeedsTheRightsOfAllThatItUses(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Topic("open", 1), brokertest.Topic("secret", 1))
	admin, mallory := s.as("admin", "admin"), s.as("mallory", "mallory")
	registryClient{t: t, base: s.base + "/registry", user: "admin"}.register("hidden-value", `"string"`)
	admin.expect(http.StatusOK, `POST topics/secret/records {"value":"secret"}`)
	_, err := kadm.NewClient(s.kafka()).CreateACLs(bounded(t),
		kadm.NewACLs().Topics("open", "secret").ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:mallory").Operations(kadm.OpWrite))
	require.NoError(t, err)
	const line = `POST topics/open/records {"value":"v"}`
	mallory.keyFor(line).expect(http.StatusOK, line)
	borrowed := admin.keyFor(line)
	borrowed.headers["Authorization"] = mallory.headers["Authorization"]
	borrowed.expect(http.StatusConflict, line)
	for _, line := range []string{
		`POST topics/open/records {"copyOf":{"topic":"secret","partition":0,"offset":0}}`,
		`POST topics/open/records {"value":"\"v\"","valueSchema":{"subject":"hidden-value"}}`,
		"GET schemas/diff?subject=hidden-value&from=1&to=1", "GET topics/open/settings", `POST topics/open/empty {"dryRun":true}`,
		`POST topics/open/settings {"settings":{"retention.ms":"1d"},"dryRun":true}`, `POST topics/open/partitions {"count":2}`,
		"GET topics/other/groups", "GET topics/other/rates", `POST topics/other/batches {"records":[{}]}`,
	} {
		mallory.expect(http.StatusForbidden, line)
	}
	require.EqualValues(t, 1, s.countIn("open"))
}
