package metadata

import (
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// ClusterVersion numbers what the nodes of a cluster may expect of each other: the
// records of the metadata log and its snapshots, the calls to the active controller,
// and the private requests between brokers. It rises only once every node supports
// more, and never falls.
//
// Clients do not see it. The feature that Kafka calls metadata.version is another
// thing: see [SupportedFeatures].
//
//	1  the first release, whose nodes work with no others
//	2  cluster versions; topics that gain replicas; former members of the ISR
type ClusterVersion int16

const (
	// OldestVersion is the lowest that this release runs a cluster at. Metadata of any
	// earlier one is still read, and raised to it.
	OldestVersion ClusterVersion = 2
	// NewestVersion is the highest that this release supports.
	NewestVersion ClusterVersion = 2
)

// VersionRange is the cluster versions that a node supports. It is zero for a node that has not said.
type VersionRange struct{ Oldest, Newest ClusterVersion }

// SupportedVersions returns the range of this release.
func SupportedVersions() VersionRange { return VersionRange{OldestVersion, NewestVersion} }

// CheckNotTooOld fails if the node with this range cannot read what a cluster at a version writes.
func (r VersionRange) CheckNotTooOld(nodeID int32, cluster ClusterVersion) error {
	if r.Newest < cluster {
		return protocol.Errorf(kerr.UnsupportedVersion,
			"node %d supports cluster versions up to %d, but the cluster is at version %d and cannot go back; start node %[1]d on the release that the others run",
			nodeID, r.Newest, cluster)
	}
	return nil
}

// ClusterVersion returns the version that the cluster has reached.
func (m *Image) ClusterVersion() ClusterVersion { return max(m.clusterVersion, 1) }

// NodeVersions returns the range that each node, broker or controller, last registered.
func (m *Image) NodeVersions() map[int32]VersionRange { return m.nodeVersions }

// ClusterVersionRecord raises the cluster's version.
type ClusterVersionRecord struct{ Version ClusterVersion }

func (r *ClusterVersionRecord) fields(c *codec) { integer(c, &r.Version) }

func (r *ClusterVersionRecord) apply(e *edit) error {
	if r.Version < e.New.clusterVersion {
		return fmt.Errorf("the cluster version cannot go back from %d to %d", e.New.clusterVersion, r.Version)
	}
	e.New.clusterVersion = r.Version
	return nil
}

// NodeVersionsRecord registers the range that a node supports. The zero range forgets the node.
type NodeVersionsRecord struct {
	NodeID   int32
	Supports VersionRange
}

func (r *NodeVersionsRecord) fields(c *codec) {
	integer(c, &r.NodeID)
	integer(c, &r.Supports.Oldest)
	integer(c, &r.Supports.Newest)
}

func (r *NodeVersionsRecord) apply(e *edit) error {
	ranges := map[int32]VersionRange{}
	maps.Copy(ranges, e.New.nodeVersions)
	if ranges[r.NodeID] = r.Supports; r.Supports == (VersionRange{}) {
		delete(ranges, r.NodeID)
	}
	e.New.nodeVersions = ranges
	return nil
}
