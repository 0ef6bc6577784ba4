package metadata

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTableOfKindsIsSound(t *testing.T) {
	require.Len(t, kindsByNumber, len(kinds), "a number is used twice")
	require.Len(t, kindsByType, len(kinds), "a type has two rows")
	for _, k := range kinds {
		require.NotEmpty(t, k.layouts, "kind %d", k.number)
		require.True(t, slices.IsSorted(k.layouts), "kind %d", k.number)
		require.LessOrEqual(t, slices.Max(k.layouts), NewestVersion, "kind %d could never be written", k.number)
	}
}

func TestFormIsProposedOnlyOnceTheClusterHasReachedIt(t *testing.T) {
	first := apply(t, Empty(), everyRecord()...).New
	_, _, err := first.Propose([]Record{&PartitionRecord{TopicID: ordersID}})
	require.NoError(t, err, "the older layout is allowed")
	for _, record := range []Record{
		&TopicGrowthRecord{ID: ordersID, Grows: true},
		&PartitionRecord{TopicID: ordersID, Partition: Partition{FormerISR: []FormerMember{{1, 100}}}},
	} {
		_, _, err := first.Propose([]Record{record})
		require.ErrorContains(t, err, "needs cluster version 2, but the cluster is at version 1")
		_, _, err = apply(t, first, &ClusterVersionRecord{2}).New.Propose([]Record{record})
		require.NoError(t, err)
	}
}

func TestVersionsSurviveASnapshot(t *testing.T) {
	records := []Record{&ClusterVersionRecord{2}, &NodeVersionsRecord{1, VersionRange{2, 3}}, &NodeVersionsRecord{2, VersionRange{2, 2}}, &NodeVersionsRecord{NodeID: 2}}
	require.Equal(t, "200004"+"2200020406"+"2200040404"+"2200040000", fmt.Sprintf("%x", Encode(records)), "these bytes are on users' disks")
	restored, err := ReadSnapshot(bytes.NewReader(snapshot(t, apply(t, Empty(), records...).New)))
	require.NoError(t, err)
	require.EqualValues(t, 2, restored.ClusterVersion())
	require.Equal(t, map[int32]VersionRange{1: {2, 3}}, restored.NodeVersions())

	_, _, err = restored.Propose([]Record{&ClusterVersionRecord{1}})
	require.ErrorContains(t, err, "cannot go back")
}

func TestMetadataOfALaterClusterVersionIsRefusedByName(t *testing.T) {
	later := []Record{&ClusterVersionRecord{NewestVersion + 1}}
	want := fmt.Sprint("the cluster is at version ", NewestVersion+1)
	_, err := Decode(Encode(later))
	require.ErrorIs(t, err, ErrTooNew)
	require.ErrorContains(t, err, want)
	_, err = ReadSnapshot(bytes.NewReader(snapshot(t, apply(t, Empty(), later...).New)))
	require.ErrorContains(t, err, want)
}

func TestSnapshotHoldsNoFormThatTheClusterHasNotReached(t *testing.T) {
	layouts := kindsByType[reflect.TypeFor[*ProducerIDsRecord]()].layouts
	defer func(needed ClusterVersion) { layouts[0] = needed }(layouts[0])
	layouts[0] = NewestVersion + 1

	var written bytes.Buffer
	require.ErrorContains(t, Empty().WriteSnapshot(&written), "needs cluster version")
	require.Zero(t, written.Len())
}
