package loader

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func TestNoDeletionIsDatedTooEarly(t *testing.T) {
	l := New()
	createAndDelete := func(prefix string, count int) (deletedAt uint64) {
		var creations, removals []metadata.Record
		for i := range count {
			id := protocol.NewUUID()
			creations = append(creations, &metadata.TopicRecord{Name: prefix + strconv.Itoa(i), ID: id})
			removals = append(removals, &metadata.RemoveTopicRecord{ID: id})
		}
		for _, records := range [][]metadata.Record{creations, removals} {
			require.NoError(t, l.Apply(Entry{Base: l.Image().Index(), Index: l.Image().Index() + 1, Records: metadata.Encode(records)}))
		}
		return l.Image().Index()
	}
	first, second := createAndDelete("a", 1), createAndDelete("b", 1)
	require.Equal(t, []uint64{first, second, 0}, []uint64{l.DeletedBy("a0"), l.DeletedBy("b0"), l.DeletedBy("never")})

	restored := New()
	restored.Restore(l.Image())
	require.GreaterOrEqual(t, restored.DeletedBy("b0"), second, "a snapshot lists no deletions")

	third := createAndDelete("c", maxDeletions)
	require.Empty(t, l.deletions.byName)
	require.Equal(t, third, l.DeletedBy("c0"))
}
