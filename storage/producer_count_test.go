package storage

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
)

func TestFullStoreRefusesOnlyNewProducers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments(), func(o *Options) { o.ProducerBytes = 3 * producerBytes })
	for id := range int64(3) {
		f.commitBatch(idempotent(id, 0, 0, "k=v"))
	}
	for i, restart := range []func(){func() {}, f.kill, f.restart} {
		restart()
		f.refuses(kerr.PolicyViolation, idempotent(3, 0, 0, "k=v"))
		f.commitBatch(idempotent(0, 0, int32(i+1), "k=v"))
		require.True(t, f.commitBatch(idempotent(1, 0, 0, "k=v")).Duplicate)
		f.put("not=idempotent")
	}
	f.stop()
	require.Zero(t, f.store.producers.Load())
	require.NoError(t, f.open())
}
