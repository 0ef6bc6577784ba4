package doctor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func TestTransactionOfAMirrorsSourceIsNotOursToEnd(t *testing.T) {
	p := newPatient()
	p.partition.LastStable, p.partition.OpenProducerID = 1000, 7
	mirroring := &metadata.MirroringRecord{TopicID: protocol.UUID{1}}
	p.crowd(1, []int32{1}, mirroring)
	require.NotContains(t, kindsOf(Examine(t.Context(), p.Case)), OpenTransaction)

	mirroring.State = metadata.Promoted
	p.crowd(1, []int32{1}, mirroring)
	require.Contains(t, kindsOf(Examine(t.Context(), p.Case)), OpenTransaction)
}
