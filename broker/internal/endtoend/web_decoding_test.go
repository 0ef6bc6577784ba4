package endtoend

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

type decodedBytes struct {
	shownBytes
	Schema      *shownSchema
	Decoded     *shownBytes
	DecodeError string
}

type decodedPage struct {
	Records []struct{ Key, Value decodedBytes }
}

func TestRecordsAreDecodedByTheSchemasThatTheyName(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topics(broker.Topic{Name: "orders"}))
	client := s.kafka()
	produce := func(key, value string, headers ...kgo.RecordHeader) {
		require.NoError(t, client.ProduceSync(bounded(t), &kgo.Record{Topic: "orders", Key: []byte(key), Value: []byte(value), Headers: headers}).FirstErr())
	}
	produce("", framed(77, "binary"))
	require.Equal(t, decodedBytes{shownBytes: shownBytes{Format: "hex", Text: hex.EncodeToString([]byte(framed(77, "binary")))}},
		fetchJSON[decodedPage](s, "GET topics/orders/records").Records[0].Value)
	require.NotContains(t, s.expect(http.StatusOK, "GET topics"), "_schemas")
	tail := bufio.NewScanner(s.open("GET topics/orders/tail?filter=9007199254740993").Body)

	schemas := registryClient{t: t, base: s.base + "/registry"}
	const order = `{"type":"record","name":"Order","fields":[{"name":"total","type":"long"}]}`
	schemas.register("another-value", order)
	avro := schemas.register("orders-value", order)
	proto := schemas.register("orders-key", `syntax = "proto3"; message A {} message B { string name = 1; }`, `"schemaType":"PROTOBUF"`)
	total := string(binary.AppendVarint(nil, 9007199254740993))
	produce(framed(proto.ID, "\x02\x02\x0a\x02é"), framed(avro.ID, total))
	produce("", "\x0e", kgo.RecordHeader{Key: "__value_schema_id", Value: guidHeader(t, avro.GUID)})
	produce("", framed(avro.ID, ""))
	produce("", "\x0e", kgo.RecordHeader{Key: "__value_schema_id", Value: []byte(framed(77, ""))})

	records := fetchJSON[decodedPage](s, "GET topics/orders/records").Records
	require.Equal(t, decodedBytes{
		shownBytes: shownBytes{Format: "hex", Text: hex.EncodeToString([]byte(framed(avro.ID, total)))},
		Schema:     &shownSchema{Subject: "orders-value", Version: 1, ID: avro.ID},
		Decoded:    &shownBytes{Format: "json", Text: `{"total":9007199254740993}`},
	}, records[1].Value)
	require.Equal(t, `{"name":"é"}`, records[1].Key.Decoded.Text)
	require.Equal(t, `{"total":7}`, records[2].Value.Decoded.Text)
	require.Contains(t, records[3].Value.DecodeError, "ends too soon")
	require.Contains(t, records[4].Value.DecodeError, "id 77, which was not found")
	require.Len(t, fetchJSON[decodedPage](s, "GET topics/orders/records?filter=TOTAL").Records, 2)

	for tail.Scan() && !strings.Contains(tail.Text(), `"offset"`) {
		continue
	}
	require.Contains(t, tail.Text(), `{\"total\":9007199254740993}`)
}

func TestRecordsAreDecodedUnderTheVisitorsRights(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Topics(broker.Topic{Name: "orders"}))
	schemas := registryClient{t: t, base: s.base + "/registry", user: "admin"}
	hidden := schemas.register("secret-value", avroRecord("Secret", "secretField"))
	referring := schemas.register("orders-value", avroHolding("Order", "Secret"), referringTo("Secret", "secret-value"))
	client := newClient(t, s.Addrs())
	for _, id := range []int{hidden.ID, referring.ID} {
		require.NoError(t, client.ProduceSync(bounded(t), &kgo.Record{Topic: "orders", Value: []byte(framed(id, "\x02"))}).FirstErr())
	}
	_, err := kadm.NewClient(client).CreateACLs(bounded(t), kadm.NewACLs().Topics("orders").ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:mallory").Operations(kadm.OpRead))
	require.NoError(t, err)
	pageOf := func(user, query string) string {
		login := map[string]string{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+user))}
		return s.with(login).expect(http.StatusOK, "GET topics/orders/records"+query)
	}
	require.Equal(t, 2, strings.Count(pageOf("admin", ""), "secretField"))
	require.NotContains(t, strings.ToLower(pageOf("mallory", "")), "secret")
	require.Contains(t, pageOf("mallory", ""), "refers to a subject that you may not read")
	require.Contains(t, pageOf("mallory", "?filter=secretField"), `"records":[]`)
}
