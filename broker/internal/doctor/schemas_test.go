package doctor

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/protocol"
)

type fixedRegistry struct{ *catalog.State }

func (r fixedRegistry) Cached() *catalog.State                          { return r.State }
func (r fixedRegistry) Current(context.Context) (*catalog.State, error) { return r.State, nil }

// stuckOn returns a patient that hangs at offset 1000, with values from offset 999 on.
func stuckOn(t *testing.T, values ...string) *patient {
	registry := fixedRegistry{catalog.New(serde.Parse)}
	for i, entry := range [][2]string{{"orders-value", `"long"`}, {"orders-value", `"int"`}, {"orders-value", `"string"`}, {"Paid", `"long"`}, {"Sent", `"string"`}} {
		require.NoError(t, registry.Apply(catalog.Record{
			Key:   fmt.Appendf(nil, `{"keytype":"SCHEMA","subject":%q,"version":%d,"magic":1}`, entry[0], i+1),
			Value: fmt.Appendf(nil, `{"subject":%q,"version":%d,"id":%[2]d,"schema":%q}`, entry[0], i+1, entry[1]),
		}, 0))
	}
	p := newPatient()
	p.hang()
	p.Excerpt = func(ctx context.Context, at protocol.TopicPartition, _, _ int64) (excerpt Excerpt) {
		decoder := decoding.New(registry, catalog.Everything, at.Topic)
		for i, value := range values {
			record := &protocol.Record{Key: []byte("plain"), Value: []byte(value)}
			excerpt.Records = append(excerpt.Records,
				Record{Offset: int64(999 + i), Key: decoder.Decode(ctx, record, decoding.Key), Value: decoder.Decode(ctx, record, decoding.Value)})
		}
		return excerpt
	}
	return p
}

func zeroOf(id byte) string { return string([]byte{0, 0, 0, 0, id, 0}) }

func TestAStuckPartitionsFindingSaysWhatIsWrongWithItsRecord(t *testing.T) {
	for want, values := range map[string][]string{
		`value at offset 1000 does not decode with its schema, version 1 of "orders-value"`: {zeroOf(1), zeroOf(1) + "more"},
		"value at offset 1000 has no schema id":                                             {zeroOf(1), "{}"},
		"value at offset 1001 has the unknown schema id 77":                                 {zeroOf(1), zeroOf(2), zeroOf(77)},
		`value at offset 1000 has an incompatible schema, version 3 of "orders-value"`:      {zeroOf(1), zeroOf(3)},
	} {
		p := stuckOn(t, values...)
		require.Contains(t, Examine(t.Context(), p.Case).Findings[0].Evidence, want)
		p.May = func(operation kmsg.ACLOperation, _ kmsg.ACLResourceType, _ string) bool {
			return operation == kmsg.ACLOperationDescribe
		}
		require.NotContains(t, Examine(t.Context(), p.Case).Findings[0].Evidence, "schema")
	}
}

func TestRecordsLikeThoseBeforeThemGetNoRemark(t *testing.T) {
	for _, values := range [][]string{{"text", "text"}, {zeroOf(77), zeroOf(78)}, {"text", zeroOf(4) + "more"}, {zeroOf(1), zeroOf(2)}, {zeroOf(4), zeroOf(5)}} {
		require.NotContains(t, Examine(t.Context(), stuckOn(t, values...).Case).Findings[0].Evidence, "schema", "%q", values)
	}
}

func TestAdviceForABadKeyNamesTheSettingForKeys(t *testing.T) {
	_, advice := firstFault(t.Context(), Excerpt{
		Records:    []Record{{Key: decoding.Result{Outcome: decoding.NoID}}},
		HasSubject: map[decoding.Part]bool{decoding.Key: true},
	}, 0)
	require.Contains(t, advice, "confluent.key.schema.validation=true")
}
