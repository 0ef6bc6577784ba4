package producers

import (
	"testing"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format/formattest"
)

func FuzzSnapshot(f *testing.F) {
	var seed Table
	builder := protocol.Builder{Producer: &protocol.Producer{ID: 1, Epoch: 2, BaseSequence: 3}}
	builder.Add(protocol.Record{Timestamp: 4})
	seed.obtain(1).wrote(builder.Finish())
	seed.obtain(2).ended(protocol.Marker{ProducerEpoch: 1}, 5)
	formattest.FuzzCodec(f, snapshotVersion, seed, DecodeSnapshot, Table.Encode)
}
