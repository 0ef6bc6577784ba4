package mirror

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror/copier"
)

func TestACopyThatHasLostItsSourceHasNoLagOfZero(t *testing.T) {
	topic := &metadata.Topic{Partitions: []*metadata.Partition{{}}, Mirroring: &metadata.Mirroring{}}
	lag := func(report copier.Progress) *int64 { return describeTopic(topic, progress{{}: report}).LagRecords }

	require.Equal(t, new(int64(0)), lag(copier.Progress{Copied: 5, SourceEnd: 5}))
	require.Nil(t, lag(copier.Progress{Copied: 5, SourceEnd: 5, Trouble: "the source does not answer"}))
	require.Equal(t, new(int64(2)), lag(copier.Progress{Copied: 3, SourceEnd: 5, Trouble: "the source does not answer"}))
}
