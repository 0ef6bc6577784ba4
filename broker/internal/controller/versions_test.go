package controller

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
)

var earlier, later = metadata.VersionRange{Oldest: 2, Newest: 2}, metadata.VersionRange{Oldest: 2, Newest: 4}

// atVersion returns a cluster whose only broker, 1, is fenced.
func atVersion(t *testing.T, version metadata.ClusterVersion, ranges map[int32]metadata.VersionRange) Controller {
	records := []metadata.Record{&metadata.ClusterVersionRecord{Version: version}, &metadata.BrokerRecord{Broker: metadata.Broker{ID: 1, Fenced: true}}}
	for id, supports := range ranges {
		records = append(records, &metadata.NodeVersionsRecord{NodeID: id, Supports: supports})
	}
	change, err := metadata.Empty().Apply(1, records)
	require.NoError(t, err)
	return Controller{Image: change.New}
}

func TestClusterVersionRisesToWhatEveryNodeSupports(t *testing.T) {
	type ranges = map[int32]metadata.VersionRange
	raise := func(to metadata.ClusterVersion) metadata.Record { return &metadata.ClusterVersionRecord{Version: to} }
	for name, test := range map[string]struct {
		ranges ranges
		want   []metadata.Record
		older  []int32
	}{
		"all support more":             {ranges{1: later, 2: later}, []metadata.Record{raise(4)}, nil},
		"one supports a little more":   {ranges{1: {Oldest: 2, Newest: 3}, 2: later}, []metadata.Record{raise(3)}, []int32{1}},
		"the controller supports less": {ranges{1: {Oldest: 2, Newest: 5}, 2: {Oldest: 2, Newest: 5}}, []metadata.Record{raise(4)}, nil},
		"a fenced broker is behind":    {ranges{1: earlier, 2: later}, nil, []int32{1}},
		"a controller is behind":       {ranges{1: later, 2: earlier}, nil, []int32{2}},
		"a controller has not said":    {ranges{1: later}, nil, []int32{2}},
		"the one behind has left":      {ranges{1: later, 2: later, 3: earlier}, []metadata.Record{raise(4), &metadata.NodeVersionsRecord{NodeID: 3}}, nil},
	} {
		records, older := atVersion(t, 2, test.ranges).Upgrade(later, []int32{2})
		require.Equal(t, test.want, records, name)
		require.Equal(t, test.older, older, name)
	}
}

func TestNodeRegistersOnlyARangeThatHoldsTheClusterVersion(t *testing.T) {
	c := atVersion(t, 3, map[int32]metadata.VersionRange{1: later})
	_, err := c.RegisterVersions(1, earlier)
	require.ErrorContains(t, err, "node 1 supports cluster versions up to 2, but the cluster is at version 3")
	_, err = c.RegisterVersions(1, metadata.VersionRange{Oldest: 4, Newest: 5})
	require.ErrorContains(t, err, "node 1 needs cluster version 4 or later")

	records, err := c.RegisterVersions(1, later)
	require.NoError(t, err)
	require.Empty(t, records, "a restart on the same release writes nothing")
	back := metadata.VersionRange{Oldest: 2, Newest: 3}
	records, err = c.RegisterVersions(1, back)
	require.NoError(t, err)
	require.Equal(t, []metadata.Record{&metadata.NodeVersionsRecord{NodeID: 1, Supports: back}}, records)
}
