package txn

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

func FuzzSnapshotSurvivesEncoding(f *testing.F) {
	open := snapshot{
		Producer: Producer{ID: 7, Epoch: 3}, previousID: 7, nextID: NoID, timeoutMs: 1000, status: kmsg.TransactionStateOngoing,
		partitions: []protocol.TopicPartition{{Topic: "a", Partition: 1}, {Topic: "b"}}, clientVersion: 2,
	}
	f.Add(open.encode(0))
	f.Add(open.encode(2))
	f.Add([]byte{0, 2})
	f.Fuzz(func(t *testing.T, raw []byte) {
		decoded, known, err := decodeSnapshot(raw)
		if !known || err != nil {
			return
		}
		again, known, err := decodeSnapshot(decoded.encode(2))
		require.NoError(t, err)
		require.True(t, known)
		require.Equal(t, decoded, again)
	})
}
