package api

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

func FuzzSoleBatch(f *testing.F) {
	var builder protocol.Builder
	builder.Add(protocol.Record{Value: []byte("value")})
	batch := []byte(builder.Finish())
	for _, seed := range [][]byte{nil, batch, batch[:20], slices.Concat(batch, batch), slices.Concat(batch, batch[:30]), bytes.Repeat([]byte("junk"), 30)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, records []byte) {
		batch, err := soleBatch(records)
		if err != nil {
			require.Contains(t, []int16{kerr.InvalidRecord.Code, kerr.CorruptMessage.Code}, protocol.ErrorCode(err))
			return
		}
		require.True(t, bytes.HasPrefix(records, batch))
		require.Len(t, batch, batch.Size())
	})
}
