package console

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestRecordsWithSchemasAreDecodedAndAStuckOneIsExplained(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	const order = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"note","type":"string"},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}}]}`
	response, err := http.Post(b.url+"registry/subjects/orders-value/versions", "application/json", strings.NewReader(fmt.Sprintf(`{"schema":%q}`, order)))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	client := rig.Client(t, b.addrs)
	admin := kadm.NewClient(client)
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, "orders")
	require.NoError(t, err)
	good := binary.AppendVarint([]byte{0, 0, 0, 0, 1}, 9007199254740993)
	good = append(binary.AppendVarint(good, int64(len(markup))), markup...)
	good = binary.BigEndian.AppendUint64(binary.AppendVarint(good, 8), 1234567890123456789)
	for _, value := range [][]byte{good, good[:20], []byte("\x00\x00\x00\x00\x63binary")} {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: value}).FirstErr())
	}
	var passed kadm.Offsets
	passed.AddOffset("orders", 0, 1, -1)
	require.NoError(t, admin.CommitAllOffsets(t.Context(), "billing", passed))
	// This member fetches, and then never polls.
	rig.Client(t, b.addrs, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())

	b.visit("topics/orders", `{"id":9007199254740993,`)
	b.evaluate(`document.querySelectorAll('summary').forEach((s) => s.click()), ''`)
	b.sees("Avro · orders-value · version 1 · id 1", `"id": 9007199254740993`, `"price": 12345678901234567.89`, "<b>bold</b>", "ends too soon", "00 00 00 00 63 62")
	b.counts("main img, main b", 0)
	b.counts(".schema.critical", 1)
	b.shoot("busy-schemas")
	b.search("4567.89\r")
	b.sees("1 record of 3 searched")

	b.visit("doctor", "the value at offset 1 does not decode with its schema")
	b.shoot("busy-schemas-doctor")
}
