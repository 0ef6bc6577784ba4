package protocol

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/reference/framing"
)

func recordsOf(c framing.Case) (records []Record) {
	for i, value := range c.Values {
		records = append(records, Record{Offset: int64(i), Timestamp: framing.Timestamp + int64(i), Key: fmt.Appendf(nil, "key %d", i), Value: value})
	}
	return records
}

func TestEachFramingGetsKafkasAnswerAndIsStoredForAnyClient(t *testing.T) {
	for _, c := range framing.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			admitted, err := lenient().Admit(bytes.Clone(c.Batch), framing.Timestamp, nil)
			if c.Refusal != nil {
				require.ErrorIs(t, err, c.Refusal)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.Reframed, !bytes.Equal(c.Batch, admitted), "whether it was framed afresh")
			require.Equal(t, Batch(c.Batch).Codec(), admitted.Codec())
			require.Equal(t, recordsOf(c), readAll(t, admitted))

			partition := kmsg.FetchResponseTopicPartition{RecordBatches: admitted}
			fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &partition, kgo.DefaultDecompressor(), nil)
			require.NoError(t, fetched.Err)
			require.Len(t, fetched.Records, len(c.Values))
		})
	}
}

func TestEachFramingThatKafkaOrTheFirstReleaseStoredIsRead(t *testing.T) {
	for _, c := range framing.Cases() {
		if c.Refusal != nil && !c.OnceStored {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			stored, want := Batch(c.Batch), recordsOf(c)
			require.Equal(t, want, readAll(t, stored))

			last := want[len(want)-1]
			retained, err := stored.Retain(func(r *Record) bool { return bytes.Equal(r.Key, last.Key) }, -1)
			require.NoError(t, err)
			require.Equal(t, []Record{last}, readAll(t, retained))

			plain, err := stored.Codec().Decompress(stored[BatchHeaderSize:])
			require.NoError(t, err)
			require.True(t, bytes.HasPrefix(plain, build(Uncompressed, want...)[BatchHeaderSize:]))
		})
	}
}
