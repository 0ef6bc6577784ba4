package controller

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// RegisterVersions records the cluster versions that a node supports, or turns
// the node away if the cluster's is not among them.
func (c Controller) RegisterVersions(nodeID int32, supports metadata.VersionRange) ([]metadata.Record, error) {
	version := c.Image.ClusterVersion()
	if err := supports.CheckNotTooOld(nodeID, version); err != nil {
		return nil, err
	}
	if supports.Oldest > version {
		return nil, protocol.Errorf(kerr.UnsupportedVersion,
			"node %d needs cluster version %d or later, but the cluster is at version %d; first upgrade every node to a release that supports both",
			nodeID, supports.Oldest, version)
	}
	if c.Image.NodeVersions()[nodeID] == supports {
		return nil, nil
	}
	return []metadata.Record{&metadata.NodeVersionsRecord{NodeID: nodeID, Supports: supports}}, nil
}

// Upgrade raises the cluster to the highest version that every node supports, and
// forgets the ranges of those that have left. The nodes are the registered brokers,
// fenced or not, and the others that the caller names. One that is down counts with
// the range that it last registered, since it may return on that release.
//
// Own is the active controller's range. It also returns the nodes that support less, by id.
func (c Controller) Upgrade(own metadata.VersionRange, others []int32) (records []metadata.Record, older []int32) {
	nodes := map[int32]bool{}
	for _, id := range others {
		nodes[id] = true
	}
	for _, broker := range c.Image.Brokers() {
		nodes[broker.ID] = true
	}
	ranges, target := c.Image.NodeVersions(), own.Newest
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		if newest := ranges[id].Newest; newest < own.Newest {
			target, older = min(target, newest), append(older, id)
		}
	}
	if target > c.Image.ClusterVersion() {
		records = append(records, &metadata.ClusterVersionRecord{Version: target})
	}
	for _, id := range slices.Sorted(maps.Keys(ranges)) {
		if !nodes[id] {
			records = append(records, &metadata.NodeVersionsRecord{NodeID: id})
		}
	}
	return records, older
}
